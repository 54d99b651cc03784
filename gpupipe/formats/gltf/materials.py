"""glTF's materials, as `PBR` or `Unlit` ones."""

import dataclasses
from typing import Any

from gpupipe.common.arrays import Array
from gpupipe.common.color import srgb_to_linear
from gpupipe.formats.gltf.document import Entry
from gpupipe.formats.gltf.glossy import GLOSSY, GLOSSY_SLOTS, convert_glossy
from gpupipe.formats.gltf.staging import LIGHTS
from gpupipe.formats.gltf.textures import Textures, uv_name
from gpupipe.scene.materials import PBR, Material, Unlit

_UNLIT = "KHR_materials_unlit"
_SHEEN = 0.1  # About the share of its colour that cloth's fuzz returns, over all angles.
_MATT = 0.5  # From this roughness up, a face looks much the same from every side.


class Materials:
    """Converts each material once."""

    def __init__(self) -> None:
        self._textures = Textures()
        self._converted: dict[object, Material] = {}
        self.places: dict[Material, str] = {}  # Where in the file each comes from.

    def dress(self, primitive: Entry, uv_sets: tuple[str, ...]) -> tuple[Material, dict[str, str]]:
        """A primitive's material, and the attribute that fills each of the mesh's `uv_sets`."""
        has_own = "material" in primitive
        entry = primitive.link("material", "materials") if has_own else primitive.child("material")
        links, attributes = _texture_links(entry), primitive.child("attributes")
        # A file may number its sets as it likes. Those in use are packed into the mesh's.
        wanted = {uv_name(info) for info in links.values()} or {"TEXCOORD_0"}
        if len(wanted) < len(uv_sets):
            wanted.add("TEXCOORD_0")
        names = tuple(sorted(name for name in wanted if name in attributes))[: len(uv_sets)]
        key = (entry.place, names) if has_own else None
        if key not in self._converted:
            maps = {}
            for slot, info in links.items():
                if (name := uv_name(info)) in names:
                    maps[slot] = info, names.index(name)
                else:
                    why = "has too many sets of uvs" if name in attributes else "has no uvs for it"
                    entry.document.source.warn(f"{info.place} is left out of a mesh that {why}")
            # With no material, the file has not asked for back faces to vanish.
            sides = entry.flag("doubleSided") or not has_own
            self._converted[key] = self._convert(entry, maps, sides)
            self.places[self._converted[key]] = entry.place
        return self._converted[key], dict(zip(uv_sets, names, strict=False))

    def faceted(self, material: Material, primitive: Entry) -> Material | None:
        """The material lit once per triangle, or None where that could look different."""
        if not isinstance(material, PBR):
            return material
        has_lamps = bool(primitive.document.top.extension(LIGHTS))
        if has_lamps or material.roughness < _MATT or material.textures.keys() - {"texture"}:
            return None
        if material not in self._converted:
            self._converted[material] = dataclasses.replace(material, shading="flat")
            self.places[self._converted[material]] = self.places[material]
        return self._converted[material]

    def _convert(self, entry: Entry, maps: dict[str, tuple[Entry, int]], sides: bool) -> Material:
        if (alpha_mode := entry.text("alphaMode", "OPAQUE")) not in ("OPAQUE", "MASK", "BLEND"):
            raise entry.error(f"unknown alphaMode {alpha_mode!r:.40}")
        pbr = entry.child("pbrMetallicRoughness")
        options: dict[str, Any] = {
            "color": pbr.numbers("baseColorFactor", (1, 1, 1, 1)).clip(0, 1),
            "alpha_mode": alpha_mode.lower(),
            "alpha_cutoff": entry.clamped("alphaCutoff", 0.5, 0, 2),
            "double_sided": sides,
        }
        if _model(entry) == GLOSSY:
            own = {s: maps.pop(s) for s in GLOSSY_SLOTS if s in maps}
            options |= convert_glossy(entry.extension(GLOSSY), self._textures, own)
        options |= {slot: self._textures.texture(*link) for slot, link in maps.items()}
        if _model(entry) == _UNLIT:
            return Unlit(**options)
        if _model(entry) != GLOSSY:
            options["metallic"] = pbr.clamped("metallicFactor", 1)
            options["roughness"] = pbr.clamped("roughnessFactor", 1)
            options["color"][:3] += self._sheen(entry, pbr.child("baseColorTexture"))
        # A glow texture is mostly dark. Without it, the whole surface would shine.
        if "emissiveTexture" not in entry or options.get("emissive_texture"):
            options["emissive"] = entry.numbers("emissiveFactor", (0, 0, 0)).clip(0, 1e6)
        brighter = entry.extension("KHR_materials_emissive_strength")
        glass = entry.extension("KHR_materials_transmission")
        if entry.extension("KHR_materials_volume").clamped("thicknessFactor", 0, 0, 1e20) > 0:
            options["ior"] = entry.extension("KHR_materials_ior").clamped("ior", 1.5, 1, 10)
        return PBR(
            **options,
            emissive_strength=brighter.clamped("emissiveStrength", 1, 0, 1e20),
            normal_scale=entry.child("normalTexture").clamped("scale", 1, -1e6, 1e6),
            occlusion_strength=entry.child("occlusionTexture").clamped("strength", 1),
            transmission=glass.clamped("transmissionFactor", 0),
        )

    def _sheen(self, entry: Entry, base: Entry) -> Array:
        """What to add to the base colour. Velvet is often black but for its sheen."""
        sheen, mean = entry.extension("KHR_materials_sheen"), self._textures.mean
        color = sheen.numbers("sheenColorFactor", (0, 0, 0)).clip(0, 1)
        if color.any():
            color *= srgb_to_linear(mean(sheen.child("sheenColorTexture"))[:3])
            # The base texture will multiply this, though it should not: make up for that.
            color *= _SHEEN / max(srgb_to_linear(mean(base)[:3]).max(), _SHEEN)
        return color


def _model(entry: Entry) -> str | None:
    """The extension that replaces metalness and roughness, if any. Even an empty one counts."""
    return next((name for name in (_UNLIT, GLOSSY) if name in entry.child("extensions")), None)


def _texture_links(entry: Entry) -> dict[str, Entry]:
    """The material's links to textures, by the slot that each fills."""
    owner, color, surface = (
        (entry.extension(GLOSSY), "diffuseTexture", "specularGlossinessTexture")
        if _model(entry) == GLOSSY
        else (entry.child("pbrMetallicRoughness"), "baseColorTexture", "metallicRoughnessTexture")
    )
    links = {"texture": owner.child(color)}
    if _model(entry) != _UNLIT:
        links["metallic_roughness_texture"] = owner.child(surface)
        glass = entry.extension("KHR_materials_transmission")
        links["transmission_texture"] = glass.child("transmissionTexture")
        for kind in ("normal", "occlusion", "emissive"):
            links[f"{kind}_texture"] = entry.child(f"{kind}Texture")
    return {slot: info for slot, info in links.items() if info}
