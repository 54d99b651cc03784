"""A colour texture and its mipmaps."""

from functools import cached_property
from os import PathLike
from typing import IO, Any

import numpy as np
from PIL import Image

from gpupipe.errors import ArgumentError, FileError
from gpupipe.scene.arrays import MAX_IMAGE_SIDE, Array, choice, frozen, numeric
from gpupipe.scene.color import LINEAR_OF_BYTE, linear_rgba

WRAPS = ("repeat", "clamp", "mirror")
FILTERS = ("nearest", "bilinear", "trilinear")
_TEXEL_OF_BYTE = np.rint(LINEAR_OF_BYTE * 65535).astype(np.uint16)


class Texture:
    """An image with the rules for sampling it. Row 0 is v = 0.

    `image` is a path, an open binary file, a Pillow image, or an array of shape (H,W), (H,W,3) or
    (H,W,4): uint8 is sRGB, and floats are linear from 0 to 1. `wrap` is one of `WRAPS`, or a pair
    for u and v.
    """

    def __init__(
        self, image: Any, wrap: str | tuple[str, str] = "repeat", filter: str = "trilinear"
    ) -> None:
        u, v = wrap if isinstance(wrap, tuple | list) and len(wrap) == 2 else (wrap, wrap)
        self._wrap = (choice(u, "wrap", WRAPS), choice(v, "wrap", WRAPS))
        self._filter = choice(filter, "filter", FILTERS)
        if isinstance(image, str | PathLike | Image.Image) or hasattr(image, "read"):
            image = read_image(image)
        self._texels = frozen(_texels(numeric(image, "a texture")))

    @property
    def wrap(self) -> tuple[str, str]:
        """What lies outside 0 to 1, along u and along v."""
        return self._wrap

    @property
    def filter(self) -> str:
        """How texels are mixed: one of `FILTERS`."""
        return self._filter

    @cached_property
    def levels(self) -> list[Array]:
        """Linear uint16 RGBA images: the texture and, if trilinear, its halves down to 1×1."""
        levels = [self._texels]
        while self._filter == "trilinear" and max(levels[-1].shape[:2]) > 1:
            sums = _halve(_halve(levels[-1], axis=0), axis=1)
            levels.append(((sums + 2) // 4).astype(np.uint16))
        return levels


def read_image(source: "str | PathLike[str] | IO[bytes] | Image.Image") -> Array:
    """Decode an image into (H,W,4) uint8."""
    try:
        image = source if isinstance(source, Image.Image) else Image.open(source)
        _check_size(*image.size)
        if image.mode.startswith("I;16"):  # Pillow's conversion clips 16-bit grey to white.
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        return np.asarray(image.convert("RGBA"))
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise FileError(f"cannot read the image: {error}") from None


def _check_size(width: int, height: int) -> None:
    if not (1 <= width <= MAX_IMAGE_SIDE and 1 <= height <= MAX_IMAGE_SIDE):
        raise ArgumentError(
            f"a texture's sides must be from 1 to {MAX_IMAGE_SIDE}, not {width}x{height}"
        )


def _texels(image: Array) -> Array:
    """16 bits of linear light tell all 256 sRGB values apart, and filter with no decoding."""
    if image.ndim == 2:
        image = np.stack([image] * 3, axis=-1)
    if image.ndim != 3:
        raise ArgumentError(f"a texture must have shape (H, W, 3 or 4), not {image.shape}")
    _check_size(image.shape[1], image.shape[0])
    if image.dtype == np.uint8 and image.shape[2] == 4:  # Every decoded file: spare the floats.
        texels: Array = _TEXEL_OF_BYTE[image]
        texels[..., 3] = image[..., 3] * np.uint16(257)
        return texels
    rgba = linear_rgba(image, "a texture")
    if rgba.max() > 1:
        raise ArgumentError(
            f"a float texture must lie from 0 to 1, but reaches {rgba.max():g}; "
            "give values from 0 to 255 as a uint8 array"
        )
    return np.asarray(np.rint(rgba * 65535), np.uint16)


def _halve(image: Array, axis: int) -> Array:
    """Halve one axis, rounding down. Each result is twice the mean of the area that it covers."""
    lines = np.moveaxis(image, axis, 0)
    half = len(lines) // 2
    if len(lines) == 1:
        sums = lines * np.uint32(2)
    elif len(lines) % 2 == 0:
        sums = np.add(lines[0::2], lines[1::2], dtype=np.uint32)
    else:  # Each new line covers 2 + 1/half old ones, so three of them have a share in it.
        i = np.arange(half, dtype=np.float32)[:, None, None]
        mixed = lines[:-1:2] * (half - i) + lines[1::2] * np.float32(half) + lines[2::2] * (i + 1)
        sums = np.rint(mixed * (2 / len(lines))).astype(np.uint32)
    return np.moveaxis(sums, 0, axis)
