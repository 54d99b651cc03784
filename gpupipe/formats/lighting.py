"""Exposing a file's lights.

Files are lit for programs that have an exposure control and bounced light. Blender's default lamp
is 54,000 candela, which turns a picture white, and whatever no lamp faces would be black.
"""

import dataclasses
from typing import Any

import numpy as np

from gpupipe.scene.arrays import Array
from gpupipe.scene.graph import Scene
from gpupipe.scene.lighting import light_table
from gpupipe.scene.lights import EnvironmentLight
from gpupipe.scene.node import Node, placements

LIGHTS = ("auto", "file", "none")

# Brightness is what a white matt surface shows: 1 is full white.
_ACCEPTABLE = (0.4, 1.2)
_TARGET = 0.8
_BOUNCED = 0.3
_METERED_SHARE = 0.9  # The brightest tenth of the lit area may burn out, as beside a lamp.
_SAMPLES = 4096


def adjust_lights(scene: Scene) -> None:
    """Scale all lights by one factor if they are too dim or bright, and add a dim studio."""
    lamps = [node for node in scene.nodes if node.light is not None]
    if not lamps:
        return
    level = _metered_brightness(scene, lamps)
    if not _ACCEPTABLE[0] <= level <= _ACCEPTABLE[1]:
        for node in lamps:
            if level and node.light is not None:
                change_light(node, intensity=min(node.light.intensity * _TARGET / level, 1e30))
            else:
                scene.remove(node)
    if level:  # Otherwise they reach nothing, and the renderer's own lights take over.
        scene.add(EnvironmentLight(intensity=_BOUNCED), name="bounced light")


def change_light(node: Node, **changes: Any) -> None:
    """Replace a node that holds only a light by one with a changed copy of it."""
    assert node.light is not None
    changed = dataclasses.replace(node.light, **changes)
    (node.parent or node.scene).add(changed, transform=node.transform, name=node.name)
    node.scene.remove(node)


def _metered_brightness(scene: Scene, lamps: list[Node]) -> float:
    """How bright the well-lit surfaces are, or 0 if none is lit."""
    surfaces = [n for n in scene.nodes if n.mesh and n.mesh.is_surface and n.instance_count]
    if not surfaces:
        return 0
    surfaces = surfaces[:: 1 + len(surfaces) // _SAMPLES]
    random = np.random.default_rng(0)
    placed = zip(surfaces, placements(surfaces), strict=True)
    samples = [_sample(*one, 1 + _SAMPLES // len(surfaces), random) for one in placed]
    points, normals, areas, two_sided = (np.concatenate(c) for c in zip(*samples, strict=True))
    brightness = np.zeros(len(points))
    table = light_table(lamps)
    for place, power, cone, inverse_range in zip(
        table.places, table.powers, table.cones, table.inverse_ranges, strict=True
    ):
        toward = place[:3] - place[3] * points  # For a sun, this is of length 1 everywhere.
        distance = np.linalg.norm(toward, axis=1)
        toward /= distance[:, None]
        share = (toward @ cone[:3] + cone[3]).clip(0, 1) ** 2
        share *= (1 - (distance * inverse_range) ** 4).clip(0, 1) / distance**2
        facing = (normals * toward).sum(axis=1)
        brightness += np.where(two_sided, abs(facing), facing.clip(0)) * share * power.max() / np.pi
    lit = (brightness > 0) & np.isfinite(brightness * areas) & (areas > 0)
    if not lit.any():
        return 0
    level = np.quantile(brightness[lit], _METERED_SHARE, weights=areas[lit], method="inverted_cdf")
    return float(level)


def _sample(
    node: Node, world: Array, count: int, random: "np.random.Generator"
) -> tuple[Array, ...]:
    """Random points on a node: where, facing which way, for how much area, and if two-sided."""
    mesh = node.mesh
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
