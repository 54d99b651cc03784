"""matrix_product.cu for Numba's CUDA simulator. It runs in a Python that has Numba, and no more.

Given a side, it prints the seconds that the product takes.
"""

import os
import sys
import time
from typing import Any

import numpy as np

TILE = 16
cuda: Any  # The simulator swaps this global for each thread's own view.


def main(side: int) -> None:
    """Time one launch, and check its result."""
    os.environ["NUMBA_ENABLE_CUDASIM"] = "1"
    global cuda
    from numba import cuda, float32

    def multiply(a: Any, b: Any, product: Any, side: int) -> None:
        tile_of_a = cuda.shared.array((TILE, TILE), float32)
        tile_of_b = cuda.shared.array((TILE, TILE), float32)
        x, y = cuda.threadIdx.x, cuda.threadIdx.y
        column, row = cuda.grid(2)
        total = 0.0
        for first in range(0, side, TILE):
            tile_of_a[y, x] = a[row, first + x]
            tile_of_b[y, x] = b[first + y, column]
            cuda.syncthreads()
            for k in range(TILE):
                total += tile_of_a[y, k] * tile_of_b[k, x]
            cuda.syncthreads()
        product[row, column] = total

    a, b = np.random.default_rng(0).integers(0, 9, (2, side, side)).astype(np.float32)
    product, start = np.zeros_like(a), time.perf_counter()
    cuda.jit(multiply)[(side // TILE,) * 2, (TILE, TILE)](a, b, product, side)
    seconds = time.perf_counter() - start
    if not (product == a @ b).all():
        sys.exit("its product is wrong")
    print(seconds)


if __name__ == "__main__":
    main(int(sys.argv[1]))
