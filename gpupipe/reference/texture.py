"""Sampling a texture. The twin of kernels/shading/texture.cuh."""

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.scene.texture import Texture

MAX_TAPS = 16


def clamp(x: Array, low: float, high: float) -> Array:
    """A NaN gives `low`."""
    return np.asarray(np.fmin(np.fmax(x, low), high))


def mix(a: Array | float, b: Array | float, t: Array | float) -> Array:
    """From a at t = 0 to b at t = 1."""
    return np.asarray(a + (b - a) * t)


def turn(texture: Texture, uv: Array) -> Array:
    """The texture's transform, less its translation."""
    return np.array([row[0] * uv[0] + row[1] * uv[1] for row in texture.transform])


def wrap_coordinate(u: Array, wrap: str) -> Array:
    """Bring a coordinate into 0 to 1."""
    if wrap == "repeat":
        u = u - np.floor(u)
    elif wrap == "mirror":
        twice = u - 2 * np.floor(u * 0.5)
        u = np.minimum(twice, 2 - twice)
    return clamp(u, 0, 1)


def sample_level(texture: Texture, image: Array, u: Array, v: Array) -> Array:
    """(4,N) colours from one image of the mipmap."""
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


def levels_of(texture: Texture, holds_color: bool) -> list[Array]:
    """The images that the texture's filter may read, the finest first."""
    return texture.mipmap(holds_color).levels[: None if texture.is_mipmapped else 1]


def plan_lookup(
    texture: Texture, levels: list[Array], across: Array, down: Array
) -> tuple[Array, Array, Array]:
    """The mip level to read, how many taps to take, and the line in UV along which they lie."""
    size = np.array(levels[0].shape[1::-1], np.float32)[:, None]
    across, down = turn(texture, across), turn(texture, down)
    a, b = (clamp(x * x + y * y, 1, 1e12) for x, y in (across * size, down * size))
    longer = np.maximum(a, b)
    most = MAX_TAPS if texture.filter == "anisotropic" else 1
    taps = np.minimum(np.floor(np.sqrt(longer / np.minimum(a, b)) + 0.5), most)
    # A float's bits, read as an integer, are its log2 to within 0.09, and need no library.
    level = ((longer / (taps * taps)).view(np.int32) - 0x3F800000).astype(np.float32) * (
        0.5 / 2**23
    )
    line = np.where(taps > 1, np.where(a > b, across, down), 0)
    return clamp(level, 0, len(levels) - 1), taps, line


def sample(
    texture: Texture,
    holds_color: bool,
    uv: Array,
    across: Array,
    down: Array,
    texels: tuple[int, int] = (0, 0),
) -> Array:
    """(4,N) colours. `across` and `down` are how far uv moves from a pixel to its neighbours.

    `texels` shifts the place by that many texels.
    """
    levels = levels_of(texture, holds_color)
    size = np.array(levels[0].shape[1::-1], np.float32)[:, None]
    center = (
        turn(texture, uv) + texture.transform[:, 2:] + np.array(texels, np.float32)[:, None] / size
    )
    level, taps, line = plan_lookup(texture, levels, across, down)

    total = np.zeros((4, len(level)), np.float32)
    for tap in range(int(taps.max(initial=1))):
        place = center + line * ((tap + 0.5) / taps - 0.5)
        u, v = map(wrap_coordinate, place, texture.wrap)
        for lower in np.unique(level[tap < taps].astype(int)).tolist():
            at = np.flatnonzero((np.floor(level) == lower) & (tap < taps))
            pair = levels[lower], levels[min(lower + 1, len(levels) - 1)]
            finer, coarser = (sample_level(texture, image, u[at], v[at]) for image in pair)
            total[:, at] += mix(finer, coarser, level[at] - lower)
    return np.asarray(total * (1 / (65535 * taps)))
