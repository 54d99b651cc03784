"""Exposing a file's lights.

Files are lit for programs that have an exposure control and bounced light. Blender's default lamp
is 54,000 candela, which turns a picture white, and whatever no lamp faces would be black.
"""

import dataclasses

import numpy as np

from gpupipe.scene.arrays import Array
from gpupipe.scene.graph import Node, Scene
from gpupipe.scene.lights import AmbientLight, DirectionalLight, PointLight

LIGHTS = ("auto", "file", "none")

# Brightness is what a white matt surface shows: 1 is full white.
_ACCEPTABLE = (0.4, 1.2)
_TARGET = 0.8
_BOUNCED = 0.2
_METERED_SHARE = 0.9  # The brightest tenth of the lit area may burn out, as beside a lamp.
_SAMPLES = 4096


def adjust_lights(scene: Scene) -> None:
    """Scale all lights by one factor if they are too dim or bright, and add some ambient light."""
    lamps = [node for node in scene.nodes if node.light is not None]
    if not lamps:
        return
    level = _metered_brightness(scene, lamps)
    if not _ACCEPTABLE[0] <= level <= _ACCEPTABLE[1]:
        for node in lamps:
            scene.remove(node)
            if level and node.light is not None:
                intensity = min(node.light.intensity * _TARGET / level, 1e30)
                exposed = dataclasses.replace(node.light, intensity=intensity)
                (node.parent or scene).add(exposed, transform=node.transform, name=node.name)
    if level:  # Otherwise they reach nothing, and the renderer's own lights take over.
        scene.add(AmbientLight(intensity=_BOUNCED), name="bounced light")


def _metered_brightness(scene: Scene, lamps: list[Node]) -> float:
    """How bright the well-lit surfaces are, or 0 if none is lit."""
    surfaces = [n for n in scene.nodes if n.mesh and n.mesh.triangle_count and n.instance_count]
    if not surfaces:
        return 0
    surfaces = surfaces[:: 1 + len(surfaces) // _SAMPLES]
    random = np.random.default_rng(0)
    samples = [_sample(node, 1 + _SAMPLES // len(surfaces), random) for node in surfaces]
    points, normals, areas, two_sided = (np.concatenate(c) for c in zip(*samples, strict=True))
    brightness = np.zeros(len(points))
    for node in lamps:
        light, world = node.light, node.world_transforms()[0]
        if isinstance(light, PointLight):
            toward = world[:, :3] @ light.position + world[:, 3] - points
            toward /= np.linalg.norm(toward, axis=1, keepdims=True) ** 3
        elif isinstance(light, DirectionalLight):
            toward = -world[:, :3] @ light.direction
            toward /= np.linalg.norm(toward)
        else:
            continue
        facing = (normals * toward).sum(axis=1)
        brightness += np.where(two_sided, abs(facing), facing.clip(0)) * light.power.max() / np.pi
    lit = (brightness > 0) & np.isfinite(brightness * areas) & (areas > 0)
    if not lit.any():
        return 0
    level = np.quantile(brightness[lit], _METERED_SHARE, weights=areas[lit], method="inverted_cdf")
    return float(level)


def _sample(node: Node, count: int, random: np.random.Generator) -> tuple[Array, ...]:
    """Random points on a node: where, facing which way, for how much area, and if two-sided."""
    mesh, world = node.mesh, node.world_transforms()
    assert mesh is not None
    corners = mesh.positions[mesh.triangles[random.integers(mesh.triangle_count, size=count)]]
    placed = world[random.integers(len(world), size=count)]
    corners = np.einsum("nij,nkj->nki", placed[:, :, :3], corners) + placed[:, None, :, 3]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    normals *= np.sign(np.linalg.det(placed[:, :, :3]))[:, None]
    lengths = np.linalg.norm(normals, axis=1)
    points = np.einsum("nk,nki->ni", random.dirichlet((1, 1, 1), count), corners)
    areas = lengths * (mesh.triangle_count * len(world) / count)
    return points, normals / lengths[:, None], areas, np.full(count, node.material.double_sided)
