"""Textures and their mipmaps."""

from dataclasses import KW_ONLY, dataclass, field
from functools import cache
from typing import Any

import numpy as np

from gpupipe.common.arrays import Array, choice, finite, frozen
from gpupipe.common.color import LINEAR_OF_BYTE, linear_rgba
from gpupipe.common.images import is_image_source, pixels_of, rgba_bytes
from gpupipe.errors import ArgumentError

WRAPS = ("repeat", "clamp", "mirror")
FILTERS = ("nearest", "bilinear", "trilinear", "anisotropic")
_TEXEL_OF_BYTE = np.rint(LINEAR_OF_BYTE * 65535).astype(np.uint16)
_BAND_PIXELS = 1 << 14
_UNMOVED = frozen(np.eye(2, 3, dtype=np.float32))


class Mipmap:
    """An image as linear uint16 RGBA, and its halves down to 1×1.

    16 bits of linear light tell all 256 sRGB values apart, and filter with no decoding.
    """

    def __init__(self, pixels: Array, is_srgb: bool) -> None:
        texels = np.empty(pixels.shape, np.uint16)
        for rows in _bands(pixels):
            if pixels.dtype != np.uint8:
                texels[rows] = np.rint(pixels[rows] * 65535)
            elif is_srgb:  # Two channels at a time.
                pairs, out = pixels[rows].view("<u2"), texels[rows].view("<u4")
                out[..., 0] = _two_texels(True).take(pairs[..., 0])
                out[..., 1] = _two_texels(False).take(pairs[..., 1])
            else:
                np.multiply(pixels[rows], np.uint16(257), out=texels[rows])
        self.levels: list[Array] = [texels]
        while max((above := self.levels[-1]).shape[:2]) > 1:
            level = np.empty((max(len(above) // 2, 1), max(above.shape[1] // 2, 1), 4), np.uint16)
            for rows in _bands(level):
                sums = _halve_columns(_halve(above, rows))
                level[rows] = (sums + 2) >> 2
            self.levels.append(level)


@dataclass(frozen=True, eq=False)
class Texture:
    """An image with the rules for sampling it. Row 0 is v = 0.

    `image` is a path, an open binary file, a Pillow image, an array of shape (H,W), (H,W,3) or
    (H,W,4), or another texture, whose memory it shares. Floats are linear, from 0 to 1. Bytes are
    sRGB in a slot for colours and linear in the others, unless `srgb` says which. `wrap` is one of
    `WRAPS`, or a pair for u and v. `filter` is one of `FILTERS`. `transform` is a (2,3) matrix that
    acts on (u, v, 1), and `uv_set` 1 reads the mesh's `uvs2`.
    """

    image: Any = field(repr=False)
    wrap: Any = "repeat"
    filter: str = "trilinear"
    _: KW_ONLY
    transform: Any = None
    uv_set: int = 0
    srgb: bool | None = None

    def __post_init__(self) -> None:
        wrap = self.wrap
        u, v = wrap if isinstance(wrap, tuple | list) and len(wrap) == 2 else (wrap, wrap)
        choice(self.filter, "filter", FILTERS)
        if self.uv_set not in (0, 1):
            raise ArgumentError(f"uv_set must be 0 or 1, not {self.uv_set!r}")
        image = self.image.image if isinstance(self.image, Texture) else self.image
        moved = (
            _UNMOVED
            if self.transform is None
            else finite(self.transform, "a texture's transform", (2, 3))
        )
        vars(self).update(
            wrap=(choice(u, "wrap", WRAPS), choice(v, "wrap", WRAPS)),
            image=image if isinstance(image, Pixels) else Pixels(image),
            transform=frozen(moved.astype(np.float32)),
        )

    @property
    def is_mipmapped(self) -> bool:
        """Whether its filter reads the smaller images too."""
        return self.filter in ("trilinear", "anisotropic")

    @property
    def texel_count(self) -> int:
        """Those of the full-size image."""
        return int(self.image.texel_count)

    def mipmap(self, holds_color: bool) -> Mipmap:
        """Its texels, as they read in a slot that `holds_color`, or in one for data."""
        pixels: Pixels = self.image
        return pixels.mipmap(holds_color if self.srgb is None else self.srgb)


class Pixels:
    """An RGBA image, which several textures may share."""

    def __init__(self, image: Any) -> None:
        pixels = pixels_of(image, "a texture")
        if pixels.dtype == np.uint8 and pixels.shape[2] in (3, 4):
            self._rgba = rgba_bytes(pixels)
        elif is_image_source(image):  # A surface gives back no more light than it gets.
            self._rgba = np.minimum(pixels, 1)
        else:
            self._rgba = linear_rgba(pixels, "a texture")
            if self._rgba.max() > 1:
                raise ArgumentError(
                    f"a float texture must lie from 0 to 1, but reaches {self._rgba.max():g}; "
                    "give values from 0 to 255 as a uint8 array"
                )
        self.texel_count = self._rgba.size // 4
        self._mipmaps: dict[bool, Mipmap] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_mipmaps": {}}  # They are larger than the image, and follow from it.

    def mipmap(self, is_srgb: bool) -> Mipmap:
        is_srgb = is_srgb and self._rgba.dtype == np.uint8
        if is_srgb not in self._mipmaps:
            self._mipmaps.setdefault(is_srgb, Mipmap(self._rgba, is_srgb))
        return self._mipmaps[is_srgb]


def _bands(image: Array) -> list[slice]:
    """Its rows, in runs that are short enough to be worked on within the processor's cache."""
    height, step = len(image), 1 + _BAND_PIXELS // image.shape[1]
    return [slice(first, min(first + step, height)) for first in range(0, height, step)]


@cache
def _two_texels(second_is_srgb: bool) -> Array:
    """For each pair of bytes, their 16-bit values side by side. The first is sRGB."""
    second = _TEXEL_OF_BYTE if second_is_srgb else np.arange(256) * 257
    return np.asarray(second.astype(np.uint32)[:, None] << 16 | _TEXEL_OF_BYTE).ravel()


def _halve(lines: Array, wanted: slice) -> Array:
    """Some lines of an image of half the height. Each is twice the mean of what it covers."""
    half, own = len(lines) // 2, lines[2 * wanted.start : 2 * wanted.stop + 1]
    if len(lines) == 1:
        return np.asarray(lines * np.uint32(2))
    if len(lines) % 2 == 0:
        return np.asarray(np.add(own[0 : len(own) - 1 : 2], own[1::2], dtype=np.uint32))
    # Each new line covers 2 + 1/half old ones, so three of them have a share in it.
    i = np.arange(wanted.start, wanted.stop, dtype=np.float32)[:, None, None]
    mixed = own[:-1:2] * (half - i) + own[1::2] * np.float32(half) + own[2::2] * (i + 1)
    return np.asarray(np.rint(mixed * (2 / len(lines))).astype(np.uint32))


def _halve_columns(sums: Array) -> Array:
    """The same across a (H,W,4) uint32 image."""
    if sums.shape[1] % 2:
        return _halve(sums.swapaxes(0, 1), slice(0, sums.shape[1] // 2)).swapaxes(0, 1)
    pixels = sums.view("V16")  # NumPy moves whole pixels far quicker than four numbers each.
    return np.asarray(
        pixels[:, 0::2].copy().view(np.uint32) + pixels[:, 1::2].copy().view(np.uint32)
    )
