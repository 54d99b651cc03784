"""OFF, Geomview's object file format, as text: one mesh, or a cloud of points."""

import re
from typing import TextIO

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.formats.meshes.polygons import triangle_counts, triangulate
from gpupipe.formats.meshes.surfaces import Surface
from gpupipe.formats.meshes.vertices import point_normals, vertex_colors
from gpupipe.formats.source import Source, open_text
from gpupipe.formats.text.endings import PERHAPS_CUT, may_be_cut, unended_lines
from gpupipe.formats.text.words import Words, blocks, spans
from gpupipe.scene.sprites import Points

# The prefixes say what a vertex has. ModelNet puts no space between the keyword and the counts.
_HEADER = re.compile(r"\s*(?:(ST)?(C)?(N)?OFF)?\s*(\d{1,12})\s+(\d{1,12})(?:\s+\d+)?\s*")
_LONGEST_LINE = 1 << 16
_GREY = 0.8  # Of faces with no colour, where others have one.


def read(source: Source) -> None:
    """Add the file's mesh."""
    with open_text(source.path) as file:
        header, line_count = _read_header(source, file)
        reader = _Reader(int(header[4]), int(header[5]), *map(bool, header.group(1, 2, 3)))
        for words in blocks(source, file, line_count + 1):
            reader.add(words)
    _check_end(source, reader)
    positions, normals, uvs, colors = (
        np.concatenate(pieces) if pieces else None for pieces in reader.vertex_arrays.values()
    )
    assert positions is not None
    colors = None if colors is None else _colors(colors)
    corners, sizes, face_colors = (np.concatenate(pieces) for pieces in reader.face_arrays)
    if sizes.max(initial=0) < 3:
        source.parent().add(Points(positions, colors=colors, normals=point_normals(normals)))
        return
    triangles = corners[triangulate(positions, corners, sizes)].reshape(-1, 3)
    surface = Surface(positions, triangles, normals, uvs, colors)
    surface.complete_normals()
    if colors is None and not np.isnan(face_colors).all():
        surface.colors = surface.split(_colors(face_colors).repeat(3 * triangle_counts(sizes), 0))
    source.parent().add(*surface.painted())


def _read_header(source: Source, file: TextIO) -> tuple[re.Match[str], int]:
    text, line_count = "", 0
    while len(text.split()) < 5 and (line := file.readline(_LONGEST_LINE)):
        text += line.partition("#")[0].strip() + " " * (not line.isspace())
        line_count += 1
        if header := _HEADER.fullmatch(text):
            return header, line_count
    problem = "expected OFF, COFF or NOFF as text, and then the counts of vertices and faces"
    raise source.error(problem, f"line {line_count}")


class _Reader:
    def __init__(self, vertices: int, faces: int, *has: bool) -> None:
        self.vertices, self.faces, self.rows = vertices, faces, 0
        self._has_uvs, self._has_colors, self._has_normals = has
        names = "positions", "normals", "uvs", "colors"
        self.vertex_arrays: dict[str, list[Array]] = {name: [] for name in names}
        none = np.zeros(0, np.int32)
        self.face_arrays: tuple[list[Array], ...] = [none], [none], [np.zeros((0, 4), np.float32)]

    def add(self, words: Words) -> None:
        ends = (max(count - self.rows, 0) for count in (self.vertices, self.vertices + self.faces))
        vertices, faces, more = np.split(np.arange(len(words.firsts)), list(ends))
        words.require(more < 0, words.firsts[more], "there are more lines than the header counts")
        if len(vertices):
            self._add_vertices(words, words.firsts[vertices], words.sizes[vertices])
        if len(faces):
            self._add_faces(words, words.firsts[faces], words.sizes[faces])
        self.rows += len(words.firsts)

    def _add_vertices(self, words: Words, firsts: Array, sizes: Array) -> None:
        before, after = 3 + 3 * self._has_normals, 2 * self._has_uvs
        words.require(sizes >= before + after, firsts, "this vertex has too few numbers")
        arrays = self.vertex_arrays
        arrays["positions"].append(words.floats(firsts[:, None] + (0, 1, 2)))
        if self._has_normals:
            arrays["normals"].append(words.floats(firsts[:, None] + (3, 4, 5)))
        if self._has_uvs:
            arrays["uvs"].append(words.floats((firsts + sizes)[:, None] + (-2, -1)))
        if self._has_colors:
            arrays["colors"].append(_read_colors(words, firsts + before, sizes - before - after))

    def _add_faces(self, words: Words, firsts: Array, sizes: Array) -> None:
        counts = words.integers(firsts)
        words.require((counts >= 0) & (counts < sizes), firsts, "this face has too few numbers")
        corners = words.integers(listed := spans(firsts + 1, counts))
        problem = f"it uses vertex {{word}}, but the file has {self.vertices}, counted from 0"
        words.require((corners >= 0) & (corners < self.vertices), listed, problem)
        colors = _read_colors(words, firsts + 1 + counts, sizes - 1 - counts)
        own = corners.astype(np.int32), counts.astype(np.int32), colors
        for pieces, piece in zip(self.face_arrays, own, strict=True):
            pieces.append(piece)


def _read_colors(words: Words, firsts: Array, sizes: Array) -> Array:
    """(N,4), with NaN for what is absent. One number alone picks from a table that is not there."""
    colors = np.full((len(firsts), 4), np.nan, np.float32)
    rows, channels = np.nonzero((sizes >= 3)[:, None] & (np.arange(4) < sizes[:, None]))
    colors[rows, channels] = words.floats(firsts[rows] + channels)
    return colors


def _colors(stored: Array) -> Array:
    white = np.where(np.nan_to_num(stored).max(axis=0) < 2, 1, 255)
    absent = [_GREY * white[:3].max()] * 3 + [white[3]]
    colors = np.where(np.isnan(stored), np.array(absent, np.float32), stored)
    return vertex_colors(colors if colors[:, 3].any() else colors[:, :3])  # Or never filled in.


def _check_end(source: Source, reader: _Reader) -> None:
    if not reader.vertices:
        raise source.error("there are no vertices")
    if reader.rows < reader.vertices + reader.faces:
        counted = f"{reader.vertices:,} vertices and {reader.faces:,} faces"
        raise source.error(f"the file is cut short: the header counts {counted}")
    if not (lines := unended_lines(source.path)[-(reader.faces or reader.vertices) :]):
        return
    # What follows a face's corners is its colour, which the last face has if all before it do.
    spare = [len(line) - int(line[0]) - 1 for line in lines[-8:]] if reader.faces else [1]
    is_short = spare[-1] < min(spare[:-1], default=0) or (spare[-1] in (1, 2) and reader.faces)
    limit = None if not reader.faces else 256 if spare[-1] else reader.vertices
    if is_short or may_be_cut(lines[-1][-1], [line[-1] for line in lines], limit):
        raise source.error(PERHAPS_CUT.format(lines[-1][-1]))
