"""The statements of an OBJ file, gathered into arrays."""

from dataclasses import dataclass

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.formats.obj.mtl import without_comment
from gpupipe.formats.source import Source, open_text
from gpupipe.formats.text.words import Words, blocks, keyword, spans

ABSENT = -1  # In place of a corner's uv or normal.
FLAT = 0  # The smoothing group of `s off`.

_INDEXED = ("v", "vt", "vn")  # What the three numbers of a corner refer to.
_SETTINGS = {keyword(word): word for word in ("o", "g", "s", "usemtl", "mtllib")}
_ELEMENTS = ("f", "l", "p")  # Faces, paths of lines, and points.
_NOT_DRAWN = {"curv": "curves", "surf": "free-form surfaces"}


@dataclass
class Statements:
    """An OBJ file's contents. Indices count from 0."""

    positions: Array
    colors: Array | None
    uvs: Array
    normals: Array
    sizes: Array  # Per face: how many corners,
    face_parts: Array  # which of `parts`,
    face_groups: Array | None  # and which smoothing group, if the file has any.
    corners: Array  # Per corner: which position,
    corner_uvs: Array | None  # which uv,
    corner_normals: Array | None  # and which normal.
    sprites: list[tuple[Array, Array]]  # Segments (S,2) and points (P,1), with their `parts`.
    parts: list[tuple[str, str]]  # The names of an object and a material.
    libraries: list[str]


def read_statements(source: Source) -> Statements:
    """Read the whole file, and check that its indices are in range."""
    reader = _Reader(source)
    with open_text(source.path) as file:
        for words in blocks(source, file, continued=True):
            reader.add(words)
    return reader.finish()


class _Reader:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.counts = dict.fromkeys(_INDEXED, 0)
        self.values: dict[str, list[Array]] = {kind: [] for kind in _INDEXED}
        self.indices: dict[str, list[Array]] = {kind: [] for kind in _INDEXED}
        self.highest = dict.fromkeys(_INDEXED, (0, ""))  # An index, and where it stands.
        self.colors: list[tuple[Array, Array]] = []  # Some vertices, and their colours.
        self.sizes: list[Array] = []
        self.unfinished_face = ""
        self.settings = {"o": "", "g": "", "usemtl": "", "s": "off"}
        self.libraries: dict[str, None] = {}
        self.parts = {("", ""): 0}
        self.groups = {"off": FLAT, "0": FLAT}
        self.has_groups = False
        # From which face, path and point statement on a part and a smoothing group hold.
        self.runs: list[tuple[int, ...]] = [(0, 0, 0, 0, FLAT)]
        self.statements = dict.fromkeys(_ELEMENTS, 0)
        # Each segment's or point's vertices, and the number of its statement.
        self.sprites: dict[str, tuple[list[Array], list[Array]]] = {"l": ([], []), "p": ([], [])}

    def add(self, words: Words) -> None:
        keywords = words.keywords()
        lines = {kind: np.flatnonzero(keywords == keyword(kind)) for kind in _INDEXED + _ELEMENTS}
        if sum(map(len, lines.values())) < len(keywords):
            self._add_settings(words, keywords, lines)
        if len(lines["f"]):
            self._add_faces(words, lines)
        for kind in self.sprites:
            if len(lines[kind]):
                self._add_sprites(words, lines, kind)
        for kind in _ELEMENTS:
            self.statements[kind] += len(lines[kind])
        for kind in _INDEXED:
            if len(lines[kind]):
                self._add_values(words, kind, lines[kind])

    def _add_values(self, words: Words, kind: str, lines: Array) -> None:
        firsts, numbers = words.firsts[lines], words.sizes[lines] - 1
        if kind == "vt":
            words.require(numbers >= 1, firsts, "{word} needs a number or two")
            values = words.floats(firsts[:, None] + np.minimum((1, 2), numbers[:, None]))
            values[numbers == 1, 1] = 0
        else:
            words.require(numbers >= 3, firsts, "{word} needs three numbers")
            values = words.floats(firsts[:, None] + (1, 2, 3))
        self.values[kind].append(values if kind == "v" else values.astype(np.float32))
        # A lone fourth number is a weight for curves. Three more are a colour.
        if kind == "v" and len(painted := np.flatnonzero(numbers >= 6)):
            colors = words.floats(firsts[painted, None] + (4, 5, 6)).astype(np.float32)
            self.colors.append((self.counts["v"] + painted, colors))
        self.counts[kind] += len(lines)

    def _add_faces(self, words: Words, lines: dict[str, Array]) -> None:
        firsts, sizes = words.firsts[lines["f"]], words.sizes[lines["f"]] - 1
        corners = spans(firsts + 1, sizes)
        at, ends = words.starts.take(corners), words.ends[corners]
        for kind in _INDEXED:
            if kind != "v":
                slashed = words.scanner.bytes.take(at) == ord("/")
                if not slashed.any():  # A view of one number takes no memory.
                    self.indices[kind].append(np.broadcast_to(np.int32(ABSENT), len(at)))
                    continue
                at = at + slashed
            indices, at = words.scanner.integers(at)
            before = lines[kind].searchsorted(lines["f"]) if indices.min(initial=0) < 0 else None
            self.indices[kind].append(self._from_zero(words, kind, corners, indices, before, sizes))
        words.require(at == ends, corners, "expected a corner such as 1, 1/2 or 1/2/3, not {word}")
        self.sizes.append(sizes.astype(np.int32))
        self.unfinished_face = words.place(firsts[-1]) if sizes[-1] < 3 else ""

    def _add_sprites(self, words: Words, lines: dict[str, Array], kind: str) -> None:
        firsts, sizes = words.firsts[lines[kind]], words.sizes[lines[kind]] - 1
        corners = spans(firsts + 1, sizes)
        indices, at = words.scanner.integers(words.starts.take(corners))
        is_whole = (at == words.ends[corners]) | (words.scanner.bytes.take(at) == ord("/"))
        words.require(is_whole, corners, "expected a vertex number, not {word}")
        before = lines["v"].searchsorted(lines[kind])
        vertices = self._from_zero(words, "v", corners, indices, before, sizes)[:, None]
        statements = self.statements[kind] + np.arange(len(sizes)).repeat(sizes)
        if kind == "l":  # Each vertex is joined to the next one of the same statement.
            joined = np.flatnonzero(np.diff(statements) == 0)
            vertices, statements = vertices[joined[:, None] + (0, 1), 0], statements[joined]
        self.sprites[kind][0].append(vertices)
        self.sprites[kind][1].append(statements)

    def _from_zero(
        self, words: Words, kind: str, at: Array, indices: Array, before: Array | None, sizes: Array
    ) -> Array:
        """Indices counted from 0. This block has `before` of their kind ahead of each statement."""
        if before is not None:  # Negative ones count back from the latest one so far.
            so_far = np.repeat(self.counts[kind] + before, sizes)
            words.require(indices >= -so_far, at, f"{{word}} lies before the first {kind}")
            indices = np.where(indices < 0, indices + so_far + 1, indices)
        if kind == "v":
            words.require(indices > 0, at, "expected a vertex number from 1, not {word}")
        if indices.max(initial=0) > self.highest[kind][0]:
            self.highest[kind] = int(indices.max()), words.place(at[indices.argmax()])
        return (indices - 1).astype(np.int32)

    def _add_settings(self, words: Words, keywords: Array, elements: dict[str, Array]) -> None:
        for word, what in _NOT_DRAWN.items():
            if (keywords == keyword(word)).any():
                self.source.leave_out(what)
        lines = np.flatnonzero(np.isin(keywords, np.array(list(_SETTINGS), np.uint64)))
        counts = [
            (self.statements[k] + elements[k].searchsorted(lines)).tolist() for k in _ELEMENTS
        ]
        for line, *before in zip(lines.tolist(), *counts, strict=True):
            word, value = _SETTINGS[int(keywords[line])], without_comment(words.rest_of_line(line))
            if word == "mtllib":
                self.libraries[value] = None
                continue
            now = self.settings
            now[word] = value
            self.has_groups |= word == "s"
            part = self.parts.setdefault((now["o"] or now["g"], now["usemtl"]), len(self.parts))
            group = self.groups.setdefault(now["s"].lower(), len(self.groups))
            self.runs.append((*before, part, group))

    def finish(self) -> Statements:
        if not self.counts["v"]:
            raise self.source.error("there are no vertices: this is not an OBJ model")
        if self.unfinished_face:
            problem = "the last face has fewer than three corners: the file is cut short"
            raise self.source.error(problem, self.unfinished_face)
        for kind, (index, place) in self.highest.items():
            # Exporters that are told to omit uvs or normals often leave the indices in.
            if index > self.counts[kind] > 0:
                problem = f"it uses {kind} {index}, but the file has {self.counts[kind]}"
                raise self.source.error(problem, place)
        first_faces, *firsts, parts, groups = np.array(self.runs, np.int32).T
        lengths = np.diff(first_faces, append=self.statements["f"])
        sprites = [
            (_joined(vertices), parts[first.searchsorted(_joined(statements), "right") - 1])
            for first, (vertices, statements) in zip(firsts, self.sprites.values(), strict=True)
            if sum(map(len, vertices))
        ]
        return Statements(
            positions=_joined(self.values["v"]),
            colors=self._colors(),
            uvs=_joined(self.values["vt"]),
            normals=_joined(self.values["vn"]),
            sizes=_joined(self.sizes),
            face_parts=np.repeat(parts, lengths),
            face_groups=np.repeat(groups, lengths) if self.has_groups else None,
            corners=_joined(self.indices["v"]),
            corner_uvs=self._optional_indices("vt"),
            corner_normals=self._optional_indices("vn"),
            sprites=sprites,
            parts=list(self.parts),
            libraries=list(self.libraries),
        )

    def _optional_indices(self, kind: str) -> Array | None:
        return _joined(self.indices[kind]) if self.counts[kind] and self.highest[kind][0] else None

    def _colors(self) -> Array | None:
        if not self.colors:
            return None
        white = 255 if max(colors.max() for _, colors in self.colors) >= 2 else 1
        all_colors = np.full((self.counts["v"], 3), white, np.float32)
        for vertices, colors in self.colors:
            all_colors[vertices] = colors
        return all_colors


def _joined(pieces: list[Array]) -> Array:
    """One array from the pieces, which are let go."""
    whole = np.concatenate(pieces) if pieces else np.empty(0, np.int32)
    pieces.clear()
    return whole
