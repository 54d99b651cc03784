"""Finds the triangles that lie over one pixel, even those that the rasterizer turns away.

To learn what a rule removed, the same triangles are rasterized once more without that rule.
"""

import itertools
from copy import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.maths.subpixels import SUBPIXELS as PIXEL
from gpupipe.reference import vertex
from gpupipe.reference.picture import Picture, chunks
from gpupipe.reference.raster import DepthRule, Snapped
from gpupipe.reference.screen import ScreenTriangles, id_chunks, on_screen
from gpupipe.scene.camera import Camera, box_corners


class Hit(NamedTuple):
    """A triangle over a sample. Hits sort as keys do, except across the near plane."""

    bits: int
    id: int
    depth: float
    refusal: str | None  # The fate of one that never became a fragment.


class Probe:
    """The triangles around the pixel (x, y), ready to be tested against each of its samples."""

    def __init__(self, picture: Picture, camera: Camera, x: int, y: int) -> None:
        self._picture, self._x, self._y = picture, x, y
        two_sided = _two_sided(picture)
        nearby = _nearby(two_sided, x, y)
        self._drawn, self._either_side = on_screen(picture, nearby), on_screen(two_sided, nearby)

        # An orthographic camera's near plane passes through its eye, so that has to step back.
        self._step_back = 0.0
        if not camera.is_perspective and picture.draws.box:
            depths = (box_corners(np.array(picture.draws.box)) - camera.eye) @ camera.rotation[2]
            self._step_back = max(-2 * float(depths.min()), 0)
        self._uncut = two_sided
        if camera.near or self._step_back:
            eye = camera.eye - self._step_back * camera.rotation[2]
            uncut = replace(camera, eye=eye, near=None)
            self._uncut = _two_sided(
                Picture(picture.geometry, picture.lighting, uncut, picture.settings)
            )
            nearby = _nearby(self._uncut, x, y)
        self._unclipped = on_screen(self._uncut, nearby)

    def hits(self, offset: tuple[int, int]) -> list[Hit]:
        """Every triangle over the sample at this offset, once each, nearest first."""
        picture = self._picture
        found = self._cover(picture, self._drawn, offset, None)
        found += self._cover(picture, self._either_side, offset, "back-facing")
        found += self._cover(picture, self._drawn, offset, "fill rule")
        cut = []
        for hit in self._cover(self._uncut, self._unclipped, offset, "near plane"):
            if (depth := hit.depth - self._step_back) < picture.view.near:
                cut.append(hit._replace(depth=depth))
        first: dict[int, Hit] = {}
        for hit in found + cut:
            first.setdefault(hit.id, hit)
        return sorted(first.values(), key=lambda hit: (hit.refusal != "near plane", hit[:2]))

    def _cover(
        self,
        picture: Picture,
        triangles: list[ScreenTriangles],
        offset: tuple[int, int],
        why: str | None,
    ) -> list[Hit]:
        hits: list[Hit] = []
        for pieces in triangles:
            pieces = pieces.seen_from(self._x, self._y, offset)
            if why == "fill rule":  # Half a turn about the sample makes the rule bottom-right.
                x, y, q = pieces.snapped
                pieces = pieces._replace(snapped=Snapped(PIXEL - x, PIXEL - y, q))
            for _, bits, ids in pieces.fragments(picture.view, (1, 1)):
                depths = DepthRule(picture.view).depth(bits)
                hits += map(Hit, bits.tolist(), ids.tolist(), depths.tolist(), [why] * len(ids))
        return sorted(hits)


def _two_sided(picture: Picture) -> Picture:
    twin, placed = copy(picture), picture.placed
    twin.placed = placed._replace(sides=np.full_like(placed.sides, vertex.BOTH_SIDES))
    return twin


def _nearby(picture: Picture, x: int, y: int) -> Array:
    """The ids of the triangles whose rectangles touch the pixel."""
    found = [np.zeros(0, np.int64)]
    for ids in id_chunks(picture, _may_reach(picture, x, y)):
        for pieces in on_screen(picture, ids):
            touches = pieces.sides != 0
            for along in pieces.seen_from(x, y, (0, 0)).snapped[:2]:
                touches &= (along.min(axis=0) <= PIXEL) & (along.max(axis=0) >= 0)
            found.append(pieces.ids[touches])
    return np.unique(np.concatenate(found))


def _may_reach(picture: Picture, x: int, y: int) -> Array:
    """False for instances whose boxes pass well clear of the pixel, as most do in a large scene."""
    draws, rule = picture.draws, DepthRule(picture.view)
    boxes = np.reshape([mesh.bounds for mesh in draws.meshes], (-1, 2, 3)) - draws.origins[:, None]
    ends = np.array(list(itertools.product((0, 1), repeat=3)))
    corners = boxes[:, ends, np.arange(3)].T  # (3, 8, meshes)
    center, margin = (np.array([x, y]) + 0.5)[:, None, None] * PIXEL, 4 * PIXEL
    may_reach = np.array(draws.is_sprite)  # Points and lines are wider than their boxes.
    for part in chunks(len(may_reach)):
        instance = np.arange(part.start, part.stop)
        clip = vertex.to_clip(picture.placed, instance, corners[..., draws.mesh_index[part]])
        aside, reach = clip[:2] - center * rule.w(clip[2]), margin * rule.w(clip[2])
        is_clear = (aside > reach).all(axis=1) | (aside < -reach).all(axis=1)
        may_reach[part] |= ~is_clear.any(axis=0)
    return may_reach
