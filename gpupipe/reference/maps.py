"""Applies a material's textures to fragments. The twin of kernels/shading/maps.cuh."""

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.reference.materials import Fragment
from gpupipe.reference.surface import Surface, interpolate, unit
from gpupipe.reference.texture import clamp, mix, sample, turn
from gpupipe.reference.vertex import dot
from gpupipe.scene.materials import TEXTURE_SLOTS, Lit, Material
from gpupipe.scene.texture import Texture

# When the three axes lie this close to one plane, only rounding says which way round they are.
FLAT_ANGLE = 1e-4


class Coordinates:
    """One set of UVs at the corners and at the fragments, and their change over a `step`."""

    def __init__(self, surface: Surface, uv_set: int, step: float) -> None:
        self.corner = surface.gather(surface.geometry.attribute("uvs2" if uv_set else "uvs"))
        self.uv = interpolate(surface.weights, self.corner)
        areas = (surface.areas_at(offset) for offset in ((0, 0), (step, 0), (0, step)))
        here, right, below = (
            interpolate(a * (1 / (a[0] + a[1] + a[2])), self.corner) for a in areas
        )
        self.across, self.down = right - here, below - here


def find_tangents(surface: Surface, at: Coordinates, texture: Texture) -> tuple[Array, Array]:
    """How the surface runs as u and v grow, in world space. Zero where the UVs do not spread."""
    s1, s2 = (turn(texture, at.corner[:, k] - at.corner[:, 0]) for k in (1, 2))
    e1, e2 = surface.edge(1), surface.edge(2)
    area = s1[0] * s2[1] - s1[1] * s2[0]
    per_area = np.where(abs(area) > 1e-20, 1 / area, 0)
    return (e1 * s2[1] - e2 * s1[1]) * per_area, (e2 * s1[0] - e1 * s2[0]) * per_area


def apply_normal_map(
    material: Lit, surface: Surface, at: Coordinates, texel: Array, f: Fragment
) -> None:
    """The map's x is along u, and its y is up the image. On the back, all three axes turn round."""
    tangent, down = find_tangents(surface, at, material.normal_texture)
    if (is_given := surface.has("tangents")).any():
        given = interpolate(surface.weights, surface.gather(surface.geometry.attribute("tangents")))
        linear = surface.geometry.draws.transforms[surface.instance, :, :3]
        in_world = np.einsum("nij,jn->in", linear, given[:3])
        sign = (
            given[3]
            * np.where(surface.placed.is_mirrored[surface.instance], -1, 1)
            * surface.outside
        )
        tangent = np.where(is_given, in_world, tangent)
        down = np.where(is_given, np.cross(in_world, f.normal, axis=0) * sign, down)
    x = unit(tangent - f.normal * dot(f.normal, tangent))
    y = np.cross(f.normal, x, axis=0)
    y *= np.where(dot(y, down) > FLAT_ANGLE * abs(down).max(axis=0), -1, 1)
    tilt = (
        (x * (2 * texel[0] - 1) + y * (2 * texel[1] - 1)) * material.normal_scale * surface.outside
    )
    f.normal = unit(f.normal * np.maximum(2 * texel[2] - 1, 1e-3) + tilt)


def apply_bump_map(
    material: Lit, surface: Surface, at: Coordinates, height: Array, f: Fragment
) -> None:
    """Blinn (1978): the normal of the surface as it would be, raised by the height."""
    texture = material.bump_texture
    rows, columns, _ = texture.mipmap(False).levels[0].shape
    rise_u, rise_v = (
        sample(texture, False, at.uv, at.across, at.down, one)[0] - height
        for one in ((1, 0), (0, 1))
    )
    along_u, along_v = find_tangents(surface, at, texture)
    for_u, for_v = np.cross(along_v, f.normal, axis=0), np.cross(f.normal, along_u, axis=0)
    area = dot(along_u, for_u)
    lengths = abs(along_u).max(axis=0) * abs(along_v).max(axis=0)
    per_area = np.where(abs(area) > np.maximum(FLAT_ANGLE * lengths, 1e-30), 1 / area, 0)
    fade = clamp(10 * abs(area) / abs(np.cross(along_u, along_v, axis=0)).max(axis=0), 0, 1)
    slope = (for_u * rise_u * columns + for_v * rise_v * rows) * (per_area * fade**2)
    f.normal = unit(f.normal - slope * material.bump_height * surface.outside)


def apply_maps(material: Material, surface: Surface, step: float, f: Fragment) -> None:
    """Multiply in each texture, and the vertex colours."""
    sets = {
        n: Coordinates(surface, n, step) for n in {t.uv_set for t in material.textures.values()}
    }
    for slot, texture in material.textures.items():
        at = sets[texture.uv_set]
        texel = sample(texture, TEXTURE_SLOTS[slot], at.uv, at.across, at.down)
        if slot == "texture" or not isinstance(material, Lit):
            f.color = f.color * texel
        elif slot == "emissive_texture":
            f.emissive = f.emissive * texel[:3]
        elif slot == "normal_texture":
            apply_normal_map(material, surface, at, texel, f)
        elif slot == "bump_texture":
            apply_bump_map(material, surface, at, texel[0], f)
        elif slot == "transmission_texture":
            f.transmission = f.transmission * texel[0]
        elif slot == "occlusion_texture":
            f.occlusion = mix(1, texel[0], material.occlusion_strength)
        else:
            f.roughness, f.metallic = f.roughness * texel[1], f.metallic * texel[2]
    if (is_painted := surface.has("colors")).any():
        paint = interpolate(surface.weights, surface.gather(surface.geometry.attribute("colors")))
        f.color = np.where(is_painted, f.color * paint, f.color)
