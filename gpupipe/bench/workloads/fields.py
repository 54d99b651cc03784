"""Level ground, and places on it for many things."""

import math

import numpy as np

import gpupipe as gp
from gpupipe.bench.workloads.workload import daylit_scene
from gpupipe.common.arrays import Array


def field(count: int, spacing: float, rng: np.random.Generator) -> tuple[Array, float]:
    """(count,3) places on a loose square grid about the origin, and the square's side."""
    columns = math.ceil(math.sqrt(count))
    row, column = np.divmod(np.arange(count), columns)
    cells = np.column_stack([column, row]) + rng.uniform(0.3, 0.7, (count, 2))
    x, z = ((cells - columns / 2) * spacing).T
    # Nearest the camera first: the order that is kindest to a renderer with a depth buffer.
    return np.column_stack([x, np.zeros(count), -z]), columns * spacing


def meadow(side: float, color: str) -> gp.Scene:
    """A daylit scene with level ground that reaches well past a field of this side."""
    scene = daylit_scene()
    ground = gp.BlinnPhong(color, shininess=8, double_sided=False)
    scene.add(gp.shapes.plane(), ground, gp.transform(rotate=(-90, 0, 0), scale=max(side, 20)))
    return scene
