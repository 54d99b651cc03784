"""The kernels' stages one at a time, from device arrays to device arrays, for gp.stages."""

from typing import Any

import numpy as np

from gpupipe.devices import layouts
from gpupipe.devices.base import Buffer, Launch, Work
from gpupipe.devices.layouts import CONSTANTS, PerView
from gpupipe.devices.sources import Module
from gpupipe.drawing.draws import LAYERED, OPAQUE
from gpupipe.drawing.view import View
from gpupipe.pipeline.engine import KernelEngine
from gpupipe.pipeline.graph import FrameGraph, Planner
from gpupipe.pipeline.passes import blend, fragment
from gpupipe.pipeline.passes.base import Pass, Resources
from gpupipe.pipeline.passes.frame import with_pixel_passes
from gpupipe.pipeline.passes.raster import Raster

_VERTEX = Module("vertex/vertex.cu")


class KernelStages:
    """Fragment and Blend treat every fragment as a layer, since those come as a plain list."""

    def __init__(self, engine: KernelEngine, view: View) -> None:
        self._engine, self._device, self._view = engine, engine.device, view
        self._workspace, self.xp = engine.graph().workspace, engine.device.xp
        self._first_ids = self.xp.asarray(engine.tables.first_ids)
        count = len(self._first_ids)
        work = Work(count, "thread")
        self._run(
            lambda r: [Pass("vertex", _VERTEX, "place_instances", work, [r.frame, r.scene, count])]
        )

    def vertex(self, positions: Any, instance: Any, triangles: Any) -> tuple[Any, Any]:
        """Clip-space positions, and each triangle's allowed sides."""
        device, vertices, count = self._device, len(positions), len(triangles)
        clip, sides = device.allocate(12 * vertices), device.allocate(count)
        given = [
            self._workspace.buffers["placed"],
            device.borrow(instance, "u4"),
            device.borrow(positions, "f4"),
        ]
        find_sides = [*given, device.borrow(triangles, "i4"), count, sides]
        device.run(
            [
                Launch(
                    _VERTEX, "transform_array", [*given, vertices, clip], Work(vertices, "thread")
                ),
                Launch(_VERTEX, "find_sides", find_sides, Work(count, "thread")),
            ]
        )
        return _rows(clip, "f4", vertices, 3), _rows(sides, "u1", count, 1)[:, 0]

    def raster(
        self, clip: Any, triangles: Any, sides: Any, is_layered: Any
    ) -> tuple[Any, Any, Any]:
        """Each pixel's opaque key, and the pixel and key of each layer."""
        device, workspace = self._device, self._workspace
        mesh = device.borrow(clip, "f4"), device.borrow(triangles, "i4")
        rounds = {OPAQUE: device.borrow(sides * ~is_layered, "u1")}
        if is_layered.any():
            rounds[LAYERED] = device.borrow(sides * is_layered, "u1")

        def draw(r: Resources) -> list[Pass]:
            passes = []
            for opacity, allowed in rounds.items():
                raster = Raster(r, 0, opacity)
                passes += [
                    raster.arrays(*mesh, allowed, len(triangles)),
                    *raster.queued_triangles(),
                ]
            return passes

        count, _ = self._run(draw)
        width, height = workspace.settings.size
        keys = _rows(workspace.buffers["keys"], "u8", height, workspace.pitch)[:, :width].flatten()
        ids, xy = _rows(workspace.buffers["layers"], "u8", count, 2).T  # The words of a Layer.
        depth_bits = _rows(workspace.buffers["links"], "u4", count, 2)[:, 0]
        key = depth_bits.astype("u8") << CONSTANTS["ID_BITS"] | ids
        pixel = ((xy >> 16 & 0xFFFF) * width + (xy & 0xFFFF)).astype("i8")
        return keys, pixel[~ids != 0], key[~ids != 0]

    def fragment(self, x: Any, y: Any, instance: Any, row: Any, sample: int = -1) -> Any:
        """The colours of these triangles at these pixels: at their centres, or at a sample."""
        device, count = self._device, len(x)
        words = self.xp.stack([self._first_ids[instance] + row, x | y << 16 | sample << 32], 1)
        layers, colors = device.borrow(words, "i8"), device.allocate(24 * count)
        length = device.upload(np.array([count], np.uint64))

        def shade(r: Resources) -> list[Pass]:
            queue = layouts.struct(
                "Queue",
                items=PerView(layers.address),
                count=PerView(length.address),
                capacity=count,
            )
            layouts.assign(r.frame["lists"], {"layers": queue, "colors": PerView(colors.address)})
            return [fragment.shade_layers(r)]

        self._run(shade)
        return _rows(colors, "f4", count, 6).reshape(-1, 2, 3)

    def blend(self, x: Any, y: Any, depth_bits: Any, ids: Any, colors: Any) -> Any:
        """The finished image."""
        xp, count = self.xp, len(x)
        head = xp.stack([ids, (y * self._workspace.pitch + x) << 32 | depth_bits], 1).view("u4")
        loose = self._device.borrow(xp.hstack([head, colors.reshape(-1, 6).view("u4")]), "u4")
        self._workspace.grow("layers", count)

        def composite(r: Resources) -> list[Pass]:
            passes = [blend.restore_layers(r, loose, count), blend.sort_layers(r)]
            return with_pixel_passes(r, passes, blends=True)

        return self._run(composite)[1]

    def _run(self, planner: Planner) -> tuple[int, Any]:
        """Run passes on an empty image. Gives how many layers they made, and the image."""

        def on_empty_image(r: Resources) -> list[Pass]:
            r.features |= {"LAYERS"}
            passes = planner(r)
            for name in ("keys", "first_link"):
                self._device.fill(self._workspace.buffers[name], 0xFF)
            return passes

        arrays, addresses = self._engine.new_outputs()
        graph = FrameGraph(self._workspace, self._engine.tables, on_empty_image)
        counters, report = graph.draw(self._view, addresses)
        return counters.counts(report, "layers").item(), arrays["color"]


def _rows(buffer: Buffer, dtype: str, count: int, length: int) -> Any:
    """The start of a buffer, as an array on its device."""
    nbytes = count * length * np.dtype(dtype).itemsize
    return buffer.storage[:nbytes].view(dtype).reshape(count, length)
