"""The Vertex stage. The twin of kernels/vertex/vertex.cuh."""

from typing import NamedTuple

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.drawing.draws import DrawList
from gpupipe.drawing.view import View
from gpupipe.maths.normals import area_normals

COUNTER_CLOCKWISE, CLOCKWISE, BOTH_SIDES = 1, 2, 3  # Which windings of a triangle may draw.


class ViewedInstances(NamedTuple):
    """The instances as a camera sees them. The last axis of each array runs over instances."""

    to_clip: Array  # (3,4,N)
    eye: Array  # (4,N): in the mesh's own space, homogeneous.
    normal_to_world: Array  # (3,3,N)
    is_mirrored: Array
    sides: Array


def dot(a: Array, b: Array) -> Array:
    """The dot product, added up from left to right."""
    return np.asarray(a[0] * b[0] + a[1] * b[1] + a[2] * b[2])


def place_instances(draws: DrawList, view: View, is_shadow: bool) -> ViewedInstances:
    """Compose each instance's transform with the camera's, in float64."""
    x, y, z, translation = draws.transforms.transpose(2, 1, 0)
    origin = draws.origins[draws.mesh_index].T
    offset = x * origin[0] + y * origin[1] + z * origin[2] + (translation - np.c_[view.eye])
    to_clip = [
        [dot(row, x), dot(row, y), dot(row, z), dot(row, offset) + shift]
        for row, shift in zip(np.reshape(view.projection, (3, 3)), view.shift, strict=True)
    ]

    zero = np.zeros_like(x)
    yz, zx, xy = area_normals(zero, y, z), area_normals(zero, z, x), area_normals(zero, x, y)
    determinant = dot(x, yz)
    sign = np.where(determinant < 0, -1.0, 1.0)
    back = (offset if view.is_perspective else np.c_[view.rotation[6:]]) * -sign
    eye = np.array(
        [dot(yz, back), dot(zx, back), dot(xy, back), abs(determinant) * view.is_perspective]
    )
    eye *= 1 / np.maximum(abs(eye).max(axis=0), 1e-300)

    cofactors = np.stack([yz, zx, xy], axis=1)
    cofactors *= sign / np.maximum(abs(cofactors).max(axis=(0, 1)), 1e-300)
    sides = np.where(determinant < 0, CLOCKWISE, COUNTER_CLOCKWISE).astype(np.uint8)
    sides[
        draws.per_instance(lambda material: material.double_sided) | draws.is_sprite | is_shadow
    ] = BOTH_SIDES
    return ViewedInstances(
        np.array(to_clip, np.float32), eye.astype(np.float32), cofactors, determinant < 0, sides
    )


def to_clip(placed: ViewedInstances, instance: Array, positions: Array) -> Array:
    """(3,...,N) positions, each column from its own instance, in clip space."""
    return np.array([dot(row, positions) + row[3] for row in placed.to_clip.take(instance, axis=2)])


def allowed_sides(placed: ViewedInstances, instance: Array, corners: Array) -> Array:
    """The windings that each of (3,3,N) triangles may draw with: none if it faces away."""
    a, b, c = corners.swapaxes(0, 1)
    eye, sides = placed.eye.take(instance, axis=1), placed.sides[instance]
    faces_eye = dot(area_normals(a, b, c), eye[:3] - a * eye[3]) > 0
    return np.where(faces_eye | (sides == BOTH_SIDES), sides, 0)
