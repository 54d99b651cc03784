"""glTF primitives as meshes."""

import itertools
from typing import Any

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.formats.gltf.accessors import Attributes, read_floats
from gpupipe.formats.gltf.document import Entry
from gpupipe.formats.gltf.materials import Materials
from gpupipe.formats.meshes.polygons import strip_triangles
from gpupipe.formats.meshes.vertices import rows, used_vertices
from gpupipe.scene.materials import Material
from gpupipe.scene.mesh import Mesh
from gpupipe.scene.posed import PosedMesh
from gpupipe.scene.sprites import Lines, Points

_POINTS, _LINES, _LINE_LOOP, _LINE_STRIP, _TRIANGLES, _STRIP, _FAN = range(7)
_DENSE = 200_000  # Triangles. From here on, each covers few pixels, and copying them takes long.


def is_skinned(primitive: Entry) -> bool:
    """Whether its vertices name joints."""
    return "JOINTS_0" in primitive.child("attributes")


def read_primitive(
    primitive: Entry, materials: Materials, weights: tuple[float, ...], skin: Entry | None
) -> tuple[Mesh, Material] | None:
    """A primitive under these morph weights, ready for this skin. None if it draws nothing."""
    if "POSITION" not in primitive.child("attributes"):  # The specification says to skip it.
        return None
    attributes = Attributes(primitive)
    arrays = {"positions": attributes.floats("POSITION", "VEC3")}
    corners = _corners(attributes)
    if not len(corners):
        return None
    is_surface = corners.shape[1] == 3
    material, uv_names = materials.dress(primitive, ("uvs", "uvs2") if is_surface else ("uvs",))
    arrays |= {name: attributes.floats(stored, "VEC2") for name, stored in uv_names.items()}
    if "NORMAL" in attributes:
        arrays["normals"] = attributes.floats("NORMAL", "VEC3")
        if is_surface and "TANGENT" in attributes and "normal_texture" in material.textures:
            arrays["tangents"] = attributes.floats("TANGENT", "VEC4")
    if "COLOR_0" in attributes:
        arrays["colors"] = np.nan_to_num(attributes.floats("COLOR_0", "VEC3", "VEC4")).clip(0, 1)
    bending = _morph_targets(attributes)
    if skin is not None and is_skinned(primitive):
        bending |= _influences(attributes, len(skin.items("joints")))

    # Without normals, faces must look flat. Either the material sees to it, or they share nothing.
    stand_apart = corners.shape[1] == 1 or (is_surface and "normals" not in arrays)
    is_dense = is_surface and len(corners) >= _DENSE
    if stand_apart and is_dense and (faceted := materials.faceted(material, primitive)):
        material, stand_apart = faceted, False
    kept = None
    if stand_apart:
        kept, corners = corners.ravel(), np.arange(corners.size, dtype="i4").reshape(corners.shape)
    elif attributes.count > corners.size:  # Some exporters give all primitives one vertex array.
        kept, corners = used_vertices(corners)
    vertex_size = sum(array[0].nbytes for array in (arrays | bending).values())
    vertex_count = attributes.count if kept is None else len(kept)
    primitive.document.spend(12 * len(corners) + vertex_count * vertex_size, primitive)
    if kept is not None:
        arrays, bending = ({k: rows(v, kept) for k, v in d.items()} for d in (arrays, bending))
    return _posed(_mesh(arrays, corners), bending, weights), material


def _mesh(arrays: dict[str, Any], corners: Array) -> Mesh:
    if corners.shape[1] == 1:
        return Points(**arrays)
    if corners.shape[1] == 2:
        return Lines(segments=corners, **arrays)
    return Mesh(triangles=corners, **arrays, _adopt=True)


def _posed(rest: Mesh, bending: dict[str, Array], weights: tuple[float, ...]) -> Mesh:
    if not bending:
        return rest
    tables = {k: v.swapaxes(0, 1) if k.startswith("morph") else v for k, v in bending.items()}
    mesh = PosedMesh(rest, **tables)
    count = len(mesh.morph_positions)
    mesh.pose(morph_weights=(*weights, *[0.0] * count)[:count])
    return mesh


def _corners(attributes: Attributes) -> Array:
    """A row of vertices for each point, segment or triangle."""
    primitive, indices = attributes.primitive, attributes.indices()
    if (mode := primitive.integer("mode", _TRIANGLES)) > _FAN:
        raise primitive.error(f"unknown mode {mode}")
    if mode == _LINE_LOOP:
        return np.stack([indices, np.roll(indices, -1)], axis=1)
    if mode == _LINE_STRIP:
        return np.stack([indices[:-1], indices[1:]], axis=1)
    if mode == _STRIP:
        return strip_triangles(indices)
    if mode == _FAN:
        hub = np.repeat(indices[:1], len(indices[2:]))
        return np.stack([indices[1:-1], indices[2:], hub], axis=1)
    size, kind = {_POINTS: (1, "points"), _LINES: (2, "lines"), _TRIANGLES: (3, "triangles")}[mode]
    if len(indices) % size:
        raise primitive.error(f"{len(indices)} vertices do not make whole {kind}")
    return indices.reshape(-1, size)


def _morph_targets(attributes: Attributes) -> dict[str, Array]:
    """`PosedMesh`'s offsets, but as (V,M,3), so that their vertices are picked like any others."""
    targets, tables = attributes.primitive.children("targets"), {}
    for name, key in (("POSITION", "morph_positions"), ("NORMAL", "morph_normals")):
        if not (targets and name in attributes):
            continue
        attributes.primitive.document.spend(12 * attributes.count * len(targets), targets[0])
        tables[key] = np.zeros((attributes.count, len(targets), 3), np.float32)
        for number, target in enumerate(targets):
            if name in target:
                offsets = read_floats(target.link(name, "accessors"), "VEC3")
                if len(offsets) != attributes.count:
                    problem = f"{name} has {len(offsets)} items for {attributes.count} vertices"
                    raise target.error(problem)
                tables[key][:, number] = offsets
    return tables


def _influences(attributes: Attributes, joint_count: int) -> dict[str, Array]:
    """Each vertex's joints and weights, from all their groups of four."""
    groups = list(itertools.takewhile(lambda n: f"JOINTS_{n}" in attributes, itertools.count()))
    attributes.primitive.document.spend(32 * attributes.count * len(groups), attributes.primitive)
    weights = np.hstack([attributes.floats(f"WEIGHTS_{n}", "VEC4") for n in groups])
    joints = np.hstack([attributes.joints(f"JOINTS_{n}") for n in groups])
    weights = np.nan_to_num(weights).clip(0, 1e6)
    joints[weights == 0] = 0  # Unused slots may hold anything.
    if (highest := joints.max(initial=0)) >= joint_count:
        raise attributes.primitive.error(f"it uses joint {highest} of {joint_count}")
    # Quantised weights miss a sum of 1. A vertex with no weight at all follows the first joint.
    weights[~weights.any(axis=1), 0] = 1
    return {"joints": joints, "weights": weights / weights.sum(axis=1, keepdims=True)}
