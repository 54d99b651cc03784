"""From whatever a user gave as the camera, to one or many that fit the image."""

from collections.abc import Iterable, Sequence
from typing import Any

from gpupipe.common.arrays import Size
from gpupipe.drawing.framing import framed_bounds
from gpupipe.errors import ArgumentError
from gpupipe.scene.camera import Camera
from gpupipe.scene.cameras import Cameras
from gpupipe.scene.graph import Scene


def checked_cameras(given: Any, size: Size | None = None) -> Camera | Sequence[Camera]:
    """One camera, or several from any iterable or from (N,4,4) poses, that fit this size."""
    cameras: Camera | Sequence[Camera]
    if isinstance(given, Camera):
        cameras, lenses = given, [given]
    elif isinstance(given, Cameras) or getattr(given, "ndim", 0) == 3:
        cameras = many = given if isinstance(given, Cameras) else Cameras.from_poses(given)
        lenses = [*many[:1]]
    else:
        cameras = lenses = list(given) if isinstance(given, Iterable) else [given]
    if not lenses:
        raise ArgumentError("there are no cameras: give at least one")
    for camera in lenses:
        if not isinstance(camera, Camera):
            raise ArgumentError(
                "camera must be a gp.Camera, a list of them, a gp.Cameras or (N,4,4) poses, "
                f"not {type(given).__name__}: {given!r:.60}"
            )
        if size and camera.calibration:
            camera.intrinsics(size)
    return cameras


def cameras_for(scene: Scene, cameras: Any, size: Size) -> Camera | Sequence[Camera]:
    """Check both arguments, and frame the scene if there is no camera."""
    if not isinstance(scene, Scene):
        raise ArgumentError(
            f"scene must be a gp.Scene, not {type(scene).__name__}: "
            "make one with gp.load(path), or with gp.Scene() and scene.add(mesh)"
        )
    if cameras is None:
        return Camera.framing(framed_bounds(scene), size[0] / size[1])
    return checked_cameras(cameras, size)


def camera_for(scene: Scene, camera: Camera | None, size: Size) -> Camera:
    """The same, where only one camera will do."""
    if not isinstance(one := cameras_for(scene, camera, size), Camera):
        raise ArgumentError("camera must be one gp.Camera here, and not several")
    return one
