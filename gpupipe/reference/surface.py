"""From a triangle's id to the point that a pixel sees. The twin of kernels/fragment/surface.cuh."""

from functools import cached_property

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.drawing.view import View
from gpupipe.maths.normals import area_normals
from gpupipe.reference.geometry import Geometry
from gpupipe.reference.raster import DepthRule
from gpupipe.reference.texture import clamp, mix
from gpupipe.reference.vertex import ViewedInstances, dot, to_clip


def interpolate(weights: Array, corners: Array) -> Array:
    """Mix (C,3,N) values at the corners by (3,N) weights."""
    return dot(corners.swapaxes(0, 1), weights)


def unit(vectors: Array) -> Array:
    """Vectors scaled to length 1. A zero vector stays zero."""
    return np.asarray(vectors / np.sqrt(dot(vectors, vectors) + 1e-37))


def points_backward(normal: Array, front: Array) -> Array:
    """Whether a normal's cosine with the front is under −1/4. See kernels/shading/triangle.cuh."""
    along = dot(normal, front)
    return (along < 0) & (along * along > 1 / 16 * dot(normal, normal) * dot(front, front))


class Surface:
    """The points where the triangles `ids` meet the rays through (2,N) places on screen."""

    def __init__(
        self,
        geometry: Geometry,
        placed: ViewedInstances,
        view: View,
        subpixel: Array,
        ids: Array,
        multisample: bool = False,
    ) -> None:
        self.geometry, self.placed, self.rule = geometry, placed, DepthRule(view)
        self.instance, self.row = geometry.locate(ids)
        self.vertex = geometry.vertices(self.instance, self.row)
        self.position = self.gather(geometry.positions)
        self.clip = to_clip(placed, self.instance, self.position)
        self.subpixel, self.to_world = subpixel, np.linalg.inv(np.reshape(view.projection, (3, 3)))
        self.is_sprite = geometry.draws.is_sprite[self.instance]
        self.takes_light = (
            ~self.is_sprite | self.has("normals") if self.is_sprite.any() else ~self.is_sprite
        )

        areas = self.areas_at((0, 0))
        is_counter_clockwise = areas[0] + areas[1] + areas[2] < 0
        self.facing = np.where(is_counter_clockwise != placed.is_mirrored[self.instance], 1, -1)
        # weights_within
        inside = np.maximum(np.where(is_counter_clockwise, -areas, areas), 0)
        total = inside[0] + inside[1] + inside[2]
        self.weights = np.where((total > 1e-36) & (total < 1e36), inside * (1 / total), 1 / 3)

        if multisample:
            is_outside = (areas.max(axis=0) > 0) & (areas.min(axis=0) < 0)
            self.weights = np.where(is_outside, self._weights_beside(), self.weights)
        if self.is_sprite.any():
            t, _ = self._nearest_on_edge(0, 1)
            self.weights = np.where(self.is_sprite, [1 - t, t, 0 * t], self.weights)
            eye = placed.eye.take(self.instance, axis=1)
            to_eye = eye[:3] - self.position[:, 0] * eye[3]
            is_point = geometry.sprite_of(self.instance)[0] == 1
            shows_back = is_point & (dot(self.gather(geometry.normals)[:, 0], to_eye) < 0)
            self.facing = np.where(self.is_sprite, np.where(shows_back, -1, 1), self.facing)

    @property
    def outside(self) -> Array:
        """`facing`, but going by the mesh's own normals: the side on which bumps rise."""
        is_reversed = self._is_backward.all(axis=0) & self.has("normals")
        return np.where(is_reversed, -self.facing, self.facing)

    @cached_property
    def _front(self) -> Array:
        """The triangles' own normals, with a largest component of 1."""
        face = area_normals(*self.position.swapaxes(0, 1))
        return np.asarray(face * (1 / np.maximum(abs(face).max(axis=0), 1e-37)))

    @cached_property
    def _is_backward(self) -> Array:
        """(3,N): which corners' normals point out of the back."""
        return points_backward(self.gather(self.geometry.normals), self._front[:, None])

    def has(self, attribute: str) -> Array:
        """Whether each point's mesh has an attribute."""
        return self.geometry.has(attribute, self.instance)

    def edge(self, k: int) -> Array:
        """From the first corner to corner k, in world space."""
        return np.asarray(self.to_world @ (self.clip[:, k] - self.clip[:, 0]))

    def _nearest_on_edge(self, start: int, end: int) -> tuple[Array, Array]:
        """How far along an edge it passes nearest the ray, and the squared subpixels between."""
        (x, y), w = self._from_ray(self.subpixel), self.rule.w(self.clip[2])
        back_x, back_y = x[start] - x[end], y[start] - y[end]
        t = clamp(
            (x[start] * back_x + y[start] * back_y) / (back_x * back_x + back_y * back_y), 0, 1
        )
        miss_x, miss_y, w = x[start] - back_x * t, y[start] - back_y * t, mix(w[start], w[end], t)
        return t, np.where(w > 0, (miss_x * miss_x + miss_y * miss_y) / (w * w), np.inf)

    def _weights_beside(self) -> Array:
        """For centres well outside their triangles: the weights of the nearest point of an edge."""
        weights, least = self.weights, np.full(len(self.row), np.finfo(np.float32).max)
        for start, end in ((0, 1), (1, 2), (2, 0)):
            t, squared = self._nearest_on_edge(start, end)
            on_edge = np.zeros_like(weights)
            on_edge[start], on_edge[end] = 1 - t, t
            is_nearer = squared < 0.999 * least  # Rounding must not pick among a sliver's edges.
            weights = np.where(is_nearer, on_edge, weights)
            least = np.where(is_nearer, squared, least)
        return np.where(least > 4, weights, self.weights)

    def _from_ray(self, subpixel: Array) -> Array:
        return np.asarray(self.clip[:2] - subpixel[:, None] * self.rule.w(self.clip[2]))

    def gather(self, values: Array) -> Array:
        """(C,3,N): one attribute at the three corners."""
        return values.take(self.vertex, axis=1)

    def areas_at(self, offset: tuple[float, float]) -> Array:
        """Each corner's weight, unscaled: the area that the other two span with a pixel's ray."""
        x, y = self._from_ray(self.subpixel + np.array(offset, np.float32)[:, None])
        return np.asarray(x[[1, 2, 0]] * y[[2, 0, 1]] - y[[1, 2, 0]] * x[[2, 0, 1]])

    def normals_at(self, weights: Array, is_flat: Array) -> Array:
        """Unit normals in world space, on the side that shows."""
        corners = self.gather(self.geometry.normals)
        smooth = interpolate(weights, np.where(self._is_backward, -corners, corners))
        is_usable = ~is_flat & (dot(smooth, smooth) > 1e-20) & (dot(smooth, smooth) < 1e30)
        face = np.where(np.isfinite(self._front).all(axis=0), self._front, 0)
        normal = np.where(is_usable, smooth, face)
        rows = self.placed.normal_to_world.take(self.instance, axis=2)
        return np.asarray(unit(np.array([dot(row, normal) for row in rows])) * self.facing)
