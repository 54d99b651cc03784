"""Traces frames. The scene's tables, the recording and the outputs are the rasterizer's own."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.devices import layouts
from gpupipe.devices.base import Device, Work
from gpupipe.devices.sources import Module
from gpupipe.drawing.settings import SAMPLE_PATTERNS, Drawn, Report, Settings
from gpupipe.drawing.view import View
from gpupipe.errors import ArgumentError
from gpupipe.maths.subpixels import SUBPIXELS
from gpupipe.pipeline.engine import KernelEngine
from gpupipe.pipeline.graph import FrameGraph
from gpupipe.pipeline.passes.base import Pass, Resources
from gpupipe.pipeline.passes.blend import blend_struct
from gpupipe.pipeline.passes.fragment import fragment_struct
from gpupipe.pipeline.resources import prepare
from gpupipe.pipeline.resources.tables import SceneTables
from gpupipe.pipeline.resources.workspace import Workspace
from gpupipe.raytrace.hierarchy import BUILD, Hierarchies
from gpupipe.scene.camera import Camera
from gpupipe.scene.graph import Scene

_COUNTS = layouts.dtype("RayCounts")


class RayRules(NamedTuple):
    """Which secondary rays are sent. See RayTracer."""

    bounces: int
    shadows: bool | None
    min_energy: float


def _trace_passes(fields: dict[str, Any], texture_step: float, r: Resources) -> list[Pass]:
    """The ray tracer's passes, in place of the four stages'. `fields` are TracePass's."""
    shading = layouts.assign(fragment_struct(r), {"texture_step": texture_step})
    arguments = [r.frame, layouts.struct("TracePass", shading=shading, **fields)]
    passes = [
        Pass("trace", BUILD, "place_targets", Work(fields["target_count"], "thread"), arguments)
    ]
    settings, text = r.settings, r.tables.shader_text
    shared = r.module("", "LENS", "SPECIAL_EFFECTS").features
    if settings.needs_surface:
        is_full = bool(text) or not {"normal", "barycentric"}.isdisjoint(settings.outputs)
        features = ("LAYERS",) * r.tables.has_cutouts + ("FULL_SHADING",) * is_full + shared
        module = Module("raytrace/describe.cu", features, prelude=text)
        passes.append(Pass("trace", module, "describe_hits", r.by_pixel, arguments))
    if settings.needs_color:
        module = Module("raytrace/whitted.cu", ("LAYERS", "FULL_SHADING", *shared), prelude=text)
        passes.append(
            Pass("trace", module, "trace_pixels", r.by_pixel, [*arguments, blend_struct(r)])
        )
    return passes


class RayEngine(KernelEngine):
    """Keeps a scene's tables and hierarchies from frame to frame."""

    def __init__(self, device: Device, settings: Settings, rules: RayRules) -> None:
        super().__init__(device, settings)
        self._rules, self.hierarchies = rules, Hierarchies(device)
        self._trace_fields: dict[str, Any] = {}

    def reset(self) -> None:
        super().reset()
        self.hierarchies, self._trace_fields = Hierarchies(self.device), {}

    def _new_graph(self, views: int) -> FrameGraph:
        # Rays need no queues and no keys, so ask for as few of them as can be.
        plain = replace(self.settings, samples=1, supersample=False)
        workspace = Workspace(self.device, plain, replace(self.tuning, first_capacity=1))
        planner = partial(_trace_passes, self._trace_fields, self.settings.texture_step)
        return FrameGraph(workspace, self.tables, planner)

    def _most_views(self) -> int:
        return 1  # Rays keep a device busy even in a small image.

    def _catch_up(self, scene: Scene) -> None:
        if self.tables.is_current(scene):
            return
        self.device.load([prepare.MESHLET, prepare.FIT, BUILD])
        self.tables.update(scene)
        _check_traceable(self.tables)
        with self.stopwatch.time("hierarchy"):
            self._trace_fields.update(self.hierarchies.update(self.tables), **self._fields())
        self.graph().recording = None

    def _draw_batch(
        self, count: int, camera: Camera, views: View | Array, addresses: list[int]
    ) -> Drawn:
        drawn, (width, height) = (
            super()._draw_batch(1, camera, views, addresses),
            self.settings.size,
        )
        counts = self.device.read(self._trace_fields["counts"], _COUNTS, 1).item()
        rays = dict(zip(_COUNTS.names or (), counts, strict=True))
        rays["camera_rays"] += self.settings.needs_surface * width * height
        return drawn._replace(report=partial(_report, drawn.report, rays))

    def _fields(self) -> dict[str, Any]:
        device, draws, rules = self.device, self.tables.draws, self._rules
        casts = [one.casts_shadow is None or one.blocks_light for one in draws.materials]
        pattern = SAMPLE_PATTERNS[self.settings.samples]
        return {
            "casts_shadow": device.upload(np.array(casts, np.uint8)),
            "targets": device.allocate(len(draws.transforms) * layouts.dtype("Target").itemsize),
            "target_count": len(draws.transforms),
            "to_tree": device.allocate(3 * layouts.dtype("float4").itemsize),
            "bounces": rules.bounces,
            "min_energy": rules.min_energy,
            "all_lights_cast": rules.shadows is True,
            "marked_lights_cast": rules.shadows is None,
            "sample_count": len(pattern),
            "samples": np.resize(pattern, (16, 2)) * SUBPIXELS / 16,
            "counts": device.allocate(_COUNTS.itemsize),
        }


def _report(as_rasterized: Callable[[range], Report], rays: dict[str, int], views: range) -> Report:
    launches, stats = as_rasterized(views)
    kept = {name: stats[name] for name in ("triangles", "covered_pixels", "device_bytes")}
    return Report(launches, kept | rays)


def _check_traceable(tables: SceneTables) -> None:
    """Refuse what is measured in pixels, and so means nothing in a mirror or a shadow."""
    if tables.draws.is_sprite.any():
        raise ArgumentError(
            "the scene has points or lines, which have no surface for a ray to hit: "
            "remove them, or rasterize it with gp.Renderer"
        )
    if any(material.wireframe is not None for material in tables.draws.materials_in_use()):
        raise ArgumentError(
            "a material has a wireframe, which the ray tracer does not draw: "
            "set wireframe=None, or rasterize the scene with gp.Renderer"
        )
