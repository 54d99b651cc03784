"""Cameras. Inside gpupipe, view space is OpenCV's: x right, y down, z ahead."""

import itertools
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gpupipe.common.arrays import Array, Size, finite, frozen, image_size, number
from gpupipe.errors import ArgumentError
from gpupipe.maths.distortion import Distortion
from gpupipe.maths.pose import look_at, opencv_pose


class Intrinsics(NamedTuple):
    """pixel = (fx·x + skew·y, fy·y) / w + (cx, cy). w is z in perspective, and 1 otherwise."""

    fx: float
    fy: float
    cx: float
    cy: float
    skew: float = 0.0


@dataclass(frozen=True, eq=False)
class Camera:
    """A viewpoint and a lens. Make one with `perspective`, `orthographic` or `from_opencv`.

    `near` and `far` are distances along the view axis. Left as None, they cut nothing that lies
    ahead of the eye.
    """

    eye: Array
    rotation: Array  # World to view space: its rows are right, down and ahead.
    is_perspective: bool
    near: float | None
    far: float | None
    # Exactly one of these three describes the lens.
    focal_per_height: float | None = None
    focal_per_width: float | None = None
    calibration: tuple[Intrinsics, Size] | None = None
    distortion: Distortion | None = None  # Only with a calibration.

    @staticmethod
    def perspective(
        eye: Any,
        target: Any,
        up: Any = (0, 1, 0),
        fov_y: float | None = None,
        near: float | None = None,
        far: float | None = None,
        *,
        fov_x: float | None = None,
    ) -> "Camera":
        """Look from `eye` at `target`, with `up` towards the image's top.

        Give `fov_y` (45° by default) or `fov_x`, in degrees. For `near` and `far`, see `Camera`.
        """
        if fov_x is not None and fov_y is not None:
            raise ArgumentError("give fov_y or fov_x, not both: the image's shape sets the other")
        pose, planes = _look_at(eye, target, up), _planes(near, far, is_perspective=True)
        if fov_x is not None:
            return Camera(*pose, True, *planes, focal_per_width=focal_of(fov_x, "fov_x"))
        focal = focal_of(45 if fov_y is None else fov_y, "fov_y")
        return Camera(*pose, True, *planes, focal_per_height=focal)

    @staticmethod
    def orthographic(
        eye: Any,
        target: Any,
        up: Any = (0, 1, 0),
        height: float = 2,
        near: float | None = None,
        far: float | None = None,
    ) -> "Camera":
        """Look along parallel rays. The image shows `height` scene units from top to bottom.

        `eye`, `target`, `up`, `near` and `far` are as in `perspective`.
        """
        pose, planes = _look_at(eye, target, up), _planes(near, far, is_perspective=False)
        return Camera(*pose, False, *planes, focal_per_height=1 / number(height, "height", 1e-30))

    @staticmethod
    def from_opencv(
        K: Any,
        R: Any,
        t: Any,
        size: Size = (640, 480),
        near: float | None = None,
        far: float | None = None,
        *,
        distortion: Any = None,
        fisheye: bool = False,
    ) -> "Camera":
        """OpenCV's camera, pixel ~ `K` (`R`·p + `t`), calibrated for images of `size`.

        `distortion` has the coefficients of cv2.projectPoints or, with `fisheye`, of cv2.fisheye.
        For `near` and `far`, see `Camera`.
        """
        k, rotation = finite(K, "K", (3, 3)), finite(R, "R", (3, 3))
        shift = finite(np.ravel(t) if np.shape(t) == (3, 1) else t, "t", (3,))
        if k[1, 0] or k[2].tolist() != [0, 0, 1] or min(k[0, 0], k[1, 1]) <= 0:
            raise ArgumentError(
                f"K must be [[fx, s, cx], [0, fy, cy], [0, 0, 1]] with fx, fy > 0, not {k.tolist()}"
            )
        (fx, skew, cx), (_, fy, cy), _ = k.tolist()
        # OpenCV's pixel centres lie on whole numbers, and ours half a pixel further on.
        calibration = Intrinsics(fx, fy, cx + 0.5, cy + 0.5, skew), image_size(size)
        return Camera(
            *opencv_pose(rotation, shift),
            True,
            *_planes(near, far, True),
            calibration=calibration,
            distortion=Distortion.checked(distortion, fisheye),
        )

    @staticmethod
    def framing(
        bounds: Any, aspect: float = 16 / 9, toward: Any = (0.6, 0.4, 1), fov_y: float = 35
    ) -> "Camera":
        """The camera that just shows the box `bounds`, from the side that `toward` points to.

        `aspect` is the image's width over its height, and `fov_y` is in degrees.
        """
        box = finite(bounds, "bounds", (2, 3))
        center = box.mean(axis=0)
        _, rotation = _look_at(toward, (0, 0, 0), (0, 1, 0))
        corners = rotation @ (box_corners(box) - center).T
        focal, margin = focal_of(fov_y, "fov_y"), 1.06
        slope = np.array([[number(aspect, "aspect", 1e-6)], [1]]) / (2 * focal * margin)
        # Push the frustum's sides in until each touches the box. Opposite ones meet at the eye.
        high, low = ((side * corners[:2] / slope - corners[2]).max(axis=1) for side in (1, -1))
        distance = (high + low).max() / 2 or 1.0
        eye = frozen(center + np.append(slope[:, 0] * (high - low) / 2, -distance) @ rotation)
        return Camera(eye, rotation, True, None, None, focal_per_height=focal)

    def intrinsics(self, size: Size) -> Intrinsics:
        """The lens in pixels, for an image of this `size`."""
        width, height = size
        if self.calibration is None:
            focal = (self.focal_per_height or 0) * height + (self.focal_per_width or 0) * width
            return Intrinsics(focal, focal, width / 2, height / 2)
        (fx, fy, cx, cy, skew), (own_width, own_height) = self.calibration
        sx, sy = width / own_width, height / own_height
        if abs(own_height * sx - height) >= 1 and abs(own_width * sy - width) >= 1:
            raise ArgumentError(
                f"the camera is calibrated for {own_width}x{own_height}, which does not scale to "
                f"{width}x{height}: render at a size of the same shape"
            )
        return Intrinsics(fx * sx, fy * sy, cx * sx, cy * sy, skew * sx)


def box_corners(box: Array) -> Array:
    """The (8,3) corners of a (2,3) box."""
    return np.array(list(itertools.product(*box.T)))


def focal_of(fov: float, name: str = "fov_y") -> float:
    """The focal length for a field of view in degrees, as a share of the image's side."""
    return 0.5 / math.tan(math.radians(number(fov, f"{name} in degrees", 1e-6, 179.9)) / 2)


def _planes(
    near: float | None, far: float | None, is_perspective: bool
) -> tuple[float | None, float | None]:
    if near is not None:
        near = number(near, "near", 1e-30 if is_perspective else 0, 1e30)
    if far is None or (isinstance(far, float) and far == math.inf):
        return near, None
    far = number(far, "far")
    if far <= (near or 0):
        raise ArgumentError(f"far ({far:g}) must lie beyond near ({near or 0:g})")
    return near, far


def _look_at(eye: Any, target: Any, up: Any) -> tuple[Array, Array]:
    return look_at(finite(eye, "eye", (3,)), finite(target, "target", (3,)), finite(up, "up", (3,)))
