"""Times Driftline's runner beside Snakemake and DVC on chains of ten shell commands, and prints the ratios.

    runner.py DRIFTLINE

SNAKEMAKE and DVC name those programs if they are not on PATH. Run it on an idle machine, with TMPDIR on a
real disk: Driftline syncs every file that it stores.
"""
import json
import os
import pathlib
import shutil
import statistics
import subprocess
import sys
import tempfile
import time

HERE = pathlib.Path(__file__).resolve().parent / "runner"
STEPS = 10
CORES = str(os.cpu_count())
FOLDERS = tempfile.TemporaryDirectory()


def seconds(command, folder, **environment):
    started = time.perf_counter()
    result = subprocess.run(command, cwd=folder, env=os.environ | environment, capture_output=True, text=True, check=False)
    if result.returncode:
        sys.exit(result.stdout + result.stderr)
    return time.perf_counter() - started


def measure(prepare, chains, fresh_runs, idle_runs):
    """Returns the median time with all to run, and with nothing to do. prepare fills a folder and returns how to run it."""
    fresh, idle = [], []
    for _ in range(fresh_runs):
        # Folders are removed only at the end: ext4 is slow to make files where many were just deleted.
        run = prepare(pathlib.Path(tempfile.mkdtemp(dir=FOLDERS.name)), chains)
        os.sync()
        fresh.append(run())
        os.sync()
        idle += [run() for _ in range(idle_runs)]
    return statistics.median(fresh), statistics.median(idle)


def driftline(folder, chains):
    shutil.copy(HERE / "chains.hcl", folder)
    command = [os.path.abspath(sys.argv[1]), "run", "chains.hcl", "--jobs", CORES, "--var", f"chains={chains}"]
    return lambda: seconds(command, folder, DRIFTLINE_CACHE="")


def snakemake(folder, chains):
    shutil.copy(HERE / "Snakefile", folder)
    # The default scheduler solves an integer program in every round, which these jobs do not need.
    command = [program("snakemake"), "--cores", CORES, "--scheduler", "greedy", "--config", f"chains={chains}"]
    return lambda: seconds(command, folder)


def dvc(folder, chains):
    stages = {}
    for chain in range(chains):
        stages[f"s{chain}_0"] = {"cmd": f"echo {chain} > {chain}_0.txt", "outs": [f"{chain}_0.txt"]}
        for step in range(1, STEPS):
            before, after = f"{chain}_{step - 1}.txt", f"{chain}_{step}.txt"
            stages[f"s{chain}_{step}"] = {"cmd": f"(cat {before}; echo {step}) > {after}", "deps": [before], "outs": [after]}
    (folder / "dvc.yaml").write_text(json.dumps({"stages": stages}))
    # The settings are in place before DVC first starts, so that it never calls home.
    (folder / ".dvc").mkdir()
    (folder / ".dvc" / "config").write_text("[core]\nno_scm = true\nanalytics = false\ncheck_update = false\n")
    private = {"DVC_NO_ANALYTICS": "1", "DVC_SITE_CACHE_DIR": str(folder / ".dvc" / "site")}
    return lambda: seconds([program("dvc"), "repro"], folder, **private)


def program(name):
    return shutil.which(os.environ.get(name.upper(), name)) or sys.exit(f"{name} is not installed; set {name.upper()} to its path")


def row(work, ours, peer, theirs, target):
    ratio = theirs / ours
    print(f"| {work} | {ours:.3g} | {peer} | {theirs:.3g} | {ratio:.1f}x | {target}x | {'yes' if ratio >= target else 'no'} |", flush=True)


def main():
    for name in ("snakemake", "dvc"):
        program(name)
    print("| work | Driftline, s | peer | peer, s | ratio | target | met |\n" + "| --- " * 7 + "|")
    fresh, idle = measure(driftline, 100, 3, 7)
    peer_fresh, peer_idle = measure(snakemake, 100, 3, 3)
    row("1,000 stages, nothing to do", idle, "Snakemake", peer_idle, 10)
    row("1,000 stages, all to run", fresh, "Snakemake", peer_fresh, 3)
    row("100 stages, nothing to do", measure(driftline, 10, 1, 7)[1], "DVC", measure(dvc, 10, 1, 3)[1], 10)
    large = measure(driftline, 1000, 1, 7)[1]
    growth = large / idle
    print(f"| 10,000 stages, nothing to do | {large:.3g} | our 1,000 | {idle:.3g} | {growth:.1f}x as long | at most 12x | {'yes' if growth <= 12 else 'no'} |")


if __name__ == "__main__":
    with FOLDERS:
        main()
