"""A 3MF file's container: a ZIP archive of XML parts. Nothing in it is written to the disk."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from operator import itemgetter
from typing import NamedTuple, Self
from urllib.parse import unquote
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.formats.source import Source

_BLOCK = 1 << 20  # Bytes.
_POSITION, _CORNERS = itemgetter("x", "y", "z"), itemgetter("v1", "v2", "v3")


class Part(NamedTuple):
    """A model's XML, with no namespaces, and with its meshes' rows as arrays."""

    root: Element
    resources: dict[int, Element]
    # Positions, triangles, and each triangle's pid, p1, p2 and p3, or −1.
    meshes: dict[Element, tuple[Array, Array, Array]]


class Package:
    """Reads each part once."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._parts: dict[str, Part] = {}
        with self._errors_named(""):
            self._archive = zipfile.ZipFile(source.path)
        self._entries = {_key(entry.filename): entry for entry in self._archive.infolist()}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._archive.close()

    def main_name(self) -> str:
        """That of the part which holds the build."""
        for link in self.part("_rels/.rels").root:
            if link.get("Type", "").endswith("/3dmodel"):
                return link.attrib["Target"]
        raise self._source.error("it names no 3D model")

    def read(self, name: str) -> bytes:
        """An entry's bytes."""
        with self._errors_named(name):
            return self._archive.read(self._entry(name))

    def part(self, name: str) -> Part:
        """An entry's XML."""
        if _key(name) not in self._parts:
            parser = _Parser()
            with self._errors_named(name), self._archive.open(self._entry(name)) as file:
                while block := file.read(_BLOCK):
                    parser.feed(block)
                self._parts[_key(name)] = parser.finish()
        return self._parts[_key(name)]

    def _entry(self, name: str) -> zipfile.ZipInfo:
        if (entry := self._entries.get(_key(name))) is None:
            raise self._source.error(f"it has no part {name!r:.80}")
        self._source.spend(entry.file_size, entry.filename)
        return entry

    @contextmanager
    def _errors_named(self, name: str) -> Iterator[None]:
        try:
            yield
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, expat.ExpatError) as error:
            raise self._source.error(f"the file is cut short or damaged: {error}", name) from None


class _Parser:
    """Builds a tree of all but vertices and triangles, which would take far too much memory."""

    def __init__(self) -> None:
        self._tree = TreeBuilder()
        self._meshes: dict[Element, tuple[Array, Array, Array]] = {}
        self._rows: dict[str, list[dict[str, str]]] = {"vertex": [], "triangle": []}
        self._arrays: tuple[list[Array], ...] = [], [], []
        self._expat = expat.ParserCreate()
        self._expat.StartElementHandler = self._start
        self._expat.EndElementHandler = self._end
        self._expat.StartDoctypeDeclHandler = self._refuse_doctype

    def feed(self, block: bytes) -> None:
        self._expat.Parse(block)
        self._convert_rows()

    def finish(self) -> Part:
        self._expat.Parse(b"", True)
        root = self._tree.close()
        resources = {int(one.attrib["id"]): one for one in root.findall("resources/*[@id]")}
        return Part(root, resources, self._meshes)

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag in self._rows:
            self._rows[tag].append(attributes)
        elif _local(tag) in self._rows:  # Under a prefix, it is the same list.
            self._rows[tag] = self._rows[_local(tag)]
            self._rows[tag].append(attributes)
        else:
            self._tree.start(_local(tag), {_local(key): value for key, value in attributes.items()})

    def _end(self, tag: str) -> None:
        if tag not in self._rows and (element := self._tree.end(_local(tag))).tag == "mesh":
            self._convert_rows()
            positions, triangles, properties = map(np.concatenate, self._arrays)
            self._meshes[element], self._arrays = (positions, triangles, properties), ([], [], [])

    def _convert_rows(self) -> None:
        vertices, triangles = self._rows["vertex"], self._rows["triangle"]
        properties = np.full((len(triangles), 4), -1, np.int32)
        if max(map(len, triangles), default=3) > 3:
            for column, key in enumerate(("pid", "p1", "p2", "p3")):
                properties[:, column] = [int(row.get(key, -1)) for row in triangles]
        self._arrays[0].append(np.array(list(map(_POSITION, vertices)), float).reshape(-1, 3))
        self._arrays[1].append(np.array(list(map(_CORNERS, triangles)), np.int32).reshape(-1, 3))
        self._arrays[2].append(properties)
        vertices.clear()
        triangles.clear()

    @staticmethod
    def _refuse_doctype(*_: object) -> None:
        raise expat.ExpatError("3MF allows no document type")


def _local(name: str) -> str:
    return name.rpartition(":")[2]


def _key(name: str) -> str:
    return unquote(name).lstrip("/").casefold()
