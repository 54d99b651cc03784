"""The body of a PLY file, text or binary, as columns of numbers."""

import re
import struct
from array import array
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, TextIO

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.errors import FileError
from gpupipe.formats.ply.header import Element, Header, Property
from gpupipe.formats.source import Source, map_bytes
from gpupipe.formats.text.endings import PERHAPS_CUT, may_be_cut, unended_lines
from gpupipe.formats.text.words import Words, blocks, spans

_END_OF_HEADER = re.compile(rb"[\r\n][ \t]*end_header[ \t]*(\r\n|\n|\r)")


@dataclass
class Table:
    """An element's columns. A column of lists holds them end to end, or as rows if all alike."""

    columns: dict[str, Array] = field(default_factory=dict)
    sizes: dict[str, Array] = field(default_factory=dict)  # Of the lists, in the columns of lists.

    def side_by_side(self, names: list[str]) -> Array:
        """A copy of these columns as one array."""
        columns = [self.columns[name] for name in names]
        first = columns[0]
        if first.strides[0] > first.itemsize and all(
            (column.dtype, column.ctypes.data)
            == (first.dtype, first.ctypes.data + at * first.itemsize)
            for at, column in enumerate(columns)
        ):  # They are neighbours within the file's rows.
            shape, strides = (len(first), len(names)), (first.strides[0], first.itemsize)
            return copy_rows(np.lib.stride_tricks.as_strided(first, shape, strides))
        return np.stack(columns, axis=1)


def copy_rows(rows: Array) -> Array:
    """A copy of short rows that lie apart. As lumps of bytes, they copy several times faster."""
    return rows.view(f"V{rows[0].nbytes}").copy().view(rows.dtype) if rows.size else rows


def read_text(
    source: Source, header: Header, file: TextIO, wanted: Collection[str]
) -> dict[str, Table]:
    """Each element's `wanted` columns, from one line per row."""
    elements = [element for element in header.elements if element.count and element.properties]
    pieces: list[list[Table]] = [[] for _ in elements]
    current = row = 0
    for words in blocks(source, file, header.line_count + 1):
        line = 0
        while line < len(words.firsts):
            if current == len(elements):
                problem = "there are more lines than the header counts"
                raise source.error(problem, words.place(words.firsts[line]))
            element = elements[current]
            count = min(element.count - row, len(words.firsts) - line)
            pieces[current].append(_text_rows(words, slice(line, line + count), element, wanted))
            line, row = line + count, row + count
            if row == element.count:
                current, row = current + 1, 0
    if current < len(elements):
        raise _cut_short(source, elements[current], row)
    if elements and (lines := unended_lines(source.path)):
        _check_last_number(source, elements, lines)
    return {element.name: _joined(own) for element, own in zip(elements, pieces, strict=True)}


def _check_last_number(source: Source, elements: list[Element], lines: list[list[str]]) -> None:
    last, limit = elements[-1], None
    column = last.properties[-1]
    if column.name.startswith("vertex"):  # A face's corner, or an edge's end.
        limit = next((element.count for element in elements if element.name == "vertex"), None)
    elif column.dtype == np.uint8:
        limit = 256
    words = [line[-1] for line in lines[-last.count :]]
    if may_be_cut(words[-1], words, limit):
        raise source.error(PERHAPS_CUT.format(words[-1]), f"{last.name} {last.count - 1}")


def _text_rows(words: Words, lines: slice, element: Element, wanted: Collection[str]) -> Table:
    firsts, table = words.firsts[lines], Table()
    at, ends = firsts, firsts + words.sizes[lines]
    too_few = f"this {element.name} has fewer numbers than the header asks for"
    for column in element.properties:
        words.require(at < ends, firsts, too_few)
        own, at = at, at + 1
        if column.size_dtype is not None:
            sizes = words.integers(own)
            words.require((sizes >= 0) & (at + sizes <= ends), firsts, too_few)
            own, at = spans(at, sizes), at + sizes
            if column.name in wanted:
                table.sizes[column.name] = sizes.astype(np.int32)
        if column.name in wanted:
            table.columns[column.name] = _text_values(words, own, column)
    words.require(at == ends, firsts, too_few.replace("fewer", "more"))
    return table


def _text_values(words: Words, chosen: Array, column: Property) -> Array:
    if column.dtype.kind == "f":  # Survey coordinates keep all their digits, even under "float".
        is_position = column.name in ("x", "y", "z")
        return words.floats(chosen).astype(np.float64 if is_position else np.float32)
    values, limits = words.integers(chosen), np.iinfo(column.dtype)
    fits = (values >= limits.min) & (values <= limits.max)
    words.require(fits, chosen, f"{{word}} does not fit the header's type, {column.dtype}")
    return values.astype(column.dtype)


def _joined(pieces: list[Table]) -> Table:
    first = pieces[0]
    return Table(
        {k: np.concatenate([p.columns.pop(k) for p in pieces]) for k in list(first.columns)},
        {k: np.concatenate([p.sizes.pop(k) for p in pieces]) for k in list(first.sizes)},
    )


def read_binary(source: Source, header: Header, wanted: Collection[str]) -> dict[str, Table]:
    """Each element's `wanted` columns, which look straight into the file where they can."""
    data = map_bytes(source.path)
    if (end_of_header := _END_OF_HEADER.search(data)) is None:
        raise source.error("the file is cut short after its header", f"line {header.line_count}")
    at, tables = end_of_header.end(), {}
    for element in header.elements:
        if not (element.count and element.properties):
            continue
        least = sum((p.size_dtype or p.dtype).itemsize for p in element.properties)
        if element.count * least > len(data) - at:
            problem = f"the file is too short for its {element.count:,} {element.name} rows"
            raise source.error(problem, f"byte {at}")
        found = _even_rows(source, data, at, element, wanted)
        tables[element.name], at = found or _uneven_rows(source, data, at, element, wanted)
        source.report(0.9 * at / len(data))
    if len(data) - at > 8 and bytes(data[at:]).strip(b"\0 \r\n"):
        raise source.error("there is more data than the header counts", f"byte {at}")
    return tables


def _even_rows(
    source: Source, data: memoryview, start: int, element: Element, wanted: Collection[str]
) -> tuple[Table, int] | None:
    """The table and its end, if every row's lists are as long as the first row's."""
    stride = int(_row_starts(source, data, start, element, 1)[1]) - start
    end, at, table = start + element.count * stride, start, Table()
    if end > len(data):
        return None
    for column in element.properties:
        shape: tuple[int, ...] = (element.count,)
        if column.size_dtype is not None:
            sizes = np.ndarray(shape, column.size_dtype, data, at, (stride,)).copy()
            if (sizes != sizes[0]).any():
                return None
            shape, at = (element.count, int(sizes[0])), at + sizes.itemsize
            table.sizes[column.name] = sizes
        strides = (stride, column.dtype.itemsize)[: len(shape)]
        values = np.ndarray(shape, column.dtype, data, at, strides)
        at += values[0].nbytes
        if column.name in wanted:
            table.columns[column.name] = values
    return table, end


def _uneven_rows(
    source: Source, data: memoryview, start: int, element: Element, wanted: Collection[str]
) -> tuple[Table, int]:
    def at_any_byte(dtype: np.dtype[Any]) -> Array:
        return np.ndarray(len(data) - dtype.itemsize + 1, dtype, data, strides=(1,))

    starts, table = _row_starts(source, data, start, element, element.count), Table()
    at = starts[:-1]
    for column in element.properties:
        width = column.dtype.itemsize
        if column.size_dtype is None:
            own, at = at, at + width
        else:
            sizes = table.sizes[column.name] = at_any_byte(column.size_dtype)[at].astype(np.int64)
            at = at + column.size_dtype.itemsize
            own, at = at.repeat(sizes) + width * spans(0 * sizes, sizes), at + width * sizes
        if column.name in wanted:
            table.columns[column.name] = at_any_byte(column.dtype)[own]
    return table, int(starts[-1])


def _row_starts(source: Source, data: memoryview, at: int, element: Element, count: int) -> Array:
    """Where `count` rows start, and the last ends. Each depends on the one before: a loop."""
    lists, gap = [], 0
    for column in element.properties:
        if (size := column.size_dtype) is None:
            gap += column.dtype.itemsize
        else:  # Read as unsigned, a negative size is too long rather than a step back.
            code = {1: "B", 2: "H", 4: "I", 8: "Q"}[size.itemsize]
            unpack = struct.Struct(size.str[0].replace("|", "<") + code).unpack_from
            lists.append((gap, unpack, gap + size.itemsize, column.dtype.itemsize))
            gap = 0
    starts, end = array("q", [at]), len(data)
    try:
        for _ in range(count):
            for before, unpack, fixed, width in lists:
                at += fixed + width * unpack(data, at + before)[0]
            at += gap
            if at > end:
                break
            starts.append(at)
    except (struct.error, OverflowError):
        pass  # A size lies past the end, which the count below reports.
    if len(starts) <= count:
        raise _cut_short(source, element, len(starts) - 1)
    return np.frombuffer(starts, np.int64)


def _cut_short(source: Source, element: Element, row: int) -> FileError:
    problem = f"the file is cut short: the header counts {element.count:,}"
    return source.error(problem, f"{element.name} {row}")
