"""The Raster stage. The twin of kernels/raster/rules.cuh and kernels/common/keys.cuh."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from gpupipe.common.arrays import Array, Size, starts
from gpupipe.drawing.view import View
from gpupipe.maths.subpixels import SUBPIXELS as PIXEL
from gpupipe.reference.clip import GUARD_BAND, clip_triangles
from gpupipe.reference.lens import LensSamples
from gpupipe.reference.vertex import CLOCKWISE, COUNTER_CLOCKWISE, dot

ID_BITS = 34
ID_MASK = (1 << ID_BITS) - 1
DEPTH_MASK = (1 << 30) - 1
EMPTY_KEY = (1 << 64) - 1
_AT_ONCE = 1 << 18  # Rows or fragments.


class Snapped(NamedTuple):
    """Vertices on screen: x and y in whole subpixels, and q."""

    x: Array
    y: Array
    q: Array


def ids_of(key: Array) -> Array:
    """The id in each key."""
    return (key & ID_MASK).astype(np.int64)


class DepthRule:
    """q, which is what is interpolated, and the 30 bits of it that go into a key."""

    def __init__(self, view: View) -> None:
        self.is_perspective = view.is_perspective
        self.near, self.scale = np.float32(view.near), np.float32(view.depth_scale)
        self.flip = DEPTH_MASK if view.is_perspective else 0
        self.far_bits = min(
            int(self.bits_of_depth(np.array([view.far], np.float32))[0]), DEPTH_MASK - 1
        )

    def w(self, depth: Array) -> Array:
        return depth if self.is_perspective else np.ones_like(depth)

    def q(self, depth: Array, inverse_w: Array) -> Array:
        return np.asarray(np.minimum(self.scale * (inverse_w if self.is_perspective else depth), 1))

    def bits(self, q: Array) -> Array:
        return np.asarray(q.view(np.uint32) ^ self.flip)

    def bits_of_depth(self, depth: Array) -> Array:
        return self.bits(self.q(depth, 1 / self.w(depth)))

    def depth(self, bits: Array) -> Array:
        q = (bits.astype(np.uint32) ^ self.flip).view(np.float32)
        depth: Array = self.scale / q if self.is_perspective else q / self.scale
        return depth


def is_inside(rule: DepthRule, clip: Array) -> Array:
    """Whether each vertex can be snapped as it is."""
    limit = GUARD_BAND * rule.w(clip[2])
    within = (clip[2] >= rule.near) & (abs(clip[0]) <= limit) & (abs(clip[1]) <= limit)
    return np.asarray(within & np.isfinite(limit) & np.isfinite(clip[2]))


def snap(rule: DepthRule, clip: Array) -> Snapped:
    """From clip space to the screen."""
    inverse_w = 1 / rule.w(clip[2])
    x, y = np.rint(np.fmin(np.fmax(clip[:2] * inverse_w, -GUARD_BAND), GUARD_BAND)).astype(np.int64)
    return Snapped(x, y, rule.q(clip[2], inverse_w))


def first_pixel(subpixel: Array, pixels: int) -> Array:
    """The first pixel whose centre is at or past this subpixel."""
    return np.asarray(((subpixel + PIXEL // 2 - 1) // PIXEL).clip(0, pixels))


def fragments(
    rule: DepthRule,
    size: Size,
    snapped: Snapped,
    sides: Array,
    ids: Array,
    lens: LensSamples | None = None,
) -> Iterator[tuple[Array, Array]]:
    """The pixel and key of every fragment of (3,N) triangles, a bounded number at a time."""
    (width, height), (x, y, q) = lens.cells if lens else size, snapped
    reach = PIXEL // 2 if lens else 0
    area = (x[1] - x[0]) * (y[2] - y[0]) - (y[1] - y[0]) * (x[2] - x[0])
    winding = np.where(area < 0, COUNTER_CLOCKWISE, np.where(area > 0, CLOCKWISE, 0))
    top, bottom = first_pixel(y.min(0) - reach, height), first_pixel(y.max(0) + reach, height)
    drawn = np.flatnonzero((sides & winding != 0) & (top < bottom))
    x, y, q, area, top, bottom, ids = (v[..., drawn] for v in (x, y, q, area, top, bottom, ids))

    # make_edge: edge k lies opposite corner k, and its function is positive inside.
    start, end = [1, 2, 0], [2, 0, 1]
    dx, dy = (x[end] - x[start]) * np.sign(area), (y[end] - y[start]) * np.sign(area)
    at_origin = dx * (PIXEL // 2 - y[start]) - dy * (PIXEL // 2 - x[start])
    least_inside = np.where((dy < 0) | ((dy == 0) & (dx > 0)), 0, 1)  # The top-left rule.
    # set_up
    base = q.min(axis=0)
    slope = (q - base) * (1 / abs(area).astype(np.float32))

    def keys(t: Array, edges: Array) -> Array:
        bits = rule.bits(base[t] + dot(edges.astype(np.float32), slope[:, t]))
        return np.asarray(bits.astype(np.uint64) << ID_BITS | ids[t].astype(np.uint64))

    if lens:  # Test all the samples in the cells under each triangle's rectangle.
        left, end_x = first_pixel(x.min(0) - reach, width), first_pixel(x.max(0) + reach, width)
        for triangle, row in _expand(bottom - top):
            row_start = (row + top[triangle]) * width
            first, stop = (lens.first_in_cell[row_start + side[triangle]] for side in (left, end_x))
            for run, number in _expand(stop - first):
                t, pixel = triangle[run], lens.pixels[first[run] + number]
                across, down = lens.places[:, pixel] - PIXEL // 2
                edges = at_origin[:, t] + dx[:, t] * down - dy[:, t] * across
                covers = (edges >= least_inside[:, t]).all(axis=0)
                yield pixel[covers], keys(t[covers], edges[:, covers])
        return

    # Where the kernels test pixel after pixel, this solves each row for its run of covered ones.
    for triangle, row in _expand(bottom - top):
        row += top[triangle]
        at_left, right = (
            at_origin[:, triangle] + dx[:, triangle] * (row * PIXEL),
            dy[:, triangle] * -PIXEL,
        )
        spare = at_left - least_inside[:, triangle]
        steps = spare // np.maximum(abs(right), 1)
        first = np.where(right > 0, -steps, 0).max(axis=0).clip(0, width)
        stop = np.where(right < 0, steps + 1, np.where((right == 0) & (spare < 0), 0, width))
        for run, column in _expand((stop.min(axis=0).clip(0, width) - first).clip(0)):
            column += first[run]
            edges = at_left[:, run] + right[:, run] * column
            yield row[run] * width + column, keys(triangle[run], edges)


def _expand(counts: Array) -> Iterator[tuple[Array, Array]]:
    """All pairs (i, j) with j < counts[i], a bounded number at a time."""
    first = starts(counts)
    cuts = np.searchsorted(first[:-1], np.arange(0, first[-1], _AT_ONCE)).tolist()
    for begin, end in zip(cuts, [*cuts[1:], len(counts)], strict=False):
        owner = np.repeat(np.arange(begin, end), counts[begin:end])
        yield owner, np.arange(first[begin], first[end]) - first[owner]


class VisibilityBuffer:
    """Each pixel's nearest opaque fragment, and all masked and blended ones."""

    def __init__(
        self,
        view: View,
        size: Size,
        offset: tuple[int, int] = (0, 0),
        lens: LensSamples | None = None,
    ) -> None:
        """Each pixel's sample lies `offset` sixteenths from its centre, or where `lens` says."""
        self._lens = lens
        self._view, self._rule, self._size, self._offset = view, DepthRule(view), size, offset
        self._keys = np.full(size[0] * size[1], EMPTY_KEY, np.uint64)
        self._layers = [(np.zeros(0, np.int64), np.zeros(0, np.uint64))]

    def draw(self, clip: Array, sides: Array, ids: Array, is_layered: Array) -> None:
        """Clip, snap and rasterize (3,3,N) triangles."""
        rule = self._rule
        inside = is_inside(rule, clip).all(axis=0)
        self.draw_snapped(snap(rule, clip), sides * inside, ids, is_layered)
        crossing = ~inside & np.isfinite(clip).all(axis=(0, 1)) & (clip[2] >= rule.near).any(axis=0)
        if len(chosen := np.flatnonzero(crossing & (sides != 0))):
            pieces, source = clip_triangles(self._view, clip[:, :, chosen])
            whole = chosen[source]
            self.draw_snapped(snap(rule, pieces), sides[whole], ids[whole], is_layered[whole])

    def draw_snapped(self, snapped: Snapped, sides: Array, ids: Array, is_layered: Array) -> None:
        """Rasterize triangles that are on screen already."""
        dx, dy = (0 if self._lens else sixteenths * PIXEL // 16 for sixteenths in self._offset)
        snapped = Snapped(
            snapped.x - dx, snapped.y - dy, snapped.q
        )  # The sample is now the centre.
        found = partial(fragments, self._rule, self._size, snapped, ids=ids, lens=self._lens)
        for pixel, key in found(sides * ~is_layered):
            np.minimum.at(self._keys, pixel, key)  # The depth test.
        if is_layered.any():
            self._layers.extend(found(sides * is_layered))

    def contents(self) -> tuple[Array, Array, Array]:
        """Each pixel's opaque key, and the pixel and key of each layer."""
        pixel, key = map(np.concatenate, zip(*self._layers, strict=True))
        return self._keys, pixel, key


def survivors(
    view: View, opaque: Array, pixel: Array, key: Array, backdrop: Array | None = None
) -> tuple[Array, Array]:
    """The pixel and key of each fragment that no opaque one hides, in no special order."""
    in_front = key < opaque[pixel]
    pixel = np.concatenate([pixel[in_front], np.arange(len(opaque), like=opaque)])
    key = np.concatenate([key[in_front], opaque])
    near_enough = key >> ID_BITS <= DepthRule(view).far_bits
    if backdrop is not None:  # The background's own depth.
        depth = backdrop.ravel()[pixel]
        near_enough &= ~(depth > 0) | (
            key >> ID_BITS < np.maximum(DepthRule(view).bits_of_depth(depth), 1)
        )
    return pixel[near_enough], key[near_enough]
