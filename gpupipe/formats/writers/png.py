"""A fast PNG writer: https://www.w3.org/TR/png/

Nearly all of a PNG's cost is its deflate stream, which ISA-L makes about ten times as fast as
Pillow's zlib does, and without holding the interpreter's lock. The rest is three chunks.
"""

import struct
import zlib

import numpy as np

from gpupipe.common.arrays import Array

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_RGBA = 6
_UP = 2  # The filter that stores each byte as its difference from the one above.
# Levels 1 and 2 save a fifth of the bytes, but what they write varies from run to run.
_LEVEL = 0


def encode_png(color: Array) -> bytes:
    """The file for an (H,W,4) uint8 image."""
    from isal import isal_zlib

    height, width, _ = color.shape
    rows, lines = color.reshape(height, -1), np.empty((height, 1 + 4 * width), np.uint8)
    lines[:, 0], lines[0, 1:] = _UP, rows[0]
    np.subtract(rows[1:], rows[:-1], out=lines[1:, 1:])
    header = struct.pack(">IIBBBBB", width, height, 8, _RGBA, 0, 0, 0)
    pixels = isal_zlib.compress(lines.data, _LEVEL)
    return b"".join(
        [_SIGNATURE, *_chunk(b"IHDR", header), *_chunk(b"IDAT", pixels), *_chunk(b"IEND", b"")]
    )


def has_plain_layout(data: bytes) -> bool:
    """Whether a PNG file is as `encode_png` writes them, which other programs' are not."""
    header, length = data[24:29], int.from_bytes(data[33:37])
    # One chunk of pixels, between 33 bytes and 12, whose zlib header names the fastest level.
    return (
        header == bytes([8, _RGBA, 0, 0, 0])
        and len(data) == 33 + (12 + length) + 12
        and data[42] >> 6 == 0
    )


def _chunk(kind: bytes, data: bytes) -> tuple[bytes, ...]:
    checksum = zlib.crc32(data, zlib.crc32(kind))
    return struct.pack(">I", len(data)), kind, data, struct.pack(">I", checksum)
