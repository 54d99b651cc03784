"""The built-in workloads, and the sizes at which they are published.

Each is made from a rough triangle count, a seed and an array module `xp`. With CuPy the large ones
are made on the GPU and stay there. Layouts, camera paths and sidedness are fixed: changing one
makes every earlier figure incomparable.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import gpupipe as gp
from gpupipe.bench.workloads import shading
from gpupipe.bench.workloads.fields import field, meadow
from gpupipe.bench.workloads.forest import forest, forest_msaa
from gpupipe.bench.workloads.rooms import hall, interior, lamps
from gpupipe.bench.workloads.shading import CLAY, SCAN_PATH, SCAN_STRETCH, plain_scan
from gpupipe.bench.workloads.simple import wall
from gpupipe.bench.workloads.solids import bumpy_body, irregular_sphere, lathe
from gpupipe.bench.workloads.terrain import terrain
from gpupipe.bench.workloads.workload import Workload, daylit_scene, fly_over
from gpupipe.common.arrays import Size, choice

MILLION = 1_000_000
FULL_HD = (1920, 1080)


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
    places, side = field(count, spacing=2.6, rng=rng)
    places[:, 1] = 0.7
    transforms = gp.transform(
        places, rng.uniform(0, 360, (count, 3)), rng.uniform(0.8, 1.1, (count, 1))
    )
    scene = meadow(side, "#56634f")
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
    places, side = field(count, spacing=2, rng=rng)
    transforms = gp.transform(places, rng.uniform(0, 360, (count, 1)) * (0, 1, 0))
    greens = ("#2f5d3a", "#3c7046", "#4b7f52", "#7fa043", "#a9b04a", "#d09a3c")
    leaves = [gp.BlinnPhong(green, shininess=16, double_sided=False) for green in greens]
    shades = rng.integers(3, size=count) + 3 * is_oak
    scene = meadow(side, "#6b6a45")
    for tree, shade, transform in zip(trees, shades, transforms, strict=True):
        scene.add(gp.Mesh(tree, topology), leaves[shade], transform)
    return Workload("meshes", scene, fly_over(max(side, 20), altitude=0.24, pitch=38))


SCENES: dict[str, Callable[[int, int, Any], Workload]] = {
    maker.__name__: maker
    for maker in (
        *(wall, interior, hall, scan, terrain, instances, meshes, moving),
        *(shading.pbr, shading.msaa, shading.shadows, shading.layers, shading.points),
        *(shading.everything, forest, forest_msaa, lamps),
    )
}


class Row(NamedTuple):
    """A row of a published table."""

    scene: str
    triangles: int
    size: Size = FULL_HD


def _table(terrain_triangles: int, instance_count: int) -> tuple[Row, ...]:
    return (
        *_QUICK,
        Row("scan", 30 * MILLION),
        Row("terrain", terrain_triangles),
        Row("instances", instance_count * MILLION),
        Row("meshes", 50_000 * 200),
        Row("moving", MILLION),
    )


_QUICK = (Row("interior", 5_000), Row("hall", 250_000), Row("scan", MILLION))
_SPARSE = (
    *(Row("wall", triangles) for triangles in (12, 500, 5_000, 70_000)),
    Row("scan", 1_000, (320, 240)),
)
_SHADING = (
    Row("pbr", MILLION),
    Row("msaa", MILLION),
    Row("shadows", MILLION),
    Row("layers", 2 * 32**2 * shading.LAYERS),
    Row("points", 10 * MILLION),
    Row("forest", 6 * MILLION),
    Row("forest_msaa", 6 * MILLION),
    Row("lamps", 250_000),
)

PRESETS = {
    "quick": _QUICK,
    "cpu": (*_SPARSE, *_table(50 * MILLION, 300)),
    "cuda": _table(400 * MILLION, 3000),
    "cpu-shading": _SHADING,
    "cuda-shading": (*_SHADING, Row("everything", MILLION)),
}


def first_row(name: str) -> Row:
    """The scene's first row in any preset."""
    return next(row for rows in PRESETS.values() for row in rows if row.scene == name)


def make(name: str, triangles: int | None = None, seed: int = 0, xp: Any = np) -> Workload:
    """The named workload. Without `triangles`, it has its first size in the presets."""
    maker = SCENES[choice(name, "scene", SCENES)]
    return maker(first_row(name).triangles if triangles is None else triangles, seed, xp)
