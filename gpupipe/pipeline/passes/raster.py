"""The Raster stage. A GPU's kernels are in kernels/raster/, and a CPU's in kernels/cpu/."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from gpupipe.common.arrays import Array
from gpupipe.devices import layouts
from gpupipe.devices.base import Buffer, Work
from gpupipe.devices.layouts import CONSTANTS
from gpupipe.drawing.draws import CUTOUT, LAYERED, OPAQUE
from gpupipe.pipeline.passes.base import Pass, Resources, by_tile

_MESHLET_TRIANGLES = CONSTANTS["MESHLET_TRIANGLES"]
_GPU_TILE_SIDE = 32
_FEATURES = {OPAQUE: (), CUTOUT: ("CUTOUTS",), LAYERED: ("LAYERS",)}


class Raster:
    """One round of drawing: first what comes in meshlets, then the triangles that those queued."""

    def __init__(self, r: Resources, id_base: int, opacity: int) -> None:
        self._r, self._opacity = r, opacity
        struct = layouts.struct(
            "RasterPass",
            scene=r.scene,
            id_base=id_base,
            small_pixels=r.tuning.small_pixels,
            medium_pixels=r.tuning.medium_limit(r.workspace.pixels),
            unclipped=r.queue("unclipped"),
            medium=r.queue("medium"),
            large=r.queue("large"),
            large_rects=r.workspace.queue_buffer("large", "large_rects"),
        )
        self._queues = [struct, r.tiles] if r.tuning.by_tiles else [struct]

    def meshlets(self, kernel: str, vertex: Array) -> Pass:
        """Draw the small triangles of a VertexPass's meshlets, and queue the rest."""
        work = Work(4 * vertex["chunk_size"].item(), "warp")  # Up to four may share a meshlet.
        launch = self._pass("meshlets.cu", kernel, work, vertex)
        return launch._replace(shared_per_warp=_warp_bytes(self._r.tables.vertex_stride))

    def arrays(self, clip: Buffer, triangles: Buffer, sides: Buffer, count: int) -> Pass:
        """The same, for plain arrays."""
        work = Work(-(-count // _MESHLET_TRIANGLES), "warp")
        launch = self._pass("meshlets.cu", "raster_array", work, clip, triangles, sides, count)
        return launch._replace(shared_per_warp=_warp_bytes(3 * _MESHLET_TRIANGLES))

    def sprites(self, vertex: Array) -> Pass:
        """The same, for points and lines."""
        return self._pass(
            "sprites.cu", "raster_sprites", Work(vertex["chunk_size"].item(), "warp"), vertex
        )

    def queued_triangles(self) -> Iterator[Pass]:
        """Draw the triangles that were too big for one thread."""
        workspace = self._r.workspace
        if self._r.tuning.by_tiles:
            yield self._pass("", "raster_bins", by_tile(workspace.canvas))
            return
        across, down = (-(-side // _GPU_TILE_SIDE) for side in workspace.canvas)
        yield self._pass("queued.cu", "raster_medium", Work(workspace.capacities["medium"], "warp"))
        yield self._pass("queued.cu", "raster_large", Work(across * down, "block"))

    def _pass(self, gpu_file: str, kernel: str, work: Work, *inputs: Any) -> Pass:
        r = self._r
        file = "cpu/raster.cpp" if r.tuning.by_tiles else f"raster/{gpu_file}"
        sampling = ("TEXTURED", "SPECIAL_EFFECTS") if self._opacity == CUTOUT else ()
        module = r.module(file, "MULTISAMPLE", "LENS", *sampling, only=kernel)
        module = replace(module, features=_FEATURES[self._opacity] + module.features)
        return Pass(r.stage("raster"), module, kernel, work, [r.canvas, *inputs, *self._queues])


def _warp_bytes(vertex_stride: int) -> int:
    """The size of a WarpMemory, in kernels/raster/meshlets.cu."""
    return int(20 * vertex_stride + _MESHLET_TRIANGLES)
