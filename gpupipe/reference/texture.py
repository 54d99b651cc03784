"""Sampling a texture. The twin of kernels/fragment/texture.cuh."""

import numpy as np

from gpupipe.scene.arrays import Array
from gpupipe.scene.texture import Texture


def clamp(x: Array, low: float, high: float) -> Array:
    """A NaN gives `low`."""
    return np.asarray(np.fmin(np.fmax(x, low), high))


def wrap_coordinate(u: Array, wrap: str) -> Array:
    """Bring a coordinate into 0 to 1."""
    if wrap == "repeat":
        u = u - np.floor(u)
    elif wrap == "mirror":
        twice = u - 2 * np.floor(u * 0.5)
        u = np.where(twice > 1, 2 - twice, twice)
    return clamp(u, 0, 1)


def mix(a: Array, b: Array, t: Array) -> Array:
    """From a at t = 0 to b at t = 1."""
    return np.asarray(a + (b - a) * t)


def sample_level(texture: Texture, level: int, u: Array, v: Array) -> Array:
    """(4,N) colours from one image of the mipmap."""
    image = texture.levels[level]
    height, width, _ = image.shape

    def texel(x: Array, y: Array) -> Array:
        column = x % width if texture.wrap[0] == "repeat" else x.clip(0, width - 1)
        row = y % height if texture.wrap[1] == "repeat" else y.clip(0, height - 1)
        return np.asarray(image[row.astype(np.intp), column.astype(np.intp)].T, np.float32)

    x, y = u * width, v * height
    if texture.filter == "nearest":
        return texel(np.minimum(np.floor(x), width - 1), np.minimum(np.floor(y), height - 1))
    x, y = x - 0.5, y - 0.5
    left, top = np.floor(x), np.floor(y)
    upper = mix(texel(left, top), texel(left + 1, top), x - left)
    lower = mix(texel(left, top + 1), texel(left + 1, top + 1), x - left)
    return mix(upper, lower, y - top)


def sample(texture: Texture, uv: Array, across: Array, down: Array) -> Array:
    """(4,N) colours. `across` and `down` are how far uv moves from a pixel to its neighbours."""
    u, v = wrap_coordinate(uv[0], texture.wrap[0]), wrap_coordinate(uv[1], texture.wrap[1])
    size = np.array(texture.levels[0].shape[1::-1], np.float32)[:, None]
    lengths = [
        clamp(step[0] * step[0] + step[1] * step[1], 1, 1e12)
        for step in (across * size, down * size)
    ]
    # A float's bits, read as an integer, are its log2 to within 0.09, and need no library.
    level = (np.maximum(*lengths).view(np.int32) - 0x3F800000).astype(np.float32) * (0.5 / 2**23)
    level = np.minimum(level, len(texture.levels) - 1)
    color = np.zeros((4, len(u)), np.float32)
    for lower in np.unique(level.astype(int)).tolist():
        at = np.flatnonzero(np.floor(level) == lower)
        upper = min(lower + 1, len(texture.levels) - 1)
        finer, coarser = (sample_level(texture, one, u[at], v[at]) for one in (lower, upper))
        color[:, at] = mix(finer, coarser, level[at] - lower)
    return color * (np.float32(1) / 65535)
