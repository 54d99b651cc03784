"""A panorama, filtered in advance for image-based light.

Matt surfaces read it as nine spherical harmonics (Ramamoorthi and Hanrahan, 2001). Glossy ones read
copies that are blurred for each roughness (Karis, 2013). Those are octahedral maps, which take no
trigonometry to look up: a direction is scaled onto |x| + |y| + |z| = 1, and the lower half
unfolded.
"""

from functools import cache, cached_property
from typing import Any

import numpy as np
from PIL import Image

from gpupipe.errors import ArgumentError
from gpupipe.scene.arrays import Array
from gpupipe.scene.color import linear_rgba
from gpupipe.scene.texture import pixels_of

SIDE = 129  # Texels lie on the map's edges too, so filtering has no seams.
_WORKING_SIDES = (129, 65, 33, 17, 17, 17)  # For roughness 0, 0.2 ... 1. Blurrier needs fewer.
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
    def harmonics(self) -> Array:
        """(9,3): `monomials(normal) @ harmonics` is the irradiance over π."""
        directions, light = self._samples
        basis = monomials(directions.T).T
        # Each squared basis function's scale, times the cosine lobe's share of its band over π.
        scale = np.array([1, 2, 2, 2, 15 / 4, 15 / 4, 15 / 4, 5 / 16, 15 / 16]) / (4 * np.pi)
        return np.asarray(scale[:, None] * (basis.T @ light[:, :3]), np.float32)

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
        directions, light = self._samples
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

    @cached_property
    def _samples(self) -> tuple[Array, Array]:
        """Directions all round, and for each its light × solid angle, and its solid angle."""
        directions = _panorama_directions(*_COARSE)
        solid_angle = np.hypot(directions[..., :1], directions[..., 2:])
        solid_angle *= 4 * np.pi / solid_angle.sum()
        light = np.concatenate([_resize(self._image, _COARSE) * solid_angle, solid_angle], axis=-1)
        return directions.reshape(-1, 3), light.reshape(-1, 4)


def monomials(normal: Array) -> Array:
    """The spherical harmonics of the first three bands, unscaled. x, y, z are on the first axis."""
    x, y, z = normal
    return np.array([np.ones_like(x), x, y, z, x * y, y * z, z * x, 3 * z * z - 1, x * x - y * y])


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
    planes = [
        Image.fromarray(plane).resize(size, Image.Resampling.BOX)
        for plane in np.moveaxis(image, -1, 0)
    ]
    return np.stack([np.asarray(plane) for plane in planes], axis=-1)
