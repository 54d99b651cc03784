"""The numbers that take one scene through one camera to one image. Every backend starts here."""

from typing import Any, NamedTuple

from gpupipe.common.arrays import Size
from gpupipe.drawing.lens import lens_of
from gpupipe.maths.floats import functions_for
from gpupipe.maths.pose import components
from gpupipe.maths.subpixels import SUBPIXELS
from gpupipe.scene.camera import Camera

_FLOAT32_MAX = 3.4e38


class View(NamedTuple):
    """clip = projection · (p − eye) + shift. Clip space is (x·w, y·w, depth), x and y in subpixels.

    w is the depth in perspective, and 1 otherwise. These are plain floats, since a warm frame has
    no time for NumPy's overhead on small arrays. For `Cameras`, those that differ are (N,) arrays.
    """

    eye: list[float]
    rotation: list[float]  # 3×3 by rows, from world to view space.
    projection: list[float]  # 3×3 by rows.
    shift: list[float]
    pixel_size: float  # In scene units, at a w of 1.
    near: float
    far: float
    depth_scale: float  # A power of two. scale/depth in perspective, or scale·depth, is at most 1.
    is_perspective: bool


def make_view(camera: Camera, size: Size, box: list[list[float]]) -> View:
    """The view of a scene that lies within `box`."""
    eye, (right, down, ahead) = components(camera.eye, 1), components(camera.rotation, 2)
    f, lens = functions_for(eye[0]), lens_of(camera, size)
    intrinsics = lens.pinhole if lens else camera.intrinsics(size)
    fx, fy, cx, cy, skew = [SUBPIXELS * value for value in intrinsics]
    px, py = (cx, cy) if camera.is_perspective else (0.0, 0.0)
    projection = [
        fx * right[0] + skew * down[0] + px * ahead[0],
        fx * right[1] + skew * down[1] + px * ahead[1],
        fx * right[2] + skew * down[2] + px * ahead[2],
        fy * down[0] + py * ahead[0],
        fy * down[1] + py * ahead[1],
        fy * down[2] + py * ahead[2],
        *ahead,
    ]

    farthest = 0.0
    for low, high, origin, step in zip(*box, eye, ahead, strict=True) if box else ():
        farthest += (f.where(step > 0, high, low) - origin) * step
    farthest = f.where(farthest > 0, f.minimum(f.maximum(farthest, 1e-20), 1e30), 1.0)
    if camera.is_perspective:
        near = camera.near or _power_of_two_below(farthest) * 2.0**-32
        depth_scale = _power_of_two_below(near)
    else:
        near = camera.near or 0.0
        depth_scale = 0.25 / _power_of_two_below(farthest)  # Half as much again, for rounding.
    return View(
        [*eye],
        [*right, *down, *ahead],
        projection,
        [cx - px, cy - py, 0.0],
        SUBPIXELS / fy,
        near,
        min(camera.far or _FLOAT32_MAX, _FLOAT32_MAX),
        depth_scale,
        camera.is_perspective,
    )


def _power_of_two_below(value: Any) -> Any:
    f = functions_for(value)
    return f.ldexp(0.5, f.frexp(value)[1])
