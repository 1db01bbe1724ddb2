"""What the benchmarks share: running a program with its time and memory, and printing tables."""
import collections
import json
import os
import subprocess
import sys
import tempfile
import time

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


def run_stage(driftline, pipeline, stage, cache, *flags, **environment):
    """Runs a stage again. It returns the whole run's figures, and the stage's entry in the report."""
    run = measure([driftline, "run", pipeline, stage, "--force", "--json", "--cache", cache, *flags], **environment)
    return run, next(entry for entry in json.loads(run.output)["stages"] if entry["name"] == stage)


def variables(**values):
    return [part for name, value in values.items() for part in ("--var", f"{name}={value}")]


def header(*names):
    print()
    row(*names)
    row(*["---"] * len(names))


def row(*cells):
    print("| " + " | ".join(f"{cell:.3g}" if isinstance(cell, float) else cell for cell in cells) + " |", flush=True)


def verdict(met):
    return "yes" if met else "**no**"


def against(ratio, target):
    return f"{ratio:.1f}x", f"{target:g}x", verdict(ratio >= target)
