"""Times each workload, or those that the arguments name, on one thread and on the other code paths."""
import pathlib
import tempfile

from common import default_steps, header, median_of, row, seconds_per_step, workloads


def with_gorgonia(pipeline, folder):
    copy = pathlib.Path(folder) / pipeline.name
    copy.write_text(pipeline.read_text().replace('"timed" {', '"timed" {\n  engine = "gorgonia"'))
    return copy


def milliseconds(pipeline, *flags, **options):
    return 1000 * seconds_per_step(pipeline, *flags, **options)


def report(pipeline):
    two, one = (median_of(3, lambda jobs=jobs: milliseconds(pipeline, "--jobs", jobs)) for jobs in "21")
    steps = default_steps(pipeline)
    few = steps and max(steps // 50, 5)  # the slow paths would take minutes
    plain = milliseconds(pipeline, "--jobs", "2", steps=few, GODEBUG="cpu.avx2=off")
    with tempfile.TemporaryDirectory() as folder:
        gorgonia = milliseconds(with_gorgonia(pipeline, folder), "--jobs", "2", steps=few) if steps else ""
    row(pipeline.stem, two, one, f"{one / two:.2f}x", plain, gorgonia)


if __name__ == "__main__":
    header("workload", "two threads, ms", "one thread, ms", "gain", "plain Go, ms", "Gorgonia, ms")
    for path in workloads():
        report(path)
