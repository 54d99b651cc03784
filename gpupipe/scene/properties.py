"""What an animation can change of a node besides its place: its material, light or camera."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.common.color import parse_color
from gpupipe.scene.camera import Camera, focal_of
from gpupipe.scene.lights import Light
from gpupipe.scene.materials import TEXTURE_SLOTS, Material

if TYPE_CHECKING:
    from gpupipe.scene.node import Node

# For each path: how many numbers it has, and the range that a spline's overshoot is kept within.
PROPERTIES = {
    "material.color": (4, 0, 1),
    "material.emissive": (3, 0, 1e6),
    "material.emissive_strength": (1, 0, 1e20),
    "material.alpha_cutoff": (1, 0, 2),
    "material.normal_scale": (1, -1e6, 1e6),
    **{f"material.{name}": (1, 0, 1) for name in ("metallic", "roughness", "transmission")},
    "material.occlusion_strength": (1, 0, 1),
    **{
        f"material.{slot}.{part}": (width, -1e6, 1e6)
        for slot in TEXTURE_SLOTS
        for part, width in (("offset", 2), ("rotation", 1), ("scale", 2))
    },
    "light.color": (3, 0, 1),
    "light.intensity": (1, 0, 1e30),
    "light.range": (1, 1e-15, 1e15),
    "light.inner_angle": (1, 0, 90),
    "light.outer_angle": (1, 0.01, 90),
    "camera.fov_y": (1, 1e-6, 179.9),
}


class NodeContent(NamedTuple):
    """What a node holds. None of it ever changes, so a track swaps in changed copies."""

    content: Any
    material: Material | None

    @staticmethod
    def of(node: "Node") -> "NodeContent":
        """As it is now."""
        return NodeContent(node._content, node.material if node.mesh else None)

    def put_on(self, node: "Node") -> None:
        """Give the node whichever of these it does not have."""
        if self.material is not None and self.material is not node.material:
            node.material = self.material
        if isinstance(self.content, Light) and self.content is not node.light:
            node.light = self.content
        if isinstance(self.content, Camera):
            node._content = self.content

    def has(self, path: str) -> bool:
        """Whether there is such a property here."""
        return self.value(path) is not None

    def value(self, path: str) -> Array | None:
        """A property's numbers, or None if there is no such property here."""
        owner, name, *part = path.split(".")
        if owner == "camera":
            lens = self.content
            if not (isinstance(lens, Camera) and lens.is_perspective and lens.focal_per_height):
                return None
            return np.array([math.degrees(2 * math.atan(0.5 / lens.focal_per_height))])
        value = getattr(self.material if owner == "material" else self.content, name, None)
        if value is None:
            return None
        if part:
            return _texture_parts(value.transform)[part[0]]
        width = PROPERTIES[path][0]
        return np.array([value]) if width == 1 else parse_color(value)[:width]

    def changed(self, values: dict[str, Array]) -> "NodeContent":
        """A copy with new values for some properties."""
        changes: dict[str, dict[str, Any]] = {}
        for path, value in values.items():
            owner, _, name = path.rpartition(".")
            value = value.clip(*PROPERTIES[path][1:])
            changes.setdefault(owner, {})[name] = value if len(value) > 1 else float(value[0])
        content, material = self
        if "camera" in changes:
            content = replace(content, focal_per_height=focal_of(changes["camera"]["fov_y"]))
        if light := changes.get("light"):
            if hasattr(content, "inner_angle"):  # The cones may cross between two keys.
                inner = light.get("inner_angle", content.inner_angle)
                light["inner_angle"] = min(inner, light.get("outer_angle", content.outer_angle))
            content = replace(content, **light)
        if material is not None:
            own = changes.get("material", {})
            for slot, texture in material.textures.items():
                if moved := changes.get(f"material.{slot}"):
                    matrix = texture_matrix(**_texture_parts(texture.transform) | moved)
                    own[slot] = replace(texture, transform=matrix)
            material = replace(material, **own)
        return NodeContent(content, material)


def texture_matrix(offset: Any, rotation: Any, scale: Any) -> Array:
    """(2,3): scale, turn by radians, then shift. The turn is anticlockwise with v downward."""
    angle = np.ravel(rotation)[0]
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    return np.column_stack([turn * scale, offset])


def _texture_parts(matrix: Array) -> dict[str, Array]:
    """The arguments from which `texture_matrix` gives this one back. A mirror is put on v."""
    (a, b, _), (c, d, _) = matrix
    angle = math.atan2(-c, a)
    scale = math.hypot(a, c), b * math.sin(angle) + d * math.cos(angle)
    return {"offset": matrix[:, 2], "rotation": np.array([angle]), "scale": np.array(scale)}
