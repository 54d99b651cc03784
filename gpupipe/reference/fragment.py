"""The Fragment stage, for points of one material. The twin of kernels/fragment/fragment.cuh."""

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.drawing.settings import Settings
from gpupipe.drawing.view import View
from gpupipe.maths.subpixels import SUBPIXELS
from gpupipe.reference.lights import Lighting, gather_light
from gpupipe.reference.maps import apply_maps
from gpupipe.reference.materials import Fragment, transmitted
from gpupipe.reference.surface import Surface, interpolate, unit
from gpupipe.reference.texture import clamp, mix
from gpupipe.scene.materials import PBR, Lit, Material

DISCARDED = -1  # The `through` of a fragment that is cut away.


def locate(view: View, surface: Surface, at: Array, is_flat: bool) -> tuple[Array, Array, Array]:
    """The position, normal and direction to the eye of the points with the weights `at`."""
    position = surface.to_world @ (
        interpolate(at.astype(np.float32), surface.clip) - np.c_[view.shift]
    )
    to_eye = unit(-position) if view.is_perspective else -np.c_[view.rotation[6:]]
    return position, surface.normals_at(at, np.array(is_flat)), to_eye


def apply_lights(
    lighting: Lighting, view: View, material: Lit, surface: Surface, f: Fragment
) -> Array:
    """Light at the pixel (Phong), at the centre (flat), or at the corners and mixed (Gouraud)."""

    def light_at(weights: Array) -> Array:
        f.position, f.normal, f.to_eye = locate(
            view, surface, weights[:, None], material.shading == "flat"
        )
        return gather_light(lighting, view, material, surface, f)

    if material.shading == "gouraud":
        corners = np.stack([light_at(corner) for corner in np.eye(3, dtype=np.float32)], axis=1)
        return interpolate(surface.weights, corners)
    if material.shading == "flat":
        return light_at(np.full(3, 1 / 3, np.float32))
    return gather_light(lighting, view, material, surface, f)


def wire_cover(material: Material, surface: Surface) -> Array:
    """How much of each pixel the wireframe covers."""
    areas = surface.areas_at((0, 0))
    x, y = (surface.areas_at(step) - areas for step in ((SUBPIXELS, 0), (0, SUBPIXELS)))
    sign = np.where(areas[0] + areas[1] + areas[2] < 0, -1, 1)
    distance = (areas * sign / np.sqrt(x * x + y * y + 1e-30)).min(axis=0)
    cover = np.minimum(clamp(material.wire_width / 2 + 0.5 - distance, 0, 1), material.wire_width)
    return np.where(surface.is_sprite, 0, cover * material.linear_wireframe[3])


def dither_threshold(subpixel: Array) -> Array:
    """Bayer's 8×8 matrix: any share of its thresholds is spread evenly."""
    matrix = np.zeros((1, 1))
    for _ in range(3):
        matrix = np.block([[4 * matrix, 4 * matrix + 2], [4 * matrix + 3, 4 * matrix + 1]])
    x, y = subpixel.astype(int) // SUBPIXELS % 8
    return np.asarray((matrix[y, x] + 0.5) / 64)


def shade(
    lighting: Lighting, view: View, settings: Settings, material: Material, surface: Surface
) -> Array:
    """(2,3,N): each fragment's light, and how much of what lies behind it lets through."""
    mode, count = material.effective_alpha_mode, len(surface.instance)
    f = Fragment(
        *locate(view, surface, surface.weights, is_flat=False),
        color=material.linear_color[:, None].repeat(count, axis=1),
        emissive=getattr(material, "linear_emissive", np.zeros(3))[:, None],
        metallic=np.array([getattr(material, "metallic", 0.0)]),
        roughness=np.array([getattr(material, "roughness", 0.0)]),
        occlusion=np.ones(1),
        transmission=np.array([getattr(material, "transmission", 0.0)]),
    )
    apply_maps(material, surface, settings.texture_step if mode == "opaque" else SUBPIXELS, f)
    light = f.color[:3]
    if isinstance(material, Lit):
        lit = (apply_lights(lighting, view, material, surface, f) + f.emissive) * settings.exposure
        light = np.where(surface.takes_light, lit, light)

    alpha = clamp(f.color[3], 0, 1) if mode == "blend" else np.ones(count)
    wire = wire_cover(material, surface) if material.wireframe is not None else np.zeros(count)
    light, alpha = (
        mix(light * alpha, material.linear_wireframe[:3, None], wire),
        mix(alpha, 1, wire),
    )
    through = np.tile(1 - alpha, (3, 1))
    if isinstance(material, PBR) and material.transmission:
        through += transmitted(f) * (alpha - wire) * surface.takes_light
    if material.blend == "add":
        through[:] = 1
    elif material.blend == "multiply":
        light, through = 0 * light, through + np.maximum(light, 0)
    if mode in ("mask", "dither"):
        cutoff = (
            np.float32(material.alpha_cutoff)
            if mode == "mask"
            else dither_threshold(surface.subpixel)
        )
        through[:, f.color[3] < cutoff] = DISCARDED
    return np.array([light, through], np.float32)
