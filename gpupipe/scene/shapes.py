"""Simple meshes and transforms, for demos, tests and benchmarks."""

from typing import Any

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.errors import ArgumentError
from gpupipe.scene.mesh import Mesh, check_counts
from gpupipe.scene.node import check_instances


def transform(translate: Any = (0, 0, 0), rotate: Any = (0, 0, 0), scale: Any = 1) -> Array:
    """`scale`, `rotate` about x, y and z in that order (degrees), then `translate`.

    Arguments of shape (N,3) give (N,4,4) instances.
    """
    try:
        shift, angles, stretch = np.broadcast_arrays(translate, np.radians(rotate), scale)
        np.broadcast_to(shift, (*shift.shape[:-1], 3))
    except ValueError:
        raise ArgumentError(
            "translate, rotate and scale must each have shape (3,) or (N, 3), with one N; "
            "a scale may also be one number, or (N, 1)"
        ) from None
    check_instances(shift.size // 3)
    linear = stretch[..., None] * np.eye(3)
    for axis in range(3):
        i, j = (axis + 1) % 3, (axis + 2) % 3
        cos, sin = np.cos(angles[..., axis, None]), np.sin(angles[..., axis, None])
        row_i, row_j = linear[..., i, :].copy(), linear[..., j, :].copy()
        linear[..., i, :], linear[..., j, :] = cos * row_i - sin * row_j, sin * row_i + cos * row_j
    matrix = np.zeros((*shift.shape[:-1], 4, 4))
    matrix[..., :3, :3], matrix[..., :3, 3], matrix[..., 3, 3] = linear, shift, 1
    return matrix


def grid_triangles(rows: int, columns: int, xp: Any = np) -> Any:
    """Two triangles for each of `rows` × `columns` cells, over vertices stored row by row.

    The front is the side from which rows run down and columns run right. `xp` is NumPy or CuPy.
    """
    stride = columns + 1
    first = xp.arange(rows, dtype=xp.int32)[:, None] * stride + xp.arange(columns, dtype=xp.int32)
    offsets = xp.asarray([0, stride, stride + 1, 0, stride + 1, 1], dtype=xp.int32)
    return (first[..., None] + offsets).reshape(-1, 3)


def surface(points: Array, normals: Array | None = None) -> Mesh:
    """A mesh through a (rows, columns, 3) grid of `points` and any `normals`, with UVs 0 to 1."""
    rows, columns, _ = points.shape
    _check_grid(rows - 1, columns - 1)
    uvs = np.stack(np.meshgrid(np.linspace(0, 1, columns), np.linspace(0, 1, rows)), axis=-1)
    return Mesh(
        points.reshape(-1, 3),
        grid_triangles(rows - 1, columns - 1),
        normals=None if normals is None else normals.reshape(-1, 3),
        uvs=uvs.reshape(-1, 2),
    )


def plane(cells: int = 1) -> Mesh:
    """The square from -1 to 1 in x and y, facing +z, with `cells` cells along a side."""
    _check_grid(cells, cells)
    x, y = np.meshgrid(np.linspace(-1, 1, cells + 1), np.linspace(1, -1, cells + 1))
    return surface(np.stack([x, y, np.zeros_like(x)], axis=-1))


def sphere(rings: int = 32) -> Mesh:
    """The unit sphere, in 4 × `rings`² triangles."""
    _check_grid(rings, 2 * rings)
    around, down = np.meshgrid(
        np.linspace(0, 2 * np.pi, 2 * rings + 1), np.linspace(0, np.pi, rings + 1)
    )
    points = np.stack(
        [np.sin(down) * np.sin(around), np.cos(down), np.sin(down) * np.cos(around)], axis=-1
    ).round(12)  # Rounding closes the seam and the poles exactly.
    return surface(points, normals=points)


def box() -> Mesh:
    """The cube from -1 to 1, in 12 triangles with sharp edges."""
    face = plane()
    turns = transform(rotate=[(0, 90 * i, 0) for i in range(4)] + [(90, 0, 0), (-90, 0, 0)])
    points = (face.positions + np.array([0, 0, 1])) @ turns[:, :3, :3].round().transpose(0, 2, 1)
    triangles = face.triangles + 4 * np.arange(6)[:, None, None]
    return Mesh(points.reshape(-1, 3), triangles.reshape(-1, 3), uvs=np.tile(face.uvs, (6, 1)))


def _check_grid(rows: int, columns: int) -> None:
    rows, columns = int(rows), int(columns)  # NumPy's own integers would overflow.
    check_counts(2 * rows * columns, (rows + 1) * (columns + 1))
