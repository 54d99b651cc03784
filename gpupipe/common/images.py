"""Decoding images: KTX2 by Basis Universal, those of floats by OpenImageIO, the rest by Pillow."""

import io
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from os import PathLike
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from gpupipe.common.arrays import MAX_IMAGE_SIDE, Array, numeric
from gpupipe.common.color import linear_to_srgb
from gpupipe.common.inputs import note_input
from gpupipe.errors import ArgumentError, Error, FileError, import_extra

ImageSource: TypeAlias = str | PathLike[str] | IO[bytes] | Image.Image

_KTX2 = b"\xabKTX 20"
# How files start, and their extensions. Pillow reads only some TIFFs, and none of the others.
_OF_FLOATS = {b"v/1\x01": ".exr", b"#?": ".hdr", b"PF": ".pfm", b"II": ".tif", b"MM": ".tif"}
_BRIGHTEST = 65504  # Of half floats. A sun that is brighter still is stored as infinity.
_guard_lock = threading.RLock()


def is_image_source(value: Any) -> bool:
    """Whether `read_image` takes it."""
    return isinstance(value, str | PathLike | Image.Image) or hasattr(value, "read")


def pixels_of(image: Any, name: str) -> Array:
    """An image file or array as an (H,W,C) array. Grey becomes RGB."""
    if is_image_source(image):
        return read_image(image)
    pixels = numeric(image, name)
    if pixels.ndim == 2:
        pixels = np.broadcast_to(pixels[..., None], (*pixels.shape, 3))
    if pixels.ndim != 3:
        raise ArgumentError(f"{name} must have shape (H, W, 3 or 4), not {pixels.shape}")
    _check_size(pixels.shape[1], pixels.shape[0])
    return pixels


def read_image(
    source: ImageSource, upright: bool = False, formats: Sequence[str] | None = None
) -> Array:
    """(H,W,4) with straight alpha: uint8, or linear float32 if the file holds floats.

    `upright` turns it as a camera's EXIF says. `formats` limits those that Pillow may try.
    """
    try:
        if isinstance(source, Image.Image):
            return _of_pillow(source, upright)
        if not isinstance(source, str | PathLike):
            return _decode(io.BytesIO(source.read()), source, upright, formats)
        with Path(source).open("rb") as file:
            return _decode(file, file, upright, formats)
    except Error:
        raise
    except Image.DecompressionBombError:
        raise ArgumentError(f"an image's sides must be from 1 to {MAX_IMAGE_SIDE}") from None
    except (OSError, SyntaxError, ValueError) as error:
        raise FileError(f"cannot read the image: {error}") from None


def as_bytes(pixels: Array, holds_color: bool = True) -> Array:
    """What `read_image` gave, as uint8. Light is cut off at 1 and becomes sRGB."""
    if pixels.dtype == np.uint8:
        return pixels
    result = np.empty(pixels.shape, np.uint8)
    for row, values in zip(result, pixels, strict=True):  # A row fits in the cache.
        steps = (values.clip(0, 1) * 65535 + 0.5).astype(np.uint16)
        row[:] = _byte_of_step(holds_color)[steps]
        row[:, 3] = _byte_of_step(False)[steps[:, 3]]
    return result


def rgba_bytes(pixels: Array) -> Array:
    """A copy of an RGB or RGBA image of bytes, with four channels."""
    if pixels.shape[2] == 4:
        return np.array(pixels, order="C")
    rgba = np.full((*pixels.shape[:2], 4), 255, np.uint8)
    for channel in range(3):  # Far quicker than three bytes at a time.
        rgba[..., channel] = pixels[..., channel]
    return rgba


def _decode(file: IO[bytes], given: IO[bytes], upright: bool, formats: Any) -> Array:
    with suppress(OSError, AttributeError):  # It may be no file on a disk.
        note_input(given.fileno())
    start = file.read(len(_KTX2))
    file.seek(0)
    if start == _KTX2:
        return _of_ktx2(file.read())
    try:
        with _own_size_limit():
            return _of_pillow(Image.open(file, formats=formats), upright)
    except UnidentifiedImageError:
        suffix = next((end for magic, end in _OF_FLOATS.items() if start.startswith(magic)), None)
    if suffix is None:
        raise ValueError("it is not an image of a known kind, such as PNG or JPEG")
    file.seek(0)
    with tempfile.TemporaryDirectory(prefix="gpupipe-") as folder:  # It reads only by name.
        (copy := Path(folder, "image" + suffix)).write_bytes(file.read())
        return _of_openimageio(copy)


@contextmanager
def _own_size_limit() -> Iterator[None]:
    """Pillow's guard refuses a 16384² atlas. `_check_size` does its job, before any decoding."""
    with _guard_lock:
        usual, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, 4 * MAX_IMAGE_SIDE**2
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = usual


def _of_pillow(image: Image.Image, upright: bool) -> Array:
    _check_size(*image.size)
    if upright:
        image = ImageOps.exif_transpose(image)
    if image.mode == "F":
        grey = np.asarray(image)[..., None]
        holds_bytes = 1 < grey.max() <= 255 and grey.min() >= 0 and not (grey % 1).any()
        return _with_four_channels(grey.astype(np.uint8) if holds_bytes else _light(grey))
    if image.mode.startswith("I"):  # Pillow's conversion would clip these to white.
        grey = np.asarray(image)[..., None]
        is_bytes = image.mode == "I" and image.format != "PPM" and grey.max() < 256
        white = 255 if is_bytes else 65535 if grey.max() < 65536 else 2**31 - 1
        rgba = _with_four_channels((grey.clip(0) * np.float32(255 / white) + 0.5).astype(np.uint8))
        rgba[grey[..., 0] == image.info.get("transparency", -1), 3] = 0
        return rgba
    return np.asarray(image if image.mode == "RGBA" else image.convert("RGBA"))


def _of_ktx2(data: bytes) -> Array:
    texture = import_extra("opengl_basisu", "a KTX2 image").Texture(data)
    _check_size(texture.width, texture.height)
    pixels: Array = texture.transcode("rgba8").data
    return pixels[::-1] if texture.y_flipped else pixels


def _of_openimageio(path: Path) -> Array:
    library = import_extra("OpenImageIO", f"this {path.suffix} image")
    if (reader := library.ImageInput.open(str(path))) is None:
        raise ValueError(library.geterror().replace(str(path), "it"))
    try:
        spec = reader.spec()
        _check_size(spec.width, spec.height)
        colors = 3 if spec.nchannels >= 3 and spec.alpha_channel != 1 else 1
        pixels = reader.read_image(0, 0, 0, colors + (spec.alpha_channel == colors), "float")
        if pixels is None or pixels.ndim != 3:
            raise ValueError(reader.geterror().replace(str(path), "it"))
    finally:
        reader.close()
    pixels = _with_four_channels(_light(pixels))
    if spec.alpha_channel == colors:  # It comes premultiplied.
        np.divide(pixels[..., :3], pixels[..., 3:], out=pixels[..., :3], where=pixels[..., 3:] > 0)
    return pixels if str(spec.format) in ("half", "float", "double") else as_bytes(pixels, False)


def _light(values: Array) -> Array:
    """Filters leave small negative values, and renderers the odd NaN."""
    return np.asarray(np.nan_to_num(values, posinf=_BRIGHTEST).clip(0))


def _with_four_channels(pixels: Array) -> Array:
    """From grey or RGB, with or without alpha."""
    channels = pixels.shape[2]
    rgba = np.full((*pixels.shape[:2], 4), 255 if pixels.dtype == np.uint8 else 1, pixels.dtype)
    rgba[..., :3] = pixels[..., : 3 if channels > 2 else 1]
    if channels in (2, 4):
        rgba[..., 3] = pixels[..., -1]
    return rgba


def _check_size(width: int, height: int) -> None:
    if not (1 <= width <= MAX_IMAGE_SIDE and 1 <= height <= MAX_IMAGE_SIDE):
        raise ArgumentError(
            f"an image's sides must be from 1 to {MAX_IMAGE_SIDE}, not {width}x{height}"
        )


@cache
def _byte_of_step(is_srgb: bool) -> Array:
    """For each of 65,536 even steps from 0 to 1."""
    values = np.linspace(0, 1, 65536)
    return np.rint((linear_to_srgb(values) if is_srgb else values) * 255).astype(np.uint8)
