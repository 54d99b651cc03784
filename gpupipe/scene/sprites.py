"""Points and lines. They are stored as triangles with repeated corners, and widened on screen."""

from typing import Any

import numpy as np

from gpupipe.common.arrays import number, numeric, to_host
from gpupipe.errors import ArgumentError
from gpupipe.maths.normals import area_normals
from gpupipe.maths.subpixels import SUBPIXELS
from gpupipe.scene.mesh import Mesh, check_counts

MAX_WIDTH = 256  # Pixels.


class Points(Mesh):
    """Squares of `size` pixels at `positions`. They are lit only if given `normals`.

    `colors`, `uvs` and `copy` are as in `Mesh`.
    """

    def __init__(
        self,
        positions: Any,
        size: float = 2,
        colors: Any = None,
        normals: Any = None,
        uvs: Any = None,
        *,
        copy: bool = True,
    ) -> None:
        count = np.shape(positions)[0] if np.ndim(positions) else 0
        check_counts(count, count)
        corners = np.broadcast_to(np.arange(count, dtype=np.int32)[:, None], (count, 3))
        super().__init__(positions, corners, normals, uvs, colors, copy=copy)
        self._sprite = 1, _half_width(size, "size"), 0.0

    def __repr__(self) -> str:
        return f"Points({self.vertex_count:,})"


class Lines(Mesh):
    """Segments, `width` pixels wide. `segments` is (S,2); left out, `positions` form a path.

    `lift` brings them nearer the eye by that many pixels' breadth, so that they show on a surface.
    Without `normals`, lights leave them alone. `colors` and `uvs` are as in `Mesh`.
    """

    def __init__(
        self,
        positions: Any,
        segments: Any = None,
        width: float = 1,
        colors: Any = None,
        normals: Any = None,
        uvs: Any = None,
        *,
        lift: float = 0,
    ) -> None:
        count = np.shape(positions)[0] if np.ndim(positions) else 0
        if segments is None:
            check_counts(count - 1, count)
            segments = np.arange(max(count - 1, 0))[:, None] + np.arange(2)
        ends = numeric(segments, "segments")
        if ends.ndim != 2 or ends.shape[1] != 2:
            raise ArgumentError(f"segments must have shape (N, 2), not {ends.shape}")
        check_counts(len(ends), count)
        super().__init__(positions, ends[:, [0, 1, 1]], normals, uvs, colors)
        self._sprite = 2, _half_width(width, "width"), number(lift, "lift", 0, MAX_WIDTH)

    @staticmethod
    def edges_of(mesh: Mesh, angle: float = 30, width: float = 1) -> "Lines":
        """The borders of `mesh`, and its creases from `angle` degrees up, `width` pixels wide."""
        points, welded = np.unique(to_host(mesh.positions), axis=0, return_inverse=True)
        corners = welded.ravel()[to_host(mesh.triangles)]
        with np.errstate(all="ignore"):
            normals = area_normals(*points[corners].transpose(1, 2, 0)).T
            normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        solid = np.isfinite(normals).all(axis=1)
        ends = np.sort(corners[solid][:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1)
        names = ends[:, 0] * len(points) + ends[:, 1]
        _, first, edge, uses = np.unique(
            names, return_index=True, return_inverse=True, return_counts=True
        )
        sides = normals[solid].repeat(3, axis=0)
        bends = (sides * sides[first][edge]).sum(axis=1) <= np.cos(
            np.radians(number(angle, "angle", 0, 180))
        ) + 1e-9
        bends[first] = uses != 2
        return Lines(points, ends[first[np.unique(edge[bends])]], width, lift=1.5 * width + 1.5)

    def __repr__(self) -> str:
        return f"Lines({self.triangle_count:,} segments)"


def _half_width(pixels: float, name: str) -> int:
    return round(number(pixels, name, 1 / 64, MAX_WIDTH) * SUBPIXELS / 2)
