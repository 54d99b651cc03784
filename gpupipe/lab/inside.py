"""Is a point inside? The classical tests for polygons that need not be convex, and for solids.

All but one send a ray from the point and count what it crosses. As with the fill rule, a point on a
boundary that two shapes share belongs to exactly one, and a ray through a corner counts it once.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from gpupipe.common.arrays import Array, choice, numeric, to_host
from gpupipe.errors import ArgumentError
from gpupipe.scene.mesh import Mesh

_PAIRS_AT_ONCE = 1 << 16  # Every point meets every edge or triangle, so they go in batches.


def winding_number(points: Any, polygon: Any) -> Array:
    """How often an (N,2) `polygon` goes round (...,2) `points`, counter-clockwise with y up."""
    points, corners = _points(points, "points", 2), _points(polygon, "polygon", 2)
    if corners.ndim != 2 or len(corners) < 3:
        raise ArgumentError(f"polygon must have shape (3 or more, 2), not {corners.shape}")
    ends = np.roll(corners, -1, axis=0)
    counts = [_crossings(corners, ends, some).sum(axis=1) for some in _batches(points, len(ends))]
    return np.concatenate(counts).reshape(points.shape[:-1])


def in_polygon(points: Any, polygon: Any, rule: str = "even-odd") -> Array:
    """Whether each of the `points` is in `polygon`, by the `rule` "even-odd" or "nonzero"."""
    choice(rule, "rule", ("even-odd", "nonzero"))
    turns = winding_number(points, polygon)
    return np.asarray(turns % 2 == 1 if rule == "even-odd" else turns != 0)


def in_mesh(points: Any, mesh: Mesh) -> Array:
    """Whether a ray along +z from each of (...,3) `points` crosses a closed `mesh` an odd number
    of times. Which way its triangles face does not matter."""
    points, (a, b, c) = _points(points, "points", 3), _corners(mesh)
    normal = np.cross(b - a, c - a)
    counts = []
    for some in _batches(points, len(a)):
        # Seen along the ray, a triangle winds +1 or −1 round the points whose line meets it.
        turns = _crossings(a, b, some) + _crossings(b, c, some) + _crossings(c, a, some)
        is_ahead = ((a - some) * normal).sum(axis=-1) * turns > 0
        counts.append(is_ahead.sum(axis=1))
    return np.asarray(np.concatenate(counts).reshape(points.shape[:-1]) % 2 == 1)


def solid_winding_number(points: Any, mesh: Mesh) -> Array:
    """The share of the sky of each of `points` that triangles' backs fill, less their fronts'.

    It is 1 inside a closed `mesh` and 0 outside. A hole only dents it, where it breaks `in_mesh`.
    """
    points, corners = _points(points, "points", 3), _corners(mesh)
    shares = []
    for some in _batches(points, corners.shape[1]):
        # Each triangle's solid angle, by Van Oosterom and Strackee's formula.
        a, b, c = spokes = corners[:, None] - some
        la, lb, lc = np.linalg.norm(spokes, axis=-1)
        volume = np.vecdot(a, np.cross(b, c))
        spread = la * lb * lc + np.vecdot(a, b) * lc + np.vecdot(b, c) * la + np.vecdot(c, a) * lb
        shares.append(np.arctan2(volume, spread).sum(axis=1) / (2 * np.pi))
    return np.concatenate(shares).reshape(points.shape[:-1])


def _crossings(start: Array, end: Array, points: Array) -> Array:
    """+1 where an edge rises through the ray along +x from a point, and −1 where one falls."""
    rises = start[:, 1] < end[:, 1]
    # Working from the lower end makes two shapes that share an edge round in the same way.
    low, high = np.where(rises[:, None], start, end), np.where(rises[:, None], end, start)
    x, y = points[..., 0], points[..., 1]
    spans = (low[:, 1] <= y) & (y < high[:, 1])  # One end counts and the other does not.
    dx, dy = (high - low).T[:2]
    is_to_the_right = dx * (y - low[:, 1]) > dy * (x - low[:, 0])
    return np.asarray((spans & is_to_the_right) * np.where(rises, 1, -1))


def _batches(points: Array, partners: int) -> Iterator[Array]:
    """(P,1,D) runs of the points: at least one, even if it is empty."""
    rows, step = points.reshape(-1, 1, points.shape[-1]), _PAIRS_AT_ONCE // (partners + 1) + 1
    return (rows[first : first + step] for first in range(0, max(len(rows), 1), step))


def _points(value: Any, name: str, width: int) -> Array:
    array = numeric(value, name)
    if array.shape[-1:] != (width,):
        raise ArgumentError(f"{name} must have shape (..., {width}), not {array.shape}")
    if not np.isfinite(array).all():
        raise ArgumentError(f"{name} must be finite, but there is a NaN or an infinity")
    return array.astype(np.float64)


def _corners(mesh: Mesh) -> Array:
    """(3,T,3): the corners of the triangles that are finite."""
    if not (isinstance(mesh, Mesh) and mesh.is_surface):
        raise ArgumentError(f"mesh must be a gp.Mesh of triangles, not {type(mesh).__name__}")
    corners = to_host(mesh.positions).astype(np.float64)[to_host(mesh.triangles).T]
    return corners[:, np.isfinite(corners).all(axis=(0, 2))]
