"""Closed surfaces for the workloads: bumpy bodies like 3D scans, and turned ones like vases.

`xp` is NumPy or CuPy. Both give the same shapes, up to rounding.
"""

import math
from typing import Any

import numpy as np

from gpupipe.bench.workloads.workload import Pose
from gpupipe.common.arrays import Array

_WAVES_PER_OCTAVE = 7
_OCTAVES = 6


def scatter(keys: Any, salt: int) -> Any:
    """A float32 from 0 to 1 for each whole number: a hash, so that it is the same on any device."""
    bits = keys.astype(np.uint32) + np.uint32(salt * 0x9E3779B9 % 2**32)
    for _ in range(2):
        bits = (bits ^ (bits >> np.uint32(16))) * np.uint32(0x45D9F3B)
    return (bits >> np.uint32(8)).astype(np.float32) * 2.0**-24


def irregular_sphere(triangles: int, seed: int, xp: Any = np) -> tuple[Any, Any]:
    """The (V,3) points and (T,3) triangles of a unit sphere, meshed as unevenly as a scan is.

    It is a cube's six grids, welded and blown up, so it has no poles. Each point is nudged and each
    cell split along a random diagonal, so a vertex has from four to eight neighbours.
    """
    cells = max(2, round(math.sqrt(triangles / 12)))
    side = cells + 1
    # A point of the cube's lattice is named by one number, which the faces that meet there share.
    steps = (side * side, side, 1)
    line = xp.arange(side, dtype=xp.int64)
    faces = []
    for axis in range(3):
        grid = line[:, None] * steps[(axis + 1) % 3] + line * steps[(axis + 2) % 3]
        faces += [grid + cells * steps[axis], grid.T]
    names, vertex = xp.unique(xp.stack(faces).ravel(), return_inverse=True)
    vertex = vertex.astype(xp.int32).reshape(6, side, side)

    a, b, c, d = vertex[:, :-1, :-1], vertex[:, 1:, :-1], vertex[:, 1:, 1:], vertex[:, :-1, 1:]
    flip = scatter(a, 4 * seed) < 0.5
    corners = [a, b, xp.where(flip, d, c), xp.where(flip, b, a), c, d]

    axes = []
    for axis, step in enumerate(steps):
        place = (names // step % side).astype(xp.float32)
        # Nudging along the face only, and by under a quarter of a cell, turns no triangle over.
        nudge = 0.48 * (scatter(names, 4 * seed + 1 + axis) - 0.5)
        place += nudge * ((place > 0) & (place < cells))
        axes.append(xp.tan((place / cells - 0.5) * (math.pi / 2)))  # Evens out the cells' sizes.
    return _unit(axes, xp), xp.stack(corners, axis=-1).reshape(-1, 3)


def bumpy_body(
    sphere: Any,
    seed: int,
    xp: Any = np,
    stretch: tuple[float, float, float] = (1, 1, 1),
    phase: float = 0,
) -> Pose:
    """Push a unit sphere's points in and out by waves of many lengths. `phase` moves the waves."""
    rng = np.random.default_rng(seed)
    count = _WAVES_PER_OCTAVE * _OCTAVES
    frequency = 3 * 2 ** np.linspace(0, _OCTAVES, count)
    vectors = _unit(list(rng.normal(size=(3, count))), np) * frequency[:, None]
    heights = 0.15 * frequency**-1.1
    waves = np.column_stack([vectors, heights, rng.uniform(0, 2 * np.pi, count) + phase]).tolist()

    pose = Pose(xp.empty_like(sphere), xp.empty_like(sphere))
    chunk = 1 << 15 if xp is np else 1 << 24  # A CPU wants its cache, and a GPU few launches.
    for first in range(0, len(sphere), chunk):
        rows = slice(first, first + chunk)
        outward = [sphere[rows, axis].copy() for axis in range(3)]
        radius = xp.ones_like(outward[0])
        slope = [xp.zeros_like(radius) for _ in range(3)]
        for *vector, height, start in waves:
            angle = dot(outward, vector) + start
            radius += height * xp.sin(angle)
            rise = height * xp.cos(angle)
            for axis in range(3):
                slope[axis] += rise * vector[axis]
        # The normal leans away from the part of the radius's gradient that runs along the sphere.
        upright = radius + dot(slope, outward)
        normal = [(upright * outward[axis] - slope[axis]) / stretch[axis] for axis in range(3)]
        pose.normals[rows] = _unit(normal, xp)
        for axis in range(3):
            pose.positions[rows, axis] = outward[axis] * radius * stretch[axis]
    return pose


def lathe(radius: Array, height: Array) -> tuple[Array, Array]:
    """Points and triangles of a solid turned about y, capped by a fan at each end.

    `radius` is (..., rings, segments) and `height` (..., rings), from the bottom up. Leading axes
    make many solids, which share their 2 × rings × segments triangles.
    """
    *batch, rings, segments = radius.shape
    angle = np.arange(segments) * (2 * np.pi / segments)
    x, y, z = np.broadcast_arrays(radius * np.sin(angle), height[..., None], radius * np.cos(angle))
    wall = np.stack([x, y, z], axis=-1, dtype=np.float32)
    hubs = wall[..., [0, -1], :, :].mean(axis=-2)
    points = np.concatenate([wall.reshape(*batch, -1, 3), hubs], axis=-2)

    here = np.arange(rings * segments, dtype=np.int32).reshape(rings, segments)
    beside = np.roll(here, -1, axis=1)
    above = np.vstack([beside[1:], np.full(segments, here.size + 1, np.int32)])
    below = np.vstack([np.full(segments, here.size, np.int32), here[:-1]])
    return points, np.stack([here, beside, above, beside, here, below], axis=-1).reshape(-1, 3)


def dot(a: list[Any], b: list[Any]) -> Any:
    """The dot product of vectors that are given as lists of three arrays."""
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def _unit(axes: list[Any], xp: Any) -> Any:
    return xp.stack(axes, axis=-1) / xp.sqrt(dot(axes, axes))[:, None]
