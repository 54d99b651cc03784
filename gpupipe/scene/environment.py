"""A panorama, filtered in advance for image-based light.

Glossy surfaces read copies that are blurred for each roughness (Karis, 2013). At a roughness of 1
the blur is the cosine lobe, so that copy is also the irradiance over π, which matt surfaces read.
They are octahedral maps, which take no trigonometry to look up: a direction is scaled onto
|x| + |y| + |z| = 1, and the lower half unfolded.
"""

from functools import cache, cached_property
from typing import Any

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.common.color import linear_rgba
from gpupipe.common.images import pixels_of
from gpupipe.errors import ArgumentError

SIDE = 129  # Texels lie on the map's edges too, so filtering has no seams.
_WORKING_SIDES = (129, 65, 33, 17, 17, 33)  # For roughness 0, 0.2 ... 1.
LEVELS = len(_WORKING_SIDES)
_COARSE = (64, 32)


class Environment:
    """An equirectangular image of linear light."""

    def __init__(self, image: Any) -> None:
        self._image = linear_rgba(pixels_of(image, "a panorama"), "a panorama")[..., :3]
        height, width, _ = self._image.shape
        if abs(width - 2 * height) > 0.05 * width and width > 1:
            raise ArgumentError(f"a panorama is twice as wide as it is tall, not {width}x{height}")

    def __getstate__(self) -> dict[str, Any]:
        return {"_image": self._image}  # All else follows from it.

    @cached_property
    def reflections(self) -> Array:
        """(LEVELS,SIDE,SIDE,4): what a mirror direction sees, from smooth to rough."""
        levels = np.zeros((LEVELS, SIDE, SIDE, 4), np.float32)
        sharp = _resize(self._image, (4 * (SIDE - 1), 2 * (SIDE - 1)))
        x, y, z = np.moveaxis(_unfolded_directions(SIDE), -1, 0)
        row = np.arccos(y.clip(-1, 1)) / np.pi * len(sharp) - 0.5
        column = (np.arctan2(x, -z) / (2 * np.pi) + 0.5) * sharp.shape[1] - 0.5
        levels[0, ..., :3] = bilinear(
            np.concatenate([sharp, sharp[:, :1]], 1), column % sharp.shape[1], row
        )
        directions, light = _samples(sharp)
        columns = np.ascontiguousarray(directions.T)
        for level, side in list(enumerate(_WORKING_SIDES))[1:]:
            alpha_squared = np.float32(level / (LEVELS - 1)) ** 4
            mirrored = _unfolded_directions(side)
            total = np.empty((side, side, 4), np.float32)
            cosine, spread = np.empty((2, side, len(directions)), np.float32)
            for row_of_map, toward in zip(total, mirrored, strict=True):  # A row fits in the cache.
                np.matmul(toward, columns, out=cosine)
                # GGX's lobe, seen along the normal: then (n·h)² is (1 + n·l) / 2.
                np.multiply(cosine, (alpha_squared - 1) / 2, out=spread)
                spread += (alpha_squared + 1) / 2
                cosine.clip(0, 2, out=cosine)
                cosine /= np.square(spread, out=spread)
                row_of_map[:] = cosine @ light
            # Enlarge it along one axis and then the other.
            place = np.linspace(0, side - 1, SIDE, dtype=np.float32)[:, None]
            tents = np.maximum(1 - abs(place - np.arange(side, dtype=np.float32)), 0)
            levels[level, ..., :3] = (
                tents @ (total[..., :3] / total[..., 3:]).transpose(2, 0, 1) @ tents.T
            ).transpose(1, 2, 0)
        return levels


def _samples(image: Array) -> tuple[Array, Array]:
    """Directions all round, and for each its light × solid angle, and its solid angle.

    Each stands for a patch of the image, and points where its light comes from: at a sun in it.
    """
    middles = _panorama_directions(*_COARSE)
    solid_angle = np.hypot(middles[..., :1], middles[..., 2:])
    solid_angle *= 4 * np.pi / solid_angle.sum()
    light = np.concatenate([_resize(image, _COARSE) * solid_angle, solid_angle], axis=-1)
    brightness = image.max(axis=2, keepdims=True)
    shares = brightness / max(brightness.max(), 1e-30) + 1e-12  # Black patches count evenly.
    directions = _resize(_panorama_directions(*image.shape[1::-1]) * shares, _COARSE)
    directions /= np.linalg.norm(directions, axis=-1, keepdims=True)
    return directions.reshape(-1, 3), light.reshape(-1, 4)


def bilinear(image: Array, x: Array, y: Array) -> Array:
    """Read an (H,W,C) image between its pixels, which lie on whole numbers."""
    height, width, _ = image.shape
    x, y = x.clip(0, width - 1), y.clip(0, height - 1)
    left, top = np.minimum(x.astype(int), width - 2), np.minimum(y.astype(int), height - 2)
    across, down = (x - left)[..., None], (y - top)[..., None]
    upper, lower = (
        image[row, left] * (1 - across) + image[row, left + 1] * across for row in (top, top + 1)
    )
    return np.asarray(upper * (1 - down) + lower * down)


@cache
def studio() -> Environment:
    """Grey walls that darken towards the floor, under three soft boxes."""
    directions = _panorama_directions(256, 128)
    light = np.interp(
        directions[..., 1:2], (-1, -0.06, 0.06, 1), (0.12, 0.22, 0.42, 0.6)
    ) * np.ones(3)
    for toward, size, color in (
        ((-0.55, 0.7, 0.45), 0.36, (6.0, 5.8, 5.4)),
        ((0.9, 0.3, 0.3), 0.28, (2.6, 2.8, 3.1)),
        ((0.1, 0.45, -0.9), 0.3, (3.0, 3.0, 3.0)),
    ):
        ahead = np.array(toward) / np.linalg.norm(toward)
        side = np.cross(ahead, (0, 1, 0)) / np.hypot(ahead[0], ahead[2])
        off_center = np.maximum(abs(directions @ side), abs(directions @ np.cross(ahead, side)))
        light += (((size - off_center) * 25).clip(0, 1) * (directions @ ahead > 0))[
            ..., None
        ] * color
    return Environment(light)


def _panorama_directions(width: int, height: int) -> Array:
    around, down = np.meshgrid(
        (np.arange(width) + 0.5) * (2 * np.pi / width) - np.pi,
        (np.arange(height) + 0.5) * (np.pi / height),
    )
    return np.stack(
        [np.sin(down) * np.sin(around), np.cos(down), -np.sin(down) * np.cos(around)], -1
    ).astype("f4")


def _unfolded_directions(side: int) -> Array:
    u, v = np.meshgrid(*[np.linspace(-1, 1, side, dtype=np.float32)] * 2)
    y = 1 - abs(u) - abs(v)
    below = np.maximum(-y, 0)
    directions = np.stack([u - np.copysign(below, u), y, v - np.copysign(below, v)], axis=-1)
    return np.asarray(directions / np.linalg.norm(directions, axis=-1, keepdims=True))


def _resize(image: Array, size: tuple[int, int]) -> Array:
    """Each new pixel is the mean of what it covers, by solid angle: rows narrow to the poles."""
    height, width, _ = image.shape
    down = _overlaps(*(-np.cos(np.linspace(0, np.pi, n + 1)) for n in (size[1], height)))
    across = _overlaps(*(np.linspace(0, 1, n + 1) for n in (size[0], width)))
    rows = (down @ image.reshape(height, -1)).reshape(size[1], width, 3)
    return np.asarray(np.tensordot(rows, across, (1, 1)).transpose(0, 2, 1))


def _overlaps(new: Array, old: Array) -> Array:
    """For two sets of cell borders along a line: the share of each new cell in each old one."""
    lengths = np.minimum(new[1:, None], old[1:]) - np.maximum(new[:-1, None], old[:-1])
    return np.asarray(lengths.clip(0) / np.diff(new)[:, None], np.float32)
