"""The Blend stage's exercises."""

from collections.abc import Iterator

import numpy as np

from gpupipe.common.arrays import Array, starts
from gpupipe.common.color import linear_to_srgb
from gpupipe.lab.exercises.base import Exercise, unwritten
from gpupipe.lab.job import Job
from gpupipe.reference import blend
from gpupipe.reference.raster import ID_BITS
from gpupipe.stages import Fragments

# Layer, in kernels/lab/ordered_blending.cu.
_LAYER = np.dtype([("depth", "f4"), ("triangle", "i4"), ("color", "f4", (2, 3))])


class BlendExercise(Exercise):
    """The answer has a row for each pixel."""

    stage = "blend"

    def __init__(self, job: Job, fragments: Fragments, colors: Array) -> None:
        self.job, self.fragments, self.colors = job, fragments, np.asarray(colors, np.float32)
        self.pixel, self.pixels = job.pixel_of(fragments), job.size[0] * job.size[1]
        self.threads = (self.pixels,)

    def places(self) -> tuple[Array, Array]:
        triangle = np.append(self.fragments.triangle, -1)[self.job.nearest(self.fragments)]
        return np.arange(self.pixels), triangle

    def layers(self, *order_by: Array) -> list[Array]:
        """The fragments that come first in their pixels, then second, and so on."""
        order = np.lexsort((order_by or (self.fragments.depth, self.fragments.triangle))[::-1])
        key = np.argsort(order).astype(np.uint64) << ID_BITS
        return blend.sort_layers(
            self.pixel, key | self.fragments.triangle.astype(np.uint64), self.colors
        )

    def composite(self, *order_by: Array) -> Array:
        """(pixels,2,3): the fragments blended in this order, or else in the right one."""
        return blend.composite(self.pixels, self.pixel, self.colors, self.layers(*order_by))

    def encode(self, image: Array, output: str = "color") -> Array:
        """An output of the frame, from blended light and through."""
        picture = self.job.picture
        outputs, _ = blend.finish(picture.settings, np.nan_to_num(image), picture.has_glints)
        return outputs[output].reshape(picture.settings.shape(output))


class FirstKernel(BlendExercise):
    name, kernel, block = "first-kernel", "encode_pixels", (16, 16)
    summary = "Launch a thread for each pixel, and turn light into bytes"
    tolerance = 1

    def __init__(self, job: Job, fragments: Fragments, colors: Array) -> None:
        super().__init__(job, fragments, colors)
        self._linear = self.encode(self.composite(), "linear").reshape(-1, 4).astype(np.float32)
        self._linear[:, :3] /= np.maximum(self._linear[:, 3:], 1e-30)
        self.threads, self.answer = job.size, unwritten((self.pixels, 4), np.uint8)
        self.arguments = [self._linear, self.answer, *job.size]

    def finish(self, answer: Array) -> Array:
        return answer.reshape(*self.job.size[::-1], 4)

    def expected(self) -> Array:
        return self._bytes(curved=3)

    def hints(self, answer: Array, wrong: Array) -> Iterator[str]:
        mistakes = {
            "The colours are too dark: pass red, green and blue through srgb().": self._bytes(0),
            "Alpha went through srgb(). It is a share, not light: only scale it.": self._bytes(4),
        }
        return self.resembling(answer, wrong, mistakes)

    def _bytes(self, curved: int) -> Array:
        values = self._linear.clip(0, 1)
        values[:, :curved] = linear_to_srgb(values[:, :curved])
        return np.asarray(values * 255 + 0.5, np.uint8)


class PrefixSum(BlendExercise):
    name, kernel = "prefix-sum", "scan_counts"
    summary = "Find where each pixel's list starts, with shared memory and barriers"

    def __init__(self, job: Job, fragments: Fragments, colors: Array) -> None:
        super().__init__(job, fragments, colors)
        self._counts = np.bincount(self.pixel, minlength=self.pixels).astype(np.int32)
        self._block_start = np.arange(self.pixels) // self.block[0] * self.block[0]
        self.answer = unwritten((self.pixels,), np.int32)
        self.arguments = [self._counts, self.answer, self.pixels]

    def finish(self, answer: Array) -> Array:
        """Lists lie in the right places, and each pixel reads from where the answer says."""
        order, right = np.argsort(self.pixel, kind="stable"), starts(self._counts)
        shift = (answer + right[self._block_start] - right[:-1])[self.pixel[order]]
        colors = self.colors.copy()
        colors[order] = self.colors[order].take(np.arange(len(order)) + shift, axis=0, mode="clip")
        return self.encode(blend.composite(self.pixels, self.pixel, colors, self.layers()))

    def expected(self) -> Array:
        before = starts(self._counts)
        return np.asarray(before[:-1] - before[self._block_start])

    def hints(self, answer: Array, wrong: Array) -> Iterator[str]:
        right, thread = self.expected(), np.arange(self.pixels) % self.block[0]
        mistakes = {
            "These are still the counts: add up those to the left.": self._counts,
            "The sums are inclusive. A list starts before its own fragments: subtract the "
            "thread's own count.": right + self._counts,
            "The sums run on from block to block. Start each block from 0.": (
                starts(self._counts)[:-1]
            ),
        }
        yield from self.resembling(answer, wrong, mistakes)
        if (first := thread[wrong].min()) >= 16 and (answer < right)[wrong].all():
            yield (
                f"The sums fall short from thread {first} of a block on: the rounds must go on "
                "until the distance reaches the block's size."
            )
        yield "Threads must wait twice in a round, with __syncthreads(): to read, and to write."


class OrderedBlending(BlendExercise):
    name, kernel = "ordered-blending", "blend_layers"
    summary = "Blend each pixel's see-through fragments in order of depth"
    tolerance, relative_tolerance = 1e-4, 1e-4

    def __init__(self, job: Job, fragments: Fragments, colors: Array) -> None:
        super().__init__(job, fragments, colors)
        self._arrival = np.random.default_rng(0).random(len(self.pixel))
        kept = np.concatenate(self.layers())
        kept = kept[np.lexsort((self._arrival[kept], self.pixel[kept]))]
        layers = np.zeros(len(kept), _LAYER)
        layers["depth"], layers["triangle"] = fragments.depth[kept], fragments.triangle[kept]
        layers["color"] = self.colors[kept]
        self._counts = np.bincount(self.pixel[kept], minlength=self.pixels)
        self.answer = unwritten((self.pixels, 2, 3), np.float32)
        self.arguments = [starts(self._counts).astype(np.int32), layers, self.answer, self.pixels]

    def finish(self, answer: Array) -> Array:
        return self.encode(answer)

    def expected(self) -> Array:
        return self.composite()

    def hints(self, answer: Array, wrong: Array) -> Iterator[str]:
        depth, triangle = self.fragments.depth, self.fragments.triangle
        first_only = self.layers(self._arrival)[:1]
        undimmed = self.expected()
        undimmed[:, 0] = 0
        np.add.at(undimmed[:, 0], self.pixel, self.colors[:, 0])
        mistakes = {
            "Only one layer shows: go through the pixel's whole list.": blend.composite(
                self.pixels, self.pixel, self.colors, first_only
            ),
            "The layers are blended in the order of the list. Sort them by depth.": (
                self.composite(self._arrival)
            ),
            "The farthest layer ends up in front. A smaller depth is nearer.": (
                self.composite(-depth, triangle)
            ),
            "Layers do not dim those behind: multiply each one's light by all that the layers in "
            "front let through.": undimmed,
        }
        yield from self.resembling(answer, wrong, mistakes)
        order = np.lexsort((depth, self.pixel))
        is_tied = (np.diff(depth[order]) == 0) & (np.diff(self.pixel[order]) == 0)
        if np.isin(np.flatnonzero(wrong), self.pixel[order][1:][is_tied]).all():
            yield "Only layers at equal depths are wrong. There, the lower triangle is in front."
        if (shortest := self._counts[wrong].min()) > 4:
            yield f"Only lists of {shortest} or more are wrong. A list has no greatest length."
