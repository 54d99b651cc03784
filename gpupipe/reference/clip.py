"""Clipping against the near plane and the guard band. The twin of kernels/raster/clip.cuh."""

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.drawing.view import View

GUARD_BAND = 2.0**23
PLANES = 5
MAX_CORNERS = 3 + PLANES


def plane_distance(view: View, plane: int, v: Array) -> Array:
    """The planes, in order: near, left, right, top, bottom. Negative is outside."""
    if plane == 0:
        return np.asarray(v[2] - float(np.float32(view.near)))
    coordinate = v[0] if plane <= 2 else v[1]
    w = v[2] if view.is_perspective else 1.0
    return np.asarray(GUARD_BAND * w + (coordinate if plane % 2 else -coordinate))


def cut(a: Array, da: Array, b: Array, db: Array) -> Array:
    """Where edges meet a plane, from the nearer end or, of two as near, from the one inside."""
    from_a = (abs(da) < abs(db)) | ((abs(da) == abs(db)) & (da >= 0))
    return np.asarray(
        np.where(from_a, a + (b - a) * (da / (da - db)), b + (a - b) * (db / (db - da)))
    )


def clip_triangles(view: View, clip: Array) -> tuple[Array, Array]:
    """Clip (3,3,N) triangles. Gives the fans that are left, and which triangle each piece is of."""
    total = clip.shape[2]
    corners = np.zeros((3, MAX_CORNERS, total))
    corners[:, :3] = clip
    count = np.full(total, 3)
    index, column = np.arange(MAX_CORNERS)[:, None], np.arange(total)
    for plane in range(PLANES):
        a, b = corners, corners[:, np.where(index + 1 < count, index + 1, 0), column]
        da, db = plane_distance(view, plane, a), plane_distance(view, plane, b)
        point = cut(a, da, b, db)
        if plane == 0:
            point[2] = np.float32(view.near)
        # Each edge may give its first corner and then a cut. Move those that it does to the front.
        candidates = np.stack([a, point], axis=2).reshape(3, -1, total)
        kept = np.stack([da >= 0, (da >= 0) != (db >= 0)], axis=1) & (index < count)[:, None]
        kept = kept.reshape(-1, total)
        corners = candidates[:, np.argsort(~kept, axis=0, kind="stable")[:MAX_CORNERS], column]
        count = np.minimum(kept.sum(axis=0), MAX_CORNERS)
    last, source = np.nonzero((index >= 2) & (index < count))
    return corners[:, [0 * last, last - 1, last], source].astype(np.float32), source
