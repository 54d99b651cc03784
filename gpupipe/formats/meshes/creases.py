"""Sharp edges, for files that give neither normals nor smoothing groups."""

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.formats.meshes.vertices import split_vertices
from gpupipe.maths.normals import area_normals

CREASE_ANGLE = 40  # Degrees. A 45° chamfer is sharp, and a cylinder of ten sides is round.
_SMOOTH = np.cos(np.radians(CREASE_ANGLE))
_HALF_AS_BENT = np.cos(np.radians(CREASE_ANGLE / 2 - 0.1))
_MOST_AT_AN_EDGE = 8  # Faces. Four walls that meet, each standing twice.
_CHUNK = 1 << 13  # Triangles. Their working arrays stay in the processor's cache.


@np.errstate(all="ignore")
def split_creases(positions: Array, triangles: Array) -> tuple[Array, Array] | None:
    """Copy the vertices along creases, so that normals are not averaged across them.

    Returns the new triangles and each new vertex's old one, or None if nothing changes. What
    happens to a vertex depends on the triangles around it alone.
    """
    normals, is_bent = _survey(positions, triangles)
    if not is_bent.any():
        return None
    bent = is_bent.take(triangles)
    rows = np.flatnonzero(bent[:, 0] | bent[:, 1] | bent[:, 2])
    corners = triangles.take(rows, axis=0).ravel()
    fans, sharp = _fans(corners, normals.take(rows, axis=0))
    if not len(sharp):
        return None
    is_sharp = np.zeros(len(positions), bool)
    is_sharp[sharp] = True
    corners, originals, _ = split_vertices(corners, fans * is_sharp[corners], len(positions))
    triangles = triangles.astype(np.int32)
    triangles[rows] = corners.reshape(-1, 3)
    return triangles, originals


def _survey(positions: Array, triangles: Array) -> tuple[Array, Array]:
    """The triangles' unit normals, and the vertices at which there may be a crease.

    There is none where all faces are within half the angle of one of them. That rules out nearly
    all of a scan with no sorting.
    """
    normals = np.zeros((len(triangles), 4), np.float32)  # NumPy moves 16 bytes as one.
    one_normal = np.empty((len(positions), 4), np.float32)
    chunks = [slice(first, first + _CHUNK) for first in range(0, len(triangles), _CHUNK)]
    for rows in chunks:
        corners = triangles[rows].T.astype(np.intp, order="C")
        x, y, z = own = area_normals(*positions.take(corners, axis=0).transpose(0, 2, 1))
        normals[rows, :3] = (own / np.sqrt(x * x + y * y + z * z)).T
        one_normal.view("V16").put(corners, normals[rows].view("V16"))
    is_bent = np.zeros(len(positions), bool)
    for rows in chunks:
        corners = triangles[rows].T.astype(np.intp, order="C")
        products = one_normal.take(corners, axis=0) * normals[rows]
        cosines = products[..., 0] + products[..., 1] + products[..., 2]
        is_bent[corners[~(cosines > _HALF_AS_BENT)]] = True
    return normals, is_bent


def _fans(corners: Array, normals: Array) -> tuple[Array, Array]:
    """For each corner, a number that its smooth neighbours share; and the sharp vertices."""
    # An edge goes by the corner that it starts at. Sorting brings together those that coincide.
    following = np.arange(len(corners)).reshape(-1, 3)[:, [1, 2, 0]].ravel()
    ends = corners[following]
    names = np.minimum(corners, ends).astype(np.int64) << 32 | np.maximum(corners, ends)
    order = np.argsort(names)
    names = names[order]
    # For each gap from 1 up, the places whose edge comes again that much later.
    firsts = [np.flatnonzero(names[gap:] == names[:-gap]) for gap in range(1, _MOST_AT_AN_EDGE)]
    one = order[np.concatenate(firsts)]
    other = order[np.concatenate([first + gap for gap, first in enumerate(firsts, 1)])]
    is_crowded = np.zeros(len(corners), bool)
    is_crowded[order[firsts[1][:, None] + (0, 1, 2)]] = True

    cosines = np.einsum("ni,ni->n", normals.take(one // 3, 0), normals.take(other // 3, 0))
    # Neighbours that are wound alike run along their edge in opposite directions. Those that are
    # not are joined too, unless more faces meet there: then they are two sides of one surface.
    is_alike = corners[one] == ends[other]
    cosines = np.where(is_alike, cosines, np.where(is_crowded[one], -1, -cosines))
    sharp, smooth = one[cosines < _SMOOTH], cosines >= _SMOOTH
    one, other, is_alike = one[smooth], other[smooth], is_alike[smooth]
    at_start = np.where(is_alike, following[other], other)
    at_end = np.where(is_alike, other, following[other])
    fans = _groups(len(corners), np.r_[one, following[one]], np.r_[at_start, at_end])
    return fans, np.r_[corners[sharp], ends[sharp]]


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
