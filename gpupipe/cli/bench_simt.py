"""`gpupipe bench-simt`."""

from pathlib import Path
from typing import Annotated

import typer

from gpupipe.errors import ArgumentError


def bench_simt(
    side: Annotated[int, typer.Option(min=16, max=4096, help="Of the matrices.")] = 256,
    numba: Annotated[
        Path | None, typer.Option(metavar="PYTHON", help="A Python that has Numba, to compare.")
    ] = None,
) -> None:
    """Time the simulated GPU itself on a tiled matrix product, and Numba's if it is named."""
    from gpupipe.bench.peers.numba_product import TILE
    from gpupipe.bench.simulator import measure, measure_numba

    if side % TILE:
        raise ArgumentError(f"--side must be a multiple of {TILE}, not {side}")
    instructions, seconds = measure(side)
    print(f"{side}×{side}, {instructions:,} thread instructions, on one core")
    for mode, taken in seconds.items():
        print(f"  {mode:<20}{taken:10.4f} s{instructions / taken / 1e6:8,.0f}M a second")
    if numba:
        theirs = measure_numba(numba, side)
        ratio = theirs / seconds["all checks"]
        print(f"  {'Numba':<20}{theirs:10.4f} s   simt with all checks is {ratio:,.0f}x as fast")
