"""The terrain workload: a mountain range in square tiles, seen from an aircraft."""

import itertools
import math
from typing import Any

import numpy as np

import gpupipe as gp
from gpupipe.bench.workloads.workload import Workload, daylit_scene, fly_over
from gpupipe.scene.shapes import grid_triangles

SIDE = 1000.0
MAX_TILE_CELLS = 2048  # Bounds the memory that making one tile takes, to a few hundred megabytes.
# Cells of noise along a side. No two share a factor, so their lattices do not line up.
_OCTAVES = (5, 11, 23, 47, 97, 197, 397, 797)


def terrain(triangles: int, seed: int = 0, xp: Any = np) -> Workload:
    """Single-sided ridges and valleys. More triangles sample the same landscape more finely."""
    wanted = math.sqrt(triangles / 2)
    tiles = math.ceil(wanted / MAX_TILE_CELLS)
    cells = max(1, round(wanted / tiles))
    rng = np.random.default_rng(seed)
    gradients = [xp.asarray(rng.standard_normal((2, n + 2, n + 2), np.float32)) for n in _OCTAVES]
    topology = grid_triangles(cells, cells, xp)
    rock = gp.BlinnPhong("#a79b7c", shininess=12, double_sided=False)

    def places(tile: int) -> Any:
        """From 0 to 1 across the landscape, with one more on each side to take slopes from."""
        whole = np.arange(tile * cells - 1, (tile + 1) * cells + 2)
        return xp.asarray((whole / (tiles * cells)).clip(0, 1).astype(np.float32))

    scene = daylit_scene()
    for row, column in itertools.product(range(tiles), repeat=2):
        u, v = places(column), places(row)
        height = _height(gradients, u, v, xp)
        x, z = (u - 0.5) * SIDE, ((v - 0.5) * SIDE)[:, None]
        positions = xp.empty((cells + 1, cells + 1, 3), xp.float32)
        positions[..., 0], positions[..., 1] = x[1:-1], height[1:-1, 1:-1]
        positions[..., 2] = z[1:-1]
        normals = xp.ones_like(positions)
        normals[..., 0] = (height[1:-1, :-2] - height[1:-1, 2:]) / (x[2:] - x[:-2])
        normals[..., 2] = (height[:-2, 1:-1] - height[2:, 1:-1]) / (z[2:] - z[:-2])
        normals /= xp.sqrt(normals[..., :1] ** 2 + normals[..., 2:] ** 2 + 1)
        scene.add(gp.Mesh(positions.reshape(-1, 3), topology, normals.reshape(-1, 3)), rock)
    return Workload("terrain", scene, fly_over(SIDE, altitude=0.21, pitch=39))


def _height(gradients: list[Any], u: Any, v: Any, xp: Any) -> Any:
    """Ridged fractal noise: folding each octave makes crests, and high ground is the rougher."""
    height = xp.zeros((len(v), len(u)), xp.float32)
    roughness = 1.0
    for cells, lattice in zip(_OCTAVES, gradients, strict=True):
        ridge = (1 - xp.minimum(abs(_noise(lattice, u * cells, v * cells, xp)), 1)) ** 2 * roughness
        height += ridge * (0.45 * SIDE / cells**1.2)
        roughness = xp.minimum(0.25 + ridge, 1)
    return height - 0.06 * SIDE


def _noise(gradients: Any, u: Any, v: Any, xp: Any) -> Any:
    """Gradient noise on the grid v × u. It is blended along u first, on the lattice's few rows."""
    column, dx, right = _split(u, xp)
    row, dy, lower = _split(v[:, None], xp)
    along, across = gradients
    level = along[:, column] * (dx * (1 - right)) + along[:, column + 1] * ((dx - 1) * right)
    slope = across[:, column] * (1 - right) + across[:, column + 1] * right
    row = row[:, 0]
    above, below = level[row] + slope[row] * dy, level[row + 1] + slope[row + 1] * (dy - 1)
    return above + (below - above) * lower


def _split(place: Any, xp: Any) -> tuple[Any, Any, Any]:
    """The lattice cell, the offset within it, and the smooth weight of its far side."""
    cell = xp.floor(place)
    offset = place - cell
    return cell.astype(xp.int32), offset, offset * offset * (3 - 2 * offset)
