"""Why a frame came out empty."""

from collections.abc import Sequence

import numpy as np

from gpupipe.common import journal
from gpupipe.common.arrays import Size
from gpupipe.drawing.draws import DrawList
from gpupipe.drawing.lens import lens_of
from gpupipe.scene.bounds import placed_boxes
from gpupipe.scene.camera import Camera, box_corners
from gpupipe.scene.graph import Scene


def why_empty(scene: Scene, camera: Camera, size: Size) -> str:
    """The likeliest reason, judged from a box around the scene."""
    with journal.lock:
        draws = DrawList(scene)
    if draws.triangle_count == 0:
        return "the scene has no triangles"
    boxes = np.array([mesh.bounds for mesh in draws.meshes])[draws.mesh_index]
    low, high = placed_boxes(boxes, draws.transforms)
    box = np.array([low.min(axis=1), high.max(axis=1)])
    if not np.isfinite(box).all():
        return "every triangle has a repeated or non-finite vertex"
    x, y, depth = camera.rotation @ (box_corners(box) - camera.eye).T
    if depth.max() <= 0:
        hint = "; OpenCV poses look along +z with y down, OpenGL's along -z with y up"
        return "all of the scene is behind the camera" + (hint if camera.calibration else "")
    if camera.near is not None and depth.max() < camera.near:
        return f"all of the scene is nearer than near={camera.near:g}"
    if camera.far is not None and depth.min() > camera.far:
        return f"all of the scene is beyond far={camera.far:g}"
    lens = lens_of(camera, size)
    (fx, fy, cx, cy, skew), size = (
        (lens.pinhole, lens.cells) if lens else (camera.intrinsics(size), size)
    )
    w = depth if camera.is_perspective else 1
    across, down = fx * x + skew * y + cx * w, fy * y + cy * w
    if any(side.max() < 0 for side in (across, size[0] * w - across, down, size[1] * w - down)):
        return "all of the scene is outside the field of view"
    if depth.min() > 0 and min(np.ptp(across / w), np.ptp(down / w)) < 1:
        return "the scene is less than a pixel across: it is far away, or seen edge-on"
    if not all(material.double_sided for material in draws.materials):
        return "no triangle in view faces the camera, and some materials are not double_sided"
    return "no triangle covers a pixel's centre, or all that do are fully transparent"


def empty_message(scene: Scene, cameras: Camera | Sequence[Camera], size: Size) -> str:
    """The warning for a call in whose frames nothing shows."""
    if isinstance(cameras, Camera):
        return f"nothing shows in this frame: {why_empty(scene, cameras, size)}"
    return f"nothing shows in any frame; in the first, {why_empty(scene, cameras[0], size)}"
