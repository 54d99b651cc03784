"""glTF's physically based materials, as the nearest Blinn-Phong or unlit ones."""

from typing import Any

import numpy as np

from gpupipe.formats.gltf_accessors import Attributes
from gpupipe.formats.gltf_document import Entry
from gpupipe.formats.gltf_textures import Textures, texture_uvs
from gpupipe.scene.arrays import Array
from gpupipe.scene.color import srgb_to_linear
from gpupipe.scene.materials import ALPHA_MODES, BlinnPhong, Material, Unlit

_SPECULAR_GLOSSINESS = "KHR_materials_pbrSpecularGlossiness"
_PLASTIC = 0.04  # The share of light that glTF's non-metals reflect.
# A true metal shows only its surroundings, and there are none here. So it keeps its base colour
# as paint, with a stronger highlight of that colour.
_METAL = 0.3
_SHARPEST = 400  # A narrower highlight of a point of light would slip between the pixels.
_GLASS_ALPHA = 0.3
_SHEEN = 0.1  # About the share of its colour that cloth's fuzz returns, over all angles.


class Materials:
    """Converts each material once."""

    def __init__(self) -> None:
        self._textures = Textures()
        self._converted: dict[tuple[str, bool], Material] = {}

    def dress(self, attributes: Attributes) -> tuple[Material | None, Array | None]:
        """A primitive's material, or None for the default, and the uvs that go with it."""
        primitive = attributes.primitive
        if "material" not in primitive:
            return None, texture_uvs(primitive.child("material"), attributes)
        entry = primitive.link("material", "materials")
        color, info, is_lit = _main_color(entry)
        uvs = texture_uvs(info, attributes)
        key = (entry.place, uvs is not None)
        if key not in self._converted:
            if info and uvs is None:
                entry.document.source.warn(f"{info.place} is left out of a mesh that has no uvs")
            texture = None if uvs is None else self._textures.texture(info)
            if is_lit:
                color[:3] += self._sheen(entry, info)
            options = {"texture": texture, **_coverage(entry, color)}
            self._converted[key] = (
                BlinnPhong(**options, **self._highlight(entry, color, info))
                if is_lit
                else Unlit(**options)
            )
        return self._converted[key], uvs

    def _sheen(self, entry: Entry, info: Entry) -> Array:
        """What to add to the base colour. Velvet is often black but for its sheen."""
        sheen, mean = entry.extension("KHR_materials_sheen"), self._textures.mean
        color = sheen.numbers("sheenColorFactor", (0, 0, 0)).clip(0, 1)
        color *= srgb_to_linear(mean(sheen.child("sheenColorTexture"))[:3])
        # The base texture will multiply this, though it should not: make up for that.
        color *= _SHEEN / max(srgb_to_linear(mean(info)[:3]).max(), _SHEEN)
        return color

    def _highlight(self, entry: Entry, color: Array, info: Entry) -> dict[str, Any]:
        """One highlight for the whole surface, from the means of its textures."""
        mean = self._textures.mean
        if _SPECULAR_GLOSSINESS in entry.child("extensions"):
            glossy = entry.extension(_SPECULAR_GLOSSINESS)
            texel = mean(glossy.child("specularGlossinessTexture"))
            specular = glossy.numbers("specularFactor", (1, 1, 1)) * srgb_to_linear(texel[:3])
            specular *= _METAL / max(specular.max(), _METAL)
            roughness = 1 - glossy.number("glossinessFactor", 1) * texel[3]
        else:
            pbr = entry.child("pbrMetallicRoughness")
            texel = mean(pbr.child("metallicRoughnessTexture"))
            roughness = pbr.number("roughnessFactor", 1) * texel[1]
            metallic = np.clip(pbr.number("metallicFactor", 1) * texel[2], 0, 1)
            tint = color[:3] * srgb_to_linear(mean(info)[:3])
            # The roughest metals get no more than plastic: so wide a highlight would only bleach.
            specular = _PLASTIC + metallic * _METAL * tint * np.clip(1 - roughness, 0, 1)
        # Walter et al. (2007) match the exponent to a microfacet width α = roughness².
        shininess = np.clip(2 / np.clip(roughness, 0.01, 1) ** 4 - 2, 2, _SHARPEST)
        return {"specular": specular.clip(0, 1), "shininess": shininess}


def _main_color(entry: Entry) -> tuple[Array, Entry, bool]:
    """The linear RGBA factor and the texture that show most, and whether lights affect them."""
    if _SPECULAR_GLOSSINESS in entry.child("extensions"):  # Even empty, it beats the fallback.
        glossy = entry.extension(_SPECULAR_GLOSSINESS)
        color, info = glossy.numbers("diffuseFactor", (1, 1, 1, 1)), glossy.child("diffuseTexture")
        if "specularGlossinessTexture" not in glossy and not color[:3].any():  # A metal.
            color[:3] = glossy.numbers("specularFactor", (1, 1, 1))
    else:
        pbr = entry.child("pbrMetallicRoughness")
        color, info = pbr.numbers("baseColorFactor", (1, 1, 1, 1)), pbr.child("baseColorTexture")
    color = color.clip(0, 1)
    if "KHR_materials_unlit" in entry.child("extensions"):
        return color, info, False
    strength = entry.extension("KHR_materials_emissive_strength").number("emissiveStrength", 1)
    glow = (entry.numbers("emissiveFactor", (0, 0, 0)) * strength).clip(0, 1)
    glow_info = entry.child("emissiveTexture")
    # A glow texture is mostly dark, with a few lamps, so it takes over only from a black surface.
    if glow.any() and glow.max() >= color[:3].max() * (20 if glow_info else 1):
        return np.append(glow, color[3]), glow_info or info, False
    return color, info, True


def _coverage(entry: Entry, color: Array) -> dict[str, Any]:
    """The colour with its alpha, and the options that say where the surface shows."""
    alpha_mode = entry.text("alphaMode", "OPAQUE").lower()
    if alpha_mode not in ALPHA_MODES:
        raise entry.error(f"unknown alphaMode {entry.text('alphaMode')!r:.40}")
    transmission = entry.extension("KHR_materials_transmission").number("transmissionFactor", 0)
    if transmission > 0:
        alpha = 1 if alpha_mode == "opaque" else color[3]
        color = np.append(color[:3], alpha * (1 - min(transmission, 1) * (1 - _GLASS_ALPHA)))
        alpha_mode = "blend"
    return {
        "color": color,
        "alpha_mode": alpha_mode,
        "alpha_cutoff": max(entry.number("alphaCutoff", 0.5), 0),
        "double_sided": entry.flag("doubleSided"),
    }
