"""Normals derived from triangles. The twin of kernels/prepare/normals.cu.

A vertex gets the area-weighted mean of its triangles' normals. Where faces stand twice, or are
wound both ways, that mean cancels. So a vertex whose mean is short is doubtful: if its triangles
lie about one plane it gets that plane's normal, of either sign, which shading turns to each face.
"""

from collections.abc import Iterator

import numpy as np

from gpupipe.common.arrays import Array

_CHUNK = 1 << 16
_DOUBTFUL = 0.75  # The mean's length. One face in six that is wound the other way leaves 2/3.
_CANCELLED = 0.01  # A shorter mean is only rounding, and the faces' own normals stand in.
_FLAT = 0.85  # The mean squared cosine with the plane's normal: about 23°.


def area_normals(a: Array, b: Array, c: Array) -> Array:
    """(b − a) × (c − a), twice as long as the triangle's area. x, y and z are on the first axis."""
    u, v = b - a, c - a
    return np.array(
        [u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]]
    )


@np.errstate(all="ignore")
def vertex_normals(positions: Array, triangles: Array) -> Array:
    """(V,3) float32. Triangles that are not finite add nothing; with none left, it is zero."""
    sums = np.zeros((4, len(positions)))
    for corners, normals in _chunks(positions, triangles):
        _add_to_corners(sums, corners, [*normals, _lengths(normals)])
    return normals_from_sums(sums.T, positions, triangles)


@np.errstate(all="ignore")
def normals_from_sums(
    sums: Array, positions: Array, triangles: Array, origin: Array | None = None
) -> Array:
    """(V,3) float32, from each vertex's sum of `area_normals` and sum of their lengths: (V,4).

    If the sums are of float32 positions about an `origin`, so is all that follows from them.
    """
    normals, is_doubtful = np.empty((len(sums), 3), np.float32), np.empty(len(sums), bool)
    for first in range(0, len(sums), _CHUNK):
        rows = slice(first, first + _CHUNK)
        total, area = sums[rows, :3].T, sums[rows, 3]
        length = _lengths(total)
        normals[rows] = np.where(length > _CANCELLED * area, total * (1 / length), 0).T
        is_doubtful[rows] = length < _DOUBTFUL * area
    if is_doubtful.any():
        if origin is not None:
            positions = (positions - origin).astype(np.float32)
        doubtful = np.flatnonzero(is_doubtful)
        tensors = _tensors(positions, triangles, is_doubtful) * (1 / sums[doubtful, 3])
        axes, flatness = _main_axes(tensors)
        normals[doubtful[flatness > _FLAT]] = axes.T[flatness > _FLAT]
    return normals


def _tensors(positions: Array, triangles: Array, is_wanted: Array) -> Array:
    """(3,3,N): at the wanted vertices, the sum of n nᵀ by area, which is the same for −n."""
    count = np.count_nonzero(is_wanted)
    column_of = np.where(is_wanted, np.cumsum(is_wanted) - 1, count)  # The rest share a spare one.
    sums = np.zeros((6, count + 1))
    for corners, n in _chunks(positions, triangles[is_wanted[triangles].any(axis=1)]):
        unit = n * (1 / np.maximum(_lengths(n), 1e-300))
        _add_to_corners(sums, column_of[corners], [*n * unit, *n[[1, 2, 0]] * unit[[2, 0, 1]]])
    return sums[[[0, 5, 4], [5, 1, 3], [4, 3, 2]], :count]


def _main_axes(tensors: Array) -> tuple[Array, Array]:
    """Each one's unit eigenvector with the greatest eigenvalue, and that, by power iteration."""
    x, y, z = tensors
    axes = np.where(x[0] > 0.26, x, np.where(y[1] > 0.26, y, z))
    for _ in range(4):
        axes = (tensors * (axes * (1 / _lengths(axes)))).sum(axis=1)
    return axes * (1 / _lengths(axes)), _lengths(axes)


def _chunks(positions: Array, triangles: Array) -> Iterator[tuple[Array, Array]]:
    """Some triangles at a time: their (3,N) corners, and their (3,N) float64 `area_normals`."""
    columns = np.ascontiguousarray(positions.T)
    for first in range(0, len(triangles), _CHUNK):
        corners = triangles[first : first + _CHUNK].T.astype(np.intp, order="C")
        normals = area_normals(*columns.take(corners, axis=1).swapaxes(0, 1)).astype(np.float64)
        normals[:, ~np.isfinite(normals).all(axis=0)] = 0
        yield corners, normals


def _add_to_corners(sums: Array, corners: Array, values: list[Array]) -> None:
    for total, value in zip(sums, values, strict=True):
        for corner in corners:
            np.add.at(total, corner, value)


def _lengths(vectors: Array) -> Array:
    x, y, z = vectors
    return np.asarray(np.sqrt(x * x + y * y + z * z))
