"""Materials on the device."""

from collections.abc import Sequence

from gpupipe.common.arrays import Array
from gpupipe.devices import layouts
from gpupipe.devices.layouts import CONSTANTS
from gpupipe.drawing.draws import DrawList
from gpupipe.pipeline.resources import shaders
from gpupipe.pipeline.resources.shaders import UniformStore
from gpupipe.pipeline.resources.textures import TextureStore
from gpupipe.scene.materials import PBR, TEXTURE_SLOTS, BlinnPhong, Lit, Material

# Each field of the Material struct that is simply an attribute, if the material has it.
_ATTRIBUTES = {
    "color": "linear_color",
    "specular": "linear_specular",
    "emissive": "linear_emissive",
    "wireframe": "linear_wireframe",
    **{
        name: name
        for name in (
            *("shininess", "metallic", "roughness", "transmission", "wire_width", "alpha_cutoff"),
            *("normal_scale", "bump_height", "occlusion_strength", "ior"),
            *("double_sided", "is_layered", "is_cutout", "blocks_light"),
        )
    },
}


def material_table(
    materials: Sequence[Material], textures: TextureStore, uniforms: UniformStore
) -> tuple[Array, str]:
    """A Material struct for each, and the text that defines their fragment shaders, if any."""
    table = layouts.records("Material", len(materials))
    for field, attribute in _ATTRIBUTES.items():
        column = table[field]
        for row, material in enumerate(materials):
            column[row] = getattr(material, attribute, 0)
    table["shininess"] = table["shininess"].clip(1)
    programs: dict[str, int] = {}
    text = ""
    for record, material in zip(table, materials, strict=True):
        model = _model(material)
        record["alpha_mode"] = CONSTANTS[f"ALPHA_{material.effective_alpha_mode.upper()}"]
        record["blend"], record["is_pbr"] = (
            CONSTANTS[f"BLEND_{material.blend.upper()}"],
            model == "PBR",
        )
        if isinstance(material, Lit):
            record["shading"] = CONSTANTS[material.shading.upper()]
            record["program"] = CONSTANTS[f"PROGRAM_{model.upper()}"]
        for index, (slot, holds_color) in enumerate(TEXTURE_SLOTS.items()):
            if texture := getattr(material, slot, None):
                record["textures"][index] = textures.address(texture, holds_color)
        if material.shader and material.shader.shades:
            if (key := shaders.definition(material.shader, model, "")) not in programs:
                text += shaders.definition(material.shader, model, f"Shader{len(programs)}")
                programs[key] = len(programs)
            record["program"] = CONSTANTS["FIRST_USER_PROGRAM"] + programs[key]
            record["uniforms"] = uniforms.buffer(material.shader).address
    calls = " ".join(f"X({number}, Shader{number})" for number in programs.values())
    return table, text and f"{text}#define USER_SHADERS(X) {calls}\n"


def shading_features(draws: DrawList, has_vertex_colors: bool) -> frozenset[str]:
    """What the kernels need compiled in: see kernels/common/features.cuh."""
    used = draws.materials_in_use()
    has_shaders = any(material.shader and material.shader.shades for material in draws.materials)
    if any(map(_has_effects, used)):
        return frozenset({"SPECIAL_EFFECTS", "FULL_SHADING", "TEXTURED"})
    if (
        has_shaders
        or any(map(_needs_full_shading, used))
        or draws.lights.is_rich
        or draws.is_sprite.any()
    ):
        return frozenset({"FULL_SHADING", "TEXTURED"})
    return frozenset({"TEXTURED"} if has_vertex_colors or any(m.texture for m in used) else ())


def _has_effects(material: Material) -> bool:
    return (
        material.wireframe is not None
        or getattr(material, "shading", None) == "gouraud"
        or any(
            s == "bump_texture" or t.filter == "anisotropic" for s, t in material.textures.items()
        )
    )


def _needs_full_shading(material: Material) -> bool:
    return isinstance(material, Lit) and (
        isinstance(material, PBR)
        or material.shading != "phong"
        or bool(material.linear_emissive.any())
        or any(slot != "texture" for slot in material.textures)
    )


def _model(material: Material) -> str:
    """The struct in kernels/shading/materials.cuh that shades it."""
    if isinstance(material, PBR | BlinnPhong):
        return "PBR" if isinstance(material, PBR) else "BlinnPhong"
    return "Lambert" if isinstance(material, Lit) else "Unlit"
