"""Points and lines, as pairs of triangles on screen. The twin of kernels/raster/sprites.cu."""

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.drawing.view import View
from gpupipe.reference.clip import PLANES, cut, plane_distance
from gpupipe.reference.raster import DepthRule, Snapped, is_inside, snap


def widen(view: View, clip: Array, sprite: Array) -> tuple[Snapped, Array]:
    """The triangles that stand for (3,3,N) points and lines, and which of those each is of.

    `sprite` is (3,N): each one's `Mesh.sprite`.
    """
    rule, is_point = DepthRule(view), sprite[0] == 1
    half_width, lift = sprite[1:].astype(np.float32)
    ends, is_drawn = _clip_segments(view, clip[:, :2])
    x, y, q = snap(rule, np.where(is_point, clip[:, :2], ends))
    depth = np.maximum(ends[2] - lift * np.float32(view.pixel_size) * rule.w(ends[2]), rule.near)
    q = np.where(is_point, q, rule.q(depth, 1 / rule.w(depth)))
    x += np.where(is_point, [-half_width, half_width], 0).astype(
        np.int64
    )  # A point is a short, level line.

    along_x, along_y = (x[1] - x[0]).astype(np.float32), (y[1] - y[0]).astype(np.float32)
    scale = half_width / np.sqrt(along_x * along_x + along_y * along_y)
    is_drawn = np.where(is_point, is_inside(rule, clip[:, 0]), is_drawn) & np.isfinite(scale)
    drawn = np.flatnonzero(is_drawn)
    aside_x, aside_y = np.rint(np.array([-along_y * scale, along_x * scale])[:, drawn]).astype(
        np.int64
    )
    # The two triangles' corners: which end each is at, and on which side.
    end, side = np.array([[0, 0], [1, 1], [0, 1]]), np.array([[1, 1], [-1, -1], [-1, 1]])[..., None]
    corners = x[:, drawn][end] + side * aside_x, y[:, drawn][end] + side * aside_y, q[:, drawn][end]
    return Snapped(*(one.reshape(3, -1) for one in corners)), np.tile(drawn, 2)


def _clip_segments(view: View, ends: Array) -> tuple[Array, Array]:
    is_drawn = np.asarray(np.isfinite(ends).all(axis=(0, 1)))
    a, b = ends.astype(np.float64).swapaxes(0, 1)
    for plane in range(PLANES):
        da, db = plane_distance(view, plane, a), plane_distance(view, plane, b)
        is_drawn &= (da >= 0) | (db >= 0)
        point = cut(a, da, b, db)
        if plane == 0:
            point[2] = np.float32(view.near)
        a, b = np.where(da < 0, point, a), np.where(db < 0, point, b)
    return np.stack([a, b], axis=1).astype(np.float32), is_drawn
