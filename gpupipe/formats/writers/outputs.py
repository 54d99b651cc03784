"""A frame's outputs as the bytes of lossless files: PNG for colour, NPY or EXR for the rest."""

import io
from tokenize import TokenError
from typing import Any

import numpy as np

from gpupipe.common.arrays import Array, choice
from gpupipe.common.color import linear_rgba
from gpupipe.common.images import read_image
from gpupipe.errors import Error, MissingExtraError, import_extra
from gpupipe.formats.writers.png import encode_png

ARRAY_FORMATS = ("npy", "exr")
_STARTS = {"png": b"\x89PNG\r\n\x1a\n", "npy": b"\x93NUMPY", "exr": b"v/1\x01"}


def check_array_format(name: str) -> None:
    """Fail before anything is rendered, if files of this kind cannot be written."""
    if choice(name, "array format", ARRAY_FORMATS) == "exr":
        _openexr()


def extension(output: str, array_format: str) -> str:
    """The kind of file that an output is kept in."""
    return "png" if output == "color" else array_format


def encode(array: Array, kind: str) -> bytes:
    """The contents of a file with the extension `kind`."""
    return {"png": encode_png, "npy": _encode_npy, "exr": _encode_exr}[kind](
        np.ascontiguousarray(array)
    )


def decode(data: bytes, kind: str) -> Array | None:
    """The array in such a file, or None if it holds none."""
    try:
        if kind == "npy":
            return np.asarray(np.load(io.BytesIO(data)))
        return read_image(io.BytesIO(data), formats=["PNG"])
    except MissingExtraError:
        raise
    except (Error, ValueError, EOFError, SyntaxError, MemoryError, TokenError):
        return None


def is_cut_short(data: bytes, kind: str) -> bool:
    """Whether it is only the start of such a file, perhaps followed by zeros."""
    start, written = _STARTS[kind], data.rstrip(b"\0")
    if not start.startswith(written[: len(start)]):
        return False
    return b"IEND" not in written[-8:] if kind == "png" else decode(data, kind) is None


def _encode_npy(array: Array) -> bytes:
    """As `np.save`, with one copy of the numbers in place of two."""
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, np.lib.format.header_data_from_array_1_0(array))
    return b"".join([header.getvalue(), array.data])


def _encode_exr(array: Array) -> bytes:
    exr, stream = _openexr(), io.BytesIO()
    if array.dtype == np.uint8:  # EXR holds linear light, premultiplied.
        rgb, alpha = np.split(linear_rgba(array, "color"), [3], axis=2)
        array = np.concatenate([rgb * alpha, alpha], axis=2)
    if array.ndim == 3:
        channels = {"RGBA"[: array.shape[2]]: array}
    elif array.dtype == np.int32:  # EXR's only integers are unsigned. The bits are kept.
        channels = {"Y": array.view(np.uint32)}
    else:
        channels = {"Z": array}
    exr.File({"type": exr.scanlineimage, "compression": exr.ZIP_COMPRESSION}, channels).write(
        stream
    )
    return stream.getvalue()


def _openexr() -> Any:
    return import_extra("OpenEXR", "an EXR file")
