"""PLY, the Stanford polygon format: one mesh, or one for each texture."""

from dataclasses import dataclass

import numpy as np

from gpupipe.formats.ply_header import read_header
from gpupipe.formats.ply_tables import Table, read_binary, read_text
from gpupipe.formats.polygons import strip_triangles, triangle_counts, triangulate
from gpupipe.formats.source import Parent, Source, open_text
from gpupipe.formats.vertices import parts, rows, split_vertices, usable_normals, vertex_colors
from gpupipe.scene.arrays import Array
from gpupipe.scene.materials import BlinnPhong
from gpupipe.scene.mesh import Mesh
from gpupipe.scene.normals import vertex_normals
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
_WANTED = {
    *" ".join(_POSITIONS + _NORMALS + _UVS + _COLORS + _CORNERS).split(),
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
        self.positions, self.normals = self.positions[old], self.normals[old]
        self.uvs, self.colors = rows(self.uvs, old), rows(self.colors, old)
        self.triangles = corners.reshape(-1, 3)
        per_vertex = np.zeros((len(old), values.shape[1]), values.dtype)
        per_vertex[corners] = values
        return per_vertex


def read(source: Source, parent: Parent) -> None:
    """Add the file's meshes to `parent`."""
    with open_text(source.path) as file:
        header = read_header(source, file)
        if header.format == "ascii":
            tables = read_text(source, header, file, _WANTED)
        else:
            tables = read_binary(source, header, _WANTED)
    vertex, face = tables.get("vertex", Table()), tables.get("face", Table())
    if (positions := _attribute(vertex, _POSITIONS)) is None:
        raise source.error("there are no vertices with x, y and z", "header")
    if "edge" in tables:
        source.leave_out("lines")
    if "face" not in tables and "tristrips" in tables:
        face = _faces_of_strips(source, tables["tristrips"])
    elif "face" not in tables:
        source.leave_out("points")
        return
    corners, sizes = _corners(source, face, len(positions))
    cut = triangulate(positions, corners, sizes)
    if not len(triangles := corners[cut].reshape(-1, 3)):
        source.leave_out("lines")
        return
    normals = _attribute(vertex, _NORMALS)
    if normals is not None and not (usable := usable_normals(normals)).all():
        normals = np.where(usable[:, None], normals, vertex_normals(positions, triangles))
    uvs, colors = _attribute(vertex, _UVS), _attribute(vertex, _COLORS)
    surface = _Surface(positions, triangles, normals, uvs, colors)
    if (corner_uvs := _corner_uvs(face, sizes)) is not None:
        surface.uvs = surface.split(corner_uvs[cut])
    if colors is None and (face_colors := _attribute(face, _COLORS)) is not None:
        surface.colors = surface.split(face_colors.repeat(3 * triangle_counts(sizes), axis=0))
    numbers = _attribute(face, ("texnumber",)) if len(header.textures) > 1 else None
    owners = np.zeros(1) if numbers is None else numbers[:, 0].repeat(triangle_counts(sizes))
    _add_meshes(source, parent, surface, header.textures, np.nan_to_num(owners))


def _add_meshes(
    source: Source, parent: Parent, surface: _Surface, textures: list[str], owners: Array
) -> None:
    if surface.uvs is not None:
        surface.uvs = np.stack([surface.uvs[:, 0], 1.0 - surface.uvs[:, 1]], axis=1)
    if surface.colors is not None:
        if not surface.colors[:, 3:].any():  # An alpha that was never filled in.
            surface.colors = surface.colors[:, :3]
        surface.colors = vertex_colors(surface.colors)
    for number, own, triangles in parts(surface.triangles, owners):
        material, colors = None, rows(surface.colors, own)
        has_texture = surface.uvs is not None and 0 <= number < len(textures)
        if has_texture and (pixels := source.image(textures[number])) is not None:
            # Scanners write the same colours both ways. Multiplying them would darken the model.
            material, colors = BlinnPhong(texture=Texture(pixels)), None
        normals, uvs = rows(surface.normals, own), rows(surface.uvs, own)
        mesh = Mesh(surface.positions[own], triangles, normals, uvs, colors)
        if mesh.colors is not None and mesh.colors[:, 3].min() < 0.99:
            material = BlinnPhong(alpha_mode="blend")
        parent.add(mesh, material)


def _attribute(table: Table, spellings: tuple[str, ...]) -> Array | None:
    """The first of these sets of columns that the table has, side by side."""
    for names in map(str.split, spellings):
        if all(name in table.columns and name not in table.sizes for name in names):
            return np.stack([table.columns[name] for name in names], axis=1)
    return None


def _lists(source: Source, table: Table, element: str) -> tuple[Array, Array]:
    """All the rows' vertex indices end to end, and how many each row has."""
    for name in _CORNERS:
        if name in table.sizes and (lists := table.columns[name]).dtype.kind != "f":
            if lists.ndim == 2 and lists.size:  # Rows copy several times faster as lumps.
                lists = lists.view(f"V{lists[0].nbytes}").copy().view(lists.dtype)
            return lists.ravel(), table.sizes[name]
    raise source.error(f"{element} has no list of whole numbers named vertex_indices", "header")


def _corners(source: Source, face: Table, vertex_count: int) -> tuple[Array, Array]:
    corners, sizes = _lists(source, face, "face")
    if len(corners) and not 0 <= corners.min() <= corners.max() < vertex_count:
        bad = ((corners < 0) | (corners >= vertex_count)).argmax()
        problem = f"it uses vertex {corners[bad]}, but the file has {vertex_count}, counted from 0"
        raise source.error(
            problem, f"face {np.cumsum(sizes, dtype=int).searchsorted(bad, 'right')}"
        )
    return corners.astype(np.int32, copy=False), sizes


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
