"""Faces that stand twice, wound both ways, with a look for each side.

SketchUp writes surfaces so, and ShapeNet after it, for programs that draw only fronts. Drawn with
two sides each, the pair would tie in depth and the first would show from everywhere.
"""

from collections import defaultdict
from dataclasses import replace
from functools import cache

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.formats.meshes.vertices import is_repeated, row_hashes, rows, scramble, used_vertices
from gpupipe.scene.graph import Scene
from gpupipe.scene.materials import Material
from gpupipe.scene.mesh import Mesh
from gpupipe.scene.node import Node, placements

Drawn = tuple[Mesh, Material]
Halves = tuple[Mesh, Mesh | None]  # The faces that need one side, and any others.


def separate_sides(scene: Scene) -> None:
    """Give such faces only their front. A mesh's other faces move to a node below its own."""
    nodes = [node for node in scene.nodes if type(node.mesh) is Mesh and node.mesh.triangle_count]
    if not any(node.material.double_sided for node in nodes):
        return
    together: dict[bytes, list[Node]] = defaultdict(list)
    for node, world in zip(nodes, placements(nodes), strict=True):
        together[(world + 0).tobytes()].append(node)
    one_sided = cache(lambda material: replace(material, double_sided=False))
    find_twins = cache(_twins)  # Instances ask about the same meshes again.
    for group in together.values():
        drawn = tuple((node.mesh, node.material) for node in group)
        for node, halves in zip(group, find_twins(drawn), strict=False):
            if halves:
                twins, lone = halves
                if lone is not None:
                    node.add(lone, node.material, name=node.name)
                node._content, node.material = twins, one_sided(node.material)


def _twins(drawn: tuple[Drawn, ...]) -> list[Halves | None]:
    """For each of some meshes that stand in one place. It is empty if none needs a change."""
    materials = list(dict.fromkeys(material for _, material in drawn))
    is_plain = len(materials) == 1 and not any(_paint(*one) for one in drawn)
    if not any(m.double_sided for m in materials) or (is_plain and not materials[0].is_see_through):
        return []
    hashes = [row_hashes(mesh.positions) for mesh, _ in drawn]
    keys = np.concatenate(list(map(_sums, hashes, (mesh.triangles for mesh, _ in drawn))))
    if not (is_candidate := is_repeated(keys)).any():
        return []

    borders = np.cumsum([mesh.triangle_count for mesh, _ in drawn])[:-1]
    numbers = {material: number for number, material in enumerate(materials)}
    windings, looks = [], []
    for (mesh, material), own, chosen in zip(
        drawn, hashes, np.split(is_candidate, borders), strict=True
    ):
        triangles = mesh.triangles[chosen]
        a, b, c = own[triangles.T]
        windings.append((a < b) ^ (b < c) ^ (c < a))
        look = np.full(len(triangles), numbers[material], np.uint64)
        for values in _paint(mesh, material) if len(triangles) else ():
            look += _sums(scramble(row_hashes(values) + own), triangles)
        looks.append(look)
    _, first, face = np.unique(keys[is_candidate], return_index=True, return_inverse=True)

    def varies(parts: list[Array]) -> list[Array]:
        """For each mesh's triangles: whether those in the same place differ in this."""
        values, result = np.concatenate(parts), np.zeros(len(keys), bool)
        result[is_candidate] = np.bincount(face, values != values[first][face])[face] > 0
        return np.split(result, borders)

    return list(map(_halves, drawn, hashes, varies(windings), varies(looks)))


def _halves(drawn: Drawn, hashes: Array, has_twin: Array, looks_different: Array) -> Halves | None:
    mesh, material = drawn
    matters = has_twin & (looks_different | material.is_see_through)
    if not (material.double_sided and matters.any()):
        return None
    if has_twin.all():
        return mesh, None
    corners = hashes[mesh.triangles]
    if _is_closed(corners) and not _is_closed(corners[has_twin]):
        return None  # A solid that touches another. Nothing shows between them.
    return _some_of(mesh, has_twin), _some_of(mesh, ~has_twin)


def _paint(mesh: Mesh, material: Material) -> list[Array]:
    """What can make one of the mesh's faces look unlike another."""
    arrays = mesh.colors, mesh.uvs if material.textures else None
    return [array for array in arrays if array is not None]


def _sums(hashes: Array, triangles: Array) -> Array:
    """A key for each triangle that does not depend on the order of its corners."""
    corners = hashes.take(triangles)
    return np.asarray(corners[:, 0] + corners[:, 1] + corners[:, 2])


def _is_closed(corners: Array) -> bool:
    """Whether each edge is run along as often in one direction as in the other."""
    ends = corners[:, [1, 2, 0]]
    return bool(scramble(corners + 3 * ends).sum() == scramble(ends + 3 * corners).sum())


def _some_of(mesh: Mesh, is_kept: Array) -> Mesh:
    vertices, triangles = used_vertices(mesh.triangles[is_kept])
    names = "positions", "normals", "uvs", "uvs2", "colors", "tangents"
    return Mesh(triangles=triangles, **{n: rows(getattr(mesh, n), vertices) for n in names})
