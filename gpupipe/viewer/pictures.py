"""Each output as a picture that a person can read, with the legend that says how."""

import io
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from gpupipe.common.arrays import Array
from gpupipe.common.labels import label_colors

RAMP = ("#fde725", "#5ec962", "#21918c", "#3b528b", "#440154")  # Viridis, from its bright end.
_BRIGHTEST, _STOPS = 8, 10  # The range of light that `linear` shows.
_LABELS = 1 << 16
_BAND = 1 << 15  # Pixels.


class Picture(NamedTuple):
    """Black is where nothing shows."""

    pixels: Array  # (H,W,4) bytes, of which the fourth is ignored.
    legend: str = ""
    ends: tuple[str, str] | None = None  # What the ends of RAMP stand for.


def paint(output: str, values: Array) -> Picture:
    """The picture of one of a frame's outputs."""
    if output == "color":
        return Picture(values)
    if output == "depth":
        # Positive floats sort as their bits do, and taking 1 off sends a 0 to the far end.
        least = min((band.view(np.uint32) - 1).min() for band in _bands(values))
        near, far = (np.array([least]) + 1).view(np.float32)[0], values.max()
        pixels = _by_bands(values, partial(_distances, near=near, span=far - near or 1))
        return Picture(pixels, "Distance along the view axis.", (f"{near:.5g}", f"{far:.5g}"))
    if output == "linear":
        ends = f"{_BRIGHTEST}", f"1/{2**_STOPS // _BRIGHTEST}"
        legend = "Luminance before tone mapping, on a log scale."
        return Picture(_by_bands(values, _luminances), legend, ends)
    if output == "normal":
        pixels = _by_bands(values, partial(_vectors, least=-1))
        return Picture(pixels, "Red, green and blue are the world's +x, +y and +z.")
    if output == "barycentric":
        pixels = _by_bands(values, partial(_vectors, least=0))
        return Picture(pixels, "Red, green and blue are a triangle's three corners, in order.")
    return Picture(_by_bands(values, _labels), f"A colour for each {output.removesuffix('_id')}.")


def encode(pixels: Array, is_sharp: bool, mark: tuple[int, int] | None = None) -> bytes:
    """A JPEG, with a ring around the pixel `mark`."""
    size = pixels.shape[1], pixels.shape[0]
    image = Image.frombuffer("RGBX", size, pixels, "raw", "RGBX", 0, 1)  # With no copy.
    if mark is not None:
        pen, (x, y) = ImageDraw.Draw(image := image.convert("RGB")), mark
        for radius, color in ((9, "black"), (7, "white")):
            pen.ellipse((x - radius, y - radius, x + radius, y + radius), outline=color, width=2)
    quality = {"quality": 95, "subsampling": "4:4:4"} if is_sharp else {"quality": 75}
    image.save(stream := io.BytesIO(), "JPEG", **quality)
    return stream.getvalue()


def _bands(image: Array) -> list[Array]:
    return np.array_split(image, min(1 + image.shape[0] * image.shape[1] // _BAND, len(image)))


def _by_bands(values: Array, colors: Callable[[Array], Array]) -> Array:
    """`colors` packs each pixel in one word. A band at a time, its arrays stay in the cache."""
    words = np.empty(values.shape[:2], np.uint32)
    for band, target in zip(_bands(values), _bands(words), strict=True):
        target[:] = colors(band)
    return words[..., None].view(np.uint8)


def _distances(depth: Array, near: float, span: float) -> Array:
    return _ramp((depth - near) / span, depth > 0)


def _luminances(linear: Array) -> Array:
    luminance = linear @ np.array([0.2126, 0.7152, 0.0722, 0], np.float32)
    stops_down = -np.log2(np.fmax(luminance / _BRIGHTEST, 2.0**-_STOPS))
    return _ramp(stops_down / _STOPS, luminance > 0)


def _vectors(vectors: Array, least: int) -> Array:
    scale = 255 / (1 - least)
    rgb = (vectors * scale + (0.5 - least * scale)).clip(0, 255).astype(np.uint8)
    words = np.asarray(Image.fromarray(rgb).convert("RGBX")).view(np.uint32)[..., 0]
    zero = np.array([128 * -least] * 3 + [255], np.uint8).view(np.uint32)
    return np.asarray(words * (words != zero))


def _labels(ids: Array) -> Array:
    return np.asarray(_label_table().take(ids & (_LABELS - 1)) * (ids >= 0))


def _ramp(share: Array, shown: Array) -> Array:
    return np.asarray(_ramp_table().take((share.clip(0, 1) * 255).astype(np.uint8)) * shown)


@cache
def _ramp_table() -> Array:
    stops = np.array([list(bytes.fromhex(color[1:])) for color in RAMP])
    places = np.linspace(0, len(RAMP) - 1, 256)
    return _packed(np.transpose([np.interp(places, range(len(RAMP)), part) for part in stops.T]))


@cache
def _label_table() -> Array:
    return _packed(label_colors(np.arange(_LABELS)[None])[0])


def _packed(rgb: Array) -> Array:
    return np.ascontiguousarray(np.pad(rgb, ((0, 0), (0, 1))), np.uint8).view(np.uint32)[:, 0]
