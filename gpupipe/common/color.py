"""Colours. Typed ones and uint8 arrays are sRGB; float arrays are linear."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from PIL import ImageColor

from gpupipe.common.arrays import Array, frozen, numeric
from gpupipe.errors import ArgumentError

Color: TypeAlias = str | Sequence[float] | Array
BRIGHTEST_VERTEX = 16  # Up to here, a vertex colour over 1 is bright linear light.


def srgb_to_linear(srgb: Array) -> Array:
    """Undo the sRGB curve (IEC 61966-2-1)."""
    return np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)


def linear_to_srgb(linear: Array) -> Array:
    """Apply the sRGB curve."""
    return np.where(linear <= 0.0031308, linear * 12.92, 1.055 * linear ** (1 / 2.4) - 0.055)


LINEAR_OF_BYTE = srgb_to_linear(np.arange(256) / 255).astype(np.float32)


def linear_rgba(value: Any, name: str) -> Array:
    """RGB or RGBA colours along the last axis, as linear float32 RGBA with straight alpha."""
    array = numeric(value, name)
    if array.ndim == 0 or array.shape[-1] not in (3, 4):
        raise ArgumentError(f"{name} needs 3 or 4 channels, but its shape is {array.shape}")
    rgba = np.ones((*array.shape[:-1], 4), np.float32)
    channels = array.shape[-1]
    if array.dtype == np.uint8:
        rgba[..., :3] = LINEAR_OF_BYTE[array[..., :3]]
        rgba[..., 3:channels] = array[..., 3:] / np.float32(255)
        return frozen(rgba)
    is_linear = array.dtype.kind == "f" and not isinstance(value, Sequence)
    # Linear light may be brighter than 1. A NaN fails either comparison.
    brightest = np.finfo(np.float32).max if is_linear else 1
    if array.size and not (array.min() >= 0 and array.max() <= brightest):
        raise ArgumentError(
            f"{name} must lie from 0 to 1, but runs from {array.min()} to {array.max()}; "
            "give values from 0 to 255 as a uint8 array"
        )
    rgba[..., :3] = array[..., :3] if is_linear else srgb_to_linear(array[..., :3])
    rgba[..., 3:channels] = np.minimum(array[..., 3:], 1)
    return frozen(rgba)


def vertex_rgba(value: Any) -> Array:
    """`linear_rgba` for vertices. Floats on the scale of bytes, as scans have them, are sRGB."""
    array = numeric(value, "colors")
    if array.dtype.kind != "f" or array.ndim != 2 or not array.max(initial=0) > BRIGHTEST_VERTEX:
        return linear_rgba(value, "colors")
    if not (array.min() >= 0 and array.max() < 256):
        raise ArgumentError(
            f"colors run from {array.min():g} to {array.max():g}: give linear floats from 0 to 1, "
            "or sRGB from 0 to 255"
        )
    alpha = array[:, 3:] / (255 if array[:, 3:].max(initial=0) > 1 else 1)
    return linear_rgba(np.hstack([srgb_to_linear(array[:, :3] / 255), alpha]), "colors")


def parse_color(value: Color, name: str = "color") -> Array:
    """One colour, in any form that users give, as linear float32 RGBA."""
    if isinstance(value, str):
        try:
            value = np.array(ImageColor.getrgb(value)).clip(0, 255).astype(np.uint8)
        except ValueError:
            raise ArgumentError(
                f"{name} {value!r} is neither a CSS colour name nor hex such as '#c04020'"
            ) from None
    rgba = linear_rgba(value, name)
    if rgba.ndim != 1:
        raise ArgumentError(f"{name} must be one colour, not an array of shape {np.shape(value)}")
    return rgba
