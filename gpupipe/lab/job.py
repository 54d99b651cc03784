"""A job for your own stages: `gp.stages.Job`, and what it takes to do each stage's work."""

from functools import cached_property
from typing import Any

import numpy as np

from gpupipe import stages
from gpupipe.common.arrays import Array, Size
from gpupipe.drawing.settings import Settings
from gpupipe.drawing.viewpoints import camera_for
from gpupipe.maths.subpixels import SUBPIXELS
from gpupipe.reference import raster
from gpupipe.reference.engine import ReferenceEngine
from gpupipe.reference.picture import Picture
from gpupipe.reference.surface import Surface
from gpupipe.reference.vertex import CLOCKWISE, COUNTER_CLOCKWISE
from gpupipe.scene.camera import Camera
from gpupipe.scene.graph import Scene
from gpupipe.scene.materials import Material

# Triangle, in kernels/lab/lab.cuh.
TRIANGLE = np.dtype([("corners", "i4", (3, 2)), ("q", "f4", 3), ("flip", "u4")])


class Job(stages.Job):
    """Adds `matrices`, (N,3,4) from each instance to clip space, and each vertex's `instance`.

    `scene`, `camera`, `size`, `backend` and `background` are as in `gp.render`.
    """

    def __init__(
        self,
        scene: Scene,
        camera: Camera | None = None,
        size: Size = (640, 360),
        backend: str = "auto",
        background: Any = (0, 0, 0, 0),
    ) -> None:
        super().__init__(scene, camera, size, backend, background)
        self.scene, self.camera = scene, camera_for(scene, camera, self.size)
        self.instance, self.is_layered = self._instance_of_vertex, self._is_layered
        self._background = background

    @cached_property
    @np.errstate(all="ignore")
    def picture(self) -> Picture:
        """The NumPy reference's view of the same frame."""
        settings = Settings.checked(self.size, ("color", "linear"), self._background)
        return ReferenceEngine(settings).picture(self.scene, self.camera)

    @property
    def matrices(self) -> Array:
        return np.ascontiguousarray(self.picture.placed.to_clip.transpose(2, 0, 1))

    @np.errstate(all="ignore")
    def on_screen(self, clip: Array, sides: Array) -> tuple[Array, Array]:
        """The triangles that can be drawn, clipped and snapped, and each one's row of `triangles`.

        `clip` and `sides` come from the Vertex stage. The triangles are records with `corners`,
        (3,2) in 1/256 pixels, and `q`, which is linear on screen.
        """
        collector = _Collector(self._view, (1, 1))
        ids = np.arange(len(self.triangles))
        collector.draw(np.asarray(clip, np.float32)[self.triangles].T, sides, ids, self.is_layered)
        records, ids = map(np.concatenate, zip(*collector.parts, strict=True))
        order = np.argsort(ids, kind="stable")  # So that ties still go to the earlier triangle.
        return records[order], ids[order]

    def surfaces(self, fragments: stages.Fragments) -> list[tuple[Array, Material, Surface]]:
        """For each material: which `fragments` have it, and the points that they see."""
        picture, found = self.picture, []
        numbers = picture.draws.material_index[self.object_id[fragments.triangle]]
        centers = ((np.array([fragments.x, fragments.y]) + 0.5) * SUBPIXELS).astype(np.float32)
        for number in np.unique(numbers):
            rows = np.flatnonzero(numbers == number)
            at = centers[:, rows], fragments.triangle[rows]
            surface = Surface(picture.geometry, picture.placed, picture.view, *at)
            found.append((rows, picture.draws.materials[number], surface))
        return found

    def nearest(self, fragments: stages.Fragments) -> Array:
        """For each pixel, row after row, the index of the nearest of its `fragments`, or -1."""
        order = np.lexsort((fragments.triangle, fragments.depth))
        pixel, first = np.unique(self.pixel_of(fragments)[order], return_index=True)
        nearest = np.full(self.size[0] * self.size[1], -1)
        nearest[pixel] = order[first]
        return nearest

    def pixel_of(self, fragments: stages.Fragments) -> Array:
        """The pixel of each of the `fragments`, counted row after row."""
        return np.asarray(fragments.y * self.size[0] + fragments.x)


def snapped_of(records: Array) -> raster.Snapped:
    """Triangles from `Job.on_screen`, as the reference rasterizer takes them."""
    x, y = records["corners"].T.astype(np.int64)
    return raster.Snapped(x, y, np.ascontiguousarray(records["q"].T))


def doubled_area(x: Array, y: Array) -> Array:
    """Twice the area of (3,N) corners. It is positive if they run clockwise on screen."""
    return np.asarray((x[1] - x[0]) * (y[2] - y[0]) - (y[1] - y[0]) * (x[2] - x[0]))


class _Collector(raster.VisibilityBuffer):
    """Clips and snaps as the reference does, but keeps the triangles instead of drawing them."""

    parts: tuple[tuple[Array, Array], ...] = ()

    def draw_snapped(
        self, snapped: raster.Snapped, sides: Array, ids: Array, is_layered: Array
    ) -> None:
        area = doubled_area(snapped.x, snapped.y)
        drawn = sides & ((area < 0) * COUNTER_CLOCKWISE | (area > 0) * CLOCKWISE) != 0
        records = np.zeros(len(ids), TRIANGLE)
        records["corners"], records["q"] = np.array([snapped.x, snapped.y]).T, snapped.q.T
        records["flip"] = self._rule.flip
        self.parts += ((records[drawn], ids[drawn]),)
