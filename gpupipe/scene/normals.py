"""Normals derived from triangles."""

import numpy as np

from gpupipe.scene.arrays import Array

_CHUNK = 1 << 20


def area_normals(a: Array, b: Array, c: Array) -> Array:
    """(b − a) × (c − a), twice as long as the triangle's area. x, y and z are on the first axis."""
    u, v = b - a, c - a
    return np.array(
        [u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]]
    )


def vertex_normals(positions: Array, triangles: Array) -> Array:
    """(V,3) float32: at each vertex, the area-weighted mean of its triangles' normals.

    Triangles that are not finite add nothing. A vertex with nothing to average gets zeros.
    """
    columns = np.ascontiguousarray(positions.T)
    sums = np.zeros((3, len(positions)))
    with np.errstate(all="ignore"):
        for first in range(0, len(triangles), _CHUNK):
            corners = triangles[first : first + _CHUNK].T.astype(np.intp, order="C")
            normals = area_normals(*columns.take(corners, axis=1).swapaxes(0, 1)).astype(np.float64)
            normals[:, ~np.isfinite(normals).all(axis=0)] = 0
            for axis in range(3):
                for corner in corners:
                    np.add.at(sums[axis], corner, normals[axis])
    return unit_normals(sums.T)


@np.errstate(all="ignore")
def unit_normals(sums: Array) -> Array:
    """(V,3) float32: each of these scaled to length 1, or left at zero."""
    normals = np.empty(sums.shape, np.float32)
    for first in range(0, len(sums), _CHUNK):
        x, y, z = some = sums[first : first + _CHUNK].T
        length = np.sqrt(x * x + y * y + z * z)
        normals[first : first + _CHUNK] = np.where(length > 0, some * (1 / length), 0).T
    return normals
