"""Which materials and lights the OpenGL peer shades as gpupipe does, and how it holds them."""

from typing import Any

import numpy as np

import gpupipe as gp
from gpupipe.bench.contender import Unsupported
from gpupipe.bench.peers import batches
from gpupipe.bench.peers.gl_scene import MAPS, map_transform
from gpupipe.common.color import linear_to_srgb
from gpupipe.drawing.draws import DrawList
from gpupipe.drawing.lighting import LightTable
from gpupipe.scene.materials import TEXTURE_SLOTS, Material

GL_SRGB8_ALPHA8 = 0x8C43
_FINISH = "metallic", "roughness", "normal_scale", "occlusion_strength"


def is_sunlit_lambert(draws: DrawList) -> bool:
    """Whether lambert.glsl is enough: bare `gp.Lambert` surfaces, under one sun and no more."""
    lights = draws.lights
    return (
        [type(light) for light in lights.sources] == [gp.DirectionalLight]
        and not (lights.is_rich or lights.ambient.any())
        and all(mesh.is_surface and mesh.colors is None for mesh in draws.meshes)
        and all(type(one) is gp.Lambert and batches.is_simply_lit(one) for one in draws.materials)
        and not any(one.textures or one.is_layered for one in draws.materials)
    )


def lambert_defines(material: Material, lights: LightTable) -> dict[str, str]:
    """The constants of lambert.glsl."""
    brightest = material.linear_color[:3] * lights.powers[0] / np.pi
    vectors = {"TO_SUN": lights.places[0, :3], "BRIGHTEST": brightest}
    return {name: ", ".join(map(str, vector)) for name, vector in vectors.items()}


def require_drawable(draws: DrawList) -> None:
    """Refuse a scene that needs more than shade.glsl has."""
    if any(mesh.sprite[0] == 2 for mesh in draws.meshes):
        raise Unsupported("it draws no lines")
    pairs = np.unique(np.column_stack([draws.mesh_index, draws.material_index]), axis=0).tolist()
    if not all(_is_drawable(draws.meshes[i], draws.materials[j]) for i, j in pairs):
        raise Unsupported("it lacks some of these materials: add --plain")
    casters = [type(light) for light in draws.lights.sources if light.shadows]
    if draws.lights.cones[:, :3].any() or casters not in ([], [gp.DirectionalLight]):
        raise Unsupported("it lacks some of these lights: add --plain")


def uniforms(material: Material) -> dict[str, Any]:
    """The material's numbers, by their names in shade.glsl."""
    values: dict[str, Any] = {
        "base": material.linear_color,
        "cutoff": float(material.alpha_cutoff),
        "glow": getattr(material, "linear_emissive", np.zeros(3)),
        "finish": [getattr(material, name, 1.0) for name in _FINISH],
        "move_maps": map_transform(material),
    }
    if isinstance(material, gp.BlinnPhong):
        terms = batches.surface_terms(material)
        values |= {"highlight": terms[3:6], "shininess": terms[6]}
    return values


def upload_textures(context: Any, material: Material) -> dict[int, Any]:
    """The material's maps by texture unit: 8 bits a channel, as is usual."""
    units = {}
    for slot, texture in material.textures.items():
        is_color = TEXTURE_SLOTS[slot]
        texels = texture.mipmap(is_color).levels[0] / np.float32(65535)
        if is_color:
            texels[..., :3] = linear_to_srgb(texels[..., :3])
        pixels = np.rint(texels * 255).astype(np.uint8)
        layout = {"internal_format": GL_SRGB8_ALPHA8} if is_color else {}
        units[list(MAPS).index(slot)] = uploaded = context.texture(
            pixels.shape[1::-1], 4, pixels, **layout
        )
        uploaded.repeat_x, uploaded.repeat_y = (wrap == "repeat" for wrap in texture.wrap)
        if texture.is_mipmapped:
            uploaded.build_mipmaps()
    return units


def _is_drawable(mesh: gp.Mesh, material: Material) -> bool:
    if not mesh.is_surface:
        is_unlit = isinstance(material, gp.Unlit) or mesh.normals is None
        return is_unlit and not (material.textures or material.is_layered or material.shader)
    return (
        getattr(material, "shading", "phong") == "phong"
        and not (material.shader or material.wireframe is not None or material.has_glints)
        and material.blend == "over"
        and material.effective_alpha_mode != "dither"
        and all(
            slot in MAPS
            and one.filter in ("bilinear", "trilinear")
            and "mirror" not in one.wrap
            and one.uv_set == 0
            and np.array_equal(one.transform, map_transform(material))
            for slot, one in material.textures.items()
        )
    )
