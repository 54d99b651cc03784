"""Lights on the device, with their shadow maps and the panorama."""

from typing import NamedTuple

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.devices import layouts
from gpupipe.devices.base import Buffer, Device
from gpupipe.devices.layouts import CONSTANTS
from gpupipe.drawing.lighting import LightTable, Shadow, Surroundings
from gpupipe.pipeline.resources.light_tree import with_bounds
from gpupipe.scene.camera import Camera
from gpupipe.scene.environment import Environment


class SceneLights(NamedTuple):
    """What passes need to know of a scene's lights."""

    table: Buffer | None  # Of WorldLight.
    total: int
    in_view_space: bool
    ambient: list[float]
    has_shadows: bool
    has_lamps: bool
    has_ranges: bool
    panorama: Buffer | None


NO_LIGHTS = SceneLights(None, 0, False, [0, 0, 0], False, False, False, None)


class LightStore:
    """Buffers keep their addresses while lights only move, so recorded launches stay valid."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._buffers: dict[str, Buffer] = {}
        self._environment: Environment | None = None
        # Shadow maps that are out of date: each one's camera, size and address.
        self.maps_to_draw: list[tuple[Camera, int, int]] = []
        self.shadow_buffers: list[Buffer] = []  # Each light's maps, end to end.

    def update(self, lights: LightTable, box: list[list[float]], has_pbr: bool) -> SceneLights:
        """Upload the lights of a scene within `box`."""
        table = layouts.records(
            "WorldLight",
            len(lights.places),
            place=lights.places[:, :3],
            is_point=lights.places[:, 3],
            power=lights.powers,
            cone=lights.cones,
            per_range=lights.inverse_ranges,
        )
        self.maps_to_draw, self.shadow_buffers = [], []
        for shadow in lights.shadows(box):
            table["shadow"][shadow.light] = self._shadow_map(shadow).address
        table = with_bounds(table)
        surroundings = lights.environment(has_pbr)
        return SceneLights(
            self._put("lights", table),
            len(table),
            lights.in_view_space,
            lights.ambient.tolist(),
            bool(self.maps_to_draw),
            bool(table["is_point"].any()),
            bool(table["per_range"].any()),
            surroundings and self._panorama(surroundings),
        )

    def _shadow_map(self, shadow: Shadow) -> Buffer:
        size, cameras = shadow.size, shadow.cameras
        face_bytes = 4 * size * size
        depths = self._room(f"depths {shadow.light}", face_bytes * len(cameras) + 16)
        self.shadow_buffers.append(
            Buffer(
                depths.address,
                face_bytes * len(cameras),
                depths.storage[: face_bytes * len(cameras)],
            )
        )
        self.maps_to_draw += [
            (one, size, depths.address + i * face_bytes) for i, one in enumerate(cameras)
        ]
        record = layouts.records(
            "ShadowMap",
            depths=depths,
            eye=cameras[0].eye,
            axes=np.concatenate([camera.rotation for camera in cameras] * (6 // len(cameras))),
            focal=cameras[0].intrinsics((size, size)).fx,
            size=size,
            faces=len(cameras),
            is_perspective=cameras[0].is_perspective,
        )
        return self._put(f"shadow {shadow.light}", record)

    def _panorama(self, surroundings: Surroundings) -> Buffer:
        if surroundings.environment is not self._environment:
            self._put("reflections", surroundings.environment.reflections)
            self._environment = surroundings.environment
        record = layouts.records(
            "Panorama",
            reflections=self._buffers["reflections"],
            turn=surroundings.turn,
            power=surroundings.power,
            reach=CONSTANTS[f"REACH_{surroundings.reach.upper()}"],
        )
        return self._put("panorama", record)

    def _room(self, name: str, nbytes: int) -> Buffer:
        if name not in self._buffers or self._buffers[name].nbytes < nbytes:
            self._buffers[name] = self._device.allocate(nbytes)
        return self._buffers[name]

    def _put(self, name: str, array: Array) -> Buffer:
        self._device.write(buffer := self._room(name, array.nbytes), array)
        return buffer
