"""One part of a scene, and what all parts need to know of the rest."""

from collections.abc import Hashable, Sequence
from copy import copy
from typing import NamedTuple

import numpy as np

from gpupipe.common.arrays import Array, Size
from gpupipe.devices.layouts import CONSTANTS
from gpupipe.drawing.draws import DrawList, Edits
from gpupipe.drawing.lighting import LightTable
from gpupipe.drawing.view import View
from gpupipe.maths.subpixels import SUBPIXELS
from gpupipe.parts.pieces import Piece
from gpupipe.scene.bounds import placed_boxes

_ROUNDING = 1e-5  # Far more than float32 can misplace a vertex by, as a share of its distance.


class Whole(NamedTuple):
    """Depth's scale, the shadow maps and the kernels are chosen for the scene, never for a part."""

    box: list[list[float]]
    lights: LightTable
    has_pbr: bool
    has_glints: bool
    features: frozenset[str]
    triangle_count: int


class Part(DrawList):
    """A draw list of some instances of some pieces. `meshes` is empty until it is `loaded`."""

    def __init__(
        self, draws: DrawList, pieces: Sequence[Piece], instances: Sequence[Array], nbytes: int
    ) -> None:
        """Each piece comes with the rows of `draws` in which this part draws it."""
        self.pieces, self.meshes, self.nbytes = list(pieces), [], nbytes
        rows = np.concatenate(instances)
        owner = np.repeat(np.arange(len(pieces)), [len(some) for some in instances])
        first, end = np.array([(piece.rows.start, piece.rows.stop) for piece in pieces]).T
        first_ids = rows << CONSTANTS["TRIANGLE_BITS"] | first[owner]
        order = np.argsort(first_ids)  # Ties in depth must go the same way as in the scene.
        rows, self.mesh_index, self.first_ids = rows[order], owner[order], first_ids[order]

        self.transforms, self.is_sprite = draws.transforms[rows], draws.is_sprite[rows]
        self.origins = draws.origins[draws.mesh_index[[some[0] for some in instances]]]
        self.triangle_counts = (end - first)[self.mesh_index]
        self.triangle_count = int(self.triangle_counts.sum())
        used, self.material_index = np.unique(draws.material_index[rows], return_inverse=True)
        self.materials = [draws.materials[number] for number in used]
        self.casts_shadow = any(material.blocks_light for material in self.materials)

        boxes = np.array([piece.box for piece in pieces])
        slack = _ROUNDING * abs(boxes - self.origins[:, None]).max(axis=(1, 2))
        with np.errstate(invalid="ignore"):  # A piece may be empty.
            boxes += np.nan_to_num(slack, posinf=0)[:, None, None] * [[-1], [1]]
            low, high = placed_boxes(boxes[self.mesh_index], self.transforms)
            self._centers, self._extents = (low + high) / 2, (high - low) / 2
        self._margin = 2 * SUBPIXELS + max(piece.mesh.sprite[1] for piece in pieces)

    @property
    def contents(self) -> Hashable:
        """Equal for two parts that would be the same on a device."""
        arrays = self.first_ids, self.transforms, self.origins, self.material_index
        uniforms = (material.shader and material.shader.version for material in self.materials)
        return (*self.pieces, *self.materials, *uniforms, *(one.tobytes() for one in arrays))

    def loaded(self) -> "Part":
        """A copy with its meshes read, which no longer refers to the rest of the scene."""
        if self.meshes:
            return self
        part = copy(self)
        part.meshes, part.pieces = [piece.load() for piece in self.pieces], []
        return part

    def measure(self, edits: Edits | None = None) -> None:
        """The origins are the scene's, and stay."""

    def may_show(self, view: View, canvas: Size) -> bool:
        """Whether any instance's box reaches inside the view."""
        x, y, depth = np.column_stack([np.reshape(view.projection, (3, 3)), view.shift])
        one = np.array([0, 0, 0, 1])
        w, margin = depth if view.is_perspective else one, self._margin
        right, bottom = (side * SUBPIXELS + margin for side in canvas)
        sides = [x + margin * w, y + margin * w, right * w - x, bottom * w - y, depth]
        planes = np.array(sides + [view.far * one - depth] * (not self.is_sprite.any()))
        normals, offsets = planes[:, :3], planes[:, 3:]
        with np.errstate(invalid="ignore"):
            centers = self._centers - np.c_[view.eye]
            reach = abs(normals) @ (self._extents * (1 + _ROUNDING) + _ROUNDING * abs(centers))
            inside = normals @ centers + reach + offsets + _ROUNDING * abs(offsets) >= 0
        return bool(inside.all(axis=0).any())
