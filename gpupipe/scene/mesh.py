"""A triangle mesh."""

from copy import copy as shallow_copy
from typing import Any, Literal

import numpy as np

from gpupipe.common import journal
from gpupipe.common.arrays import Array, frozen, numeric, on_gpu, to_host
from gpupipe.common.color import vertex_rgba
from gpupipe.errors import ArgumentError

MAX_TRIANGLES = 1 << 30  # Keeps the number of each corner, 3 × triangle + 2, within 32 bits.
MAX_VERTICES = (1 << 31) - 1
_BOUNDS_CHUNK = 1 << 15
_Keep = Literal["none", "fresh", "any"]  # Which of the given arrays need no copy.


class Mesh:
    """(V,3) `positions`, and (T,3) `triangles` that index them. Counter-clockwise is front.

    The arrays are copied. They may be NumPy arrays, or CuPy arrays or PyTorch tensors on the GPU,
    which stay there. To change one, assign to it: `mesh.positions = moved`. Without `normals`, each
    vertex gets the area-weighted mean of its triangles' normals. `uvs` and `uvs2` are (V,2), from
    the image's top left. `colors` are RGB or RGBA, as sRGB bytes or linear floats. `tangents` are
    (V,4), as glTF's.

    With `copy=False` the arrays are used where they lie, as in a memory-mapped file, and must not
    change while the mesh lives.
    """

    def __init__(
        self,
        positions: Any,
        triangles: Any,
        normals: Any = None,
        uvs: Any = None,
        colors: Any = None,
        *,
        uvs2: Any = None,
        tangents: Any = None,
        copy: bool = True,
        _adopt: bool = False,  # For readers, whose fresh arrays nobody else holds: keep them.
    ) -> None:
        keep: _Keep = "fresh" if _adopt else "none" if copy else "any"
        self._positions = _copy_floats(positions, "positions", 3, keep, keep_double=True)
        self.vertex_count: int = len(self._positions)
        self._triangles = _copy_triangles(triangles, self.vertex_count, keep)
        self.triangle_count: int = len(self._triangles)
        self._normals = self._attribute(normals, "normals", 3, keep)
        self._uvs = self._attribute(uvs, "uvs", 2, keep)
        self._colors = self._linear_colors(colors)
        self._uvs2 = self._attribute(uvs2, "uvs2", 2, keep)
        self._tangents = self._attribute(tangents, "tangents", 4, keep)
        self._sprite = 3, 0, 0.0
        # Renderers compare these with the versions that they uploaded.
        self.shape_version = 0
        self.paint_version = 0
        # Filled on demand, by `bounds` or, faster, by a renderer's kernel.
        self.known_bounds: Array | None = None

    @property
    def triangles(self) -> Any:
        """(T,3) vertex indices. They cannot change: make a new mesh instead."""
        return self._triangles

    @property
    def positions(self) -> Any:
        """(V,3) float32 or float64."""
        return self._positions

    @positions.setter
    def positions(self, value: Any) -> None:
        moved = _copy_floats(value, "positions", 3, keep_double=True)
        self._edit("shape", _positions=self._one_per_vertex(moved, "positions"), known_bounds=None)

    @property
    def normals(self) -> Any:
        """(V,3), or None if they are derived from the positions."""
        return self._normals

    @normals.setter
    def normals(self, value: Any) -> None:
        self._edit("shape", _normals=self._attribute(value, "normals", 3))

    @property
    def uvs(self) -> Any:
        """(V,2) texture coordinates with (0,0) at the image's top left, or None."""
        return self._uvs

    @uvs.setter
    def uvs(self, value: Any) -> None:
        self._edit("paint", _uvs=self._attribute(value, "uvs", 2))

    @property
    def colors(self) -> Array | None:
        """(V,4) linear RGBA that multiplies the material's colour, or None."""
        return self._colors

    @colors.setter
    def colors(self, value: Any) -> None:
        self._edit("paint", _colors=self._linear_colors(value))

    @property
    def uvs2(self) -> Any:
        """(V,2) coordinates for textures with `uv_set=1`, or None."""
        return self._uvs2

    @property
    def tangents(self) -> Any:
        """(V,4), as glTF's, for normal textures. If None, they follow from the UVs."""
        return self._tangents

    @property
    def sprite(self) -> tuple[int, int, float]:
        """How many corners of a triangle count; and for points and lines, their half width in
        subpixels and their lift."""
        return self._sprite

    @property
    def is_surface(self) -> bool:
        """Whether it is made of triangles, and not of points or lines."""
        return self._sprite[0] == 3

    @property
    def bounds(self) -> Array:
        """(2,3) float64: the box around the solid triangles. Inside out if there are none."""
        with journal.lock:
            if self.known_bounds is None:
                used = self.solid_positions()
                low = [axis.min(initial=np.inf) for axis in used.T]
                high = [axis.max(initial=-np.inf) for axis in used.T]
                self.known_bounds = frozen(np.array([low, high], np.float64))
            return self.known_bounds

    def solid_positions(self) -> Array:
        """The vertices of the solid triangles: those with three finite, different corners."""
        positions, triangles = to_host(self.positions), to_host(self._triangles)
        used = np.zeros(self.vertex_count, bool)
        with np.errstate(all="ignore"):
            # Corners that differ along one slanted line are apart. That settles nearly all.
            x, y, z = positions.T
            along = x + 0.618 * y + 0.277 * z
            for first in range(0, len(triangles), _BOUNDS_CHUNK):
                chunk = triangles[first : first + _BOUNDS_CHUNK].astype(np.intp)
                a, b, c = along.take(chunk).T
                solid = np.isfinite(a + b + c)
                if self.is_surface:
                    solid &= (a != b) & (b != c) & (c != a)
                if len(doubtful := np.flatnonzero(~solid)):
                    solid[doubtful] = self._is_solid(positions[chunk[doubtful]])
                used[chunk if solid.all() else chunk[solid]] = True
        return positions if used.all() else positions.compress(used, axis=0)

    def piece(
        self, rows: slice, normals: Array | None = None, is_bare: bool = False
    ) -> tuple["Mesh", slice | Array]:
        """Some `rows` of the triangles as a mesh of their own, and which of the vertices it has.

        `normals` stand in for missing ones. If `is_bare`, it has nothing but its positions.
        """
        piece, corners = shallow_copy(self), self._triangles[rows]
        low, high = int(corners.min()), int(corners.max())
        vertices: slice | Array = slice(low, high + 1)
        if high - low < corners.size:  # As in most files: then nothing needs sorting or copying.
            piece._triangles = corners - low
        else:
            vertices, renumbered = np.unique(corners, return_inverse=True)
            piece._triangles = renumbered.reshape(-1, 3)
        piece._normals = self._normals if normals is None else normals
        for name in ("_normals", "_uvs", "_uvs2", "_colors", "_tangents"):
            array = getattr(piece, name)
            setattr(piece, name, None if array is None or is_bare else array[vertices])
        piece._positions, piece.known_bounds = self._positions[vertices], None
        piece.vertex_count, piece.triangle_count = len(piece._positions), len(corners)
        return piece, vertices

    def __repr__(self) -> str:
        return f"Mesh({self.vertex_count:,} vertices, {self.triangle_count:,} triangles)"

    def _is_solid(self, corners: Array) -> Array:
        """For each of (T,3,3) triangles."""
        is_apart = (corners != corners[:, [1, 2, 0]]).any(axis=2).all(axis=1)
        return np.asarray(
            np.isfinite(corners).all(axis=(1, 2)) & (is_apart | (not self.is_surface))
        )

    def _edit(self, what: Literal["shape", "paint"], **attributes: Any) -> None:
        with journal.lock:
            vars(self).update(attributes)
            self.shape_version += what == "shape"
            self.paint_version += what == "paint"
            journal.record(self, what)

    def _attribute(self, value: Any, name: str, width: int, keep: _Keep = "none") -> Any:
        if value is None:
            return None
        return self._one_per_vertex(_copy_floats(value, name, width, keep), name)

    def _linear_colors(self, value: Any) -> Array | None:
        if value is None:
            return None
        colors = vertex_rgba(value)
        _check_columns(colors, "colors", 4)
        self._one_per_vertex(colors, "colors")
        return colors

    def _one_per_vertex(self, array: Any, name: str) -> Any:
        if len(array) != self.vertex_count:
            raise ArgumentError(
                f"{name} has {len(array)} rows, but the mesh has {self.vertex_count} vertices"
            )
        return array


def check_counts(triangles: int, vertices: int) -> None:
    """Refuse a mesh that would be too large."""
    if triangles > MAX_TRIANGLES or vertices > MAX_VERTICES:
        raise ArgumentError(
            f"a mesh holds at most {MAX_TRIANGLES:,} triangles and {MAX_VERTICES:,} vertices, "
            f"not {triangles:,} and {vertices:,}: split it into several"
        )


def _check_columns(array: Any, name: str, width: int) -> None:
    if array.ndim != 2 or array.shape[1] != width:
        raise ArgumentError(f"{name} must have shape (N, {width}), not {tuple(array.shape)}")


def _copy_on_gpu(array: Any) -> Any:
    return array.detach().clone() if hasattr(array, "detach") else array.copy()


def _own(array: Array, dtype: Any, keep: _Keep) -> Array:
    """A read-only array. A reader's view of its mapped file is not fresh: the file may change."""
    if keep == "any":
        return frozen(array.astype(dtype, copy=False).view())
    copy = None if keep == "fresh" and array.flags.writeable else True
    return frozen(np.array(array, dtype, order="C", copy=copy))


def _copy_floats(
    value: Any, name: str, width: int, keep: _Keep = "none", keep_double: bool = False
) -> Any:
    if on_gpu(value):
        _check_columns(value, name, width)
        return value if keep == "any" else _copy_on_gpu(value)
    array = numeric(value, name)
    _check_columns(array, name, width)
    double = keep_double and array.dtype != np.float32
    with np.errstate(over="ignore"):
        return _own(array, np.float64 if double else np.float32, keep)


def _copy_triangles(value: Any, vertex_count: int, keep: _Keep) -> Any:
    array = value if on_gpu(value) else numeric(value, "triangles")
    _check_columns(array, "triangles", 3)
    check_counts(len(array), vertex_count)
    if (
        len(array) and keep != "fresh"
    ):  # A reader checks its own, to say where in the file they fail.
        if "int" not in str(array.dtype):
            raise ArgumentError(f"triangles must hold whole numbers, not {array.dtype}")
        low, high = int(array.min()), int(array.max())
        if low < 0 or high >= vertex_count:
            raise ArgumentError(
                f"triangles uses vertex {low if low < 0 else high}, which is out of range: "
                f"the mesh has {vertex_count} vertices, numbered from 0"
            )
    if on_gpu(array):
        return array if keep == "any" else _copy_on_gpu(array)
    is_kept = keep == "any" and array.dtype in (np.uint32, np.int64)
    return _own(array, array.dtype if is_kept else np.int32, keep)
