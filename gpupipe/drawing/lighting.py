"""A scene's lights as one table, and the cameras from which their shadows are drawn."""

import math
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.errors import ArgumentError
from gpupipe.maths.pose import look_at
from gpupipe.scene.camera import Camera
from gpupipe.scene.environment import Environment, studio
from gpupipe.scene.lights import (
    DEFAULT_LIGHTS,
    AmbientLight,
    BouncedLight,
    DirectionalLight,
    DirectLight,
    EnvironmentLight,
    Light,
    PointLight,
    SpotLight,
)
from gpupipe.scene.node import Node, placements

MAX_SHADOW_LIGHTS = 64
_MARGIN = 4  # Texels at a shadow map's edge, for the filter to reach into.
_WIDEST_SPOT = 60  # Past this many degrees, one map would be too coarse in its middle.
_ORIGIN, _AXES = np.zeros(3), np.eye(3)


class Surroundings(NamedTuple):
    """A panorama, and whom it lights: "all", only "pbr" materials, or only "metals"."""

    environment: Environment
    power: Array
    reach: str
    turn: Array  # From world space to the panorama's.


class Shadow(NamedTuple):
    """One light's maps: one, or six facing +x, -x, +y and so on. All share an eye and a lens."""

    light: int
    size: int
    cameras: list[Camera]


@dataclass
class LightTable:
    """A row for each instance of each direct light. The ambient ones are summed."""

    ambient: Array  # (3,)
    sources: list[DirectLight]
    places: Array  # (L,4): a position and 1, or the unit direction to the light and 0.
    powers: Array  # (L,3)
    cones: Array  # (L,4): cone · (direction to the light, 1), clamped and squared, is its share.
    inverse_ranges: Array
    in_view_space: bool  # The default lights turn with the camera.
    surroundings: Surroundings | None  # The one that was asked for.
    has_ambient: bool

    @property
    def has_shadows(self) -> bool:
        """Whether any light casts them."""
        return any(light.shadows for light in self.sources)

    @property
    def is_rich(self) -> bool:
        """Whether there is more than plain ambient, point and directional light."""
        is_shaped = self.inverse_ranges.any() or (self.cones != (0, 0, 0, 1)).any()
        return bool(is_shaped or self.surroundings or self.has_shadows)

    def environment(self, has_pbr: bool) -> Surroundings | None:
        """The panorama in use. Metals only reflect, so with nothing else they get the studio."""
        if self.surroundings or not has_pbr or (self.has_ambient and not self.in_view_space):
            return self.surroundings
        return Surroundings(
            studio(), np.full(3, 0.45), "pbr" if self.in_view_space else "metals", np.eye(3)
        )

    def shadows(self, box: list[list[float]]) -> list[Shadow]:
        """The maps for a scene within `box`."""
        shadows = []
        for row, light in enumerate(self.sources):
            if light.shadows and box and self.places[row].any():
                shadows.append(
                    Shadow(row, *_shadow_cameras(light, self.places[row], self.cones[row], box))
                )
        return shadows


def light_table(nodes: list[Node]) -> LightTable:
    """The lights of these nodes or, if there are none, the default ones."""
    casting = sum(n.instance_count for n in nodes if getattr(n.light, "shadows", False))
    if casting > MAX_SHADOW_LIGHTS:
        raise ArgumentError(
            f"at most {MAX_SHADOW_LIGHTS} lights can have shadows=True, not {casting:,}"
        )
    lights: dict[Node, Light] = {node: node.light for node in nodes if node.light}
    placed = [*zip(lights.values(), placements(lights), strict=True)]
    ambient = np.zeros(3, np.float32)
    panoramas: list[Surroundings] = []
    bounced: list[Surroundings] = []
    sources: list[DirectLight] = []
    rows = [np.zeros((0, 12))]
    for light, transforms in placed or [(light, np.eye(4)[None, :3]) for light in DEFAULT_LIGHTS]:
        if isinstance(light, DirectLight):
            sources += [light] * len(transforms)
            rows.append(_rows(light, transforms))
        elif isinstance(light, EnvironmentLight):
            (bounced if isinstance(light, BouncedLight) else panoramas).extend(
                Surroundings(light.image, light.power, "all", _unit(t[:, :3].T))
                for t in transforms[:2]
            )
        else:
            ambient += light.power * len(transforms)
    if len(panoramas) > 1:
        raise ArgumentError("a scene has at most one EnvironmentLight: add their images together")
    table = np.concatenate(rows)
    places, powers, cones, ranges = table[:, :4], table[:, 4:7], table[:, 7:11], table[:, 11]
    has_ambient = any(isinstance(light, AmbientLight) for light, _ in placed)
    return LightTable(
        ambient, sources, places, powers.astype(np.float32), cones, ranges, not placed,
        next(iter(panoramas + bounced), None), has_ambient,
    )  # fmt: skip


def _rows(light: DirectLight, transforms: Array) -> Array:
    rows = np.zeros((len(transforms), 12))
    rows[:, 4:7], rows[:, 10] = light.power, 1
    if isinstance(light, DirectionalLight | SpotLight):
        back = _unit(transforms[:, :, :3] @ -np.asarray(light.direction))
    if not isinstance(light, PointLight):
        rows[:, :3] = back
        return rows
    rows[:, :3], rows[:, 3] = transforms @ np.append(light.position, 1), 1
    rows[:, 11] = 1 / light.range if light.range else 0
    if isinstance(light, SpotLight):  # As KHR_lights_punctual recommends.
        inner, outer = np.cos(np.radians([light.inner_angle, light.outer_angle]))
        scale = 1 / max(inner - outer, 1e-3)
        rows[:, 7:10], rows[:, 10] = back * scale, -outer * scale
    return rows


def _unit(rows: Array) -> Array:
    return np.asarray(rows / np.maximum(np.sqrt((rows * rows).sum(axis=1, keepdims=True)), 1e-300))


def _shadow_cameras(
    light: DirectLight, place: Array, cone: Array, box: list[list[float]]
) -> tuple[int, list[Camera]]:
    is_narrow = (
        isinstance(light, SpotLight) and light.outer_angle <= _WIDEST_SPOT and cone[:3].any()
    )
    size = light.shadow_size or (1024 if place[3] and not is_narrow else 2048)
    usable = 1 - 2 * _MARGIN / size
    if place[3]:
        half_angle = light.outer_angle if isinstance(light, SpotLight) and is_narrow else 45
        focal = usable * 0.5 / math.tan(math.radians(half_angle))
        turns = [_facing(-cone[:3])] if is_narrow else _cube_turns()
        return size, [Camera(place[:3], turn, True, None, None, focal) for turn in turns]
    low, high = np.array(box)
    turn, center = _facing(-place[:3]), (low + high) / 2
    reach = abs(turn) @ (high - center)
    breadth = max(2 * reach[:2].max(), 1e-20)
    eye = center - (reach[2] + breadth / 8) * turn[2]
    return size, [Camera(eye, turn, False, None, None, usable / breadth)]


def _facing(ahead: Array) -> Array:
    return look_at(_ORIGIN, ahead, _AXES[abs(ahead).argmin()])[1]


@cache
def _cube_turns() -> list[Array]:
    return [_facing(sign * axis) for axis in _AXES for sign in (1, -1)]
