"""glTF primitives as meshes."""

import numpy as np

from gpupipe.formats.gltf_accessors import Attributes
from gpupipe.formats.gltf_document import Entry
from gpupipe.formats.gltf_materials import Materials
from gpupipe.formats.gltf_pose import morphed, skinned
from gpupipe.formats.polygons import strip_triangles
from gpupipe.formats.vertices import rows, used_vertices
from gpupipe.scene.arrays import Array
from gpupipe.scene.materials import Material
from gpupipe.scene.mesh import Mesh

_POINTS, _TRIANGLES, _STRIP, _FAN = 0, 4, 5, 6  # The modes between the first two are lines.


def read_primitive(
    primitive: Entry, materials: Materials, weights: tuple[float, ...], joints: Array | None
) -> tuple[Mesh, Material | None] | None:
    """A primitive under these morph weights and joint matrices, or None if it has no triangles."""
    if (mode := primitive.integer("mode", _TRIANGLES)) > _FAN:
        raise primitive.error(f"unknown mode {mode}")
    if mode < _TRIANGLES:
        primitive.document.source.leave_out("points" if mode == _POINTS else "lines")
        return None
    if "POSITION" not in primitive.child("attributes"):  # The specification says to skip it.
        return None
    attributes = Attributes(primitive)
    positions = morphed(attributes, "POSITION", weights)
    triangles = _triangles(attributes, mode)
    if not len(triangles):
        return None
    normals = morphed(attributes, "NORMAL", weights) if "NORMAL" in attributes else None
    if joints is not None:
        positions, normals = skinned(attributes, joints, positions, normals)
    material, uvs = materials.dress(attributes)
    colors = None
    if "COLOR_0" in attributes:
        colors = np.nan_to_num(attributes.floats("COLOR_0", "VEC3", "VEC4")).clip(0, 1)

    kept = None
    if normals is None:  # Then faces must look flat, so no two may share a vertex.
        kept = triangles.ravel()
        triangles = np.arange(len(kept), dtype=np.int32).reshape(-1, 3)
    elif len(positions) > triangles.size:  # Some exporters give all primitives one vertex array.
        kept, triangles = used_vertices(triangles)
    arrays = [positions, normals, uvs, colors]
    vertex_size = sum(array[0].nbytes for array in arrays if array is not None)
    vertex_count = len(positions if kept is None else kept)
    primitive.document.spend(4 * triangles.size + vertex_count * vertex_size, primitive)
    if kept is not None:
        arrays = [rows(array, kept) for array in arrays]
    return Mesh(arrays[0], triangles, *arrays[1:]), material


def _triangles(attributes: Attributes, mode: int) -> Array:
    indices = attributes.indices()
    if mode == _STRIP:
        return strip_triangles(indices)
    if mode == _FAN:
        hub = np.repeat(indices[:1], len(indices[2:]))
        return np.stack([indices[1:-1], indices[2:], hub], axis=1)
    if len(indices) % 3:
        raise attributes.primitive.error(f"{len(indices)} vertices do not make whole triangles")
    return indices.reshape(-1, 3)
