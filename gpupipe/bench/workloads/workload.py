"""What a benchmark draws: a scene, and what changes from one frame to the next."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import gpupipe as gp
from gpupipe.common.arrays import Array

FRAME_RATE = 60  # Cameras move as far in a frame as they would in a viewer running at this rate.
# The sun's transform in each frame: it circles at 15° a second. Made here, so that it is not timed.
_SUN_TURNS = gp.transform(rotate=[(0, 15 * i / FRAME_RATE, 0) for i in range(24 * FRAME_RATE)])
CameraPath = Callable[[int], gp.Camera]


class Pose(NamedTuple):
    """One shape of a mesh that moves."""

    positions: Any
    normals: Any


@dataclass(frozen=True)
class Workload:
    """A scene and the camera of each frame."""

    name: str
    scene: gp.Scene
    camera: CameraPath
    poses: Sequence[Pose] = ()  # The scene's only mesh takes these in turn.
    sun: gp.Node | None = None  # A light that moves, so that no shadow map can be kept.
    options: Mapping[str, Any] = field(default_factory=dict)  # "samples" and "background".

    @property
    def primitive_count(self) -> int:
        """Its triangles, points and lines, counted once per instance."""
        return sum(n.mesh.triangle_count * n.instance_count for n in self.scene.nodes if n.mesh)

    def pose_index(self, frame: int) -> int:
        """Which of `poses` this frame shows, or 0 if there are none."""
        return frame % max(len(self.poses), 1)

    def move(self, frame: int) -> None:
        """Put the scene in this frame's pose, as a user's program would."""
        if self.poses:
            mesh = next(node.mesh for node in self.scene.nodes if node.mesh)
            mesh.positions, mesh.normals = self.poses[self.pose_index(frame)]
        if self.sun:
            self.sun.transform = _SUN_TURNS[frame % len(_SUN_TURNS)]


def swing(frame: int, seconds: float) -> float:
    """A smooth swing from 0 to 1 to -1 and back, which takes `seconds`."""
    return math.sin(2 * math.pi * frame / (seconds * FRAME_RATE))


def orbit(center: Any, distance: float, elevation: float, radius: float) -> CameraPath:
    """A turntable at 30° a second, `elevation` degrees above a body that fits within `radius`."""
    x, y, z = center
    reach = distance * math.cos(math.radians(elevation))
    height = distance * math.sin(math.radians(elevation))
    near, far = max(distance - radius, radius / 50), distance + radius

    def camera(frame: int) -> gp.Camera:
        angle = math.radians(30) * (1 + frame / FRAME_RATE)
        eye = x + reach * math.sin(angle), y + height, z + reach * math.cos(angle)
        return gp.Camera.perspective(eye, center, fov_y=40, near=near, far=far)

    return camera


def walk(start: Array, target: Array, far: float) -> CameraPath:
    """A third of the way to `target` and back, every 20 seconds."""

    def camera(frame: int) -> gp.Camera:
        eye = start + (target - start) * swing(frame, 40) ** 2 / 3
        return gp.Camera.perspective(eye, target, fov_y=60, near=far / 500, far=far)

    return camera


def fly_over(side: float, altitude: float, pitch: float) -> CameraPath:
    """A slow loop above the near edge of a square about the origin, looking `pitch` degrees down.

    `altitude` is a fraction of the square's side.
    """
    drop = math.tan(math.radians(pitch))

    def camera(frame: int) -> gp.Camera:
        x, y, z = 0.03 * swing(frame, 12), altitude, 0.5 - 0.04 * swing(frame, 24) ** 2
        eye = side * x, side * y, side * z
        target = side * (x - 0.5 * x * y), side * y * (1 - drop), side * (z - y)
        return gp.Camera.perspective(eye, target, fov_y=40, near=side / 50, far=2 * side)

    return camera


def sun(shadows: bool = False) -> gp.DirectionalLight:
    """A warm, low sun."""
    return gp.DirectionalLight((0.7, -0.65, -0.45), color="#fff3e0", intensity=2.9, shadows=shadows)


def daylit_scene(shadows: bool = False) -> gp.Scene:
    """An empty scene under a blue sky and the sun."""
    scene = gp.Scene()
    scene.add(gp.AmbientLight(color="#cfdfff", intensity=0.2))
    scene.add(sun(shadows))
    return scene
