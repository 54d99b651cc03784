"""Lights, in glTF's units. They never change: move one through its node's transform."""

from dataclasses import dataclass, field
from typing import Any

from gpupipe.common.arrays import Array, finite, number
from gpupipe.common.color import Color, parse_color
from gpupipe.errors import ArgumentError
from gpupipe.scene.environment import Environment, studio


@dataclass(frozen=True, eq=False, kw_only=True)
class Light:
    """What all lights share. `intensity` scales their `color`, in linear light."""

    color: Color = "white"
    intensity: float = 1.0
    power: Array = field(init=False, repr=False)  # Linear RGB: colour × intensity.

    def __post_init__(self) -> None:
        self._set(
            "power", parse_color(self.color)[:3] * number(self.intensity, "intensity", high=1e30)
        )

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)


@dataclass(frozen=True, eq=False)
class AmbientLight(Light):
    """Light from all sides. At intensity 1, a matt surface shows its own colour."""


@dataclass(frozen=True, eq=False)
class EnvironmentLight(Light):
    """Light from a panorama, or from a built-in photo studio if `image` is None.

    `image` is equirectangular, with +y at the top and -z in the middle: a path, uint8 sRGB, or
    linear floats of any brightness. A scene has at most one. Its node's transform turns it.
    """

    image: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.image, Environment):
            self._set("image", studio() if self.image is None else Environment(self.image))


@dataclass(frozen=True, eq=False)
class BouncedLight(EnvironmentLight):
    """What `gp.load` adds to a file's lights. Only one counts, and any other panorama wins."""


@dataclass(frozen=True, eq=False, kw_only=True)
class DirectLight(Light):
    """Light from one place or direction. With `shadows`, it has maps `shadow_size` pixels wide."""

    shadows: bool = False
    shadow_size: int | None = None  # Left out: 2048, or 1024 for each of a point light's six.

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.shadow_size is not None:
            self._set("shadow_size", int(number(self.shadow_size, "shadow_size", 16, 16384)))

    def _check_direction(self, direction: Any) -> None:
        self._set("direction", vector := finite(direction, "direction", (3,)))
        if not vector.any():
            raise ArgumentError("a light's direction must not be (0, 0, 0)")


@dataclass(frozen=True, eq=False)
class PointLight(DirectLight):
    """A bulb of `intensity` candela at `position`. It fades as 1/r², and to 0 at any `range`."""

    position: Any = (0, 0, 0)
    range: float | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set("position", finite(self.position, "position", (3,)))
        if self.range is not None:
            self._set("range", number(self.range, "range", 1e-15, 1e15))


@dataclass(frozen=True, eq=False)
class SpotLight(PointLight):
    """A point light that fades out from `inner_angle` to `outer_angle` degrees off `direction`."""

    direction: Any = (0, 0, -1)
    inner_angle: float = 0.0
    outer_angle: float = 45.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_direction(self.direction)
        self._set("outer_angle", number(self.outer_angle, "outer_angle", 0.01, 90))
        self._set("inner_angle", number(self.inner_angle, "inner_angle", 0, self.outer_angle))


@dataclass(frozen=True, eq=False)
class DirectionalLight(DirectLight):
    """A sun of `intensity` lux, shining along `direction`. π lux lights white to 1."""

    direction: Any = (0, 0, -1)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_direction(self.direction)


# For scenes with no lights. They turn with the camera, so the directions are in view space:
# x right, y down, z ahead. A key from above left, and a weak fill from the right.
DEFAULT_LIGHTS = (
    AmbientLight(intensity=0.16),
    DirectionalLight((0.45, 0.65, 0.6), intensity=2.2),
    DirectionalLight((-0.8, -0.1, 0.45), intensity=0.6),
)
