"""Samples behind a lens that distorts. The twin of kernels/prepare/lens.cu and common/lens.cuh."""

import numpy as np

from gpupipe.common.arrays import Array, Size, starts
from gpupipe.drawing.lens import Lens
from gpupipe.maths.subpixels import SUBPIXELS


class LensSamples:
    """One sample of every pixel: `places` is (2,N) subpixels of the pinhole's image."""

    def __init__(self, lens: Lens, size: Size, offset: tuple[int, int]) -> None:
        pixels = np.indices(size[::-1]).reshape(2, -1)[::-1]
        at = (pixels + 0.5 + np.c_[list(offset)] / 16) / lens.step
        (column, row), (across, down) = at.astype(int), at - at.astype(int)
        grid = (lens.grid * SUBPIXELS).transpose(2, 0, 1)
        above, below = (
            _between(grid[:, y, column], grid[:, y, column + 1], across) for y in (row, row + 1)
        )
        places = 0.5 + _between(above, below, down)
        has_ray = ((places >= 0) & (places < np.c_[list(lens.cells)] * SUBPIXELS)).all(axis=0)
        self.cells, self.places = lens.cells, np.where(has_ray, places, -1).astype(np.int64)

        # In the order of their cells, the samples of any stretch of a row lie side by side.
        x, y = self.places[:, has_ray] // SUBPIXELS
        cell = y * lens.cells[0] + x
        self.pixels = np.flatnonzero(has_ray)[np.argsort(cell)]
        self.first_in_cell = starts(np.bincount(cell, minlength=lens.cells[0] * lens.cells[1]))


def _between(a: Array, b: Array, share: Array) -> Array:
    return np.asarray(a + (b - a) * share)
