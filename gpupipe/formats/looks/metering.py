"""A light meter: how brightly some lamps light a scene's surfaces, with nothing in the way.

Like a photographer's incident meter, it reads what faces the light. A surface counts by its area
times the fourth power of its cosine with the light, which adds up to a finite weight even over an
endless floor. So the reading does not depend on how far the ground runs on.
"""

from typing import NamedTuple

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.drawing.lighting import LightTable, light_table
from gpupipe.maths.normals import area_normals
from gpupipe.scene.graph import Scene
from gpupipe.scene.materials import Lit, Material
from gpupipe.scene.node import Node, placements

_METERED_SHARE = 0.9  # The brightest tenth may burn out, as beside a lamp.
_STRAY_LIGHT = 0.02  # The dimmest surfaces, with this share of all the light, are ignored.
_SAMPLES = 4096
_MOST_PATCHES = 8 * _SAMPLES
_FINEST = 1 / 8  # A patch's side, over its distance from the nearest lamp.


class MeterReading(NamedTuple):
    """What a white matt surface would show, where 1 is full white."""

    overall: float
    brightest_object: float


def meter(scene: Scene, lamps: list[Node]) -> MeterReading | None:
    """None if the lamps reach no surface."""
    nodes = [node for node in scene.nodes if _takes_light(node)]
    nodes = [node for node in nodes if not _is_bulb(node.material)] or nodes
    if not nodes:
        return None
    nodes, lights = nodes[:: 1 + len(nodes) // _SAMPLES], light_table(lamps)
    random, count = np.random.default_rng(0), 1 + _SAMPLES // len(nodes)
    samples = [_sample(*one, count, random) for one in zip(nodes, placements(nodes), strict=True)]
    owners = np.arange(len(nodes)).repeat([len(corners) for corners, _ in samples])
    corners, sample = _subdivided(np.concatenate([corners for corners, _ in samples]), lights)
    owners = owners[sample]

    normals = area_normals(*corners.transpose(1, 2, 0)).T
    areas = np.linalg.norm(normals, axis=1)
    is_two_sided = np.array([node.material.double_sided for node in nodes])[owners]
    brightness, cosines = _light_on(
        corners.mean(axis=1), normals / areas[:, None], is_two_sided, lights
    )
    areas *= np.array([stands_for for _, stands_for in samples])[owners]
    weights, flux = areas * cosines**4, areas * brightness
    lit = (flux > 0) & np.isfinite(flux) & (weights > 0)
    if not lit.any():
        return None
    lit &= brightness >= _quantile(brightness[lit], _STRAY_LIGHT, flux[lit])
    brightness, weights, owners = brightness[lit], weights[lit], owners[lit]
    overall = _quantile(brightness, _METERED_SHARE, weights)
    means = np.bincount(owners, brightness * weights) / np.bincount(owners, weights)
    return MeterReading(overall, float(np.nanmax(means)))


def _quantile(values: Array, share: float, weights: Array) -> float:
    return float(np.quantile(values, share, weights=weights, method="inverted_cdf"))


def _takes_light(node: Node) -> bool:
    mesh = node.mesh
    has_faces = mesh is not None and mesh.is_surface and mesh.triangle_count > 0
    return has_faces and node.instance_count > 0 and isinstance(node.material, Lit)


def _is_bulb(material: Material) -> bool:
    return (
        isinstance(material, Lit) and material.linear_emissive.max() > 0 and not material.textures
    )


def _sample(
    node: Node, world: Array, count: int, random: "np.random.Generator"
) -> tuple[Array, float]:
    """The (N,3,3) corners of some of a node's triangles, and how many each stands for."""
    mesh = node.mesh
    assert mesh is not None
    total = mesh.triangle_count * len(world)
    chosen = random.choice(total, min(count, total), replace=False)
    instance, row = np.divmod(chosen, mesh.triangle_count)
    linear, corners = world[instance, :, :3], mesh.positions[mesh.triangles[row]]
    corners = np.einsum("nij,nkj->nki", linear, corners) + world[instance, None, :, 3]
    is_mirrored = np.linalg.det(linear) < 0
    return np.where(is_mirrored[:, None, None], corners[:, ::-1], corners), total / len(chosen)


def _subdivided(corners: Array, lights: LightTable) -> tuple[Array, Array]:
    """Patches small enough for the light on each to be even, and the triangle of each."""
    places = lights.places[lights.places[:, 3] > 0, :3]
    places, sample = places[:: 1 + len(places) // 32], np.arange(len(corners))
    for _ in range(24 * (len(places) > 0)):
        distances = np.linalg.norm(corners.mean(axis=1)[:, None] - places, axis=2).min(axis=1)
        coarseness = np.ptp(corners, axis=1).max(axis=1) / distances
        coarse = np.flatnonzero(coarseness > _FINEST)
        coarse = coarse[np.argsort(-coarseness[coarse])][: (_MOST_PATCHES - len(corners)) // 12]
        if not len(coarse):
            break
        a, b, c = corners[coarse].swapaxes(0, 1)
        ab, bc, ca = (a + b) / 2, (b + c) / 2, (c + a) / 2
        corners[coarse] = np.stack([ab, bc, ca], axis=1)
        tips = [np.stack(tip, axis=1) for tip in ((a, ab, ca), (ab, b, bc), (ca, bc, c))]
        corners = np.concatenate([corners, *tips])
        sample = np.concatenate([sample, *[sample[coarse]] * 3])
    return corners, sample


def _light_on(
    points: Array, normals: Array, is_two_sided: Array, lights: LightTable
) -> tuple[Array, Array]:
    """Each point's brightness, and its mean cosine with the light that makes it so bright."""
    brightness, leaning = np.zeros((2, len(points)))
    for place, power, cone, inverse_range in zip(
        lights.places, lights.powers, lights.cones, lights.inverse_ranges, strict=True
    ):
        toward = place[:3] - place[3] * points  # For a sun, this is of length 1 everywhere.
        distance = np.linalg.norm(toward, axis=1)
        toward /= distance[:, None]
        share = (toward @ cone[:3] + cone[3]).clip(0, 1) ** 2
        share *= (1 - (distance * inverse_range) ** 4).clip(0, 1) / distance**2
        cosine = (normals * toward).sum(axis=1)
        cosine = np.where(is_two_sided, abs(cosine), cosine.clip(0))
        light = cosine * share * power.max() / np.pi
        brightness += light
        leaning += light * cosine
    return brightness, leaning / brightness
