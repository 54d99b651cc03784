"""The Raster stage's exercises. They draw the opaque triangles; the reference adds the others."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from gpupipe.common.arrays import Array, starts
from gpupipe.lab.exercises.base import Exercise, unwritten
from gpupipe.lab.job import TRIANGLE, Job, doubled_area, snapped_of
from gpupipe.lab.program import Program
from gpupipe.maths.subpixels import SUBPIXELS as PIXEL
from gpupipe.reference import raster
from gpupipe.reference.raster import EMPTY_KEY, ID_BITS
from gpupipe.reference.vertex import BOTH_SIDES, dot
from gpupipe.stages import Fragments

_LOW_HALF = (1 << 32) - 1
_START, _END = [1, 2, 0], [2, 0, 1]  # Edge k lies opposite corner k.


class RasterExercise(Exercise):
    """Unless a subclass says otherwise, the answer is each pixel's key, as lab.cuh has them."""

    stage = "raster"

    def __init__(self, job: Job, clip: Array, sides: Array) -> None:
        self.job, self.rule = job, raster.DepthRule(job.picture.view)
        records, ids = job.on_screen(clip, sides)
        is_layered = job.is_layered[ids]
        self.triangles, self.ids = records[~is_layered], ids[~is_layered]
        self._layers = self._fragments(records[is_layered], ids[is_layered])
        self.pixels = job.size[0] * job.size[1]
        self.answer = np.full(self.pixels, EMPTY_KEY, np.uint64)
        self.arguments = [self.triangles, len(self.triangles), self.answer, *job.size]

    @cached_property
    def fragments(self) -> tuple[Array, Array]:
        """The pixel and key of every opaque fragment."""
        pixel, key = self._fragments(self.triangles, np.arange(len(self.triangles)))
        return pixel, key >> ID_BITS << 32 | key & _LOW_HALF

    def finish(self, answer: Array) -> Fragments:
        triangle = self._triangle_of(answer)
        opaque = answer >> 32 << ID_BITS | triangle.astype(np.uint64)
        opaque[triangle < 0] = EMPTY_KEY
        pixel, key = raster.survivors(self.job.picture.view, opaque, *self._layers)
        order = np.lexsort((key, pixel))
        y, x = np.divmod(pixel[order], self.job.size[0])
        return Fragments(x, y, self.rule.depth(key[order] >> ID_BITS), raster.ids_of(key[order]))

    def expected(self) -> Array:
        return self._least(*self.fragments)

    def places(self) -> tuple[Array, Array]:
        right = self._triangle_of(self.expected())
        return np.arange(self.pixels), np.where(right < 0, self._triangle_of(self.answer), right)

    def show(self, row: Array) -> str:
        if row == EMPTY_KEY:
            return "EMPTY_KEY"
        triangle, depth = (
            self._triangle_of(row.reshape(1))[0],
            self.rule.depth(row.reshape(1) >> 32),
        )
        meaning = f"triangle {triangle} at depth {depth[0]:.6g}" if triangle >= 0 else "no triangle"
        return f"{int(row):#018x} ({meaning})"

    def hints(self, answer: Array, wrong: Array) -> Iterator[str]:
        (pixel, key), right = self.fragments, self.expected()
        mistakes = {
            "The farthest fragment wins. The nearest has the smallest key: use atomicMin.": (
                ~self._least(pixel, ~key) | np.where(right == EMPTY_KEY, right, 0)
            ),
            "The key's halves are swapped, so the first triangle wins, however far. Depth goes in "
            "the upper 32 bits.": self._least(pixel, key << 32 | key >> 32),
        }
        if (answer == EMPTY_KEY).all():
            yield "Keys start with every bit set, so only a minimum (atomicMin) can change them."
        yield from self.resembling(answer, wrong, mistakes)
        given = answer[wrong]
        if (given >> 32 == 0).all():
            yield "The keys have no depth: cast it to `unsigned long long` before you shift it."
        if (given >> 32 == right[wrong] >> 32).all():
            yield (
                "The depths are right, but not the triangles. A key holds the triangle's index in "
                "the whole array, and of two at one depth the lower wins."
            )
        if (given > right[wrong]).all():
            yield self._missing_advice

    _missing_advice = (
        "Some fragments are missing, or were overwritten by farther ones. Keep the least key, "
        "with atomicMin, and visit the whole box: from x0 and y0 up to just before x1 and y1."
    )

    def _fragments(self, records: Array, ids: Array) -> tuple[Array, Array]:
        sides, nothing = np.full(len(ids), BOTH_SIDES), np.zeros(0, np.int64)
        parts = raster.fragments(self.rule, self.job.size, snapped_of(records), sides, ids)
        pixel, key = zip((nothing, nothing.astype(np.uint64)), *parts, strict=True)
        return np.concatenate(pixel), np.concatenate(key)

    def _least(self, pixel: Array, key: Array) -> Array:
        keys = np.full(self.pixels, EMPTY_KEY, np.uint64)
        np.minimum.at(keys, pixel, key)
        return keys

    def _triangle_of(self, keys: Array) -> Array:
        """Each key's row of `job.triangles`, or -1 if it names none."""
        return np.asarray(np.append(self.ids, -1)[np.minimum(keys & _LOW_HALF, len(self.ids))])


class EdgeFunctions(RasterExercise):
    name, kernel = "edge-functions", "test_coverage"
    summary = "Decide which pixels a triangle covers, with the top-left rule"

    def __init__(self, job: Job, clip: Array, sides: Array) -> None:
        super().__init__(job, clip, sides)
        self._x, self._y, self._q = snapped_of(self.triangles)
        # A pixel more than the tightest box, to take in centres on right and bottom edges.
        (left, right), (top, bottom) = (
            (raster.first_pixel(v.min(axis=0), n), raster.first_pixel(v.max(axis=0) + 1, n))
            for v, n in zip((self._x, self._y), job.size, strict=True)
        )
        counts = (right - left) * (bottom - top)
        self._of = of = np.repeat(np.arange(len(counts)), counts)
        down, across = np.divmod(np.arange(len(of)) - starts(counts)[of], (right - left)[of])
        self._at = np.stack([left[of] + across, top[of] + down, of], axis=1)
        self.threads, self.answer = (len(of),), unwritten((len(of),), np.int32)
        corners = np.ascontiguousarray(self.triangles["corners"]).reshape(-1, 2)
        self.arguments = [corners, self._at.astype(np.int32), self.answer, len(of)]

    def finish(self, answer: Array) -> Fragments:
        chosen = np.flatnonzero(answer == 1)
        of = self._of[chosen]
        base, area = self._q.min(axis=0), abs(doubled_area(self._x, self._y)).astype(np.float32)
        slope = (self._q - base) * (1 / area)
        q = base[of] + dot(self._edges(chosen)[0].astype(np.float32), slope[:, of])
        key = self.rule.bits(q.clip(0, 1.99)).astype(np.uint64) << 32 | of.astype(np.uint64)
        return super().finish(self._least(self.places()[0][chosen], key))

    def expected(self) -> Array:
        return self._covered(*self._edges())

    def places(self) -> tuple[Array, Array]:
        return self._at[:, 1] * self.job.size[0] + self._at[:, 0], self.ids[self._of]

    def show(self, row: Array) -> str:
        return str(row)

    def hints(self, answer: Array, wrong: Array) -> Iterator[str]:
        (edges, owned), right = self._edges(), self.expected()
        is_clockwise = doubled_area(self._x, self._y)[self._of] > 0
        one_way = "triangles are lost. Look at the sign of the area, and swap two corners."
        mistakes = {
            "Every candidate counts as covered: test its centre against the three edges.": (
                np.ones_like(right)
            ),
            f"Counter-clockwise {one_way}": right * is_clockwise,
            f"Clockwise {one_way}": right * ~is_clockwise,
            "The pixel's corner is tested. Its centre lies half a pixel, 128 subpixels, further "
            "right and down.": self._covered(*self._edges(offset=0)),
            "The products overflow 32 bits: compute them as `long long`.": (
                self._covered(edges.astype(np.int32), owned)
            ),
        }
        if (edges[:, wrong] == 0).any(axis=0).all():
            yield (
                "Only centres exactly on an edge are wrong. Apply the top-left rule: on a "
                "clockwise triangle, zero counts as inside only if the edge runs up, or exactly "
                "to the right."
            )
        yield from self.resembling(answer, wrong, mistakes)
        if (abs(edges[:, wrong]).max(axis=0) >= 1 << 24).all():
            yield "Only large triangles are wrong. Neither int nor float will do: use `long long`."

    def _edges(
        self, chosen: Array | slice = slice(None), offset: int = PIXEL // 2
    ) -> tuple[Array, Array]:
        """(3,N) edge functions, positive inside, and whether the triangle owns each edge."""
        x, y = self._x[:, self._of[chosen]], self._y[:, self._of[chosen]]
        px, py = self._at[chosen, :2].T * PIXEL + offset
        sign = np.sign(doubled_area(x, y))
        dx, dy = (x[_END] - x[_START]) * sign, (y[_END] - y[_START]) * sign
        return dx * (py - y[_START]) - dy * (px - x[_START]), (dy < 0) | ((dy == 0) & (dx > 0))

    def _covered(self, edges: Array, owned: Array) -> Array:
        return np.asarray((edges >= ~owned).all(axis=0), np.int32)


class DepthRace(RasterExercise):
    name, kernel = "depth-race", "depth_test"
    summary = "Mend a depth test that has a race, with atomicMin"
    _missing_advice = (
        "Farther fragments overwrote nearer ones. That is a race: read, compare and write in one "
        "step, with atomicMin."
    )

    def __init__(self, job: Job, clip: Array, sides: Array) -> None:
        super().__init__(job, clip, sides)
        pixel, key = self.fragments
        # Rivals sit side by side, in one warp and in no order, so that a race shows on a GPU too.
        order = np.lexsort((np.random.default_rng(0).random(len(pixel)), pixel))
        depth, triangle = (half.astype(np.uint32) for half in (key[order] >> 32, key[order]))
        self.threads = (len(pixel),)
        self.arguments = [pixel[order].astype(np.int32), depth, triangle, self.answer, len(pixel)]


class Rasterize(RasterExercise):
    name, kernel, block = "rasterize", "rasterize", (128,)
    summary = "Write a whole Raster stage, with a thread for each triangle"

    def __init__(self, job: Job, clip: Array, sides: Array) -> None:
        super().__init__(job, clip, sides)
        self.threads = (len(self.triangles),)


class TileBinning(RasterExercise):
    name, kernel, block = "tile-binning", "raster_tiles", (16, 16)
    summary = "Tune a rasterizer: bin triangles into tiles, in shared memory"
    MOST_READS = 8
    _missing_advice = (
        "Some triangles are missing from their tiles' lists. A box need only overlap the tile, "
        "not lie inside it, and every batch of triangles must be drawn."
    )

    def __init__(self, job: Job, clip: Array, sides: Array) -> None:
        super().__init__(job, clip, sides)
        self.threads = job.size

    def wastes(self, program: Program) -> str | None:
        once = np.prod(self.grid) * max(1, len(self.triangles)) * TRIANGLE.itemsize
        reads = program.bytes_read.get(program.file.kernels[self.kernel][0].name, 0) / once
        advice = "Let one thread read each triangle, and copy it to a list in __shared__ memory."
        if reads > self.MOST_READS:
            return (
                f"the keys are right, but a tile reads each triangle {reads:.0f} times from global "
                f"memory, and may at most {self.MOST_READS}. {advice}"
            )
        if "__shared__" not in program.file.code:  # A GPU does not count the reads.
            return f"the keys are right, but the threads share no work. {advice}"
        return None
