"""STL, binary and text. Triangles share no vertices, so each is shaded flat by its own winding."""

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.formats.source import Parent, Source, map_bytes, open_text
from gpupipe.formats.text.words import blocks, keyword
from gpupipe.scene.materials import BlinnPhong
from gpupipe.scene.mesh import Mesh

_HEADER_SIZE = 84  # Eighty free bytes, and the number of facets.
# The stored normal is ignored, since it is often zero or stale. Corners copy fastest as one lump.
_FACET = np.dtype([("normal", "V12"), ("corners", "V36"), ("attribute", "<u2")])
_KEYWORDS = ("vertex", "facet", "outer", "endloop", "endfacet", "solid", "endsolid", "color")


def read(source: Source) -> None:
    """Add one mesh, or one for each solid of a text file."""
    parent = source.parent()
    data = map_bytes(source.path)
    count = int.from_bytes(data[_HEADER_SIZE - 4 : _HEADER_SIZE], "little")
    # Many binary files start with "solid" too, so the size is the better sign.
    if len(data) != _HEADER_SIZE + count * _FACET.itemsize and _looks_like_text(source):
        _read_text(source, parent)
    else:
        _read_binary(source, parent, data, count)


def _looks_like_text(source: Source) -> bool:
    with open_text(source.path) as file:
        start = file.read(4096).lower()
    return "\0" not in start[:256] and ("facet" in start or "solid" in start)


def _soup(positions: Array, colors: Array | None = None) -> Mesh:
    triangles = np.arange(len(positions), dtype=np.int32).reshape(-1, 3)
    return Mesh(positions, triangles, colors=colors, _adopt=True)


def _read_binary(source: Source, parent: Parent, data: memoryview, count: int) -> None:
    if len(data) < _HEADER_SIZE:
        raise source.error("the file is cut short, or is not an STL model", f"byte {len(data)}")
    present, spare = divmod(len(data) - _HEADER_SIZE, _FACET.itemsize)
    if count == 0 and not spare:  # A program that writes to a pipe cannot go back to fill it in.
        count = present
    if count > present or (count < present and not spare):
        problem = f"the header counts {count:,} triangles, but the file holds {present:,}"
        raise source.error(problem, f"byte {_HEADER_SIZE - 4}")
    facets = np.frombuffer(data, _FACET, count, _HEADER_SIZE)
    positions = facets["corners"].copy().view("<f4").reshape(-1, 3)
    colors = _facet_colors(bytes(data[: _HEADER_SIZE - 4]), facets["attribute"])
    if colors is None or colors.ndim == 1:
        parent.add(_soup(positions), None if colors is None else BlinnPhong(colors))
    else:
        parent.add(_soup(positions, colors.repeat(3, axis=0)))


def _facet_colors(header: bytes, attributes: Array) -> Array | None:
    """sRGB bytes for the whole model or per facet. There are two customs, five bits a channel."""
    whole = header.partition(b"COLOR=")[2][:3]
    is_magics = len(whole) == 3
    default = np.frombuffer(whole if is_magics else b"\xc8\xc8\xc8", np.uint8)
    highest = attributes.max(initial=0)
    if highest < (1 if is_magics else 1 << 15):
        return default if is_magics else None
    # Magics clears the top bit of a facet that has its own colour. VisCAM sets it, and is BGR.
    has_own = (attributes >> 15) != is_magics
    shifts = np.array((0, 5, 10) if is_magics else (10, 5, 0), np.uint16)
    own = ((attributes[:, None] >> shifts & 31) * 255 // 31).astype(np.uint8)
    colors = np.where(has_own[:, None], own, default)
    return colors[0] if attributes.min() == highest else colors


def _read_text(source: Source, parent: Parent) -> None:
    pieces = []
    solids = [(0, "")]  # The first vertex and the name of each.
    vertices = facets = 0
    is_closed, last_place = False, "line 1"
    with open_text(source.path) as file:
        for words in blocks(source, file):
            if not len(words.firsts):
                continue
            keywords = words.keywords()
            kinds = {word: keywords == keyword(word) for word in _KEYWORDS}
            is_known = np.logical_or.reduce(list(kinds.values()))
            words.require(is_known, words.firsts, "expected a keyword of STL, not {word}")
            lines, ends = np.flatnonzero(kinds["vertex"]), np.flatnonzero(kinds["endloop"])
            firsts = words.firsts[lines]
            words.require(words.sizes[lines] == 4, firsts, "a vertex needs three numbers")
            pieces.append(words.floats(firsts[:, None] + (1, 2, 3)))
            due = 3 * (facets + 1 + np.arange(len(ends)))
            is_triangle = vertices + lines.searchsorted(ends) == due
            words.require(is_triangle, words.firsts[ends], "a facet needs three vertices")
            for line in np.flatnonzero(kinds["solid"]).tolist():
                solids.append(
                    (3 * (facets + int(ends.searchsorted(line))), words.rest_of_line(line))
                )
            vertices, facets = vertices + len(lines), facets + len(ends)
            is_closed, last_place = kinds["endsolid"][-1], words.place(words.firsts[-1])
    if not is_closed or vertices != 3 * facets:
        raise source.error(
            "the file is cut short: it must end in endfacet and endsolid", last_place
        )
    positions = np.concatenate(pieces)
    pieces.clear()
    for (first, name), (stop, _) in zip(solids, [*solids[1:], (vertices, "")], strict=True):
        if stop > first:
            parent.add(_soup(positions[first:stop]), name=name)
