"""Times Driftline's runner beside Snakemake and DVC on chains of ten shell commands, if the arguments are none or name runner.

SNAKEMAKE and DVC name those programs if they are not on PATH. TMPDIR should be on a real disk, since Driftline
syncs every file that it stores.
"""
import json
import os
import pathlib
import shutil
import statistics
import sys
import tempfile

from common import CORES, DRIFTLINE, HERE, against, chosen, header, measure, row, verdict

STEPS = 10
FOLDERS = tempfile.TemporaryDirectory()


def medians(prepare, chains, fresh_runs, idle_runs):
    """Returns the median time with all to run, and with nothing to do. prepare fills a folder and returns how to run it."""
    fresh, idle = [], []
    for _ in range(fresh_runs):
        # Folders are removed only at the end: ext4 is slow to make files where many were just deleted.
        run = prepare(pathlib.Path(tempfile.mkdtemp(dir=FOLDERS.name)), chains)
        os.sync()
        fresh.append(run().seconds)
        os.sync()
        idle += [run().seconds for _ in range(idle_runs)]
    return statistics.median(fresh), statistics.median(idle)


def driftline(folder, chains):
    shutil.copy(HERE / "runner" / "chains.hcl", folder)
    command = [DRIFTLINE, "run", "chains.hcl", "--jobs", str(CORES), "--var", f"chains={chains}"]
    return lambda: measure(command, folder, DRIFTLINE_CACHE="")


def snakemake(folder, chains, flags=()):
    shutil.copy(HERE / "runner" / "Snakefile", folder)
    return lambda: measure([program("snakemake"), "--cores", str(CORES), *flags, "--config", f"chains={chains}"], folder)


def greedy_snakemake(folder, chains):
    """The default scheduler solves an integer program in every round, which these jobs do not need."""
    return snakemake(folder, chains, ["--scheduler", "greedy"])


def bare_shells(folder, chains):
    """What any runner must spend: as many commands of the same kind, with no order and no cache."""
    (folder / "first").write_text("0\n")
    return lambda: measure(["sh", "-c", f"seq {chains * STEPS} | xargs -P {CORES} -I N sh -c '(cat first; echo 1) > N.txt'"], folder)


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
    return lambda: measure([program("dvc"), "repro"], folder, **private)


def program(name):
    return shutil.which(os.environ.get(name.upper(), name)) or sys.exit(f"{name} is not installed; set {name.upper()} to its path")


def compare(work, ours, peer, theirs, target):
    row(work, ours, peer, theirs, *against(theirs / ours, target))


def main():
    for name in ("snakemake", "dvc"):
        program(name)
    header("work", "Driftline, s", "peer", "peer, s", "ratio", "target", "met")
    fresh, idle = medians(driftline, 100, 3, 7)
    peer_fresh, peer_idle = medians(snakemake, 100, 3, 3)
    compare("1,000 stages, nothing to do", idle, "Snakemake", peer_idle, 10)
    compare("1,000 stages, all to run", fresh, "Snakemake", peer_fresh, 3)
    for peer, prepare in (("Snakemake, `--scheduler greedy`", greedy_snakemake), ("`xargs`", bare_shells)):
        theirs = medians(prepare, 100, 3, 1)[0]
        row("the same", fresh, peer, theirs, f"{theirs / fresh:.2f}x", "", "")
    compare("100 stages, nothing to do", medians(driftline, 10, 1, 7)[1], "DVC", medians(dvc, 10, 1, 3)[1], 10)
    large = medians(driftline, 1000, 1, 7)[1]
    row("10,000 stages, nothing to do", large, "our 1,000", idle, f"{large / idle:.1f}x as long", "at most 12x", verdict(large <= 12 * idle))


if __name__ == "__main__" and chosen("runner"):
    with FOLDERS:
        main()
