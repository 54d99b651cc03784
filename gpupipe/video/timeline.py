"""What each frame of a video shows: the scene's pose, and where the camera stands."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property

import numpy as np

from gpupipe.common.arrays import Array, Size, frozen, number
from gpupipe.drawing.framing import without_strays
from gpupipe.drawing.viewpoints import camera_for
from gpupipe.errors import ArgumentError
from gpupipe.scene.animation import Clip
from gpupipe.scene.bounds import tight_bounds
from gpupipe.scene.camera import Camera, box_corners
from gpupipe.scene.graph import Scene, pick
from gpupipe.scene.mesh import Mesh
from gpupipe.scene.posed import PosedMesh
from gpupipe.scene.properties import NodeContent
from gpupipe.scene.shapes import transform
from gpupipe.scene.sprites import Points

TURN_SECONDS = 6
MAX_FRAMES = 1_000_000
_MEASURED_TRIANGLES = 10_000_000  # Over all poses. More would take seconds to go through.
_MARGIN = 1.06
_TOWARD = (0, 0.35, 1)  # A turntable starts at the front, and looks down by about 20°.


class Timeline:
    """A timeline of `count` frames. The one after the last would be the first again."""

    def __init__(
        self,
        scene: Scene,
        camera: Camera | int | str | None,
        size: Size,
        turntable: bool,
        clip: int | str | Clip | None,
        fps: float,
        seconds: float | None,
    ) -> None:
        camera_for(scene, None if isinstance(camera, int | str) else camera, size)  # Checks both.
        if isinstance(camera, int | str):
            camera = pick(camera, list(scene.cameras), "camera")
        if not (clip is None or isinstance(clip, Clip)):
            clip = scene.animations[pick(clip, [c.name for c in scene.animations], "animation")]
        if clip is None and not turntable:
            raise ArgumentError("nothing would move: ask for a turntable, an animation, or both")
        self._scene, self._camera, self._size = scene, camera, size
        self._turntable, self._clip = turntable, clip
        self.fps = number(fps, "fps", 0.01, 1000)
        self._seconds = self._own_length() if seconds is None else number(seconds, "seconds", 1e-3)
        if self._seconds * self.fps > MAX_FRAMES:
            raise ArgumentError(
                f"{self._seconds:g} seconds at {self.fps:g} frames a second is more than the limit "
                f"of {MAX_FRAMES:,} frames: lower seconds or fps"
            )
        self.count = max(round(self._seconds * self.fps), 1)

    def set_up(self, index: int) -> Camera:
        """Pose the scene for a frame, and give its camera."""
        # Measuring runs through all the poses, so it comes first.
        camera = self._framing if self._camera is None else self._camera
        axis = self._boxes[0].mean(axis=0) if self._turntable else None
        self._pose(index)
        if isinstance(camera, int):
            camera = list(self._scene.cameras.values())[camera]
        if axis is None:
            return camera
        turn = _turn(-360 * index / self.count)  # The model seems to turn anticlockwise from above.
        eye, rotation = axis + turn @ (camera.eye - axis), camera.rotation @ turn.T
        return replace(camera, eye=frozen(eye), rotation=frozen(rotation))

    def _own_length(self) -> float:
        duration = self._clip.duration if self._clip else 0
        if not self._turntable:
            return duration
        # A whole number of plays to a turn, so that both come round together.
        return duration * max(round(TURN_SECONDS / duration), 1) if duration else TURN_SECONDS

    def _pose(self, index: int) -> None:
        if self._clip is not None:
            self._scene.animate(self._seconds * index / self.count, self._clip, loop=True)

    @cached_property
    def _boxes(self) -> Array:
        """The box around all poses and, for a turntable, that of the scene turned by 45°."""
        turns = [np.eye(3), _turn(45)] if self._turntable else [np.eye(3)]
        boxes, poses = [], self.count if self._clip else 1
        meshes = {node: node.mesh for node in self._scene.nodes if node.mesh}
        shapes: dict[Mesh, Mesh] = {}
        if poses * sum(mesh.triangle_count for mesh in set(meshes.values())) > _MEASURED_TRIANGLES:
            rigid = {mesh for mesh in meshes.values() if not isinstance(mesh, PosedMesh)}
            shapes = {mesh: _crate(mesh) for mesh in rigid if np.isfinite(mesh.bounds).all()}
        for index in range(poses):
            self._pose(index)
            placed = without_strays(self._scene.placed_meshes())
            placed = [(shapes.get(mesh, mesh), transforms) for mesh, transforms in placed]
            boxes.append([tight_bounds([(m, turn @ t) for m, t in placed]) for turn in turns])
        return np.stack([np.min(boxes, axis=0)[:, 0], np.max(boxes, axis=0)[:, 1]], axis=1)

    @cached_property
    def _framing(self) -> Camera:
        box, aspect = self._boxes[0], self._size[0] / self._size[1]
        if not self._turntable:
            return Camera.framing(box, aspect)
        # In a turn the model sweeps out a cylinder. Frame its section along the line of sight...
        center = box.mean(axis=0)
        radius = _radius(box - center, self._boxes[1] - _turn(45) @ center)
        half = np.array([0, box[1, 1] - center[1], radius])
        camera = Camera.framing([center - half, center + half], aspect, toward=_TOWARD)
        # ...and back away until its rims fit from side to side too.
        rims = [
            center - camera.eye + _turn(angle) @ (radius, height, 0)
            for angle in range(-90, 90, 3)
            for height in (-half[1], half[1])
        ]
        x, _, z = camera.rotation @ np.transpose(rims)
        lens = camera.intrinsics(self._size)
        back = (x * lens.fx / lens.cx * _MARGIN - z).max(initial=0)
        return replace(camera, eye=frozen(camera.eye - back * camera.rotation[2]))


@contextmanager
def pose_kept(scene: Scene) -> Iterator[None]:
    """Put back, afterwards, all that playing an animation changes."""
    playing, places = scene._playing, {node: node.transform for node in scene.nodes}
    looks = {node: NodeContent.of(node) for node in scene.nodes}
    bent = {n.mesh for n in scene.nodes if isinstance(n.mesh, PosedMesh)}
    poses = {mesh: (mesh.joint_matrices, mesh.morph_weights) for mesh in bent}
    try:
        yield
    finally:
        scene._playing = playing
        for node, place in places.items():
            if node.transform is not place:
                node.transform = place
            looks[node].put_on(node)
        for mesh, (joints, weights) in poses.items():
            if mesh.joint_matrices is not joints or mesh.morph_weights is not weights:
                mesh.pose(np.insert(joints, 3, (0, 0, 0, 1), axis=1), weights)


def _crate(mesh: Mesh) -> Mesh:
    """The corners of a mesh's box: a looser fit, but one that takes no time to measure."""
    return Points(box_corners(mesh.bounds))


def _turn(degrees: float) -> Array:
    """(3,3), about the upward axis."""
    return transform(rotate=(0, degrees, 0))[:3, :3]


def _radius(box: Array, turned: Array) -> float:
    """How far from the upward axis a point can be that lies in a box, and in one turned by 45°."""
    # Every direction is within 22.5° of one of the boxes' eight.
    reach = abs(np.array([box, turned])[..., ::2]).max() / np.cos(np.radians(22.5))
    return float(min(reach, np.hypot(*abs(box[:, ::2]).max(axis=0))))
