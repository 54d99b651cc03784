"""Listens in on the rasterizer: triangles as they arrive on screen, and all of their fragments."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gpupipe.common.arrays import Array, Size
from gpupipe.drawing.view import View
from gpupipe.maths.subpixels import SUBPIXELS as PIXEL
from gpupipe.reference import raster
from gpupipe.reference.picture import Picture, chunks
from gpupipe.reference.raster import ID_BITS, DepthRule, Snapped


class ScreenTriangles(NamedTuple):
    """Snapped triangles. Clipping, or widening a point or a line, gives several the same id."""

    snapped: Snapped
    sides: Array
    ids: Array

    def seen_from(self, x: int, y: int, offset: tuple[int, int]) -> "ScreenTriangles":
        """Moved so that this sample of pixel (x, y) lies at the centre of pixel (0, 0)."""
        right, down = x * PIXEL + offset[0] * PIXEL // 16, y * PIXEL + offset[1] * PIXEL // 16
        xs, ys, q = self.snapped
        return self._replace(snapped=Snapped(xs - right, ys - down, q))

    def fragments(self, view: View, size: Size) -> Iterator[tuple[Array, Array, Array]]:
        """The pixel, depth bits and id of every fragment, before any depth test."""
        numbers = np.arange(len(self.ids))  # The ids themselves may not fit in a key.
        rule = DepthRule(view)
        for pixel, key in raster.fragments(rule, size, self.snapped, self.sides, numbers):
            yield pixel, key >> ID_BITS, self.ids[raster.ids_of(key)]


class _TriangleRecorder(raster.VisibilityBuffer):
    """Keeps what it is given to draw."""

    def __init__(self, view: View) -> None:
        super().__init__(view, (1, 1))
        self.pieces: list[ScreenTriangles] = []

    def draw_snapped(self, snapped: Snapped, sides: Array, ids: Array, is_layered: Array) -> None:
        self.pieces.append(ScreenTriangles(snapped, sides, ids))


def on_screen(picture: Picture, ids: Array) -> list[ScreenTriangles]:
    """These triangles after the Vertex stage, clipping and snapping."""
    picture.submit(tap := _TriangleRecorder(picture.view), ids)
    return tap.pieces


def id_chunks(picture: Picture, is_wanted: Array | None = None) -> Iterator[Array]:
    """The ids of all instances' triangles, or of the wanted instances', a chunk at a time."""
    first_id = picture.geometry.first_id
    wanted = np.ones(len(first_id) - 1, bool) if is_wanted is None else is_wanted
    runs = np.flatnonzero(np.diff(wanted, prepend=False, append=False)).reshape(-1, 2)
    for begin, end in first_id[runs].tolist():
        for part in chunks(end - begin):
            yield begin + np.arange(part.start, part.stop)


def all_fragments(
    picture: Picture, offset: tuple[int, int] = (0, 0)
) -> Iterator[tuple[Array, Array]]:
    """The pixel and id of every fragment between the near and far planes, hidden or not."""
    view, far_bits = picture.view, DepthRule(picture.view).far_bits
    for ids in id_chunks(picture):
        for pieces in on_screen(picture, ids):
            moved = pieces.seen_from(0, 0, offset)
            for pixel, bits, owner in moved.fragments(view, picture.settings.size):
                yield pixel[bits <= far_bits], owner[bits <= far_bits]
