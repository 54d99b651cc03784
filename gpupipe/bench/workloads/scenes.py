"""The built-in workloads, and the sizes at which they are published.

Each is made from a rough triangle count, a seed and an array module `xp`. With CuPy the large ones
are made on the GPU and stay there. Layouts, camera paths and sidedness are fixed: changing one
makes every earlier figure incomparable.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

import gpupipe as gp
from gpupipe.bench.workloads import shading
from gpupipe.bench.workloads.rooms import hall, interior
from gpupipe.bench.workloads.shading import CLAY, SCAN_PATH, SCAN_STRETCH, plain_scan
from gpupipe.bench.workloads.solids import bumpy_body, irregular_sphere, lathe
from gpupipe.bench.workloads.terrain import terrain
from gpupipe.bench.workloads.workload import Workload, daylit_scene, fly_over
from gpupipe.common.arrays import Array, choice

MILLION = 1_000_000


def scan(triangles: int, seed: int = 0, xp: Any = np) -> Workload:
    """One closed, bumpy, single-sided body of irregular triangles on a turntable."""
    scene = daylit_scene()
    scene.add(plain_scan(triangles, seed, xp), CLAY)
    return Workload("scan", scene, SCAN_PATH)


def moving(triangles: int, seed: int = 0, xp: Any = np) -> Workload:
    """The scan, with waves running over it: every frame brings new positions and normals."""
    sphere, topology = irregular_sphere(triangles, seed, xp)
    poses = [bumpy_body(sphere, seed, xp, SCAN_STRETCH, phase=0.1 * step) for step in range(4)]
    scene = daylit_scene()
    scene.add(gp.Mesh(poses[0].positions, topology, poses[0].normals), CLAY)
    return Workload("moving", scene, SCAN_PATH, poses=poses + poses[-2:0:-1])  # There and back.


def instances(triangles: int, seed: int = 0, xp: Any = np) -> Workload:
    """A field of single-sided copies of a scan of 1M triangles, each turned its own way.

    Under 100M triangles in all, the field keeps 100 copies and the scan gets coarser.
    """
    rng = np.random.default_rng(seed)
    count = max(100, round(triangles / MILLION))
    sphere, topology = irregular_sphere(triangles // count, seed, xp)
    body = bumpy_body(sphere, seed, xp, stretch=(0.9, 1.25, 0.9))
    places, side = _field(count, spacing=2.6, rng=rng)
    places[:, 1] = 0.7
    transforms = gp.transform(
        places, rng.uniform(0, 360, (count, 3)), rng.uniform(0.8, 1.1, (count, 1))
    )
    scene = _meadow(side, "#56634f")
    scene.add(gp.Mesh(body.positions, topology, body.normals), CLAY, transforms)
    return Workload("instances", scene, fly_over(side, altitude=0.3, pitch=38))


def meshes(triangles: int, seed: int = 0, xp: Any = np) -> Workload:
    """A forest of single-sided trees of 200 triangles, each a mesh and a node of its own."""
    rng = np.random.default_rng(seed)
    count = max(1, round(triangles / 200))
    fir = np.array([0.14, 0.12, 1, 0.5, 0.8, 0.36, 0.58, 0.22, 0.34, 0.02])
    oak = np.array([0.16, 0.12, 0.5, 0.85, 1, 1.05, 0.95, 0.8, 0.55, 0.15])
    levels = np.array([0, 0.2, 0.22, 0.36, 0.42, 0.58, 0.64, 0.8, 0.88, 1])
    is_oak = rng.random(count) < 0.4
    outline = np.where(is_oak[:, None], oak, fir)
    tall = rng.uniform(2.4, 4.2, count) * np.where(is_oak, 0.75, 1)
    trees, topology = lathe(
        outline[..., None] * rng.uniform(0.8, 1.2, (count, 10, 10)), tall[:, None] * levels
    )
    places, side = _field(count, spacing=2, rng=rng)
    transforms = gp.transform(places, rng.uniform(0, 360, (count, 1)) * (0, 1, 0))
    greens = ("#2f5d3a", "#3c7046", "#4b7f52", "#7fa043", "#a9b04a", "#d09a3c")
    leaves = [gp.BlinnPhong(green, shininess=16, double_sided=False) for green in greens]
    shades = rng.integers(3, size=count) + 3 * is_oak
    scene = _meadow(side, "#6b6a45")
    for tree, shade, transform in zip(trees, shades, transforms, strict=True):
        scene.add(gp.Mesh(tree, topology), leaves[shade], transform)
    return Workload("meshes", scene, fly_over(max(side, 20), altitude=0.24, pitch=38))


SCENES: dict[str, Callable[[int, int, Any], Workload]] = {
    maker.__name__: maker
    for maker in (
        *(interior, hall, scan, terrain, instances, meshes, moving),
        *(shading.pbr, shading.msaa, shading.shadows, shading.layers, shading.points),
        shading.everything,
    )
}


def _table(terrain_triangles: int, instance_count: int) -> tuple[tuple[str, int], ...]:
    return (
        ("interior", 5_000),
        ("hall", 250_000),
        ("scan", MILLION),
        ("scan", 30 * MILLION),
        ("terrain", terrain_triangles),
        ("instances", instance_count * MILLION),
        ("meshes", 50_000 * 200),
        ("moving", MILLION),
    )


_SHADING = (
    ("pbr", MILLION),
    ("msaa", MILLION),
    ("shadows", MILLION),
    ("layers", 2 * 32**2 * shading.LAYERS),
    ("points", 10 * MILLION),
)

# Named lists of (scene, triangles).
PRESETS = {
    "quick": (("interior", 5_000), ("hall", 250_000), ("scan", MILLION)),
    "cpu": _table(50 * MILLION, 300),
    "cuda": _table(400 * MILLION, 3000),
    "cpu-shading": _SHADING,
    "cuda-shading": (*_SHADING, ("everything", MILLION)),
}


def make(name: str, triangles: int | None = None, seed: int = 0, xp: Any = np) -> Workload:
    """The named workload. Without `triangles`, it has its first size in the presets."""
    maker = SCENES[choice(name, "scene", SCENES)]
    if triangles is None:
        triangles = next(
            count for rows in PRESETS.values() for scene, count in rows if scene == name
        )
    return maker(triangles, seed, xp)


def _field(count: int, spacing: float, rng: np.random.Generator) -> tuple[Array, float]:
    """(count,3) places on a loose square grid about the origin, and the square's side."""
    columns = math.ceil(math.sqrt(count))
    row, column = np.divmod(np.arange(count), columns)
    cells = np.column_stack([column, row]) + rng.uniform(0.3, 0.7, (count, 2))
    x, z = ((cells - columns / 2) * spacing).T
    # Nearest the camera first: the order that is kindest to a renderer with a depth buffer.
    return np.column_stack([x, np.zeros(count), -z]), columns * spacing


def _meadow(side: float, color: str) -> gp.Scene:
    """A daylit scene with level ground that reaches well past a field of this side."""
    scene = daylit_scene()
    ground = gp.BlinnPhong(color, shininess=8, double_sided=False)
    scene.add(gp.shapes.plane(), ground, gp.transform(rotate=(-90, 0, 0), scale=max(side, 20)))
    return scene
