"""Wavefront OBJ: one mesh for each object and material."""

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.formats.looks.phong import Materials
from gpupipe.formats.meshes.creases import split_creases
from gpupipe.formats.meshes.polygons import triangle_counts, triangulate
from gpupipe.formats.meshes.surfaces import Surface
from gpupipe.formats.meshes.vertices import (
    parts,
    point_normals,
    rows,
    split_vertices,
    usable_normals,
    vertex_colors,
)
from gpupipe.formats.obj.mtl import Library
from gpupipe.formats.obj.statements import ABSENT, FLAT, Statements, read_statements
from gpupipe.formats.source import Parent, Source
from gpupipe.maths.normals import vertex_normals
from gpupipe.scene.mesh import Mesh
from gpupipe.scene.sprites import Lines, Points


def read(source: Source) -> None:
    """Add the file's meshes."""
    parent = source.parent()
    file = read_statements(source)
    colors = None if file.colors is None else vertex_colors(file.colors)
    library = Library(source, file.libraries)
    materials = Materials(source)
    if (counts := triangle_counts(file.sizes)).any():
        _add_surfaces(parent, file, counts, colors, library, materials)
    elif not file.sprites:  # Vertices alone are a scanner's cloud.
        normals = point_normals(file.normals if len(file.normals) == len(file.positions) else None)
        parent.add(Points(file.positions, colors=colors, normals=normals))
    for corners, owners in file.sprites:
        for part, own, own_corners in parts(corners, owners):
            name, material_name = file.parts[part]
            positions, own_colors = rows(file.positions, own), rows(colors, own)
            if corners.shape[1] == 2:
                sprites: Mesh = Lines(positions, own_corners, colors=own_colors)
            else:
                chosen = own_corners[:, 0]
                sprites = Points(positions[chosen], colors=rows(own_colors, chosen))
            material = materials.plain(library.definition(material_name))
            parent.add(sprites, material, name=name or material_name)


def _add_surfaces(
    parent: Parent,
    file: Statements,
    counts: Array,
    colors: Array | None,
    library: Library,
    materials: Materials,
) -> None:
    _cut_into_triangles(file)
    owners = np.repeat(file.face_parts, counts)
    _complete_normals(file, counts, is_one_part=owners.min() == owners.max())
    triangles, position_of, uv_of, normal_of = _shared_vertices(file)
    for part, vertices, own_triangles in parts(triangles, owners):
        name, material_name = file.parts[part]
        own, uvs, normals = vertices if position_of is None else position_of[vertices], None, None
        if uv_of is not None and uv_of[vertices].max() != ABSENT:
            uvs = file.uvs.take(uv_of[vertices], axis=0)
        if normal_of is not None:
            normals = file.normals.take(normal_of[vertices], axis=0)
        surface = Surface(rows(file.positions, own), own_triangles, normals, uvs, rows(colors, own))
        for mesh, material in materials.dress(surface, library.definition(material_name)):
            parent.add(mesh, material, name=name or material_name)


def _cut_into_triangles(file: Statements) -> None:
    """Leave three corners per triangle in each of the file's arrays of corners."""
    cut = triangulate(file.positions, file.corners, file.sizes)
    file.corners = file.corners[cut]
    if file.corner_uvs is not None:
        file.corner_uvs = file.corner_uvs[cut]
    if file.corner_normals is not None:
        file.corner_normals = file.corner_normals[cut]


def _complete_normals(file: Statements, counts: Array, is_one_part: bool) -> None:
    """Derive the normals that corners lack, before seams and parts tear the surface apart."""
    given = np.zeros(1, bool)
    if file.corner_normals is not None:
        given = np.append(usable_normals(file.normals), False)[file.corner_normals]
        if given.all():
            return
    corners, positions = file.corners, file.positions
    if file.face_groups is not None:
        alone = -1 - np.arange(len(counts), dtype=np.int32)  # A flat face is a group of its own.
        groups = np.where(file.face_groups == FLAT, alone, file.face_groups)
        corners, originals, _ = split_vertices(corners, groups.repeat(3 * counts), len(positions))
        positions = positions.take(originals, axis=0)
    elif creased := split_creases(positions, corners.reshape(-1, 3)):
        corners, positions = creased[0].ravel(), positions.take(creased[1], axis=0)
    elif is_one_part and file.corner_uvs is None and file.corner_normals is None:
        return  # Nothing tears it: the mesh derives the same normals, and follows later edits.
    derived = vertex_normals(positions, corners.reshape(-1, 3))
    if file.corner_normals is None:
        file.normals, file.corner_normals = derived, corners
    else:
        file.corner_normals = np.where(given, file.corner_normals, len(file.normals) + corners)
        file.normals = np.concatenate([file.normals, derived])


def _shared_vertices(file: Statements) -> tuple[Array, Array | None, Array | None, Array | None]:
    """Triangles over the distinct corners, and each of those corners' position, uv and normal.

    A file with positions alone needs no such tables: its corners are its vertices.
    """
    corners, position_of, uv_of, normal_of = file.corners, None, None, None
    count = len(file.positions)
    if file.corner_uvs is not None:
        corners, position_of, uv_of = split_vertices(corners, file.corner_uvs, count)
        count = len(position_of)
    if file.corner_normals is not None:
        corners, old, normal_of = split_vertices(corners, file.corner_normals, count)
        position_of, uv_of = old if position_of is None else position_of[old], rows(uv_of, old)
    return corners.reshape(-1, 3), position_of, uv_of, normal_of
