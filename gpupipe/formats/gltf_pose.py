"""Where a glTF file puts things at rest: node transforms, instances, morph weights and skins."""

import itertools

import numpy as np

from gpupipe.formats.gltf_accessors import Attributes, read_floats
from gpupipe.formats.gltf_document import Entry
from gpupipe.scene.arrays import Array

_INSTANCE_DEFAULTS = {"TRANSLATION": (0, 0, 0), "ROTATION": (0, 0, 0, 1), "SCALE": (1, 1, 1)}


def local_transform(node: Entry) -> Array | None:
    """(4,4), or None for a node that stays where its parent is."""
    if "matrix" in node:
        matrix = node.numbers("matrix", [0] * 16).reshape(4, 4).T  # Stored column by column.
        if abs(matrix[3] - (0, 0, 0, 1)).max() > 1e-4:
            raise node.error("a matrix's last row must be 0, 0, 0, 1")
        matrix[3] = 0, 0, 0, 1
        return matrix
    if not any(key.lower() in node for key in _INSTANCE_DEFAULTS):
        return None
    return _compose(*(node.numbers(k.lower(), v) for k, v in _INSTANCE_DEFAULTS.items()))


def instance_transforms(node: Entry) -> Array | None:
    """(N,4,4) from EXT_mesh_gpu_instancing, or None. They apply before the node's transform."""
    attributes = node.extension("EXT_mesh_gpu_instancing").child("attributes")
    given = {
        key: read_floats(attributes.link(key, "accessors"), f"VEC{len(default)}")
        for key, default in _INSTANCE_DEFAULTS.items()
        if key in attributes
    }
    if not given:
        return None
    count, *others = {len(values) for values in given.values()}
    if others:
        raise attributes.error("the attributes differ in their number of instances")
    node.document.spend(count * 256, attributes)
    filled = (
        np.broadcast_to(given.get(key, default), (count, len(default))).astype(np.float64)
        for key, default in _INSTANCE_DEFAULTS.items()
    )
    transforms = _compose(*filled)
    if not np.isfinite(transforms).all():
        raise attributes.error("an instance's transform is not finite")
    return transforms


def _compose(translation: Array, rotation: Array, scale: Array) -> Array:
    """Scale, rotate by the quaternion (x, y, z, w), then translate. Takes one or many of each."""
    x, y, z, w = rotation.T
    squared = x * x + y * y + z * z + w * w
    s = 2 / np.where(squared > 0, squared, 1)  # Rounded quaternions are not quite of unit length.
    columns = [
        [1 - s * (y * y + z * z), s * (x * y + z * w), s * (x * z - y * w)],
        [s * (x * y - z * w), 1 - s * (x * x + z * z), s * (y * z + x * w)],
        [s * (x * z + y * w), s * (y * z - x * w), 1 - s * (x * x + y * y)],
    ]
    matrix = np.zeros((*translation.shape[:-1], 4, 4))
    matrix[..., :3, :3] = np.array(columns).T * scale[..., None, :]
    matrix[..., :3, 3] = translation
    matrix[..., 3, 3] = 1
    return matrix


def morph_weights(node: Entry, mesh: Entry) -> tuple[float, ...]:
    """The node's weights, or else the mesh's."""
    owner = node if "weights" in node else mesh
    return tuple(owner.numbers("weights", [0] * len(owner.items("weights"))))


def morphed(attributes: Attributes, name: str, weights: tuple[float, ...]) -> Array:
    """POSITION or NORMAL, plus each morph target's offsets by its weight."""
    values = attributes.floats(name, "VEC3")
    for target, weight in zip(attributes.primitive.children("targets"), weights, strict=False):
        if weight and name in target:
            offsets = read_floats(target.link(name, "accessors"), "VEC3")
            if len(offsets) != len(values):
                raise target.error(f"{name} has {len(offsets)} items for {len(values)} vertices")
            target.document.spend(offsets.nbytes, target)
            values = values + np.float32(weight) * offsets
    return values


def joint_matrices(skin: Entry, worlds: dict[str, Array]) -> Array:
    """(J,3,4): how each joint takes a vertex from the pose it was bound in into the world."""
    joints = np.array([worlds[j.place] for j in skin.links("joints", "nodes")]).reshape(-1, 4, 4)
    if "inverseBindMatrices" in skin:
        unbind = read_floats(skin.link("inverseBindMatrices", "accessors"), "MAT4")
        if len(unbind) < len(joints):
            raise skin.error(f"it has {len(joints)} joints, but {len(unbind)} bind matrices")
        joints = joints @ unbind[: len(joints)].reshape(-1, 4, 4).transpose(0, 2, 1)
    return joints[:, :3]


def skinned(
    attributes: Attributes, joints: Array, positions: Array, normals: Array | None
) -> tuple[Array, Array | None]:
    """Positions and normals in world space, each moved by a weighted mean of its joints."""
    blend, total = np.zeros((len(positions), 3, 4)), np.zeros(len(positions))
    for group in itertools.takewhile(lambda n: f"JOINTS_{n}" in attributes, itertools.count()):
        attributes.primitive.document.spend(blend.nbytes, attributes.primitive)
        weights = attributes.floats(f"WEIGHTS_{group}", "VEC4")
        chosen = np.where(weights != 0, attributes.joints(f"JOINTS_{group}"), 0)
        if (highest := chosen.max(initial=0)) >= len(joints):
            raise attributes.primitive.error(f"it uses joint {highest} of {len(joints)}")
        for joint, weight in zip(chosen.T, weights.T, strict=True):
            blend += joints[joint] * weight[:, None, None]
            total += weight
    # Quantised weights miss a sum of 1. A vertex with no weight at all stays where it is.
    blend = np.where(total[:, None, None] > 0, blend / total[:, None, None], np.eye(3, 4))
    positions = np.einsum("nij,nj->ni", blend[:, :, :3], positions) + blend[:, :, 3]
    if normals is None:
        return positions, None
    turned = np.einsum("nij,nj->ni", blend[:, :, :3], normals)
    return positions, turned / np.linalg.norm(turned, axis=1, keepdims=True).clip(1e-30)
