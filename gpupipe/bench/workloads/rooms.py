"""The two workloads that are seen from inside: a furnished room and a colonnaded hall.

As in an exported level, the parts of one material are baked into one mesh. Walls stay a few huge
triangles at any size, and the curved parts take up the rest of the count.
"""

import itertools
import math
from collections import defaultdict
from typing import Any

import numpy as np

import gpupipe as gp
from gpupipe.bench.workloads.simple import remove_lights
from gpupipe.bench.workloads.solids import bumpy_body, irregular_sphere, lathe
from gpupipe.bench.workloads.workload import Workload, swing
from gpupipe.common.arrays import Array, starts

# Outlines of turned parts: radii at even steps from bottom to top, as fractions of the widest.
_VASE = (0.45, 0.7, 0.95, 1, 0.75, 0.35, 0.3, 0.55)
_LEG = (0.5, 0.6, 0.75, 1, 0.6, 1, 0.9)
_SHADE = (1, 0.9, 0.65, 0.1)
_COLUMN = (1.45, *np.linspace(1, 0.82, 16), 1.4)
_BRIGHT = ("#b5483a", "#2f6690", "#d9a441", "#3f7d5c")


class _Builder:
    """Collects placed parts by colour. `detail` scales the tessellation of the curved ones."""

    def __init__(self, detail: float) -> None:
        self._detail = detail
        self._parts: dict[str, list[tuple[Array, Array]]] = defaultdict(list)
        self._cube = gp.shapes.box()

    def steps(self, count: int) -> int:
        return max(3, round(count * self._detail))

    def add(self, color: str, points: Array, triangles: Array, at: Any, scale: Any = 1) -> None:
        self._parts[color].insert(0, (points * scale + at, triangles))

    def box(self, color: str, base: Any, size: Any) -> None:
        """A box that stands on the point `base`."""
        standing = (self._cube.positions + np.array([0, 1, 0])) / 2
        self.add(color, standing, self._cube.triangles, base, size)

    def turned(
        self, color: str, base: Any, size: Any, outline: Any, steps: Any, flutes: int = 0
    ) -> None:
        """A turned part of `size` (radius, height), in about `steps` (rings, segments)."""
        height = np.linspace(0, 1, self.steps(steps[0]))
        around = np.linspace(0, 2 * np.pi, self.steps(steps[1]), endpoint=False)
        radius = np.interp(height, np.linspace(0, 1, len(outline)), outline)
        fluted = radius[:, None] * (1 - 0.04 * np.cos(flutes * around))
        self.add(color, *lathe(fluted, height), base, (size[0], size[1], size[0]))

    def sheet(self, color: str, x: Any, y: Any, z: Any, at: Any) -> None:
        """A surface through a grid of points."""
        mesh = gp.shapes.surface(np.stack(np.broadcast_arrays(x, y, z), axis=-1))
        self.add(color, mesh.positions, mesh.triangles, at)

    def shell(self, wall: str, floor: str, width: float, height: float, length: float) -> None:
        """Four walls, a floor and a ceiling around the origin."""
        self.box(floor, (0, -0.2, 0), (width, 0.2, length))
        self.box(wall, (0, height, 0), (width, 0.2, length))
        for side in (-1, 1):
            self.box(wall, (side * (width / 2 + 0.1), 0, 0), (0.2, height, length))
            self.box(wall, (0, 0, side * (length / 2 + 0.1)), (width, height, 0.2))

    def scene(self, lamp: gp.PointLight, double_sided: bool) -> gp.Scene:
        scene = gp.Scene()
        scene.add(gp.AmbientLight(intensity=0.17))
        scene.add(gp.DirectionalLight((0.55, -0.6, -0.55), color="#e4ecff", intensity=1.1))
        scene.add(lamp)
        # Walls are built first and drawn last, the order that spares OpenGL the most shading.
        for color, parts in reversed(self._parts.items()):
            firsts = starts([len(points) for points, _ in parts])
            mesh = gp.Mesh(
                np.concatenate([points for points, _ in parts], dtype=np.float32),
                np.concatenate([part[1] + firsts[i] for i, part in enumerate(parts)]),
            )
            scene.add(mesh, gp.BlinnPhong(color, double_sided=double_sided))
        return scene


def interior(triangles: int, seed: int = 0, xp: Any = np) -> Workload:
    """A dining room, double-sided as modelling programs export it, and a viewer who looks about."""
    rng = np.random.default_rng(seed)
    room = _Builder(detail=math.sqrt(max(triangles - 2000, 0) / 2620))
    wood, dark = "#a9713f", "#5b3d28"
    room.shell("#e6ddcc", "#b08a5e", width=6, height=2.8, length=7)
    room.box("#7d3b3b", (0, 0, -0.6), (3.4, 0.02, 2.8))
    for z in np.linspace(-3, 3, 6):
        room.box(dark, (0, 2.66, z), (6, 0.14, 0.14))

    def table(x: float, z: float, width: float, height: float, depth: float) -> None:
        room.box(wood, (x, height, z), (width, 0.05, depth))
        for dx, dz in itertools.product((-0.42, 0.42), repeat=2):
            room.turned(dark, (x + dx * width, 0, z + dz * depth), (0.035, height), _LEG, (6, 6))

    table(0, -0.6, 1.9, 0.72, 1)
    for x, side in itertools.product((-0.5, 0.5), (-1, 1)):
        table(x, -0.6 + 0.8 * side, 0.44, 0.42, 0.44)
        room.box(wood, (x, 0.85, -0.6 + side), (0.44, 0.12, 0.04))
        for dx in np.linspace(-0.19, 0.19, 4):
            room.box(dark, (x + dx, 0.47, -0.6 + side), (0.035, 0.38, 0.025))

    for x in (-2.4, -1.3, -0.2):
        room.box(dark, (x, 0, -3.3), (0.05, 2.15, 0.36))
    for y in np.linspace(0.1, 2.1, 5):
        room.box(dark, (-1.3, y, -3.3), (2.15, 0.04, 0.34))
    for y, x in itertools.product(np.linspace(0.14, 1.64, 4), np.linspace(-2.3, -0.3, 28)):
        if abs(x + 1.3) > 0.06 and rng.random() < 0.9:
            room.box(rng.choice(_BRIGHT), (x, y, -3.28), (0.065, rng.uniform(0.24, 0.4), 0.22))

    room.box(wood, (1.5, 0, -3.2), (2, 0.85, 0.5))
    room.box(dark, (1.5, 1.4, -3.48), (1.4, 0.9, 0.04))
    room.box(_BRIGHT[1], (1.5, 1.47, -3.46), (1.26, 0.76, 0.04))
    vases = (0, 0.77, -0.6, 0.36), (0.9, 0.85, -3.2, 0.45), (2.1, 0.85, -3.2, 0.3), (2.6, 0, -2, 1)
    for color, (*base, height) in zip(_BRIGHT, vases, strict=True):
        room.turned(color, base, (0.3 * height, height), _VASE, (10, 16))
    room.turned(_BRIGHT[2], (0, 2.05, -0.6), (0.3, 0.25), _SHADE, (7, 20))
    room.box(dark, (0, 2.3, -0.6), (0.02, 0.5, 0.02))

    def camera(frame: int) -> gp.Camera:
        eye = 1.2 + 0.9 * swing(frame, 10), 1.55, 2.2
        target = -0.2 + 0.8 * swing(frame, 7), 1, -1.5
        return gp.Camera.perspective(eye, target, fov_y=55, near=0.1, far=12)

    lamp = gp.PointLight((0, 1.85, -0.3), color="#ffe2b8", intensity=5)
    return Workload("interior", room.scene(lamp, double_sided=True), camera)


def hall(triangles: int, seed: int = 0, xp: Any = np) -> Workload:
    """Two storeys of arcades with drapes and sculptures, single-sided as a game level is.

    The viewer walks along the nave.
    """
    rng = np.random.default_rng(seed)
    nave = _Builder(detail=math.sqrt(max(triangles - 2500, 0) / 238_000))
    stone, pale = "#c9b79a", "#e3d9c6"
    nave.shell(stone, "#8c8072", width=15, height=11.5, length=36)
    bays = np.linspace(-16.5, 16.5, 12)
    for z in bays:
        nave.box("#5b3d28", (0, 11.1, z), (15, 0.4, 0.35))
        for x in (-2, 0, 2):
            nave.box(pale, (x, 0, z), (1.6, 0.02, 2.6))

    for side, floor in itertools.product((-1, 1), (0, 5.6)):
        x = 4 * side
        nave.box(stone, (5.5 * side, floor + 5.2, 0), (4, 0.4, 36))
        for z in bays:
            nave.box(stone, (x, floor, z), (0.95, 0.25, 0.95))
            nave.turned(pale, (x, floor + 0.25, z), (0.3, 3.3), _COLUMN, (18, 48), flutes=12)
            nave.box(stone, (x, floor + 3.55, z), (0.9, 0.2, 0.9))
        for z in bays[1:] - 1.5:
            _arch(nave, stone, (x, floor + 3.75, z))
            if floor:
                nave.box(pale, (x, floor + 0.9, z), (0.2, 0.1, 2.6))
                for along in np.linspace(-0.9, 0.9, 6):
                    nave.turned(pale, (x, floor, z + along), (0.09, 0.9), _VASE, (10, 10))

    for side, (bay, z) in itertools.product((-1, 1), enumerate(bays[1:] - 1.5)):
        if bay % 2:
            _drape(nave, rng.choice(_BRIGHT), (3.35 * side, 5.6, z), side, rng)
            continue
        sphere, topology = irregular_sphere(12 * nave.steps(19) ** 2, seed)
        body = bumpy_body(sphere, int(rng.integers(1 << 31)), stretch=(0.4, 0.6, 0.4))
        nave.box(stone, (3.1 * side, 0, z), (0.7, 1, 0.7))
        nave.add("#5f8f7f", body.positions, topology, (3.1 * side, 1.5, z))

    def camera(frame: int) -> gp.Camera:
        x, z = 0.8 * swing(frame, 14), 12 - 4 * swing(frame, 20)
        target = x - 2 + 3 * swing(frame, 9), 3.6, z - 10
        return gp.Camera.perspective((x, 1.7, z), target, fov_y=60, near=0.25, far=45)

    lamp = gp.PointLight((0, 5, 3), color="#ffe2b8", intensity=45)
    return Workload("hall", nave.scene(lamp, double_sided=False), camera)


def _arch(builder: _Builder, color: str, at: Any) -> None:
    """The wall above a round arch that spans 3 along z: two faces and the underside."""
    angle = np.linspace(0, np.pi, 2 * builder.steps(12) + 1)
    y, z = 1.15 * np.sin(angle), 1.15 * np.cos(angle)
    top, wide = np.full_like(y, 1.45), np.clip(2 * z, -1.5, 1.5)
    builder.sheet(color, 0.35, np.stack([top, y]), np.stack([wide, z]), at)
    builder.sheet(color, np.array([[0.35], [-0.35]]), y, z, at)
    builder.sheet(color, -0.35, np.stack([y, top]), np.stack([z, wide]), at)
    for side in (-1, 1):
        builder.box(color, np.add(at, (0, 0, 1.325 * side)), (0.68, 1.45, 0.35))


def _drape(builder: _Builder, color: str, at: Any, side: int, rng: np.random.Generator) -> None:
    """A cloth that hangs in folds from `at`, facing the nave."""
    down = np.linspace(0, 1, builder.steps(40))[:, None]
    across = np.linspace(-1, 1, builder.steps(88))
    folds = np.sin(14 * across + 2 * np.sin(3 * down + 4 * across + rng.uniform(0, 6)))
    drop = down * (2.6 + 0.4 * np.cos(1.5 * across))
    builder.sheet(color, (0.03 + 0.1 * down) * folds, -drop, 1.1 * side * across, at)


def lamps(triangles: int, seed: int = 0, xp: Any = np) -> Workload:
    """The hall at night, with 1,000 small, coloured lamps of short range all through it."""
    workload, rng = hall(triangles, seed), np.random.default_rng(seed)
    scene = workload.scene
    low, high = scene.bounds
    remove_lights(scene)
    scene.add(gp.AmbientLight(intensity=0.02))
    for place, color in zip(
        rng.uniform(low, high, (1000, 3)), rng.uniform(0.2, 1, (1000, 3)), strict=True
    ):
        scene.add(gp.PointLight(place, color=tuple(color), intensity=0.6, range=2))
    return Workload("lamps", scene, workload.camera)
