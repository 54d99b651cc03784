"""Cutting polygons into triangles."""

import mapbox_earcut
import numpy as np

from gpupipe.common.arrays import Array, starts
from gpupipe.errors import ArgumentError
from gpupipe.formats.meshes.vertices import is_repeated, row_hashes

MAX_CONCAVE_CORNERS = 100_000  # Ear clipping takes quadratic time at worst.
_CORNERS_AT_ONCE = 1 << 16


def triangulate(positions: Array, corners: Array, sizes: Array) -> Array | slice:
    """An index that turns any array with a value per corner into one with three per triangle.

    `corners` holds the vertices of all polygons, end to end, and `sizes` how many each has. A
    polygon of n corners gives exactly n − 2 triangles, in the polygons' order and with its winding.
    """
    if (sizes == 3).all():
        return slice(None)
    first_corner, first_triangle = starts(sizes), starts(triangle_counts(sizes))
    triangles = np.empty((first_triangle[-1], 3), np.int64)
    hashes = row_hashes(positions)[corners]
    has_twin = is_repeated(np.diff(np.cumsum(np.r_[np.uint64(0), hashes])[first_corner]))
    for size in np.unique(sizes[sizes >= 3]).tolist():
        alike = np.flatnonzero(sizes == size)
        for batch in np.array_split(
            alike, min(len(alike), 1 + len(alike) * size // _CORNERS_AT_ONCE)
        ):
            own = first_corner[batch, None] + np.arange(size)
            twins = np.flatnonzero(has_twin[batch] & (size > 3))
            own[twins], is_reversed = _in_standard_order(own[twins], hashes)
            cuts = _cut(positions.take(corners[own], axis=0))
            cuts[twins[is_reversed]] = cuts[twins[is_reversed], :, ::-1]
            cuts += size * np.arange(len(batch))[:, None, None]
            triangles[first_triangle[batch, None] + np.arange(size - 2)] = own.take(cuts)
    return triangles.ravel()


def triangle_counts(sizes: Array) -> Array:
    """How many triangles each polygon gives."""
    counts: Array = np.maximum(sizes, 2) - 2
    return counts


def strip_triangles(strip: Array) -> Array:
    """(T,3) from a triangle strip. Every other triangle is turned, so that all face one way."""
    triangles = np.stack([strip[:-2], strip[1:-1], strip[2:]], axis=1)
    triangles[1::2, 1:] = triangles[1::2, :0:-1]
    return triangles


def _in_standard_order(own: Array, hashes: Array) -> tuple[Array, Array]:
    """(P,n) corners, in an order that depends only on where they are; and which run backward.

    A face that stands twice, wound both ways, is then cut along the same diagonals both times.
    """
    rows, size = np.arange(len(own)), own.shape[1]
    start = hashes[own].argmin(axis=1)
    is_reversed = hashes[own[rows, start - 1]] < hashes[own[rows, (start + 1) % size]]
    steps = np.where(is_reversed, -1, 1)[:, None] * np.arange(size)
    return own[rows[:, None], (start[:, None] + steps) % size], is_reversed


def _cut(polygons: Array) -> Array:
    """(P,n−2,3) corner numbers for (P,n,3) polygons: a fan wherever a fan is right."""
    count, size, _ = polygons.shape
    step = np.arange(1, size - 1)
    cuts = np.tile(np.stack([0 * step, step, step + 1], axis=1), (count, 1, 1))
    if size == 3:
        return cuts
    spokes = (polygons - polygons[:, :1]).astype(np.float64, copy=False)
    blades = np.cross(spokes[:, 1:-1], spokes[:, 2:])
    normals = np.einsum("pki->pi", blades)
    # A fan is wrong exactly where one of its triangles faces against the polygon.
    folded = np.flatnonzero((np.einsum("pki,pi->pk", blades, normals) < 0).any(axis=1))
    if size == 4:
        cuts[folded] = ((0, 1, 3), (1, 2, 3))  # The other diagonal.
        return cuts
    if len(folded) and size > MAX_CONCAVE_CORNERS:
        raise ArgumentError(
            f"a concave polygon has {size:,} corners, and the limit is {MAX_CONCAVE_CORNERS:,}: "
            "export the model as triangles"
        )
    for polygon in folded[np.isfinite(normals[folded]).all(axis=1)]:
        ears = _clip_ears(spokes[polygon], normals[polygon])[: size - 2]
        cuts[polygon] = 0  # Earcut drops triangles of no area; empty ones keep their rows.
        cuts[polygon, : len(ears)] = ears
    return cuts


def _clip_ears(points: Array, normal: Array) -> Array:
    axis = int(abs(normal).argmax())
    flat = np.ascontiguousarray(points[:, [(axis + 1) % 3, (axis + 2) % 3]])
    rings = np.array([len(flat)], np.uint32)
    ears: Array = mapbox_earcut.triangulate_float64(flat, rings).reshape(-1, 3)
    u, v = flat[ears[:, 1]] - flat[ears[:, 0]], flat[ears[:, 2]] - flat[ears[:, 0]]
    area = (u[:, 0] * v[:, 1] - u[:, 1] * v[:, 0]).sum()
    return ears if area * normal[axis] > 0 else ears[:, ::-1]  # Earcut picks its own winding.
