"""Where a glTF file puts things at rest: node transforms, instances and morph weights."""

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.formats.gltf.accessors import read_floats
from gpupipe.formats.gltf.document import Entry
from gpupipe.scene.animation import NEUTRAL_PARTS, compose, rotation_matrices


def local_transform(node: Entry) -> Array | None:
    """(4,4), or None for a node that stays where its parent is."""
    if "matrix" in node:
        matrix = node.numbers("matrix", [0] * 16).reshape(4, 4).T  # Stored column by column.
        if abs(matrix[3] - (0, 0, 0, 1)).max() > 1e-4:
            raise node.error("a matrix's last row must be 0, 0, 0, 1")
        matrix[3] = 0, 0, 0, 1
        return matrix
    if not any(key in node for key in NEUTRAL_PARTS):
        return None
    return _compose(*(node.numbers(k, v) for k, v in NEUTRAL_PARTS.items()))


def instance_transforms(node: Entry) -> Array | None:
    """(N,4,4) from EXT_mesh_gpu_instancing, or None. They apply before the node's transform."""
    attributes = node.extension("EXT_mesh_gpu_instancing").child("attributes")
    given = {
        key: read_floats(attributes.link(key.upper(), "accessors"), f"VEC{len(default)}")
        for key, default in NEUTRAL_PARTS.items()
        if key.upper() in attributes
    }
    if not given:
        return None
    count, *others = {len(values) for values in given.values()}
    if others:
        raise attributes.error("the attributes differ in their number of instances")
    node.document.spend(count * 256, attributes)
    filled = (
        np.broadcast_to(given.get(key, default), (count, len(default))).astype(np.float64)
        for key, default in NEUTRAL_PARTS.items()
    )
    transforms = _compose(*filled)
    if not np.isfinite(transforms).all():
        raise attributes.error("an instance's transform is not finite")
    return transforms


def _compose(translation: Array, rotation: Array, scale: Array) -> Array:
    return compose(translation, rotation_matrices(rotation), scale)


def morph_weights(node: Entry, mesh: Entry) -> tuple[float, ...]:
    """The node's weights, or else the mesh's."""
    owner = node if "weights" in node else mesh
    return tuple(owner.numbers("weights", [0] * len(owner.items("weights"))))
