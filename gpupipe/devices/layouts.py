"""The structs and constants of kernels/layouts/, as NumPy dtypes and numbers."""

import math
import re
from functools import cache
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.devices.sources import KERNELS, read

_FILES = re.findall(r'#include "(.+)"', read(KERNELS / "common" / "layouts.cuh"))
_HEADER = re.sub(r"//.*", "", "".join(read(KERNELS / name) for name in _FILES))
_STRUCT = re.compile(r"struct (?:alignas\((\d+)\) )?(\w+) \{(.*?)\};", re.DOTALL)
_FIELD = re.compile(r"(\w+)(?:<\w+>)?(\*?)\s+(\w+)(?:\[(\d+)\])?;")

CONSTANTS = {name: int(value) for name, value in re.findall(r"int (\w+) = (\d+);", _HEADER)}

# Each C type's dtype and alignment.
_TYPES: dict[str, tuple[np.dtype[Any], int]] = {
    name: (np.dtype(code), alignment)
    for name, code, alignment in [
        ("*", "u8", 8),
        ("u8", "u1", 1),
        ("u16", "u2", 2),
        ("u32", "u4", 4),
        ("u64", "u8", 8),
        ("i64", "i8", 8),
        ("int", "i4", 4),
        ("float", "f4", 4),
        ("uint2", "(2,)u4", 8),
        ("float2", "(2,)f4", 8),
        ("float3", "(3,)f4", 4),
        ("float4", "(4,)f4", 16),
        ("double", "f8", 8),
        ("double3", "(3,)f8", 8),
    ]
}


def round_up(value: int, multiple: int) -> int:
    """The least multiple that is at least `value`."""
    return -(-value // multiple) * multiple


def _lay_out(body: str, alignment: int) -> tuple[np.dtype[Any], int]:
    names, formats, offsets, size = [], [], [], 0
    for kind, star, name, length in _FIELD.findall(body):
        element, needs = _TYPES[star or kind]
        field = np.dtype((element.base, (int(length), *element.shape))) if length else element
        names.append(name)
        formats.append(field)
        offsets.append(round_up(size, needs))
        size, alignment = offsets[-1] + field.itemsize, max(alignment, needs)
    size = round_up(size, alignment)
    layout = np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": size})
    return layout, alignment


class PerView(NamedTuple):
    """As in kernels/common/views.cuh: the first view's address, and the bytes to the next one's."""

    first: int
    stride: int = 0


NULL = PerView(0)
_TYPES["PerView"] = _lay_out("u64 first; u64 stride;", 8)
_TYPES["Queue"] = _lay_out("PerView items; PerView count; u32 capacity;", 8)
for _alignment, _name, _body in _STRUCT.findall(_HEADER):
    _TYPES[_name] = _lay_out(_body, int(_alignment or 1))


def dtype(name: str) -> np.dtype[Any]:
    """The dtype of a C type or struct. "*" is any pointer."""
    return _TYPES[name][0]


def records(name: str, count: int = 1, /, **fields: Any) -> Array:
    """An array of structs: zeros, but for the given fields."""
    return assign(np.zeros(count, dtype(name)), fields)


def struct(name: str, /, **fields: Any) -> Array:
    """One struct, with every field given."""
    assert set(fields) == set(dtype(name).names or ()), f"the fields of {name}"
    return records(name, **fields)


def assign(array: Array, fields: dict[str, Any]) -> Array:
    """Set fields of an array of structs. A Buffer stands for its address, and None for null."""
    for field, value in fields.items():
        array[field] = 0 if value is None else getattr(value, "address", value)
    return array


def leading_numbers(name: str, up_to: str) -> np.dtype[Any]:
    """A struct's start, before the field `up_to`, with each number as a field of its own."""
    layout, numbers = dtype(name), []
    for key in takewhile(up_to.__ne__, layout.names or ()):
        numbers += [layout[key].base] * math.prod(layout[key].shape)
    return np.dtype([("", number) for number in numbers])


@cache
def assertions() -> str:
    """C++ that fails to compile unless the compiler lays out each struct as this module did."""
    lines = []
    for name, (layout, _) in _TYPES.items():
        if layout.fields and name not in (
            "PerView",
            "Queue",
        ):  # Templates: their users are checked.
            checks = [f"OFFSET_OF({name}, {key}) == {at[1]}" for key, at in layout.fields.items()]
            checks.append(f"sizeof({name}) == {layout.itemsize}")
            lines.append(f'static_assert({" && ".join(checks)}, "layout of {name}");')
    return "\n".join([*lines, ""])
