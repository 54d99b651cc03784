"""Draws frames with the kernels: puts the stages in order, records them, and replays them."""

import struct
from collections.abc import Callable
from functools import partial
from operator import gt
from typing import Any, NamedTuple

import numpy as np

from gpupipe.devices import layouts
from gpupipe.devices.base import Device, Launch, Work
from gpupipe.devices.layouts import CONSTANTS
from gpupipe.devices.sources import Module
from gpupipe.pipeline import blend, fragment, prepare, raster, vertex
from gpupipe.pipeline.plan import Plan, Tally
from gpupipe.pipeline.report import Facts, make_report
from gpupipe.pipeline.tables import SceneTables
from gpupipe.pipeline.tuning import TUNINGS, Tuning
from gpupipe.pipeline.workspace import QUEUES, Workspace
from gpupipe.scene.camera import Camera
from gpupipe.scene.graph import Scene
from gpupipe.scene.settings import OUTPUTS, Result, Settings
from gpupipe.scene.view import View, make_view
from gpupipe.stopwatch import shortest_time

_VIEW = layouts.packer("View")


class Recording(NamedTuple):
    """A plan, ready to run again and again."""

    replay: Callable[[], None]
    tally: Tally
    counts: struct.Struct  # Reads the tally's counters ...
    limits: list[float]  # ... none of which may pass its limit here.


class KernelEngine:
    """Keeps a scene's tables, the working memory and the recorded launches from frame to frame."""

    def __init__(self, device: Device, settings: Settings, tuning: Tuning | None = None) -> None:
        self.device, self.settings = device, settings
        self.backend, self.hardware, self.stopwatch = (
            device.backend,
            device.hardware,
            device.stopwatch,
        )
        self.tuning = tuning or TUNINGS[device.backend]
        self._outputs = [(n, settings.shape(n), OUTPUTS[n].dtype) for n in settings.outputs]
        self._host_view, self._view_bytes = device.mailbox(_VIEW.size)
        self.reset()

    def reset(self) -> None:
        """Drop everything on the device. A frame that failed may have left any of it half done."""
        self.tables = SceneTables(self.device, self.tuning)
        self._workspace: Workspace | None = None
        self._recording: Recording | None = None

    @property
    def workspace(self) -> Workspace:
        """The working memory."""
        if self._workspace is None:
            self._workspace = Workspace(self.device, self.settings.size)
        return self._workspace

    def see(self, scene: Scene, camera: Camera) -> View:
        """Bring the tables up to date with the scene, and work out the camera's view of it."""
        self.device.check_usable()
        if not self.tables.is_current(scene):
            self.device.load([prepare.CLUSTER, prepare.FIT])
            if self.tables.update(scene):
                self._recording = None
        return make_view(camera, self.settings.size, self.tables.draws.box)

    def render(self, scene: Scene, camera: Camera) -> Result:
        """Draw one frame."""
        view = self.see(scene, camera)
        arrays, addresses = self.new_outputs()
        while True:
            if self._recording is None:
                self._recording = self.record(self._plan())
                self._facts = Facts.of(self.tables, self.settings, self.device)
            if report := self.replay(self._recording, view, addresses):
                break
            self._recording = None
        tally = self._recording.tally
        is_empty = tally.covered_pixels(report) == 0
        return Result(
            arrays, self.device.to_host, is_empty, partial(make_report, tally, report, self._facts)
        )

    def new_outputs(self) -> tuple[dict[str, Any], list[int]]:
        """Fresh arrays for a frame to own, and each possible output's address or null."""
        arrays, addresses = {}, dict.fromkeys(OUTPUTS, 0)
        for name, shape, dtype in self._outputs:
            arrays[name], addresses[name] = self.device.new_array(shape, dtype)
        return arrays, list(addresses.values())

    def new_plan(self) -> Plan:
        """A plan with no launches yet, for the scene last seen and the working memory as it is."""
        settings, tuning, workspace = self.settings, self.tuning, self.workspace
        workspace.fit(self.tables, tuning.first_capacity)
        fields = {
            **workspace.fields,
            **self.tables.fields,
            "host_view": self._host_view,
            "background": settings.premultiplied_background,
            "background_bytes": settings.background_bytes.view(np.uint32),
            "culling": settings.culling,
            "small_pixels": tuning.small_pixels,
            "split_factor": tuning.split_factor,
            "ray_samples": tuning.ray_samples,
            # Each tile looks at every large triangle, so in a big image fewer count as large.
            "medium_pixels": tuning.medium_pixels * max(workspace.pixels >> 22, 1),
        }
        return Plan(fields, self.tables.features)

    def record(self, plan: Plan) -> Recording:
        """Compile and record a plan."""
        launches, tally = plan.finish(self.device)
        limits = [self.workspace.capacity(n) if n in QUEUES else np.inf for n in tally.names]
        return Recording(
            self.device.record(launches), tally, struct.Struct(f"{len(limits)}Q"), limits
        )

    def replay(self, recording: Recording, view: View, addresses: list[int]) -> bytes | None:
        """Run a recording, and give its tally; or, if a queue overflowed, enlarge that."""
        marks = self.workspace.marks
        old, new = (marks[0].address, marks[1].address) if marks else (0, 0)
        _VIEW.pack_into(
            self._view_bytes.data, 0, *view.eye, *view.rotation, *view.projection, *view.shift,
            *view.lens, view.near, view.far, view.depth_scale, view.is_perspective, 0, old, new,
            *addresses,
        )  # fmt: skip
        recording.replay()
        report = recording.tally.bytes.tobytes()
        if any(map(gt, recording.counts.unpack_from(report), recording.limits)):
            counts = recording.tally.counts(report)
            self.workspace.grow({queue: int(counts[queue].max()) for queue in QUEUES})
            return None
        marks.reverse()
        return report

    def measure_bandwidth(self) -> float:
        """Bytes read and written in a second, by a copy that is far larger than any cache."""
        count = {"cuda": 1 << 26, "cpu": 1 << 24}.get(self.backend, 1 << 16)
        buffers = [self.device.allocate(16 * count, fill=1) for _ in range(2)]
        copy = Launch(
            Module("common/frame.cu"), "copy_memory", [*buffers, count], Work(count, "thread")
        )
        return 32 * count / shortest_time(self.device.record([copy]))

    def _plan(self) -> Plan:
        settings, tables, workspace = self.settings, self.tables, self.workspace
        occlusion = settings.culling and tables.cluster_count >= max(
            self.tuning.occlusion_clusters, 1
        )
        if occlusion:
            workspace.fit_occlusion(tables.group_count)
        if not settings.fuse:
            chunk = max(min(self.tuning.chunk_clusters, tables.cluster_count), 1)
            workspace.fields["chunk_capacity"] = chunk
            workspace.need("chunk_clip", 12 * chunk * tables.fields["vertex_stride"])
            workspace.need("surface", 16 * workspace.pixels)

        plan = self.new_plan()
        for ids in tables.ranges:
            for kind in ("PASS_SEEN", "PASS_REST") if occlusion else ("PASS_ALL",):
                fields = {"pass": CONSTANTS[kind], "has_pyramid": kind == "PASS_REST"}
                with plan.raster_pass(**fields, **ids._asdict()):
                    if kind == "PASS_REST":
                        vertex.build_pyramid(plan)
                    self._draw(plan)
                    if len(tables.ranges) > 1 and kind != "PASS_SEEN":
                        raster.retire_ids(plan, self._stage("raster"))
        if "LAYERS" in tables.features:
            for ids in tables.ranges:
                fields = {"pass": CONSTANTS["PASS_LAYERS"], "has_pyramid": occlusion}
                with plan.raster_pass(**fields, **ids._asdict()):
                    self._draw(plan)
            fragment.shade_layers(plan, self._stage("fragment"))
            blend.sort_layers(plan, self._stage("blend"))
        if not {"color", "linear"}.issuperset(settings.outputs):
            fragment.describe(plan, self._stage("fragment"))
        if settings.fuse:
            blend.shade_and_blend(plan)
        else:
            fragment.shade_pixels(plan)
            blend.blend_pixels(plan)
        return plan

    def _draw(self, plan: Plan) -> None:
        """One pass of Vertex and Raster."""
        counts = self.tables.draws.triangle_counts
        vertex.cull(plan, has_spans=counts.max(initial=0) > CONSTANTS["GROUP_TRIANGLES"])
        if self.settings.fuse:
            raster.clusters(plan)
        else:
            for first in range(0, plan.fields["clusters_capacity"], plan.fields["chunk_capacity"]):
                vertex.transform(plan, {"first_chunk_cluster": first})
                raster.clusters(plan, {"first_chunk_cluster": first})
        raster.queued_triangles(plan, self._stage("raster"))

    def _stage(self, stage: str) -> str:
        """The name under which a stage is timed."""
        if not self.settings.fuse:
            return stage
        return "vertex+raster" if stage == "raster" else "fragment+blend"
