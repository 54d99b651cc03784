"""A PLY file's header, which lays out the tables that follow."""

from dataclasses import dataclass, field
from typing import Any, TextIO

import numpy as np

from gpupipe.formats.source import Source

_TYPES = {
    name: code
    for code, names in {
        "i1": "char int8",
        "u1": "uchar uint8",
        "i2": "short int16",
        "u2": "ushort uint16",
        "i4": "int int32",
        "u4": "uint uint32",
        "i8": "int64",
        "u8": "uint64",
        "f4": "float float32",
        "f8": "double float64",
    }.items()
    for name in names.split()
}
_BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_LONGEST_LINE = 1 << 16


@dataclass
class Property:
    """A column: one number per row, or a list that starts with its size."""

    name: str
    dtype: np.dtype[Any]
    size_dtype: np.dtype[Any] | None = None


@dataclass
class Element:
    """A table, such as "vertex" or "face"."""

    name: str
    count: int
    properties: list[Property] = field(default_factory=list)


@dataclass
class Header:
    """The layout of a file."""

    format: str = ""
    elements: list[Element] = field(default_factory=list)
    textures: list[str] = field(default_factory=list)
    line_count: int = 0


def read_header(source: Source, file: TextIO) -> Header:
    """Read up to and including the line `end_header`."""
    header = Header()
    while True:
        line = file.readline(_LONGEST_LINE)
        header.line_count += 1
        place = f"line {header.line_count}"
        if header.line_count == 1 and line.strip().lower() != "ply":
            raise source.error("this is not a PLY model: it must start with 'ply'", place)
        if not line:
            raise source.error("the file is cut short: end_header is missing", place)
        if line.split() == ["end_header"]:
            if not header.format:
                raise source.error("the header has no format line", place)
            return header
        try:
            _add_line(header, line)
        except (KeyError, IndexError, ValueError):
            raise source.error(f"cannot make sense of {line.strip()!r:.80}", place) from None


def _add_line(header: Header, line: str) -> None:
    match line.split():
        case ["format", name, _] if name in _BYTE_ORDERS:
            header.format = name
        case ["element", name, count] if count.isdecimal():
            header.elements.append(Element(name, int(count)))
        case ["property", "list", size, kind, name] if "f" not in _TYPES[size]:
            column = Property(name, _dtype(header, kind), _dtype(header, size))
            header.elements[-1].properties.append(column)
        case ["property", kind, *name] if name:
            header.elements[-1].properties.append(Property(" ".join(name), _dtype(header, kind)))
        case ["comment", word, _, *_] if word.lower() == "texturefile":
            header.textures.append(line.split(maxsplit=2)[2].strip())
        case ["format" | "element" | "property", *_]:
            raise ValueError(line)
        # All else is a comment: some exporters leave out the word.


def _dtype(header: Header, name: str) -> np.dtype[Any]:
    return np.dtype(_BYTE_ORDERS[header.format] + _TYPES[name])
