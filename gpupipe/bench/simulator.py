"""How fast simt itself is, on a tiled matrix product, and beside Numba's CUDA simulator."""

import subprocess
from pathlib import Path
from time import perf_counter

import numpy as np

from gpupipe.bench.peers import numba_product
from gpupipe.bench.peers.numba_product import TILE
from gpupipe.devices.base import Grid
from gpupipe.devices.simt.runner import SimtRunner
from gpupipe.devices.userfile import UserFile
from gpupipe.errors import Error

# Whether races are checked, and whether there are counts.
MODES = {
    "addresses only": (False, False),
    "all checks": (True, False),
    "checks and counts": (True, True),
}
_LAPS = 3


def measure(side: int) -> tuple[int, dict[str, float]]:
    """The product's thread instructions, and its least seconds in each mode."""
    runner = SimtRunner(UserFile(Path(__file__).with_name("matrix_product.cu")))
    a, b = np.random.default_rng(0).integers(0, 9, (2, side, side)).astype(np.float32)
    grid = Grid((side // TILE, side // TILE, 1), (TILE, TILE, 1), 0)
    seconds = dict.fromkeys(MODES, np.inf)
    for _ in range(_LAPS):
        for mode, (races, counts) in MODES.items():
            product, start = np.zeros_like(a), perf_counter()
            outcome = runner.launch(
                "multiply", grid, [a, b, product, np.int32(side)], counts, races
            )
            seconds[mode] = min(seconds[mode], perf_counter() - start)
            if not (product == a @ b).all():
                raise Error(f"simt's product is wrong, with {mode}")
    return int(outcome.counts["thread_instructions"].sum()), seconds


def measure_numba(python: Path, side: int) -> float:
    """The least seconds that Numba's simulator takes, in another Python."""
    command = [str(python), "-P", numba_product.__file__, str(side)]
    laps = []
    for _ in range(_LAPS):
        try:
            done = subprocess.run(command, capture_output=True, text=True, check=False)
        except OSError as error:
            raise Error(f"{python} does not run: {error.strerror}") from None
        if done.returncode:
            raise Error(f"Numba's simulator failed: {''.join(done.stderr.splitlines()[-1:])}")
        laps.append(float(done.stdout))
    return min(laps)
