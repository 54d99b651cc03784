"""What lies behind a scene: a colour, an image, or an earlier frame with its depth."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from gpupipe.common.arrays import Array, Size, numeric
from gpupipe.common.color import LINEAR_OF_BYTE, linear_rgba, linear_to_srgb, parse_color
from gpupipe.common.images import as_bytes, pixels_of, read_image, rgba_bytes
from gpupipe.errors import ArgumentError


@dataclass(frozen=True)
class Background:
    """The images have the shape (4,) for one colour, and else (H,W,4)."""

    linear: Array  # What the `linear` output holds where nothing shows.
    color: Array  # Likewise for `color`.
    depth: Array | None = None  # (H,W). Nothing is drawn at or behind it, except where it is 0.

    @property
    def is_image(self) -> bool:
        """Whether it differs from pixel to pixel."""
        return self.linear.ndim > 1


def make_background(value: Any, size: Size, is_tone_mapped: bool = False) -> Background:
    """A background from whatever a user gave."""
    if hasattr(value, "outputs"):
        background = _of_frame(value, is_tone_mapped)
    elif is_image_file(value):
        background = _of_image(np.asarray(ImageOps.fit(read_photograph(value), size)))
    elif isinstance(value, str) or numeric(value, "background").ndim < 2:
        return _of_straight(parse_color(value, "background"))
    else:
        background = _of_image(pixels_of(value, "background"))
    if (found := background.linear.shape[1::-1]) != size:
        raise ArgumentError(
            f"the background is {found[0]}x{found[1]}, but frames are {size[0]}x{size[1]}: "
            "give it the same size"
        )
    return background


def is_image_file(value: Any) -> bool:
    """Whether a background is a path or a Pillow image, and so is cropped to fit."""
    if isinstance(value, str):  # No colour has an extension.
        return Path(value).suffix[1:].isalpha() and "(" not in value
    return isinstance(value, PathLike | Image.Image)


def read_photograph(source: Any) -> Image.Image:
    """An image file as it would show on a screen."""
    return Image.fromarray(as_bytes(read_image(source, upright=True)))


def _of_image(pixels: Array) -> Background:
    if pixels.dtype != np.uint8 or pixels.shape[2] not in (3, 4):
        return _of_straight(linear_rgba(pixels, "background"))
    # Bytes come back as they are, so there is no curve to work out for each.
    color = rgba_bytes(pixels)
    linear = LINEAR_OF_BYTE[color]
    if color[..., 3].min() < 255:  # The table is right for an alpha of 255 alone.
        linear[..., 3] = 1
        linear *= color[..., 3:] / np.float32(255)
    return Background(linear, color)


def _of_straight(rgba: Array) -> Background:
    alpha = rgba[..., 3:]
    srgb = np.concatenate([linear_to_srgb(rgba[..., :3].clip(0, 1)), alpha], axis=-1)
    return Background(
        np.concatenate([rgba[..., :3] * alpha, alpha], axis=-1),
        np.rint(srgb * 255).astype(np.uint8),
    )


def _of_frame(frame: Any, is_tone_mapped: bool) -> Background:
    color, depth = frame.color.copy(), frame.depth.copy()
    # A background is never tone-mapped, so under tone mapping only `color` looks as the frame did.
    if "linear" in frame.outputs and not is_tone_mapped:
        return Background(frame.linear.copy(), color, depth)
    return Background(_of_image(color).linear, color, depth)
