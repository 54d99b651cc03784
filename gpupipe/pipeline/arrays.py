"""The kernels' stages one at a time, from host arrays to host arrays, for gp.stages."""

from collections.abc import Callable

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.devices import layouts
from gpupipe.devices.base import Buffer, Launch, Work
from gpupipe.devices.layouts import CONSTANTS
from gpupipe.drawing.view import View
from gpupipe.pipeline import blend, fragment, raster, vertex
from gpupipe.pipeline.engine import KernelEngine
from gpupipe.pipeline.plan import Plan


class KernelStages:
    """Fragment and Blend treat every fragment as a layer, since those come as a plain list."""

    def __init__(self, engine: KernelEngine, view: View) -> None:
        self._engine, self._device, self._view = engine, engine.device, view
        self._workspace = engine.painter().workspace
        self._workspace.need("first_link", 4 * self._workspace.pixels, fill=0xFF)
        self._pitch = self._workspace.fields["pitch"]
        self._run(lambda plan: vertex.place_instances(plan, len(engine.tables.first_ids)))

    def vertex(self, positions: Array, instance: Array, triangles: Array) -> tuple[Array, Array]:
        """Clip-space positions, and each triangle's allowed sides."""
        device, vertices, count = self._device, len(positions), len(triangles)
        clip, sides = device.allocate(positions.nbytes), device.allocate(count)
        given = [
            self._workspace.fields["placed"],
            device.borrow(instance, "u4"),
            device.upload(positions),
        ]
        transform = [*given, vertices, clip]
        find_sides = [*given, device.upload(triangles), count, sides]
        device.run(
            [
                Launch(vertex.VERTEX, "transform_array", transform, Work(vertices, "thread")),
                Launch(vertex.VERTEX, "find_sides", find_sides, Work(count, "thread")),
            ]
        )
        return device.read(clip, np.float32, 3 * vertices).reshape(-1, 3), device.read(
            sides, np.uint8, count
        )

    def raster(
        self, clip: Array, triangles: Array, sides: Array, is_layered: Array
    ) -> tuple[Array, Array, Array]:
        """Each pixel's opaque key, and the pixel and key of each layer."""
        device, (width, height) = self._device, self._engine.settings.size
        mesh = device.upload(clip), device.upload(triangles)
        passes = {False: device.upload(sides * ~is_layered)}
        if is_layered.any():
            passes[True] = device.upload(sides * is_layered)

        def draw(plan: Plan) -> None:
            for layers, allowed in passes.items():
                stride = 3 * CONSTANTS["CLUSTER_TRIANGLES"]
                with plan.raster_pass(draws_layers=layers, vertex_stride=stride):
                    raster.arrays(plan, *mesh, allowed, len(triangles))
                    raster.queued_triangles(plan, "raster")

        count, _ = self._run(draw)
        fields = self._workspace.fields
        keys = device.read(fields["keys"], np.uint64, height * self._pitch).reshape(height, -1)
        layers = device.read(fields["layers"], layouts.dtype("Layer"), count)
        depth_bits = device.read(fields["links"], layouts.dtype("Link"), count)["depth_bits"]
        key = depth_bits.astype(np.uint64) << CONSTANTS["ID_BITS"] | layers["id"]
        pixel, is_used = layers["y"].astype(np.int64) * width + layers["x"], ~layers["id"] != 0
        return keys[:, :width].ravel(), pixel[is_used], key[is_used]

    def fragment(
        self, x: Array, y: Array, instance: Array, row: Array, sample: Array | int = -1
    ) -> Array:
        """The colours of these triangles at these pixels: at their centres, or at a sample."""
        ids = self._engine.tables.first_ids[instance] + row
        layers = layouts.records("Layer", len(ids), id=ids, x=x, y=y, sample=sample)
        colors = self._device.allocate(24 * len(ids))
        given = self._as_layers(layers, colors)

        def shade(plan: Plan) -> None:
            plan.fields |= given
            fragment.shade_layers(plan, "fragment")

        self._run(shade)
        return self._device.read(colors, np.float32, 6 * len(ids)).reshape(-1, 2, 3)

    def blend(self, x: Array, y: Array, depth_bits: Array, ids: Array, colors: Array) -> Array:
        """The finished image."""
        layers = layouts.records("Layer", len(ids), id=ids, x=x, y=y)
        given = self._as_layers(layers, self._device.upload(colors))
        given["links"] = self._device.upload(
            layouts.records("Link", len(ids), depth_bits=depth_bits)
        )
        given["fronts"] = self._device.allocate(24 * self._workspace.pixels)

        def composite(plan: Plan) -> None:
            plan.fields |= given
            plan.features = plan.features | {"LAYERS"}
            blend.link_layers(plan)
            blend.sort_layers(plan, "blend")
            blend.blend_pixels(plan, "blend")

        return self._run(composite)[1]

    def _as_layers(self, layers: Array, colors: Buffer) -> dict[str, Buffer | int]:
        return {
            "layers": self._device.upload(layers),
            "layer_colors": colors,
            "layers_capacity": len(layers),
            "given_layers": len(layers),
        }

    def _run(self, add_launches: Callable[[Plan], None]) -> tuple[int, Array]:
        """Run a plan on an empty image. Gives the number of layers that it made, and the image."""
        painter = self._engine.painter()
        arrays, addresses = self._engine.new_outputs()
        while True:
            add_launches(plan := painter.new_plan())
            for name in ("keys", "first_link"):
                self._device.fill(self._workspace.fields[name], 0xFF)
            recording = painter.record(plan)
            if report := painter.replay(recording, self._view, addresses):
                return int(recording.tally.counts(report)["layers"].item()), self._device.to_host(
                    arrays["color"]
                )
