"""PLY, the Stanford polygon format: one mesh, one for each texture, or a cloud of points."""

from dataclasses import dataclass

import numpy as np

from gpupipe.formats.creases import split_creases
from gpupipe.formats.ply_header import read_header
from gpupipe.formats.ply_tables import Table, copy_rows, read_binary, read_text
from gpupipe.formats.polygons import strip_triangles, triangle_counts, triangulate
from gpupipe.formats.source import Parent, Source, open_text
from gpupipe.formats.vertices import (
    parts,
    point_normals,
    rows,
    split_vertices,
    usable_normals,
    vertex_colors,
)
from gpupipe.scene.arrays import Array
from gpupipe.scene.materials import BlinnPhong
from gpupipe.scene.mesh import Mesh
from gpupipe.scene.normals import vertex_normals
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
_CORNERS = ("vertex_indices", "vertex_index")
_ENDS = ("vertex1 vertex2",)
_WANTED = {
    *" ".join(_POSITIONS + _NORMALS + _UVS + _COLORS + _CORNERS + _ENDS).split(),
    "texcoord",
    "texnumber",
}


@dataclass
class _Surface:
    positions: Array
    triangles: Array
    normals: Array | None
    uvs: Array | None
    colors: Array | None

    def split(self, values: Array) -> Array:
        """Turn values per corner into values per vertex, copying vertices where corners differ."""
        if self.normals is None:  # Derive them first, or the seams would show.
            self.normals = vertex_normals(self.positions, self.triangles)
        corners, old = self.triangles.ravel(), np.arange(len(self.positions))
        for column in values.astype(np.float32).T:
            corners, copied, _ = split_vertices(corners, column.view(np.int32), len(old))
            old = old[copied]
        self.renumber(corners.reshape(-1, 3), old)
        per_vertex = np.zeros((len(old), values.shape[1]), values.dtype)
        per_vertex[corners] = values
        return per_vertex

    def renumber(self, triangles: Array, old: Array) -> None:
        """Take these triangles, over copies of the `old` vertices."""
        self.positions, self.normals = rows(self.positions, old), rows(self.normals, old)
        self.triangles, self.uvs, self.colors = (
            triangles,
            rows(self.uvs, old),
            rows(self.colors, old),
        )


def read(source: Source, parent: Parent) -> None:
    """Add the file's meshes to `parent`."""
    with open_text(source.path) as file:
        header = read_header(source, file)
        if header.format == "ascii":
            tables = read_text(source, header, file, _WANTED)
        else:
            tables = read_binary(source, header, _WANTED)
    vertex, face = tables.get("vertex", Table()), tables.get("face")
    if (positions := _attribute(vertex, _POSITIONS)) is None:
        raise source.error("there are no vertices with x, y and z", "header")
    if face is None and "tristrips" in tables:
        face = _faces_of_strips(source, tables["tristrips"])
    normals, colors = _attribute(vertex, _NORMALS), _attribute(vertex, _COLORS)
    corners, sizes = _corners(source, face, len(positions))
    has_triangles = sizes.max(initial=0) >= 3
    if face is not None and has_triangles:
        uvs = _attribute(vertex, _UVS)
        cut = triangulate(positions, corners, sizes)
        surface = _Surface(positions, corners[cut].reshape(-1, 3), normals, uvs, colors)
        _add_meshes(source, parent, surface, header.textures, _dress(surface, face, sizes, cut))
    if (ends := _attribute(tables.get("edge", Table()), _ENDS)) is not None:
        parent.add(_edges(source, tables["edge"], ends, positions, colors))
    elif not has_triangles:
        parent.add(Points(positions, colors=_colors(colors), normals=point_normals(normals)))


def _dress(surface: _Surface, face: Table, sizes: Array, cut: Array | slice) -> Array:
    """Complete the normals, add what the faces hold, and return each triangle's texture number."""
    if surface.normals is None:
        if creased := split_creases(surface.positions, surface.triangles):
            surface.renumber(*creased)
    elif not (usable := usable_normals(surface.normals)).all():
        derived = vertex_normals(surface.positions, surface.triangles)
        surface.normals = np.where(usable[:, None], surface.normals, derived)
    if (corner_uvs := _corner_uvs(face, sizes)) is not None:
        surface.uvs = surface.split(corner_uvs[cut])
    if surface.colors is None and (face_colors := _attribute(face, _COLORS)) is not None:
        surface.colors = surface.split(face_colors.repeat(3 * triangle_counts(sizes), axis=0))
    if (numbers := _attribute(face, ("texnumber",))) is None:
        return np.zeros(1)
    return np.asarray(np.nan_to_num(numbers[:, 0]).repeat(triangle_counts(sizes)))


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
    source: Source, parent: Parent, surface: _Surface, textures: list[str], owners: Array
) -> None:
    if surface.uvs is not None:
        surface.uvs = np.stack([surface.uvs[:, 0], 1.0 - surface.uvs[:, 1]], axis=1)
    surface.colors = _colors(surface.colors)
    for number, own, triangles in parts(surface.triangles, owners if textures[1:] else np.zeros(1)):
        material, colors = None, rows(surface.colors, own)
        has_texture = surface.uvs is not None and 0 <= number < len(textures)
        if has_texture and (pixels := source.image(textures[number])) is not None:
            # Scanners write the same colours both ways. Multiplying them would darken the model.
            material, colors = BlinnPhong(texture=Texture(pixels)), None
        normals, uvs = rows(surface.normals, own), rows(surface.uvs, own)
        mesh = Mesh(surface.positions[own], triangles, normals, uvs, colors, _adopt=True)
        if mesh.colors is not None and mesh.colors[:, 3].min() < 0.99:
            material = BlinnPhong(alpha_mode="blend")
        parent.add(mesh, material)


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
