"""What the benchmarks share: running a program with its time and memory, and printing tables."""
import collections
import json
import os
import pathlib
import re
import statistics
import subprocess
import sys
import tempfile
import time

HERE = pathlib.Path(__file__).resolve().parent
PEERS = HERE.parent / "peers"
DRIFTLINE = str(HERE.parent.parent / "bin" / "driftline")
CORES = os.cpu_count()

Measured = collections.namedtuple("Measured", "seconds cpu_seconds peak_bytes output")


def measure(command, folder=None, **environment):
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=os.environ | environment, stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - started, status
        output.seek(0)
        errors.seek(0)
        if status:
            sys.exit(output.read() + errors.read())
        return Measured(seconds, usage.ru_utime + usage.ru_stime, 1024 * usage.ru_maxrss, output.read())


def median_of(repeats, figure):
    return statistics.median(figure() for _ in range(repeats))


def run_stage(pipeline, stage, cache, *flags, **environment):
    """Runs a stage again. It returns the whole run's figures, and the stage's entry in the report."""
    run = measure([DRIFTLINE, "run", pipeline, stage, "--force", "--json", "--cache", cache, *flags], **environment)
    return run, next(entry for entry in json.loads(run.output)["stages"] if entry["name"] == stage)


def seconds_per_step(pipeline, *flags, stage="timed", steps=None, **environment):
    """The difference between two step counts leaves out set-up, as the peers leave out compilation.

    A pipeline with no variable for its steps is timed whole, into an empty cache.
    """
    with tempfile.TemporaryDirectory() as cache:
        def seconds(**values):
            return run_stage(pipeline, stage, cache, *flags, *variables(**values), **environment)[1]["seconds"]

        if not default_steps(pipeline):
            return seconds()
        many = steps or default_steps(pipeline)
        return (seconds(steps=many) - seconds(steps=many // 5)) / (many - many // 5)


def default_steps(pipeline):
    found = re.search(r'variable "steps" \{ default = (\d+) \}', pipeline.read_text())
    return found and int(found[1])


def workloads():
    """Returns the pipeline and the target of each workload that the command line names, or of all."""
    rows = re.findall(r"^\| ([a-z0-9-]+)[^|]*\|[^|]*\| (\d+)x \|$", (PEERS / "README.md").read_text(), re.MULTILINE)
    pipelines = {PEERS / "workloads" / f"{name}.hcl": int(target) for name, target in rows if chosen(name)}
    return {path: target for path, target in pipelines.items() if path.exists()}


def chosen(name):
    return len(sys.argv) == 1 or name in sys.argv[1:]


def variables(**values):
    return [part for name, value in values.items() for part in ("--var", f"{name}={value}")]


def header(*names):
    print()
    row(*names)
    row(*["---"] * len(names))


def row(*cells):
    print("| " + " | ".join(figure(cell) if isinstance(cell, float) else cell for cell in cells) + " |", flush=True)


def figure(number):
    return f"{number:.0f}" if number >= 100 else f"{number:.3g}"


def verdict(met):
    return "yes" if met else "**no**"


def against(ratio, target):
    return f"{figure(ratio)}x", f"{target:g}x", verdict(ratio >= target)
