"""Times a density beside SciPy, and reading beside pyarrow. The arguments pick among kde, csv and parquet."""
import multiprocessing
import os
import pathlib
import statistics
import sys
import tempfile
import time

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.dataset  # read_table would import it while it is timed
import pyarrow.feather
import pyarrow.parquet
import scipy.stats
from common import against, chosen, header, median_of, row, run_stage

RNG = np.random.default_rng(0)


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def density(folder):
    samples = np.concatenate([RNG.normal(-1, 0.3, 500_000), RNG.normal(1, 0.5, 500_000)])
    pyarrow.feather.write_feather(pa.table({"t": np.zeros(len(samples)), "x": samples}), folder / "samples.arrow")
    pipeline = folder / "kde.hcl"
    pipeline.write_text('stage "read" "samples" { path = "samples.arrow" }\nstage "kde" "timed" {\ninput = stage.samples\npoints = 512\n}\n')
    entries = [run_stage(pipeline, "timed", folder / "cache")[1] for _ in range(7)]
    ours, result = statistics.median(entry["seconds"] for entry in entries), pyarrow.feather.read_table(entries[0]["outputs"]["density"])
    exact = []
    theirs = median_of(3, lambda: seconds(lambda: exact.append(scipy.stats.gaussian_kde(samples)(result["x"].to_numpy()))))
    if (error := np.abs(result["density"].to_numpy() - exact[0]).max() / exact[0].max()) > 1e-4:
        sys.exit(f"the density is off by {error:.2g} of its peak")
    row("KDE of 1e6 points on 512", ours, "SciPy", theirs, *against(theirs / ours, 100))


def convert(source, target):
    read = pyarrow.csv.read_csv if source.suffix == ".csv" else pyarrow.parquet.read_table
    return seconds(lambda: pyarrow.feather.write_feather(read(source), target / "a", "uncompressed"))


def convert_in_new_process(source, target):
    """Like ours it starts with no memory, but its start, its imports and its end are not timed."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(convert, (source, target))


def reading(folder, name, write):
    """Ours is the whole command. Each run starts with the file in memory and nothing waiting to be written."""
    paths, source, pipeline = 1_000_000, folder / f"data.{name.lower()}", folder / "read.hcl"
    times, ids = np.repeat(np.arange(1, 11) / 10, paths), np.tile(np.arange(paths), 10)
    write(pa.table({"t": times, "id": ids, "x": RNG.standard_normal(len(ids))}), source)
    pipeline.write_text(f'stage "read" "timed" {{ path = "{source.name}" }}\n')

    def fresh(work):
        os.sync()
        with tempfile.TemporaryDirectory(dir=folder) as target:
            return work(pathlib.Path(target))

    ours = median_of(9, lambda: fresh(lambda cache: run_stage(pipeline, "timed", cache)[0].seconds))
    once, again = (median_of(9, lambda peer=peer: fresh(lambda target: peer(source, target))) for peer in (convert_in_new_process, convert))
    row(f"Reading 1e7 rows of {name}", ours, "pyarrow, in a new process", once, *against(once / ours, 1))
    row("the same", ours, "pyarrow, again in one process", again, *against(again / ours, 1))


def main():
    header("work", "Driftline, s", "peer", "peer, s", "ratio", "target", "met")
    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        if chosen("kde"):
            density(folder)
        if chosen("csv"):
            reading(folder, "CSV", pyarrow.csv.write_csv)
        if chosen("parquet"):
            reading(folder, "Parquet", pyarrow.parquet.write_table)


if __name__ == "__main__":
    main()
