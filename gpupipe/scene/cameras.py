"""Many cameras with one lens, held as arrays. No Python runs for each of them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, overload

import numpy as np

from gpupipe.common.arrays import Array, Size, check_last_row, frozen, numeric
from gpupipe.errors import ArgumentError
from gpupipe.maths.pose import check_rotation, look_at, opencv_pose
from gpupipe.scene.camera import Camera

_ORIGIN, _AHEAD = (0, 0, 0), (0, 0, -1)


class Cameras(Sequence[Camera]):
    """A sequence of cameras. Make one with `perspective`, `from_opencv` or `from_poses`."""

    def __init__(self, eyes: Array, rotations: Array, like: Camera) -> None:
        self.stacked = replace(like, eye=eyes, rotation=rotations)  # (N,3) and (N,3,3) in one.

    @staticmethod
    def perspective(eye: Any, target: Any, up: Any = (0, 1, 0), **lens: Any) -> "Cameras":
        """As `Camera.perspective` with the options `lens`; `eye`, `target`, `up` may be (N,3)."""
        given = _stacks(eye=(eye, (3,)), target=(target, (3,)), up=(up, (3,)))
        return Cameras(*look_at(*given), Camera.perspective(_ORIGIN, _AHEAD, **lens))

    @staticmethod
    def from_opencv(K: Any, R: Any, t: Any, size: Size = (640, 480), **lens: Any) -> "Cameras":
        """As `Camera.from_opencv`, with one `K`, `size` and `lens`, and N of `R`, `t` or both."""
        pose = opencv_pose(*_stacks(R=(R, (3, 3)), t=(t, (3,))))
        return Cameras(*pose, Camera.from_opencv(K, np.eye(3), _ORIGIN, size, **lens))

    @staticmethod
    def from_poses(poses: Any, like: Camera | None = None) -> "Cameras":
        """From (N,4,4) camera-to-world `poses`, each looking down its own -Z with +Y up.

        They take the lens of the camera `like`, or else one of 45° from top to bottom.
        """
        (matrices,) = _stacks(poses=(poses, (4, 4)))
        check_last_row(matrices, "a pose")
        if not isinstance(like, Camera | None):
            raise ArgumentError(f"like must be a gp.Camera, not {type(like).__name__}")
        rotations = frozen(matrices[:, :3, :3].swapaxes(1, 2) * [[1], [-1], [-1]])
        check_rotation(rotations, "the upper left 3×3 of each pose")
        return Cameras(matrices[:, :3, 3], rotations, like or Camera.perspective(_ORIGIN, _AHEAD))

    def __len__(self) -> int:
        return len(self.stacked.eye)

    @overload
    def __getitem__(self, index: int) -> Camera: ...
    @overload
    def __getitem__(self, index: slice) -> "Cameras": ...
    def __getitem__(self, index: int | slice) -> "Camera | Cameras":
        some = Cameras(self.stacked.eye[index], self.stacked.rotation[index], self.stacked)
        return some.stacked if some.stacked.eye.ndim == 1 else some

    def __repr__(self) -> str:
        return f"Cameras({len(self):,})"


def _stacks(**given: tuple[Any, tuple[int, ...]]) -> list[Array]:
    """Finite, read-only copies, each N of its shape. One that is given once is repeated."""
    arrays = []
    for name, (value, shape) in given.items():
        array = numeric(value, name).astype(np.float64)
        if shape not in (array.shape, array.shape[1:]):
            raise ArgumentError(f"{name} must be {shape} or N of those, not {array.shape}")
        if not np.isfinite(array).all():
            raise ArgumentError(f"{name} must be finite, but it holds a NaN or an infinity")
        arrays.append(array.reshape(-1, *shape))
    if len(counts := {len(array) for array in arrays} - {1} or {1}) > 1:
        lengths = ", ".join(f"{n} has {len(a)}" for n, a in zip(given, arrays, strict=True))
        raise ArgumentError(f"give one of each for every camera, or one for all: {lengths}")
    return [np.broadcast_to(array, (*counts, *array.shape[1:])) for array in arrays]
