"""A glTF file's container, JSON and buffers. Every value is checked as it is read."""

import base64
import json
import struct
import sys
from typing import Any
from urllib.parse import unquote

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.errors import FileError, import_extra
from gpupipe.formats.source import BUDGET_PER_BYTE, Source, map_bytes

MESHOPT = ("EXT_meshopt_compression", "KHR_meshopt_compression")

_GLB_HEADER = struct.Struct("<4sII")
_CHUNK_HEADER = struct.Struct("<I4s")


class Entry:
    """A JSON object that knows its place in the file, such as `meshes[2].primitives[0]`.

    A getter with no default requires its key. An absent object reads as an empty, false one.
    """

    def __init__(self, document: "Document", values: Any, place: str) -> None:
        self.document, self.place = document, place
        if not isinstance(values, dict):
            raise self.error(f"expected an object, not {values!r:.40}")
        self.values: dict[str, Any] = values

    def __contains__(self, key: str) -> bool:
        return self.values.get(key) is not None

    def __bool__(self) -> bool:
        return bool(self.values)

    def error(self, problem: str) -> FileError:
        """An error to raise about this object."""
        return self.document.source.error(problem, self.place)

    @property
    def name(self) -> str:
        """The name that the author gave, if any."""
        return str(self.values.get("name") or "")

    def text(self, key: str, default: str | None = None) -> str:
        """A string."""
        return str(self._get(key, default, (str,), "a string"))

    def flag(self, key: str, default: bool = False) -> bool:
        """A boolean."""
        return bool(self._get(key, default, (bool, int), "true or false"))

    def integer(self, key: str, default: int | None = None) -> int:
        """A count, an offset or a code."""
        value = self.number(key, default)
        if not (0 <= value < 1 << 53 and value == int(value)):
            raise self.error(f"{key} must be a whole number from 0, not {value:g}")
        return int(value)

    def number(self, key: str, default: float | None = None) -> float:
        """A finite number."""
        value = self._get(key, default, (int, float), "a number")
        if not _is_finite(value):
            raise self.error(f"{key} must be finite")
        return float(value)

    def clamped(self, key: str, default: float, low: float = 0, high: float = 1) -> float:
        """A number, brought into its range. Exporters often overshoot a little."""
        return min(max(self.number(key, default), low), high)

    def numbers(self, key: str, default: Any) -> Array:
        """As many finite numbers as `default` has."""
        values = self._get(key, list(default), (list,), "a list")
        if len(values) != len(default) or not all(map(_is_finite, values)):
            raise self.error(f"{key} must be {len(default)} finite numbers, not {values!r:.60}")
        return np.array(values, np.float64)

    def items(self, key: str) -> list[Any]:
        """A list, empty if absent."""
        items: list[Any] = self._get(key, [], (list,), "a list")
        return items

    def child(self, key: str) -> "Entry":
        """An object."""
        return Entry(self.document, self.values[key] if key in self else {}, self._below(key))

    def children(self, key: str) -> list["Entry"]:
        """A list of objects."""
        place = self._below(key)
        return [Entry(self.document, v, f"{place}[{i}]") for i, v in enumerate(self.items(key))]

    def extension(self, name: str) -> "Entry":
        """The object of one extension."""
        return self.child("extensions").child(name)

    def link(self, key: str, table: str, owner: "Entry | None" = None) -> "Entry":
        """The object that the index under `key` picks from a list, by default a top-level one."""
        return self._pick(key, self.integer(key), table, owner or self.document.top)

    def links(self, key: str, table: str) -> list["Entry"]:
        """The objects that a list of indices picks."""
        return [self._pick(key, index, table, self.document.top) for index in self.items(key)]

    def _pick(self, key: str, index: Any, table: str, owner: "Entry") -> "Entry":
        items = owner.items(table)
        if type(index) is float and index.is_integer():  # JSON does not tell 0 from 0.0.
            index = int(index)
        if type(index) is not int or not 0 <= index < len(items):
            raise self.error(f"{key} is {index!r:.40}, but the file has {len(items)} {table}")
        return Entry(self.document, items[index], owner._below(f"{table}[{index}]"))

    def _get(self, key: str, default: Any, kinds: tuple[type, ...], wanted: str) -> Any:
        value = self.values.get(key)
        if value is None:
            if default is None:
                raise self.error(f"{key} is missing")
            return default
        if type(value) not in kinds:
            raise self.error(f"{key} must be {wanted}, not {value!r:.40}")
        return value

    def _below(self, key: str) -> str:
        return f"{self.place}.{key}" if self.place else key


class Document:
    """A .gltf or .glb file. `top` is its JSON."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self._buffers: dict[str, memoryview] = {}
        self._files: set[object] = set()
        text, self._binary = map_bytes(source.path), None
        if bytes(text[:4]) == b"glTF":
            text, self._binary = self._glb_chunks(text)
        try:
            self.top = Entry(self, json.loads(bytes(text)), "")
        except json.JSONDecodeError as error:
            place = f"line {error.lineno}, column {error.colno}"
            raise source.error(f"not valid glTF JSON: {error.msg}", place) from None
        except (ValueError, RecursionError) as error:
            raise source.error(f"not valid glTF JSON: {error}") from None

    def spend(self, size: int, entry: Entry) -> None:
        """Count `size` bytes against what a file of this size may unpack to."""
        self.source.spend(size, entry.place)

    def view(self, view: Entry) -> memoryview:
        """The bytes of a buffer view."""
        packed = next(filter(None, map(view.extension, MESHOPT)), None)
        # A file that does not require meshopt carries a plain copy too, which needs no decoder.
        is_required = any(name in MESHOPT for name in self.top.items("extensionsRequired"))
        if packed is None or not (is_required or "uri" not in view.link("buffer", "buffers")):
            return self._stored(view)
        if view.place not in self._buffers:
            self._buffers[view.place] = self._unpack(packed)
        return self._buffers[view.place]

    def _unpack(self, packed: Entry) -> memoryview:
        count, stride = packed.integer("count"), packed.integer("byteStride")
        self.spend(count * stride, packed)
        layout = count, stride, packed.text("mode"), packed.text("filter", "NONE")
        data, meshopt = self._stored(packed), import_extra("meshopt", "meshopt compression")
        try:
            plain = meshopt.decode_gltf_buffer(data, *layout)
        except (ValueError, RuntimeError) as error:
            raise packed.error(f"the compressed data cannot be unpacked: {error}") from None
        # Read-only as a mapped file is, since several accessors may look into it.
        return memoryview(plain.reshape(-1).view(np.uint8)).toreadonly()

    def _stored(self, view: Entry) -> memoryview:
        buffer = view.link("buffer", "buffers")
        if buffer.place not in self._buffers:
            self._buffers[buffer.place] = self._read_buffer(buffer)
        data, start = self._buffers[buffer.place], view.integer("byteOffset", 0)
        end = start + view.integer("byteLength")
        if end > len(data):
            raise view.error(f"it ends at byte {end:,}, but {buffer.place} has {len(data):,}")
        return data[start:end]

    def _read_buffer(self, buffer: Entry) -> memoryview:
        if "uri" not in buffer:
            if self._binary is None or buffer.place != "buffers[0]":
                raise buffer.error("it has no uri, and is not the binary chunk of a GLB file")
            data = self._binary
        elif (embedded := embedded_bytes(buffer)) is not None:
            data = memoryview(embedded)
        else:
            try:
                path = self.source.references.find(unquote(buffer.text("uri")))
            except FileError as error:
                raise buffer.error(str(error)) from None
            data = map_bytes(path)
            self.source.budget += 0 if path in self._files else BUDGET_PER_BYTE * len(data)
            self._files.add(path)
        if len(data) < (length := buffer.integer("byteLength")):
            raise buffer.error(f"it is cut short: {len(data):,} of {length:,} bytes are there")
        return data

    def _glb_chunks(self, data: memoryview) -> tuple[memoryview, memoryview | None]:
        error = self.source.error
        if len(data) < _GLB_HEADER.size:
            raise error("the file is cut short in its header", f"byte {len(data)}")
        _, version, length = _GLB_HEADER.unpack_from(data)
        if version != 2:
            raise error(f"this is GLB version {version}: export it as glTF 2.0", "byte 4")
        if length > len(data):
            raise error(
                f"the file is cut short: it should have {length:,} bytes", f"byte {len(data)}"
            )
        chunks: dict[bytes, memoryview] = {}
        at = _GLB_HEADER.size
        for _ in range(2):  # JSON comes first and the binary chunk second. Others may follow.
            if at + _CHUNK_HEADER.size <= length:
                size, kind = _CHUNK_HEADER.unpack_from(data, at)
                start = at + _CHUNK_HEADER.size
                if start + size > length:
                    raise error(f"a chunk of {size:,} bytes runs past the end", f"byte {at}")
                chunks[kind], at = data[start : start + size], start + size
        if b"JSON" not in chunks:
            raise error("the JSON chunk is missing", f"byte {_GLB_HEADER.size}")
        return chunks[b"JSON"], chunks.get(b"BIN\0")


def embedded_bytes(entry: Entry) -> bytes | None:
    """What a buffer's or an image's `data:` URI holds, or None if the URI names a file."""
    uri = entry.text("uri")
    if not uri.startswith("data:"):
        return None
    try:
        return base64.b64decode(uri.partition(",")[2])
    except ValueError as error:
        raise entry.error(f"its data is not valid base64: {error}") from None


def _is_finite(value: Any) -> bool:
    return isinstance(value, int | float) and abs(value) <= sys.float_info.max
