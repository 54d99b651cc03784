"""The Fragment stage: materials and lights. The twin of kernels/fragment/shade.cuh."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gpupipe.reference.surface import Surface, interpolate, unit
from gpupipe.reference.texture import sample
from gpupipe.reference.vertex import dot
from gpupipe.scene.arrays import Array
from gpupipe.scene.draws import DrawList
from gpupipe.scene.view import SUBPIXELS, View

DISCARDED = -1  # The alpha of a fragment that its mask has cut away.


class Materials:
    """Looks up properties of the material of each of a set of fragments."""

    def __init__(self, draws: DrawList, instance: Array) -> None:
        numbers, self.index = np.unique(draws.material_index[instance], return_inverse=True)
        self.present = [draws.materials[number] for number in numbers]
        shading = self.each(lambda m: getattr(m, "shading", "unlit"))
        self.is_unlit, self.is_flat = shading == "unlit", shading == "flat"
        self.is_gouraud = shading == "gouraud"

    def each(self, of_material: Callable[[Any], Any]) -> Array:
        """A value for each fragment, along the last axis."""
        return np.asarray(np.array([of_material(m) for m in self.present])[self.index].T)


def base_colors(draws: DrawList, surface: Surface, materials: Materials) -> Array:
    """The material's colour × the texture × the vertex colours."""
    base = materials.each(lambda m: m.linear_color)
    if textured := [(n, m.texture) for n, m in enumerate(materials.present) if m.texture]:
        uvs = surface.gather(surface.geometry.uvs)

        def uv_beside(step: list[int]) -> Array:
            areas = surface.spanned_areas(surface.subpixel + np.array(step, np.float32)[:, None])
            return interpolate(areas * (1 / (areas[0] + areas[1] + areas[2])), uvs)

        uv = interpolate(surface.weights, uvs)
        across, down = uv_beside([SUBPIXELS, 0]) - uv, uv_beside([0, SUBPIXELS]) - uv
        for number, texture in textured:
            at = materials.index == number
            base[:, at] *= sample(texture, uv[:, at], across[:, at], down[:, at])
    is_painted = np.array([mesh.colors is not None for mesh in draws.meshes])
    if is_painted.any():
        painted = base * interpolate(surface.weights, surface.gather(surface.geometry.colors))
        base = np.where(is_painted[draws.mesh_index[surface.instance]], painted, base)
    return base


def light_at(
    draws: DrawList, view: View, surface: Surface, materials: Materials, at: Array, base: Array
) -> Array:
    """The light that leaves the points with the weights `at` for the eye. In float64 view space."""
    rotation, lights = np.reshape(view.rotation, (3, 3)), draws.lights
    normal = unit(rotation @ surface.normals_at(at, materials.is_flat))
    clip = interpolate(at.astype(np.float64), surface.clip)
    per_fx, per_fy, cx, cy, skew = view.lens
    y = (clip[1] - cy * surface.rule.w(clip[2])) * per_fy
    position = np.array([(clip[0] - cx * surface.rule.w(clip[2]) - skew * y) * per_fx, y, clip[2]])
    to_eye = unit(-position) if view.is_perspective else np.c_[[0, 0, -1]]

    shininess = materials.each(lambda m: getattr(m, "shininess", 1.0))
    specular = materials.each(lambda m: getattr(m, "linear_specular", np.zeros(3)))
    color = base * lights.ambient.astype(np.float64)[:, None]
    for (*place, is_point), power in zip(lights.places, lights.powers, strict=True):
        if not lights.in_view_space:
            place = list(rotation @ (place - np.multiply(view.eye, is_point)))
        offset = np.c_[place] - position * is_point
        to_light = unit(offset)
        received = np.maximum(dot(normal, to_light), 0) / (dot(offset, offset) + 1e-30)
        highlight = dot(normal, unit(to_light + to_eye)).clip(0, 1) ** shininess
        reflected = base / np.pi + specular * (shininess + 8) / (8 * np.pi) * highlight
        color += power[:, None] * received * reflected
    return np.asarray(color)


def apply_lights(
    draws: DrawList, view: View, surface: Surface, materials: Materials, base: Array
) -> Array:
    """Light at the pixel (Phong), at the centre (flat), or at the corners and mixed (Gouraud)."""
    at = np.where(materials.is_flat, 1 / 3, surface.weights)
    color = light_at(draws, view, surface, materials, at, base)
    if materials.is_gouraud.any():
        corners = np.eye(3, dtype=np.float32)[:, :, None]
        lit = np.array([light_at(draws, view, surface, materials, one, base) for one in corners])
        color = np.where(materials.is_gouraud, dot(lit, surface.weights), color)
    return np.where(materials.is_unlit, base, color)


def shade(draws: DrawList, view: View, surface: Surface) -> Array:
    """(4,N) premultiplied linear colours."""
    materials = Materials(draws, surface.instance)
    base = base_colors(draws, surface, materials)
    color = apply_lights(draws, view, surface, materials, base[:3])
    mode = materials.each(lambda m: m.effective_alpha_mode)
    alpha = np.where(mode == "blend", np.minimum(base[3], 1), 1)
    is_cut = (mode == "mask") & (base[3] < materials.each(lambda m: np.float32(m.alpha_cutoff)))
    return np.array([*(color * alpha), np.where(is_cut, DISCARDED, alpha)], np.float32)
