"""The least that a frame can ask for: few triangles, and the cheapest shading.

Here no shader and no geometry hides what a renderer spends on each pixel.
"""

import dataclasses
import math
from typing import Any

import numpy as np

import gpupipe as gp
from gpupipe.bench.workloads.shading import CLAY, sway
from gpupipe.bench.workloads.workload import Workload, daylit_scene, sun
from gpupipe.scene.materials import Material


def wall(triangles: int, seed: int = 0, xp: Any = np) -> Workload:
    """One rippled sheet of irregular triangles, which just fills a 16:9 view."""
    rng = np.random.default_rng(seed)
    rows = max(1, round(math.sqrt(triangles / 2 * 9 / 16)))
    columns = max(1, round(triangles / 2 / rows))
    x, y = np.meshgrid(np.linspace(-1, 1, columns + 1), np.linspace(1, -1, rows + 1))
    # Rasterizers have shortcuts for upright rectangles, which real meshes seldom take.
    x[:, 1:-1] += rng.uniform(-0.4, 0.4, (rows + 1, columns - 1)) / columns
    y[1:-1] += rng.uniform(-0.4, 0.4, (rows - 1, columns + 1)) / rows
    distance = 6 + 0.2 * np.sin(9 * x + 1) * np.sin(5 * y + 1)
    sheet = np.stack([0.67 * distance * x, 0.38 * distance * y, -distance], axis=-1)
    scene = daylit_scene()
    scene.add(gp.shapes.surface(sheet), CLAY)
    return Workload("wall", scene, sway())


def simplified(workload: Workload) -> Workload:
    """The workload with its scene repainted in opaque `gp.Lambert`, under one sun alone."""
    scene = workload.scene
    repaint(scene, gp.Lambert)
    remove_lights(scene)
    scene.add(sun())
    return dataclasses.replace(workload, name=f"{workload.name}/simple", sun=None)


def repaint(scene: gp.Scene, paint: type[gp.Lambert | gp.BlinnPhong]) -> None:
    """Give each surface an opaque, untextured `paint` of its colour, and leave points unlit."""
    paints: dict[Material, Material] = {}
    for node in scene.nodes:
        old = node.material
        if node.mesh and node.mesh.is_surface:
            if old not in paints:
                paints[old] = paint(old.linear_color[:3], double_sided=old.double_sided)
            node.mesh.colors, node.material = None, paints[old]
        elif node.mesh:
            node.material = gp.Unlit(old.linear_color[:3])


def remove_lights(scene: gp.Scene) -> None:
    """Take out each light from which nothing else hangs."""
    for node in scene.nodes:
        if node.light and not node.children:
            scene.remove(node)
