"""simt's counts beside Nsight Compute's, for ten kernels: `python -m tests.lab.nsight` on a GPU."""

import csv
import subprocess
import sys
from pathlib import Path

import numpy as np

import gpupipe as gp

METRICS = {
    "global_load_requests": "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum",
    "global_load_sectors": "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
    "global_store_requests": "l1tex__t_requests_pipe_lsu_mem_global_op_st.sum",
    "global_store_sectors": "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum",
    "bank_conflicts": "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum",
    "warp_instructions": "smsp__inst_executed.sum",
    "registers": "launch__registers_per_thread",
}


def floats(count):
    return np.zeros(count, "f4")


LAUNCHES = [
    ("gather<float>", 1, 32, floats(1100), floats(32), 1, 1),
    ("gather<float>", 1, 32, floats(1100), floats(32), 8, 0),
    ("gather<float4>", 1, 32, np.zeros(1100, "V16"), np.zeros(32, "V16"), 2, 0),
    ("from_shared<float>", 1, 32, floats(32), 8),
    ("from_shared<double>", 1, 32, np.zeros(32), 16),
    ("naive", (2, 2), (32, 32), floats(4096), floats(4096), 64),
    ("tiled<0>", (2, 2), (32, 32), floats(4096), floats(4096), 64),
    ("tiled<1>", (2, 2), (32, 32), floats(4096), floats(4096), 64),
    ("diverges", 1, 32, np.arange(-31, 97, dtype="f4")),
    ("axpy", 1, 256, 2, floats(256), floats(256)),
]


def program(backend):
    templates = sorted({name for name, *_ in LAUNCHES if "<" in name})
    return gp.lab.Program(Path(__file__).with_name("patterns.cu"), backend, templates=templates)


def measured():
    """A row of counters for each launch, from a process of its own under ncu."""
    names = "|".join(name.partition("<")[0] for name, *_ in LAUNCHES)
    options = ["--clock-control", "none", "--csv", "--page", "raw", "-k", f"regex:{names}"]
    command = ["ncu", *options, "--metrics", ",".join(METRICS.values())]
    text = subprocess.check_output([*command, sys.executable, __file__, "launch"], text=True)
    _units, *rows = csv.DictReader(line for line in text.splitlines() if line.startswith('"'))
    return rows


if __name__ == "__main__" and sys.argv[1:] == ["launch"]:
    on_gpu = program("cuda")
    for launch in LAUNCHES:
        on_gpu.launch(*launch)
elif __name__ == "__main__":
    simulated = program("simt")
    print("simt / Nsight Compute:", *METRICS, sep=" | ")
    for launch, row in zip(LAUNCHES, measured(), strict=True):
        seen = simulated.profile(*launch)
        pairs = [f"{getattr(seen, name):,} / {row[metric]}" for name, metric in METRICS.items()]
        print(launch[0], *pairs, sep=" | ")
