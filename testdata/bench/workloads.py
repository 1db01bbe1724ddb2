"""Times Driftline beside JAX and PyTorch on the workloads in ../peers, and prints the ratios.

    workloads.py DRIFTLINE [WORKLOAD ...]

Run it with a Python that has both peers (see ../peers/README.md), on an idle machine.
"""
import json
import pathlib
import re
import statistics
import subprocess
import sys
import tempfile

PEERS = pathlib.Path(__file__).resolve().parent.parent / "peers"
REPEATS = 3


def targets():
    rows = re.findall(r"^\| ([a-z0-9-]+)[^|]*\|[^|]*\| (\d+)x \|$", (PEERS / "README.md").read_text(), re.MULTILINE)
    return {name: int(target) for name, target in rows if (PEERS / "workloads" / f"{name}.hcl").exists()}


def stage_seconds(driftline, workload, cache, *flags):
    command = [driftline, "run", workload, "timed", "--force", "--json", "--cache", cache, *flags]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        sys.exit(result.stderr)
    return next(stage["seconds"] for stage in json.loads(result.stdout)["stages"] if stage["name"] == "timed")


def seconds_per_step(driftline, workload, cache):
    """The difference between two step counts leaves out set-up, as the peers leave out compilation."""
    default = re.search(r'variable "steps" \{ default = (\d+) \}', workload.read_text())
    if not default:
        return stage_seconds(driftline, workload, cache)
    many = int(default[1])
    few = many // 5
    long, short = (stage_seconds(driftline, workload, cache, "--var", f"steps={n}") for n in (many, few))
    return (long - short) / (many - few)


def peer_seconds(name):
    lines = subprocess.run([sys.executable, PEERS / "peers.py", name], stdout=subprocess.PIPE, text=True, check=True).stdout
    return {row["peer"]: row["seconds_per_step"] for row in map(json.loads, lines.splitlines())}


def main():
    driftline, *names = sys.argv[1:]
    wanted = targets()
    print("| workload | Driftline, ms | JAX, ms | PyTorch, ms | ratio | target | met |\n" + "| --- " * 7 + "|")
    for name in names or wanted:
        with tempfile.TemporaryDirectory() as cache:
            workload = PEERS / "workloads" / f"{name}.hcl"
            ours = statistics.median(seconds_per_step(driftline, workload, cache) for _ in range(REPEATS))
        peers = peer_seconds(name)
        ratio = min(peers.values()) / ours
        times = " | ".join(f"{1000 * seconds:.3g}" for seconds in (ours, peers["jax"], peers["torch"]))
        print(f"| {name} | {times} | {ratio:.1f}x | {wanted[name]}x | {'yes' if ratio >= wanted[name] else 'no'} |", flush=True)


if __name__ == "__main__":
    main()
