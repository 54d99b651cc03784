"""Workloads for the Fragment and Blend stages: textures, antialiasing, shadows, layers and points.

They are all small enough to make on the host, so they ignore `xp`.
"""

import dataclasses
import math
from typing import Any

import numpy as np

import gpupipe as gp
from gpupipe.bench.workloads.solids import bumpy_body, irregular_sphere
from gpupipe.bench.workloads.workload import CameraPath, Workload, daylit_scene, orbit, swing
from gpupipe.common.arrays import Array

SCAN_STRETCH = (1.55, 1.0, 1.55)  # Wider than tall, so that it fills a wide picture from any side.
SCAN_PATH = orbit((0, 0, 0), distance=3.15, elevation=24, radius=2.3)
CLAY = gp.BlinnPhong("#c98f62", specular="#606060", double_sided=False)
LAYERS = 16
_TEXTURE_SIDE = 2048
# Where a pixel is partly clear, OpenGL's colour is premultiplied and ours is not. So none is.
_BACKDROP = "#202838"
_ANTIALIASED = {"samples": 4, "background": _BACKDROP}


def pbr(triangles: int, seed: int = 0, xp: Any = np) -> Workload:
    """The scan in PBR, with trilinear base colour, metallic-roughness and normal maps."""
    scene = daylit_scene()
    scene.add(_mapped_scan(triangles, seed), _inlaid_tiles(seed))
    return Workload("pbr", scene, SCAN_PATH)


def msaa(triangles: int, seed: int = 0, xp: Any = np) -> Workload:
    """The scan with 4 samples a pixel."""
    scene = daylit_scene()
    scene.add(plain_scan(triangles, seed), CLAY)
    return Workload("msaa", scene, SCAN_PATH, options=_ANTIALIASED)


def shadows(triangles: int, seed: int = 0, xp: Any = np) -> Workload:
    """The scan over a floor. The sun moves, so every frame draws its 2048² shadow map anew."""
    return _in_the_sun("shadows", plain_scan(triangles, seed), CLAY)


def everything(triangles: int, seed: int = 0, xp: Any = np) -> Workload:
    """`pbr`, `msaa` and `shadows` at once."""
    workload = _in_the_sun("everything", _mapped_scan(triangles, seed), _inlaid_tiles(seed))
    return dataclasses.replace(workload, options=_ANTIALIASED)


def layers(triangles: int, seed: int = 0, xp: Any = np) -> Workload:
    """16 lit, see-through sheets that each fill the view, added in a shuffled order.

    They never cross, so a peer that draws them from back to front needs no sorting of its own.
    """
    rng = np.random.default_rng(seed)
    cells = max(1, round(math.sqrt(triangles / LAYERS / 2)))
    x, y = np.meshgrid(np.linspace(-1, 1, cells + 1), np.linspace(0.6, -0.6, cells + 1))
    scene = daylit_scene()
    for layer in rng.permutation(LAYERS):
        distance, phases = 4 + layer / 4, rng.uniform(0, 2 * np.pi, 2)
        ripples = 0.1 * np.sin(9 * x + phases[0]) * np.sin(9 * y + phases[1])
        sheet = np.stack([0.75 * distance * x, 0.75 * distance * y, ripples - distance], axis=-1)
        tint = gp.BlinnPhong((*rng.uniform(0.2, 1, 3), 0.15), double_sided=False)
        scene.add(gp.shapes.surface(sheet), tint)
    return Workload("layers", scene, _sway(), options={"background": _BACKDROP})


def points(triangles: int, seed: int = 0, xp: Any = np) -> Workload:
    """The scan as so many coloured points of 2×2 pixels, in the spiral order of a laser scanner."""
    height = 1 - (2 * np.arange(triangles) + 1) / triangles
    around = np.arccos(height) * math.sqrt(math.pi * triangles)  # Spaces the turns as the points.
    radius = np.sqrt(1 - height * height)
    sphere = np.stack([radius * np.sin(around), height, radius * np.cos(around)], -1, dtype="f4")
    body = bumpy_body(sphere, seed, np, SCAN_STRETCH)
    scene = gp.Scene()
    colors = (body.normals * 100 + 140).astype(np.uint8)
    scene.add(gp.Points(body.positions, size=2, colors=colors), gp.Unlit())
    return Workload("points", scene, SCAN_PATH)


def plain_scan(triangles: int, seed: int, xp: Any = np) -> gp.Mesh:
    """One closed, bumpy body of irregular triangles."""
    sphere, topology = irregular_sphere(triangles, seed, xp)
    body = bumpy_body(sphere, seed, xp, SCAN_STRETCH)
    return gp.Mesh(body.positions, topology, body.normals)


def _mapped_scan(triangles: int, seed: int) -> gp.Mesh:
    """The scan with UVs and tangents. A stereographic map has no seam, and its pole is below."""
    sphere, topology = irregular_sphere(triangles, seed)
    body = bumpy_body(sphere, seed, np, SCAN_STRETCH)
    x, y, z = sphere.T
    u, v = x / (1.001 + y), z / (1.001 + y)
    tangents = np.column_stack([1 - x * u, -x, -z * u, np.ones_like(x)]) * (*SCAN_STRETCH, 1)
    uvs = 0.75 * np.column_stack([u, v])
    return gp.Mesh(body.positions, topology, body.normals, uvs, tangents=tangents)


def _inlaid_tiles(seed: int, count: int = 16) -> gp.PBR:
    """Glazed and copper tiles, each a little domed."""
    rng = np.random.default_rng(seed)
    is_copper = rng.random((count, count, 1)) < 0.25
    glaze = np.array([0.2, 0.55, 0.62]) + rng.uniform(-0.15, 0.25, (count, count, 1))
    color = np.where(is_copper, (0.95, 0.64, 0.45), glaze)
    finish = np.dstack([np.ones((count, count)), rng.uniform(0.3, 0.7, (count, count)), is_copper])
    side = _TEXTURE_SIDE // count
    slope = 0.6 * np.linspace(-1, 1, side) ** 3
    right, up = np.meshgrid(slope, -slope)
    dome = np.dstack([right, up, np.sqrt(1 - right * right - up * up)])

    def spread(tiles: Array) -> Array:
        return _bytes(tiles).repeat(side, axis=0).repeat(side, axis=1)

    return gp.PBR(
        texture=spread(color),
        metallic_roughness_texture=spread(finish),
        normal_texture=np.tile(_bytes(0.5 + 0.5 * dome), (count, count, 1)),
        metallic=1,
        roughness=1,
        double_sided=False,
    )


def _bytes(values: Array) -> Array:
    return np.asarray(np.rint(255 * values), np.uint8)


def _in_the_sun(name: str, mesh: gp.Mesh, material: gp.BlinnPhong | gp.PBR) -> Workload:
    scene = daylit_scene(shadows=True)
    sun = scene.nodes[-1]
    scene.add(mesh, material)
    floor = gp.BlinnPhong("#b8b4a8", shininess=8, double_sided=False)
    scene.add(gp.shapes.plane(), floor, gp.transform((0, -1.2, 0), (-90, 0, 0), scale=3.5))
    return Workload(name, scene, orbit((0, 0, 0), distance=3.6, elevation=30, radius=5.2), sun=sun)


def _sway() -> CameraPath:
    def camera(frame: int) -> gp.Camera:
        eye = 0.2 * swing(frame, 7), 0.05 * swing(frame, 11), 0
        return gp.Camera.perspective(eye, (0, 0, -6), fov_y=40, near=1, far=10)

    return camera
