"""LAS and LAZ, the point clouds of LiDAR, through laspy."""

import struct

import numpy as np

from gpupipe.formats.axes import TURNS
from gpupipe.formats.libraries.isolated import read_isolated
from gpupipe.formats.source import Source, map_bytes
from gpupipe.scene.sprites import Points

_HEADER = struct.Struct("<96xII")  # Where the points start, and how many records precede them.
_RECORD_BYTES = 54  # At least.


def read(source: Source) -> None:
    """Add the file's points, in double precision and in its own unit. Its z is the height."""
    _check_header(source)
    if not (chunks := read_isolated(source, "laspy")):
        raise source.error("there are no points in it")
    positions, stored = (np.concatenate(arrays) for arrays in zip(*chunks, strict=True))
    chunks.clear()
    colors = None
    if brightest := stored.max(initial=0):  # Else the scanner had no camera.
        # The standard asks for 16 bits, and many writers store 8.
        colors = (stored >> (8 if brightest > 255 else 0)).astype(np.uint8)
    source.parent(TURNS["z"]).add(Points(positions, colors=colors, copy=False))


def _check_header(source: Source) -> None:
    """laspy would look for as many records as the header says, whatever the file's size."""
    data = map_bytes(source.path)
    if len(data) < _HEADER.size or bytes(data[:4]) != b"LASF":
        raise source.error("the file is cut short, or is not a LAS or LAZ file")
    first_point, records = _HEADER.unpack_from(data)
    if not records * _RECORD_BYTES <= first_point <= len(data):
        raise source.error("the file is cut short or damaged", "header")
