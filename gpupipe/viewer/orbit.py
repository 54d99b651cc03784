"""Between the browser's camera and ours.

The browser's controls have fixed speeds and limits, which suit a scene a few units wide at the
origin. So they move in a space of their own, and only this file knows the scene's size and place.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gpupipe.common.arrays import Array, Size, finite
from gpupipe.drawing.framing import framed_bounds
from gpupipe.drawing.viewpoints import camera_for
from gpupipe.errors import ArgumentError
from gpupipe.scene.animation import rotation_matrices
from gpupipe.scene.camera import Camera
from gpupipe.scene.graph import Scene

_DISTANCE = 4  # From the first eye to the pivot, in the browser's units.
_ROOM = 1.15  # Framing is tight, and a model needs some room to turn in.
_MAX_PIXELS, _MAX_SIDE = 3840 * 2160, 8192  # A larger canvas stretches the frame.


class Pose(NamedTuple):
    """A browser's camera, in its own space, and the size of its canvas."""

    position: tuple[float, ...]
    wxyz: tuple[float, ...]
    canvas: Size

    @property
    def size(self) -> Size:
        """That of a sharp frame."""
        width, height = self.canvas
        return scaled(
            self.canvas,
            min(1, math.sqrt(_MAX_PIXELS / (width * height)), _MAX_SIDE / max(width, height)),
        )


class Orbit:
    """The browser's origin is the first pivot. It starts at `start`, and looks there."""

    def __init__(self, scene: Scene, camera: Camera | None) -> None:
        bounds, size = framed_bounds(scene), _own_size(camera)
        first = Camera.framing(bounds, 1) if camera is None else camera_for(scene, camera, size)
        if not first.is_perspective:
            raise ArgumentError("the viewer's camera has perspective: give such a one, or none")
        ahead, center = first.rotation[2], bounds.mean(axis=0)
        distance = float((center - first.eye) @ ahead)
        if camera is None:
            self._pivot, distance = center, distance * _ROOM
        else:  # From inside a scene, its middle may be very near, or behind.
            distance = max(distance, float(np.linalg.norm(bounds[1] - bounds[0])) / 8) or 1.0
            self._pivot = first.eye + distance * ahead
        self._scale, self.start = distance / _DISTANCE, -_DISTANCE * ahead
        self.fov = 2 * math.atan(size[1] / 2 / first.intrinsics(size).fy)

    def camera(self, pose: Pose) -> Camera:
        """The field of view spans the canvas's shorter side, so that no window crops the model."""
        _, down, ahead = rotation_matrices(np.roll(pose.wxyz, -1)).T
        lens = {"fov_x" if pose.canvas[0] < pose.canvas[1] else "fov_y": math.degrees(self.fov)}
        # Aimed at the origin and then moved: far out, eye + ahead would round the direction.
        aimed = Camera.perspective((0, 0, 0), ahead, -down, **lens)
        eye = self._pivot + self._scale * np.array(pose.position)
        return replace(aimed, eye=finite(eye, "the camera's position", (3,)))

    def point(self, camera: Camera, size: Size, x: int, y: int, depth: float) -> Array:
        """Where the surface at a pixel lies in the browser's space."""
        lens = camera.intrinsics(size)
        ray = np.array([(x + 0.5 - lens.cx) / lens.fx, (y + 0.5 - lens.cy) / lens.fy, 1])
        return np.asarray((camera.eye - self._pivot + depth * ray @ camera.rotation) / self._scale)


def scaled(size: Size, factor: float) -> Size:
    """The nearest size that has any pixels."""
    return max(round(size[0] * factor), 1), max(round(size[1] * factor), 1)


def _own_size(camera: Camera | None) -> Size:
    return camera.calibration[1] if isinstance(camera, Camera) and camera.calibration else (1, 1)
