"""A distorting lens as the rasterizer needs it: see kernels/common/lens.cuh."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from gpupipe.common.arrays import MAX_IMAGE_SIDE, Array, Size
from gpupipe.errors import ArgumentError
from gpupipe.maths.distortion import Distortion
from gpupipe.scene.camera import Camera, Intrinsics

_STEPS = (16, 8, 4, 2, 1)  # Pixels between the grid's points. The first that is fine enough wins.
_TOLERANCE = 1 / 64  # Pixels by which interpolating in the grid may misplace a sample.
_CELLS_PER_PIXEL = 8  # At most. A wide fisheye would otherwise need hundreds.


@dataclass(frozen=True, eq=False)
class Lens:
    """A pinhole whose image holds every ray of the lens, and where in it each pixel's ray lies."""

    pinhole: Intrinsics
    cells: Size  # The size of the pinhole's image.
    step: int
    grid: Array  # (rows, columns, 2): in cells, for every `step`-th corner of a pixel. Or NaN.


def lens_of(camera: Camera, size: Size) -> Lens | None:
    """The camera's lens for an image of this size, if it distorts."""
    if camera.distortion is None:
        return None
    return _make_lens(camera.intrinsics(size), camera.distortion, size)


@lru_cache(maxsize=32)
@np.errstate(all="ignore")
def _make_lens(intrinsics: Intrinsics, distortion: Distortion, size: Size) -> Lens:
    fx, fy, cx, cy, skew = intrinsics

    def normalized(columns: ArrayLike, rows: ArrayLike) -> Array:
        x, y = np.meshgrid(columns, rows)
        return np.array([(x - cx - skew * (y - cy) / fy) / fx, (y - cy) / fy])

    distortion.check_angle(normalized([0, size[0]], [0, size[1]]))
    for step in _STEPS:
        points = normalized(*(step * np.arange(-(-side // step) + 1) for side in size))
        rays = distortion.undo(points)
        miss = distortion.apply(_middles(rays)) - _middles(points)
        if abs(miss).max() * max(fx, fy) <= _TOLERANCE:  # A NaN asks for the finest.
            break
    places = rays.transpose(1, 2, 0) * (fx, fy)
    if np.isnan(places).all():
        raise ArgumentError("no ray reaches the image through this lens: check K and distortion")
    low, high = np.nanmin(places, axis=(0, 1)), np.nanmax(places, axis=(0, 1))
    span = high - low + 2
    room = _CELLS_PER_PIXEL * max(size[0] * size[1], 1 << 12)
    scale = float(min(1, math.sqrt(room / span.prod()), (MAX_IMAGE_SIDE - 2) / span.max()))
    left, top = (low * scale - 0.5).tolist()
    across, down = (span * scale + 2).astype(int).tolist()
    pinhole = Intrinsics(fx * scale, fy * scale, -left, -top)
    return Lens(pinhole, (across, down), step, places * scale - (left, top))


def _middles(grid: Array) -> Array:
    """The mean of each four neighbours."""
    return np.asarray(
        (grid[:, :-1, :-1] + grid[:, :-1, 1:] + grid[:, 1:, :-1] + grid[:, 1:, 1:]) / 4
    )
