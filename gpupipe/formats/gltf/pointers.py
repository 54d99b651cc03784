"""KHR_animation_pointer: what a channel's JSON pointer means in a scene."""

import math
import re
from typing import NamedTuple, TypeAlias

from gpupipe.formats.gltf.document import Entry
from gpupipe.scene.node import Node

POINTER = "KHR_animation_pointer"
# The nodes that hold each material, light and camera, by its place in the file.
Holders: TypeAlias = dict[str, list[Node]]

_DEGREES = math.degrees(1)
_OBJECT = re.compile(r"/(materials|cameras|extensions/KHR_lights_punctual/lights)/(\d+)/(.*)")
_NODE = re.compile(r"/nodes/(\d{1,15})/(translation|rotation|scale|weights)")
_SLOTS = {
    "pbrMetallicRoughness/baseColorTexture": "texture",
    "pbrMetallicRoughness/metallicRoughnessTexture": "metallic_roughness_texture",
    "extensions/KHR_materials_transmission/transmissionTexture": "transmission_texture",
    **{f"{kind}Texture": f"{kind}_texture" for kind in ("normal", "occlusion", "emissive")},
}
_PATHS = {
    "pbrMetallicRoughness/baseColorFactor": "material.color",
    "pbrMetallicRoughness/metallicFactor": "material.metallic",
    "pbrMetallicRoughness/roughnessFactor": "material.roughness",
    "emissiveFactor": "material.emissive",
    "alphaCutoff": "material.alpha_cutoff",
    "normalTexture/scale": "material.normal_scale",
    "occlusionTexture/strength": "material.occlusion_strength",
    "extensions/KHR_materials_emissive_strength/emissiveStrength": "material.emissive_strength",
    "extensions/KHR_materials_transmission/transmissionFactor": "material.transmission",
    **{
        f"{link}/extensions/KHR_texture_transform/{part}": f"material.{slot}.{part}"
        for link, slot in _SLOTS.items()
        for part in ("offset", "rotation", "scale")
    },
    "color": "light.color",
    "intensity": "light.intensity",
    "range": "light.range",
    "spot/innerConeAngle": "light.inner_angle",
    "spot/outerConeAngle": "light.outer_angle",
    "perspective/yfov": "camera.fov_y",
}


class Property(NamedTuple):
    """Whose it is, a track's path, and the factor from the file's unit to the track's."""

    owner: str
    path: str
    factor: float


def pointer_of(target: Entry) -> str:
    """Empty if the channel has none."""
    return target.extension(POINTER).text("pointer", "")


def node_target(target: Entry) -> tuple[Entry, str] | None:
    """The node and the path, if the channel moves or morphs a node, by a pointer or plainly."""
    if found := _NODE.fullmatch(pointer_of(target)):
        target = Entry(target.document, {"node": int(found[1]), "path": found[2]}, target.place)
    if "node" not in target:
        return None
    return target.link("node", "nodes"), target.text("path")


def property_target(target: Entry) -> Property | None:
    """None if it is nothing that a track can change."""
    found = _OBJECT.fullmatch(pointer_of(target))
    if not found or found[3] not in _PATHS:
        return None
    path = _PATHS[found[3]]
    is_angle = path.endswith(("_angle", "fov_y"))
    return Property(f"{found[1].replace('/', '.')}[{found[2]}]", path, _DEGREES if is_angle else 1)
