"""What Assimp's binding does not tell of an FBX file: its unit, its images, and if it is whole."""

import base64
import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

from gpupipe.formats.source import Source

_BINARY = b"Kaydara FBX Binary"
_FIRST_RECORD = 27
_CENTIMETRE = 0.01  # UnitScaleFactor counts in these.
_UNIT_BINARY = re.compile(rb"\x0f\0\0\0UnitScaleFactorS.{4}double.{0,24}?D(.{8})", re.DOTALL)
_UNIT_TEXT = re.compile(rb'"UnitScaleFactor",[^\n]*,\s*([\d.]+(?:[eE][-+]?\d+)?)\s*$', re.M)
_IMAGE_TEXT = re.compile(rb'RelativeFilename: "([^"\n]*)"\s*Content:[\s,]*((?:"[^"]*"[\s,]*)+)')
# The binding refuses a file that has any lines. Under this name, Assimp passes over them.
_LINES = re.compile(rb'(\x01GeometryS\x04\0\0\0|"Geometry::[^"\n]*",\s*")Line')


class _Record(NamedTuple):
    name: bytes
    values: int  # Where those start ...
    children: int  # ... and these.
    end: int


def prepare(source: Source, data: memoryview) -> tuple[bytes, float]:
    """The bytes for Assimp, and the unit in metres. Images go to `source.embedded_images`."""
    try:
        is_binary = bytes(data[: len(_BINARY)]) == _BINARY
        images, unit = _read_binary(data) if is_binary else _read_text(data)
    except (struct.error, ValueError):
        raise source.error("the file is cut short, or is not an FBX model") from None
    source.embedded_images |= {name.decode(errors="replace"): one for name, one in images if one}
    if re.search(rb'\x01AnimCurveS|"AnimCurve::', data):
        source.leave_out("FBX's animations")
    faces, count = _LINES.subn(rb"\1None", data)
    if count:
        source.leave_out("FBX's lines")
    return faces, _CENTIMETRE * (unit if 0 < unit < 1e30 else 1)


def _read_text(data: memoryview) -> tuple[list[tuple[bytes, bytes]], float]:
    ending = re.sub(rb"(?m)^;.*", b"", bytes(data[-4096:])).rstrip()
    if not (re.search(rb"\nConnections:", data) and ending.endswith(b"\n}")):
        raise ValueError
    images = [
        (name, b"".join(map(base64.b64decode, re.findall(rb'"([^"]*)"', content))))
        for name, content in _IMAGE_TEXT.findall(data)
    ]
    unit = _UNIT_TEXT.search(data)
    return images, float(unit[1]) if unit else 1


def _read_binary(data: memoryview) -> tuple[list[tuple[bytes, bytes]], float]:
    (version,) = struct.unpack_from("<I", data, _FIRST_RECORD - 4)
    heading = struct.Struct("<QQQB" if version >= 7500 else "<IIIB")

    def records(at: int, end: int) -> Iterator[_Record]:
        """A record of zeros ends each list."""
        while at != end:
            following, _, length, letters = heading.unpack_from(data, at)
            if following == 0:
                return
            if not at < following <= len(data):
                raise ValueError
            values = at + heading.size + letters
            yield _Record(
                bytes(data[at + heading.size : values]), values, values + length, following
            )
            at = following

    def string(record: _Record | None) -> bytes:
        """Its one value, which follows a letter for its type and a length."""
        return bytes(data[record.values + 5 : record.children]) if record else b""

    images = []
    for objects in [top for top in records(_FIRST_RECORD, -1) if top.name == b"Objects"]:
        for video in records(objects.children, objects.end):
            if video.name == b"Video":
                own = {one.name: one for one in records(video.children, video.end)}
                images.append((string(own.get(b"RelativeFilename")), string(own.get(b"Content"))))
    unit = _UNIT_BINARY.search(data)
    return images, struct.unpack("<d", unit[1])[0] if unit else 1
