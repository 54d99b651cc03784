"""What reaches each fragment from each light. The twin of kernels/shading/lights.cuh."""

from dataclasses import dataclass

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.drawing.lighting import LightTable, Shadow, Surroundings
from gpupipe.drawing.view import View
from gpupipe.reference import materials
from gpupipe.reference.materials import Fragment
from gpupipe.reference.surface import Surface, unit
from gpupipe.reference.texture import clamp, mix
from gpupipe.reference.vertex import dot
from gpupipe.scene.environment import LEVELS, SIDE, bilinear
from gpupipe.scene.materials import PBR, Material

SHADOW_LIFT, SHADOW_ADVANCE = 2.5, 3  # Texels.


@dataclass
class Lighting:
    """A scene's lights, ready for shading."""

    table: LightTable
    surroundings: Surroundings | None
    shadows: dict[int, tuple[Shadow, Array]]  # By light: its cameras and their (F,H,W) depths.


def shadow_share(shadow: Shadow, depths: Array, point: Array, face_normal: Array) -> Array:
    """How much of the light gets past its map, for points relative to the map's eye."""
    size, is_perspective = shadow.size, shadow.cameras[0].is_perspective
    focal = shadow.cameras[0].intrinsics((size, size)).fx
    point = (
        point
        + face_normal * (np.sqrt(dot(point, point)) if is_perspective else 1) * SHADOW_LIFT / focal
    )
    turned = np.array([camera.rotation @ point for camera in shadow.cameras])
    face = turned[:, 2].argmax(axis=0)
    x, y, depth = turned[face, :, np.arange(len(face))].T
    scale = focal / (np.maximum(depth, 1e-30) if is_perspective else 1)
    (across, column), (down, row) = (
        np.modf(clamp(v * scale + size / 2, 1, size - 1.5)) for v in (x, y)
    )

    def spline(t: Array) -> list[Array]:
        return [(1 - t) ** 2 / 2, 0.5 + t * (1 - t), t * t / 2]

    share = np.zeros(len(face))
    for j, i in np.ndindex(3, 3):
        nearest = depths[face, row.astype(int) + j - 1, column.astype(int) + i - 1]
        share += (
            ((nearest == 0) | (nearest >= depth - SHADOW_ADVANCE / scale))
            * spline(down)[j]
            * spline(across)[i]
        )
    return share


def unfolded(direction: Array) -> Array:
    """(2,N): where directions lie in an octahedral map, in texels."""
    d = direction / (abs(direction).sum(axis=0) + 1e-30)
    out = d[::2] + np.maximum(-d[1], 0) * np.where(d[::2] < 0, -1, 1)
    return clamp((out + 1) * (SIDE // 2), 0, SIDE - 1.001)


def panorama_light(
    surroundings: Surroundings, is_pbr: bool, f: Fragment
) -> tuple[Array | float, Array | float]:
    """What a matt surface gives back of the panorama, and what a mirror of this roughness does."""
    environment, power, reach, turn = surroundings
    stacked = environment.reflections.reshape(-1, SIDE, 4)[..., :3]
    diffuse: Array | float = 0.0
    if reach == "all" or (is_pbr and reach == "pbr"):
        x, y = unfolded(turn @ f.normal)
        diffuse = bilinear(stacked, x, y + (LEVELS - 1) * SIDE).T * power[:, None]
    if not is_pbr:
        return diffuse, 0.0
    x, y = unfolded(turn @ (2 * dot(f.normal, f.to_eye) * f.normal - f.to_eye))
    between, level = np.modf(clamp(f.roughness * (LEVELS - 1), 0, LEVELS - 1.001))
    sharper, blurrier = (bilinear(stacked, x, y + (level + k) * SIDE).T for k in (0, 1))
    return diffuse, mix(sharper, blurrier, between) * power[:, None] * (
        f.metallic if reach == "metals" else 1
    )


def gather_light(
    lighting: Lighting, view: View, material: Material, surface: Surface, f: Fragment
) -> Array:
    """All the light that leaves the fragments for the eye."""
    lights, eye = lighting.table, np.array(view.eye)
    diffuse = reflected = lights.ambient.astype(np.float64)[:, None]
    if lighting.surroundings:
        more = panorama_light(lighting.surroundings, isinstance(material, PBR), f)
        diffuse, reflected = diffuse + more[0], reflected + more[1]
    total = materials.ambient(material, f, diffuse, reflected)
    for index, (place, cone) in enumerate(zip(lights.places, lights.cones, strict=True)):
        to_light = (
            place[:3] @ np.reshape(view.rotation, (3, 3)) if lights.in_view_space else place[:3]
        )
        offset = (to_light - eye * place[3])[:, None] - f.position * place[3]
        direction, squared = unit(offset), dot(offset, offset) + 1e-30
        share = (cone[:3] @ direction + cone[3]).clip(0, 1) ** 2 / squared
        share *= (1 - squared**2 * lights.inverse_ranges[index] ** 4).clip(0, 1)
        if index in lighting.shadows:
            shadow, depths = lighting.shadows[index]
            face = np.cross(unit(surface.edge(1)), unit(surface.edge(2)), axis=0)
            face = unit(np.where(dot(face, face) > 0, face, f.normal))
            face *= np.where(dot(face, f.to_eye) < 0, -1, 1)
            share *= shadow_share(
                shadow, depths, f.position + (eye - shadow.cameras[0].eye)[:, None], face
            )
        total = (
            total
            + materials.light(material, f, direction)
            * share
            * lights.powers[index][:, None]
            / np.pi
        )
    return total
