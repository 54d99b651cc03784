"""A mesh that bends: morph targets, then skinning. kernels/vertex/deform.cu is the twin."""

from typing import Any

import numpy as np

from gpupipe.common.arrays import Array, finite, frozen, numeric, to_host
from gpupipe.errors import ArgumentError
from gpupipe.scene.mesh import Mesh


class PosedMesh(Mesh):
    """`rest`, bent as the last call of `pose` says. The Vertex stage does the bending.

    `joints` and `weights` are (V,K): each vertex follows K joints. `morph_positions` and
    `morph_normals` are (M,V,3) offsets. `positions` and `normals` give the posed ones.
    """

    joint_matrices: Array
    morph_weights: Array

    def __init__(
        self,
        rest: Mesh,
        joints: Any = None,
        weights: Any = None,
        morph_positions: Any = None,
        morph_normals: Any = None,
    ) -> None:
        self.__dict__.update(rest.__dict__)
        count = self.vertex_count
        self._tangents, self.known_bounds = None, None  # Both would be the rest pose's.
        self.rest_positions = self._positions = frozen(to_host(rest.positions).astype(np.float32))
        self.rest_normals = (
            None if rest.normals is None else frozen(to_host(rest.normals).astype(np.float32))
        )
        self.joints = _table(joints, "joints", (count, -1), np.int32)
        self.weights = _table(weights, "weights", self.joints.shape, np.float32)
        self.morph_positions = _table(
            morph_positions, "morph_positions", (-1, count, 3), np.float32
        )
        if morph_normals is None:
            morph_normals = np.zeros_like(self.morph_positions)
        self.morph_normals = _table(
            morph_normals, "morph_normals", self.morph_positions.shape, np.float32
        )
        if self.joints.min(initial=0) < 0 or self.joints.max(initial=0) >= 1 << 16:
            raise ArgumentError("joints must lie from 0 to 65,535")
        self._joint_count = int(self.joints.max(initial=-1)) + 1
        self.pose(
            np.tile(np.eye(4), (self._joint_count, 1, 1)), np.zeros(len(self.morph_positions))
        )

    def pose(self, joint_matrices: Any = None, morph_weights: Any = None) -> None:
        """Set (J,4,4) `joint_matrices`, from rest space to the node's, or (M,) `morph_weights`."""
        pose = {}
        if joint_matrices is not None:
            count = max(self._joint_count, len(np.atleast_1d(joint_matrices)))
            matrices = finite(joint_matrices, "joint_matrices", (count, 4, 4))
            pose["joint_matrices"] = frozen(matrices[:, :3].astype(np.float32))
        if morph_weights is not None:
            amounts = finite(morph_weights, "morph_weights", (len(self.morph_positions),))
            pose["morph_weights"] = frozen(amounts.astype(np.float32))
        self._edit("shape", known_bounds=None, **pose)

    @property
    def positions(self) -> Any:
        """(V,3), posed."""
        return self._bend(self.rest_positions, self.morph_positions, w=1)

    @positions.setter
    def positions(self, value: Any) -> None:
        raise ArgumentError("a PosedMesh's positions follow from its pose: call pose()")

    @property
    def normals(self) -> Any:
        """(V,3), posed; or None if they are derived from the posed positions."""
        return (
            None
            if self.rest_normals is None
            else self._bend(self.rest_normals, self.morph_normals, w=0)
        )

    @normals.setter
    def normals(self, value: Any) -> None:
        raise ArgumentError("a PosedMesh's normals follow from its pose: call pose()")

    @np.errstate(all="ignore")
    def _bend(self, rest: Array, offsets: Array, w: int) -> Array:
        for offset, amount in zip(offsets, self.morph_weights, strict=True):
            if amount:
                rest = rest + offset * amount
        if not self.joints.size:
            return rest
        x, y, z = rest.T[:, :, None]
        bent = np.zeros_like(rest)
        for joint, weight in zip(self.joints.T, self.weights.T, strict=True):
            m = self.joint_matrices[joint]
            bent += (m[..., 0] * x + m[..., 1] * y + m[..., 2] * z + m[..., 3] * w) * weight[
                :, None
            ]
        return bent


def _table(value: Any, name: str, shape: tuple[int, ...], dtype: Any) -> Array:
    """A read-only copy. -1 in `shape` allows any length, and None stands for a length of 0."""
    if value is None and 0 not in shape and -1 not in shape:
        raise ArgumentError(f"{name} is missing")
    array = np.zeros(np.maximum(shape, 0)) if value is None else numeric(value, name)
    if array.ndim != len(shape) or any(
        want not in (-1, got) for want, got in zip(shape, array.shape, strict=True)
    ):
        raise ArgumentError(f"{name} must have shape {shape}, not {array.shape}".replace("-1", "N"))
    return frozen(np.array(array, dtype, order="C"))
