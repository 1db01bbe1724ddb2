"""Times every stage type and command at sizes that nothing was tuned to, and measures peak memory.

The arguments pick among stages, trainers, commands, memory and sweep.
"""
import os
import pathlib
import re
import tempfile

from common import CORES, DRIFTLINE, HERE, chosen, header, measure, median_of, row, run_stage, seconds_per_step, variables, verdict

TABLES, TRAINERS, SWEEP = (HERE / "wide" / f"{name}.hcl" for name in ("tables", "trainers", "sweep"))
ROWS = (10_000, 300_000, 3_000_000)
MB = 1e6


def stage_names(pipeline):
    return re.findall(r'^stage "\w+" "(\w+)"', pipeline.read_text(), re.MULTILINE)


def stages(cache):
    header("stage, 7 dimensions", *(f"{rows:,} rows, ms" for rows in ROWS))
    for name in stage_names(TABLES):
        row(name, *(1000 * run_stage(TABLES, name, cache, *variables(rows=rows))[1]["seconds"] for rows in ROWS))


def trainers(_):
    samples = (77, 777, 7777)
    header("trainer, width 37", *(f"{count} samples, ms" for count in samples), "777 in float64, ms")
    for name in stage_names(TRAINERS):
        if name.startswith("fit_"):
            cases = [(count, "float32") for count in samples] + [(777, "float64")]
            row(name.removeprefix("fit_"), *(
                1000 * seconds_per_step(TRAINERS, *variables(samples=count, precision=precision), stage=name, steps=max(100_000 // count, 20))
                for count, precision in cases
            ))


def commands(cache):
    header("command", *(f"{rows:,} rows, ms" for rows in ROWS))
    for rows in ROWS:
        measure([DRIFTLINE, "run", TABLES, "--cache", cache, *variables(rows=rows)])
    for name, *arguments in (
        ["run"], ["plan"], ["validate"], ["graph"], ["show", "simulate"], ["path", "simulate"], ["report", "--output", f"{cache}/report.html"],
        *(["export", "simulate", f"{cache}/out.{ending}"] for ending in ("csv", "parquet", "npz")),
    ):
        def milliseconds(rows, name=name, arguments=arguments):
            return 1000 * median_of(3, lambda: measure([DRIFTLINE, name, TABLES, *arguments, *variables(rows=rows)], DRIFTLINE_CACHE=cache).seconds)

        row(name + (pathlib.Path(arguments[-1]).suffix.replace(".", ", ") if name == "export" else ""), *map(milliseconds, ROWS))


def memory(cache):
    """The limit is 1.5 times the tables that the stage reads or, for simulate, writes, plus 100 MB."""
    header("stage", "tables, MB", "peak, MB", "limit, MB", "met", "seconds")

    def report(label, name, tables, flags):
        size = tables * os.path.getsize(measure([DRIFTLINE, "path", TABLES, "simulate", "--cache", cache, *flags]).output.strip())
        run, _ = run_stage(TABLES, name, cache, *flags)
        limit = 1.5 * size + 100 * MB
        row(label, size / MB, run.peak_bytes / MB, limit / MB, verdict(run.peak_bytes < limit), run.seconds)

    many_paths, gigabyte = variables(rows=10_000_000, dimension=1, times=1), variables(rows=14_000_000)
    measure([DRIFTLINE, "run", TABLES, "simulate", "--cache", cache, *many_paths])
    report("simulate, 1e7 paths", "simulate", 1, many_paths)
    measure([DRIFTLINE, "run", TABLES, "noise", "train_ensemble", "--cache", cache, *gigabyte])
    for name in stage_names(TABLES):
        if name not in ("collect", "join", "plot", "train_ensemble"):
            report(name, name, 2 if name in ("distance", "vpt") else 1, gigabyte)


def sweep(cache):
    header("sweep", "one job, s", f"{CORES} jobs, s", "gain", "CPU time, one job", f"CPU time, {CORES} jobs")
    one, all_cores = (measure([DRIFTLINE, "run", SWEEP, "--jobs", str(jobs), "--cache", f"{cache}/{jobs}"]) for jobs in (1, CORES))
    row("40 small fits", one.seconds, all_cores.seconds, f"{one.seconds / all_cores.seconds:.2f}x", one.cpu_seconds, all_cores.cpu_seconds)


if __name__ == "__main__":
    for part in (stages, trainers, commands, memory, sweep):
        if chosen(part.__name__):
            with tempfile.TemporaryDirectory() as folder:
                part(folder)
