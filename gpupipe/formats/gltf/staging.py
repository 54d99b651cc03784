"""glTF's lights and cameras. Both point along their node's −Z."""

import math

from gpupipe.errors import ArgumentError
from gpupipe.formats.gltf.document import Entry
from gpupipe.scene.camera import Camera
from gpupipe.scene.lights import DirectionalLight, Light, PointLight, SpotLight

LIGHTS = "KHR_lights_punctual"
_POSE = (0, 0, 0), (0, 0, -1), (0, 1, 0)


def read_light(entry: Entry) -> Light:
    """A light of KHR_lights_punctual."""
    kind, color = entry.text("type"), entry.numbers("color", (1, 1, 1)).clip(0, 1)
    intensity = entry.clamped("intensity", 1, 0, 1e30)
    if kind == "directional":
        return DirectionalLight(color=color, intensity=intensity)
    reach = entry.clamped("range", 0, 0, 1e15) or None  # Some exporters write 0 for no limit.
    if kind == "point":
        return PointLight(color=color, intensity=intensity, range=reach)
    if kind != "spot":
        raise entry.error(f"unknown type of light {kind!r:.40}")
    cone = entry.child("spot")
    outer = cone.clamped("outerConeAngle", math.pi / 4, 1e-3, math.pi / 2)
    return SpotLight(
        color=color,
        intensity=intensity,
        range=reach,
        inner_angle=math.degrees(cone.clamped("innerConeAngle", 0, 0, outer)),
        outer_angle=math.degrees(outer),
    )


def read_camera(entry: Entry) -> Camera | None:
    """The camera, or None and a warning. The picture's shape sets its width, not the file."""
    if (kind := entry.text("type")) not in ("perspective", "orthographic"):
        raise entry.error(f"unknown type of camera {kind!r:.40}")
    lens = entry.child(kind)
    planes = lens.number("znear", 0) or None, lens.number("zfar", 0) or None
    try:
        if kind == "perspective":
            return Camera.perspective(*_POSE, math.degrees(lens.number("yfov")), *planes)
        return Camera.orthographic(*_POSE, 2 * abs(lens.number("ymag")), *planes)
    except ArgumentError as error:
        entry.document.source.warn(f"{entry.place} is left out: {error}")
        return None
