"""The Vertex stage's exercise."""

from collections.abc import Iterator

import numpy as np

from gpupipe import stages
from gpupipe.common.arrays import Array
from gpupipe.lab.exercises.base import Exercise, unwritten
from gpupipe.lab.job import Job
from gpupipe.maths.subpixels import SUBPIXELS
from gpupipe.reference.vertex import dot


class VertexTransform(Exercise):
    name, stage, kernel = "vertex-transform", "vertex", "transform_vertices"
    summary = "Multiply each vertex by its instance's matrix"
    tolerance, relative_tolerance = 1e-4, 1e-4

    def __init__(self, job: Job, positions: Array) -> None:
        self.job, self.positions = job, np.ascontiguousarray(positions, np.float32)
        self.threads, self.answer = (len(positions),), unwritten(positions.shape, np.float32)
        instance = job.instance.astype(np.int32)
        self.arguments = [self.positions, instance, job.matrices, self.answer, len(positions)]

    def finish(self, answer: Array) -> tuple[Array, Array]:
        return answer, stages.vertex(self.job, self.positions)[1]

    def expected(self) -> Array:
        return self._transformed(self.job.matrices)

    def differs(self, answer: Array, other: Array) -> Array:
        # x and y are sums of large terms, so another order of adding moves them by a little more.
        scale = np.array([SUBPIXELS * 10, SUBPIXELS * 10, 1])
        return super().differs(answer / scale, other / scale)

    def places(self) -> tuple[Array, Array]:
        clip, (width, height) = self.expected(), self.job.size
        w = clip[:, 2] if self.job.camera.is_perspective else 1
        x, y = np.floor(clip[:, :2].T / w / SUBPIXELS)
        shows = (clip[:, 2] > 0) & (x >= 0) & (x < width) & (y >= 0) & (y < height)
        triangle = np.full(len(clip), -1)
        triangle[self.job.triangles] = np.arange(len(self.job.triangles))[:, None]
        return np.where(shows, y * width + x, -1).astype(np.int64), triangle

    def hints(self, answer: Array, wrong: Array) -> Iterator[str]:
        matrices, right = self.job.matrices, self.expected()
        mistakes = {
            "The positions come out unchanged: multiply each by its matrix.": self.positions,
            "The translation is missing: a position is (x, y, z, 1), so add each row's fourth "
            "number.": self._transformed(matrices * (np.arange(4) < 3)),
            "The matrix is read column after column. It is stored row after row: row r, column c "
            "is m[4 * r + c].": self._transformed(matrices.reshape(-1, 4, 3).transpose(0, 2, 1)),
            "Every vertex gets the first matrix. Its own starts at matrices + 12 * instance[i].": (
                self._transformed(matrices[[0] * len(matrices)])
            ),
            "x and y are divided by w. Leave that to the Raster stage, which clips first.": (
                np.c_[right[:, :2] / right[:, 2:], right[:, 2]]
            ),
        }
        yield from self.resembling(answer, wrong, mistakes)
        if not wrong[self.job.instance == 0].any():
            yield "Only the first instance is right: each matrix takes 12 numbers."

    def _transformed(self, matrices: Array) -> Array:
        rows = matrices[self.job.instance].transpose(1, 2, 0)
        return np.stack([dot(row, self.positions.T) + row[3] for row in rows], axis=1)
