"""PLY, the Stanford polygon format: one mesh, one for each texture, or a cloud of points."""

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.formats.meshes.polygons import strip_triangles, triangle_counts, triangulate
from gpupipe.formats.meshes.surfaces import Surface
from gpupipe.formats.meshes.vertices import (
    point_normals,
    vertex_colors,
)
from gpupipe.formats.ply.header import read_header
from gpupipe.formats.ply.tables import Table, copy_rows, read_binary, read_text
from gpupipe.formats.source import Parent, Source, open_text
from gpupipe.scene.materials import BlinnPhong
from gpupipe.scene.mesh import Mesh
from gpupipe.scene.sprites import Lines, Points
from gpupipe.scene.texture import Texture

# The names under which programs store each attribute.
_POSITIONS = ("x y z",)
_NORMALS = ("nx ny nz", "normal_x normal_y normal_z")
_UVS = ("s t", "u v", "texture_u texture_v", "texture_s texture_t")
_COLORS = (
    "red green blue alpha",
    "red green blue",
    "diffuse_red diffuse_green diffuse_blue",
    "r g b",
)
_SPLAT_COLORS = ("f_dc_0 f_dc_1 f_dc_2",)
_FIRST_HARMONIC = 0.5 / np.sqrt(np.pi)  # A splat's colour is grey, plus its f_dc times this.
_CORNERS = ("vertex_indices", "vertex_index")
_ENDS = ("vertex1 vertex2",)
_WANTED = {
    *" ".join(_POSITIONS + _NORMALS + _UVS + _COLORS + _SPLAT_COLORS + _CORNERS + _ENDS).split(),
    "texcoord",
    "texnumber",
}


def read(source: Source) -> None:
    """Add the file's meshes."""
    parent = source.parent()
    with open_text(source.path) as file:
        header = read_header(source, file)
        if header.format == "ascii":
            tables = read_text(source, header, file, _WANTED)
        else:
            tables = read_binary(source, header, _WANTED)
    for name in header.textures:
        source.protect(name)
    vertex, face = tables.get("vertex", Table()), tables.get("face")
    if (positions := _attribute(vertex, _POSITIONS)) is None:
        raise source.error("there are no vertices with x, y and z", "header")
    if face is None and "tristrips" in tables:
        face = _faces_of_strips(source, tables["tristrips"])
    normals, colors = _attribute(vertex, _NORMALS), _attribute(vertex, _COLORS)
    if (harmonics := _attribute(vertex, _SPLAT_COLORS)) is not None:
        source.warn("it holds Gaussian splats, which are shown as points and not splatted")
        normals, colors = None, (0.5 + _FIRST_HARMONIC * harmonics).clip(0, 1)
    corners, sizes = _corners(source, face, len(positions))
    has_triangles = sizes.max(initial=0) >= 3
    if face is not None and has_triangles:
        uvs = _attribute(vertex, _UVS)
        cut = triangulate(positions, corners, sizes)
        surface = Surface(positions, corners[cut].reshape(-1, 3), normals, uvs, colors)
        _add_meshes(source, parent, surface, header.textures, _dress(surface, face, sizes, cut))
    if (ends := _attribute(tables.get("edge", Table()), _ENDS)) is not None:
        parent.add(_edges(source, tables["edge"], ends, positions, colors))
    elif not has_triangles:
        parent.add(Points(positions, colors=_colors(colors), normals=point_normals(normals)))


def _dress(surface: Surface, face: Table, sizes: Array, cut: Array | slice) -> Array:
    """Complete the normals, add what the faces hold, and return each triangle's texture number."""
    surface.complete_normals()
    if (corner_uvs := _corner_uvs(face, sizes)) is not None:
        surface.uvs = surface.split(corner_uvs[cut])
    face_colors = _attribute(face, _COLORS)
    # MeshLab writes both kinds, and leaves the one that is not in use white, or at one colour.
    if face_colors is not None and (
        surface.colors is None or _is_unused(surface.colors, face_colors)
    ):
        surface.colors = surface.split(face_colors.repeat(3 * triangle_counts(sizes), axis=0))
    if (numbers := _attribute(face, ("texnumber",))) is None:
        return np.zeros(1)
    return np.asarray(np.nan_to_num(numbers[:, 0]).repeat(triangle_counts(sizes)))


def _is_unused(colors: Array, others: Array) -> bool:
    is_white = (colors[0, :3] == 255).all()
    return bool((colors == colors[0]).all() and (is_white or (others != others[0]).any()))


def _edges(
    source: Source, edge: Table, ends: Array, positions: Array, colors: Array | None
) -> Mesh:
    if ends.dtype.kind == "f":
        raise source.error("an edge's vertex1 and vertex2 must be whole numbers", "header")
    _check_range(source, "edge", ends.ravel(), np.full(len(ends), 2), len(positions))
    if (own := _attribute(edge, _COLORS)) is not None:  # Then edges cannot share vertices.
        positions, colors = positions[ends.ravel()], own.repeat(2, axis=0)
        ends = np.arange(ends.size).reshape(-1, 2)
    return Lines(positions, ends, colors=_colors(colors))


def _colors(stored: Array | None) -> Array | None:
    if stored is None:
        return None
    return vertex_colors(stored if stored[:, 3:].any() else stored[:, :3])  # Or never filled in.


def _add_meshes(
    source: Source, parent: Parent, surface: Surface, textures: list[str], owners: Array
) -> None:
    surface.colors = _colors(surface.colors)
    for number, own in surface.by_owner(owners if textures[1:] else np.zeros(1)):
        has_texture = own.uvs is not None and 0 <= number < len(textures)
        if has_texture and (pixels := source.image(textures[number])) is not None:
            # Scanners write the same colours both ways. Multiplying them would darken the model.
            own.colors = None
            parent.add(own.mesh(), BlinnPhong(texture=Texture(pixels)))
        else:
            parent.add(*own.painted())


def _attribute(table: Table, spellings: tuple[str, ...]) -> Array | None:
    """The first of these sets of columns that the table has, side by side."""
    for names in map(str.split, spellings):
        if all(name in table.columns and name not in table.sizes for name in names):
            return table.side_by_side(names)
    return None


def _lists(source: Source, table: Table, element: str) -> tuple[Array, Array]:
    """All the rows' vertex indices end to end, and how many each row has."""
    for name in _CORNERS:
        if name in table.sizes and (lists := table.columns[name]).dtype.kind != "f":
            return (copy_rows(lists) if lists.ndim == 2 else lists).ravel(), table.sizes[name]
    raise source.error(f"{element} has no list of whole numbers named vertex_indices", "header")


def _corners(source: Source, face: Table | None, vertex_count: int) -> tuple[Array, Array]:
    if face is None:
        return np.zeros(0, np.int32), np.zeros(0, np.int32)
    corners, sizes = _lists(source, face, "face")
    _check_range(source, "face", corners, sizes, vertex_count)
    return corners.astype(np.int32, copy=False), sizes


def _check_range(source: Source, element: str, indices: Array, sizes: Array, count: int) -> None:
    # Read as unsigned, a negative index is huge, so one pass checks both ends of the range.
    unsigned = indices.view(indices.dtype.str.replace("i", "u"))
    if len(indices) and int(unsigned.max()) >= min(count, np.iinfo(indices.dtype).max + 1):
        bad = ((indices < 0) | (indices >= count)).argmax()
        row = np.cumsum(sizes, dtype=int).searchsorted(bad, "right")
        problem = f"it uses vertex {indices[bad]}, but the file has {count}, counted from 0"
        raise source.error(problem, f"{element} {row}")


def _corner_uvs(face: Table, sizes: Array) -> Array | None:
    """MeshLab's uvs, listed face by face. A face that has none gets zeros."""
    if "texcoord" not in face.sizes:
        return None
    listed = face.sizes["texcoord"].astype(np.int64)
    has_uvs = listed == 2 * sizes.astype(np.int64)
    if not has_uvs.any():
        return None
    uvs = np.zeros((sizes.sum(), 2), np.float32)
    uvs[has_uvs.repeat(sizes)] = (
        face.columns["texcoord"].ravel()[has_uvs.repeat(listed)].reshape(-1, 2)
    )
    return uvs


def _faces_of_strips(source: Source, table: Table) -> Table:
    """Stanford's scans list triangle strips, with −1 between one and the next."""
    indices, sizes = _lists(source, table, "tristrips")
    indices = np.insert(indices.astype(np.int64), np.cumsum(sizes, dtype=int), -1)
    triangles, at = strip_triangles(indices), np.arange(len(indices))
    # A strip that starts at an odd place has had the wrong half of its triangles turned.
    start = np.maximum.accumulate(np.where(indices == -1, at + 1, 0))[:-2]
    triangles[start % 2 == 1] = triangles[start % 2 == 1][:, [0, 2, 1]]
    triangles = triangles[(triangles != -1).all(axis=1)]
    return Table({_CORNERS[0]: triangles.ravel()}, {_CORNERS[0]: np.full(len(triangles), 3)})
