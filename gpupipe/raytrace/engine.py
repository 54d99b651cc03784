"""Traces frames. The scene's tables, the recording and the outputs are the rasterizer's own."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.devices import layouts
from gpupipe.devices.base import Device, Work
from gpupipe.devices.sources import Module
from gpupipe.drawing.settings import SAMPLE_PATTERNS, Drawn, Report, Settings
from gpupipe.drawing.view import View
from gpupipe.errors import ArgumentError
from gpupipe.maths.subpixels import SUBPIXELS
from gpupipe.pipeline import prepare
from gpupipe.pipeline.engine import KernelEngine
from gpupipe.pipeline.fragment import by_pixel
from gpupipe.pipeline.painter import Painter
from gpupipe.pipeline.plan import Plan
from gpupipe.pipeline.tables import SceneTables
from gpupipe.pipeline.tuning import Tuning
from gpupipe.pipeline.workspace import Workspace
from gpupipe.raytrace.hierarchy import BUILD, Hierarchies
from gpupipe.scene.camera import Camera
from gpupipe.scene.graph import Scene

_COUNTS = layouts.dtype("RayCounts")


class RayRules(NamedTuple):
    """Which secondary rays are sent. See RayTracer."""

    bounces: int
    shadows: bool | None
    min_energy: float


class RayPainter(Painter):
    """Plans the ray tracer's launches in place of the four stages'."""

    def __init__(
        self, device: Device, settings: Settings, tuning: Tuning, tables: SceneTables
    ) -> None:
        # Rays need no queues and no keys, so ask for as few of them as can be.
        plain = replace(settings, samples=1, supersample=False)
        super().__init__(Workspace(device, plain, replace(tuning, first_capacity=1)), tables)
        self.tracing: dict[str, Any] = {}  # The fields of the Tracing struct.
        self._texture_step = settings.texture_step

    def _plan(self) -> Plan:
        plan, settings = self.new_plan(), self.workspace.settings
        plan.fields["texture_step"] = self._texture_step
        lens = ("LENS",) * ("LENS" in plan.features)
        scene = layouts.records("Tracing", **self.tracing)
        plan.add(
            "trace", BUILD, "place_targets", Work(self.tracing["target_count"], "thread"), scene
        )
        if settings.needs_surface:
            wanted = {
                "LAYERS": plan.fields["has_cutouts"],
                "RICH": not {"normal", "barycentric"}.isdisjoint(settings.outputs),
            }
            features = tuple(name for name, is_wanted in wanted.items() if is_wanted)
            module = Module("raytrace/describe.cu", features + lens, prelude=plan.shader_text)
            plan.add("trace", module, "describe_hits", by_pixel(plan), scene)
        if settings.needs_color:
            module = Module(
                "raytrace/whitted.cu", ("LAYERS", "RICH", *lens), prelude=plan.shader_text
            )
            plan.add("trace", module, "trace_pixels", by_pixel(plan), scene)
        return plan


class RayEngine(KernelEngine):
    """Keeps a scene's tables and hierarchies from frame to frame."""

    def __init__(self, device: Device, settings: Settings, rules: RayRules) -> None:
        super().__init__(device, settings)
        self._rules, self.hierarchies = rules, Hierarchies(device)

    def reset(self) -> None:
        super().reset()
        self.hierarchies = Hierarchies(self.device)

    def painter(self, views: int = 1) -> RayPainter:
        return cast(RayPainter, super().painter(views))

    def _new_painter(self, views: int) -> RayPainter:
        return RayPainter(self.device, self.settings, self.tuning, self.tables)

    def _most_views(self) -> int:
        return 1  # Rays keep a device busy even in a small image.

    def _catch_up(self, scene: Scene) -> None:
        if self.tables.is_current(scene):
            return
        self.device.load([prepare.CLUSTER, prepare.FIT, BUILD])
        self.tables.update(scene)
        _check_traceable(self.tables)
        with self.stopwatch.time("hierarchy"):
            self.painter().tracing = self.hierarchies.update(self.tables) | self._fields()
        self.painter().recording = None

    def _paint(
        self, count: int, camera: Camera, views: View | Array, addresses: list[int]
    ) -> Drawn:
        drawn, (width, height) = super()._paint(1, camera, views, addresses), self.settings.size
        counts = self.device.read(self.painter().tracing["counts"], _COUNTS, 1).item()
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
