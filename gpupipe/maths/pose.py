"""Where cameras stand and how they are turned: for one, or for (N,...) arrays of them."""

from typing import Any

import numpy as np

from gpupipe.common.arrays import Array, frozen
from gpupipe.errors import ArgumentError
from gpupipe.maths.floats import functions_for


def components(array: Array, axes: int) -> Any:
    """A vector (1 axis) or matrix (2) as nested lists of floats; or N of them, of (N,) arrays."""
    return array.tolist() if array.ndim == axes else np.moveaxis(array, 0, -1).copy()


def look_at(eye: Array, target: Array, up: Array) -> tuple[Array, Array]:
    """The eye, and the rotation whose rows are right, down and ahead. The shapes must agree."""
    ahead = _unit(components(target - eye, 1), "eye equals target: the camera has no direction")
    problem = "up is zero or lies along the line of sight: give another, such as up=(0, 0, -1)"
    right = _unit(_cross(ahead, _unit(components(up, 1), problem)), problem, shortest=1e-12)
    rotation = np.array([right, _cross(ahead, right), ahead])
    return eye, frozen(rotation if eye.ndim == 1 else np.moveaxis(rotation, -1, 0))


def check_rotation(rotation: Array, name: str) -> None:
    """Refuse what is no rotation. Files that keep only a few digits pass."""
    a, b, c = components(rotation, 2)
    products = [_dot(a, a) - 1, _dot(b, b) - 1, _dot(c, c) - 1, _dot(a, b), _dot(b, c), _dot(c, a)]
    if np.abs(products).max(initial=0) > 2e-3:
        raise ArgumentError(f"{name} must be a rotation matrix, but it scales or shears")
    if np.any(_dot(a, _cross(b, c)) < 0):
        raise ArgumentError(f"{name} must be a rotation matrix, but it mirrors: flip two axes")


def opencv_pose(rotation: Array, shift: Array) -> tuple[Array, Array]:
    """The eye and the rotation of a camera that sees the point p at R·p + t."""
    check_rotation(rotation, "R")
    return frozen(np.linalg.solve(rotation, -shift[..., None])[..., 0]), rotation


def _dot(a: Any, b: Any) -> Any:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def _cross(a: Any, b: Any) -> list[Any]:
    return [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]


def _unit(vector: Any, problem: str, shortest: float = 0) -> list[Any]:
    x, y, z = vector
    f = functions_for(x)
    largest = f.maximum(abs(x), f.maximum(abs(y), abs(z)))
    if not f.all(largest > shortest):
        which = f"in camera {np.argmin(largest)}, " if f is np else ""
        raise ArgumentError(which + problem)
    x, y, z = x / largest, y / largest, z / largest  # So that no square overflows or vanishes.
    length = f.sqrt(x * x + y * y + z * z)
    return [x / length, y / length, z / length]
