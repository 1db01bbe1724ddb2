"""Times Driftline beside JAX and PyTorch on the workloads in ../peers, or on those that the arguments name.

With ISA=avx2, all three leave AVX-512 alone. ROUNDS is how many runs each median is taken of.
"""
import json
import os
import statistics
import sys

from common import PEERS, against, header, measure, row, seconds_per_step, workloads

ROUNDS = int(os.environ.get("ROUNDS", "3"))
AVX2_TARGET = 1.5
WITHOUT_AVX512 = {
    "GODEBUG": "cpu.avx512f=off", "XLA_FLAGS": "--xla_cpu_max_isa=AVX2", "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2", "MKL_ENABLE_INSTRUCTIONS": "AVX2", "OPENBLAS_CORETYPE": "Haswell",
}


def one_round(pipeline):
    ours = seconds_per_step(pipeline)
    lines = measure([sys.executable, PEERS / "peers.py", "--seconds=1", pipeline.stem]).output.splitlines()
    peers = {entry["peer"]: entry["seconds_per_step"] for entry in map(json.loads, lines)}
    return ours, peers["jax"], peers["torch"]


def main():
    narrow = os.environ.get("ISA") == "avx2"
    if narrow:
        os.environ.update(WITHOUT_AVX512)
    header("workload", "Driftline, ms", "JAX, ms", "PyTorch, ms", "ratio", "target", "met")
    for pipeline, target in workloads().items():
        ours, jax, torch = (1000 * statistics.median(times) for times in zip(*(one_round(pipeline) for _ in range(ROUNDS))))
        row(pipeline.stem, ours, jax, torch, *against(min(jax, torch) / ours, AVX2_TARGET if narrow else target))


if __name__ == "__main__":
    main()
