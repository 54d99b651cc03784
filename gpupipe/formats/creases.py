"""Sharp edges, for files that give neither normals nor smoothing groups."""

import numpy as np

from gpupipe.formats.vertices import split_vertices
from gpupipe.scene.arrays import Array
from gpupipe.scene.normals import area_normals

CREASE_ANGLE = 40  # Degrees. A 45° chamfer is sharp, and a cylinder of ten sides is round.
# A larger mesh is taken for a scan. Its creases, if any, are blurred over a pixel or two.
MAX_CREASED_TRIANGLES = 250_000


def split_creases(positions: Array, triangles: Array) -> tuple[Array, Array] | None:
    """Copy the vertices along creases, so that normals are not averaged across them.

    Returns the new triangles and each new vertex's old one, or None if nothing changes.
    """
    if len(triangles) > MAX_CREASED_TRIANGLES:
        return None
    # An edge goes by the corner that it starts at. Sorting brings together those that coincide.
    corners = triangles.ravel()
    following = np.arange(len(corners)).reshape(-1, 3)[:, [1, 2, 0]].ravel()
    ends = corners[following]
    names = np.minimum(corners, ends).astype(np.int64) << 32 | np.maximum(corners, ends)
    order = np.argsort(names)
    shared = np.flatnonzero(np.diff(names[order]) == 0)
    one, other = order[shared], order[shared + 1]

    with np.errstate(all="ignore"):
        normals = area_normals(*positions.take(triangles.T, axis=0).transpose(0, 2, 1))
        normals = (normals / np.linalg.norm(normals, axis=0)).T
    cosines = np.einsum("ni,ni->n", normals.take(one // 3, 0), normals.take(other // 3, 0))
    limit = np.cos(np.radians(CREASE_ANGLE))
    if not (cosines < limit).any():
        return None
    # Neighbours that are wound alike run along their edge in opposite directions.
    smooth = (cosines >= limit) & (corners[one] == ends[other])
    one, other = one[smooth], other[smooth]
    fans = _groups(len(corners), np.r_[one, following[one]], np.r_[following[other], other])
    corners, originals, _ = split_vertices(corners, fans, len(positions))
    return corners.reshape(-1, 3), originals


def _groups(count: int, these: Array, those: Array) -> Array:
    """For each of `count` items, the lowest one that it is linked to, directly or not."""
    leaders = np.arange(count, dtype=np.int32)
    while len(these):
        np.minimum.at(leaders, np.maximum(these, those), np.minimum(these, those).astype(np.int32))
        while ((above := leaders[leaders]) != leaders).any():
            leaders = above
        these, those = leaders[these], leaders[those]
        apart = these != those
        these, those = these[apart], those[apart]
    return leaders
