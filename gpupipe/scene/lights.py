"""Lights, in glTF's units. They never change: move one through its node's transform."""

from dataclasses import dataclass, field
from typing import Any

from gpupipe.errors import ArgumentError
from gpupipe.scene.arrays import Array, finite, number
from gpupipe.scene.color import Color, parse_color


@dataclass(frozen=True, eq=False, kw_only=True)
class Light:
    """What all lights share."""

    color: Color = "white"
    intensity: float = 1.0
    power: Array = field(init=False, repr=False)  # Linear RGB: colour × intensity.

    def __post_init__(self) -> None:
        power = parse_color(self.color)[:3] * number(self.intensity, "intensity", high=1e30)
        object.__setattr__(self, "power", power)


@dataclass(frozen=True, eq=False)
class AmbientLight(Light):
    """Light from all sides. At intensity 1, a matt surface shows its own colour."""


@dataclass(frozen=True, eq=False)
class PointLight(Light):
    """A bulb of `intensity` candela. Its illuminance falls off as 1/r²."""

    position: Any = (0, 0, 0)

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "position", finite(self.position, "position", (3,)))


@dataclass(frozen=True, eq=False)
class DirectionalLight(Light):
    """A sun of `intensity` lux, shining along `direction`. π lux lights white to 1."""

    direction: Any = (0, 0, -1)

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "direction", finite(self.direction, "direction", (3,)))
        if not self.direction.any():
            raise ArgumentError("a light's direction must not be (0, 0, 0)")


# For scenes with no lights. They turn with the camera, so the directions are in view space:
# x right, y down, z ahead. A key from above left, and a weak fill from the right.
DEFAULT_LIGHTS = (
    AmbientLight(intensity=0.16),
    DirectionalLight((0.45, 0.65, 0.6), intensity=2.2),
    DirectionalLight((-0.8, -0.1, 0.45), intensity=0.6),
)
