"""Boxes around placed meshes, and the origins that keep far-away meshes precise."""

from collections.abc import Sequence

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.scene.mesh import Mesh

# Coordinates up to this many times a mesh's size lose at most 4 of float32's 24 bits.
_FAR_AWAY = 16
_PRODUCTS_AT_ONCE = 1 << 22


def placed_boxes(boxes: Array, transforms: Array) -> Array:
    """(2,3,N): world boxes around (N,2,3) mesh boxes. Loose where a transform rotates."""
    empty = boxes[:, 0, 0] > boxes[:, 1, 0]
    if has_empty := np.count_nonzero(empty):
        boxes = np.where(empty[:, None, None], 0, boxes)
    low, high = boxes[:, 0], boxes[:, 1]
    linear = transforms[:, :, :3]
    center = np.einsum("nij,nj->in", linear, (low + high) / 2) + transforms[:, :, 3].T
    reach = np.einsum("nij,nj->in", abs(linear), (high - low) / 2)
    if has_empty:
        reach[:, empty] = -np.inf
    return np.array([center - reach, center + reach], order="C")


def tight_bounds(placements: Sequence[tuple[Mesh, Array]]) -> Array:
    """The exact box around meshes, each under its (N,3,4) transforms."""
    owner = np.repeat(np.arange(len(placements)), [len(t) for _, t in placements])
    if not len(owner):
        return np.zeros((2, 3))
    transforms = np.concatenate([t for _, t in placements])
    loose = placed_boxes(np.array([mesh.bounds for mesh, _ in placements])[owner], transforms)
    points: dict[Mesh, Array] = {}

    def furthest(rows: Array, promised: Array) -> float:
        """The greatest row · (p, 1). Only instances whose loose box might hold it are measured."""
        aligned = np.count_nonzero(rows[:, :3], axis=1) <= 1  # Then the loose box is exact.
        best = promised[aligned].max(initial=-np.inf)
        waiting = np.flatnonzero(promised > best)
        waiting = waiting[np.argsort(-promised[waiting])]
        tried = 0  # The first few mostly rule out the rest, so batches start small.
        while len(waiting) and promised[waiting[0]] > best:
            mesh = placements[owner[waiting[0]]][0]
            if mesh not in points:
                points[mesh] = mesh.solid_positions().astype(np.float64)
            batch = waiting[: 1 + min(4 * tried, _PRODUCTS_AT_ONCE // len(points[mesh]))]
            batch = batch[np.logical_and.accumulate(owner[batch] == owner[batch[0]])]
            reached = (rows[batch, :3] @ points[mesh].T).max(axis=1) + rows[batch, 3]
            best, waiting = max(best, reached.max()), waiting[len(batch) :]
            tried = len(batch)
        return float(best)

    low = [-furthest(-transforms[:, axis], -loose[0, axis]) for axis in range(3)]
    high = [furthest(transforms[:, axis], loose[1, axis]) for axis in range(3)]
    return np.array([low, high]) if low[0] <= high[0] else np.zeros((2, 3))


def shared_origins(boxes: Array) -> Array:
    """(M,3): the point to subtract from each mesh before it becomes float32.

    Meshes that meet must round their shared vertices alike, or seams open. Such meshes overlap
    along every axis, so along each axis every run of overlapping meshes gets one coordinate.
    """
    origins = np.zeros((len(boxes), 3))
    sizes = (boxes[:, 1] - boxes[:, 0]).max(axis=1)
    if not ((sizes > 0) & (abs(boxes).max(axis=(1, 2)) > _FAR_AWAY * sizes)).any():
        return origins
    solid = np.flatnonzero(sizes > 0)
    for axis in range(3):
        order = solid[np.argsort(boxes[solid, 0, axis])]
        low, high = boxes[order, 0, axis], np.maximum.accumulate(boxes[order, 1, axis])
        opens_run = np.concatenate([[True], low[1:] > high[:-1]])
        first = np.flatnonzero(opens_run)
        low, high = low[first], np.maximum.reduceat(high, first)
        size = np.maximum(high - low, np.maximum.reduceat(sizes[order], first))
        center = (low + high) / 2
        # A round origin survives small edits, which then need no new upload of the neighbours.
        step = np.ldexp(1.0, np.frexp(size)[1])
        origin = np.where(abs(center) > _FAR_AWAY * size, np.rint(center / step) * step, 0)
        origins[order, axis] = origin[np.cumsum(opens_run) - 1]
    return origins
