"""A frame's outputs as the bytes of lossless files: PNG for colour, NPY or EXR for the rest."""

import io
from types import ModuleType

import numpy as np

from gpupipe.errors import Error
from gpupipe.formats.png import encode_png
from gpupipe.scene.arrays import Array, choice

ARRAY_FORMATS = ("npy", "exr")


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


def _encode_npy(array: Array) -> bytes:
    """As `np.save`, with one copy of the numbers in place of two."""
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, np.lib.format.header_data_from_array_1_0(array))
    return b"".join([header.getvalue(), array.data])


def _encode_exr(array: Array) -> bytes:
    exr, stream = _openexr(), io.BytesIO()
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


def _openexr() -> ModuleType:
    try:
        import OpenEXR
    except ImportError as error:
        raise Error(f'EXR files need OpenEXR: pip install ".[formats]" ({error})') from None
    module: ModuleType = OpenEXR
    return module
