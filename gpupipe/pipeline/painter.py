"""Draws a scene's tables into images of one size: plans the launches, records and replays them."""

import struct
from collections.abc import Callable
from operator import gt
from typing import Any, NamedTuple

import numpy as np

from gpupipe.devices import layouts
from gpupipe.devices.base import Device
from gpupipe.pipeline.passes import plan_frame
from gpupipe.pipeline.plan import Plan, Tally
from gpupipe.pipeline.tables import SceneTables
from gpupipe.pipeline.tuning import Tuning
from gpupipe.pipeline.workspace import QUEUES, Workspace
from gpupipe.scene.settings import OUTPUTS, Settings
from gpupipe.scene.view import SUBPIXELS, View

_VIEW = layouts.packer("View", up_to="to_world")


class Recording(NamedTuple):
    """A plan, ready to run again and again."""

    replay: Callable[[], None]
    tally: Tally
    counts: struct.Struct  # Reads the tally's counters ...
    limits: list[float]  # ... none of which may pass its limit here.
    generation: int  # That of the tables.


class Painter:
    """A renderer has one for its frames, and one for each size of shadow map."""

    def __init__(
        self, device: Device, settings: Settings, tuning: Tuning, tables: SceneTables
    ) -> None:
        self.workspace = Workspace(device, settings)
        self.recording: Recording | None = None
        self._device, self._settings, self._tuning, self._tables = device, settings, tuning, tables
        self._outputs = [(n, settings.shape(n), OUTPUTS[n].dtype) for n in settings.outputs]
        self._host_view, self._view_bytes = device.mailbox(layouts.dtype("View").itemsize)
        self._fields = self._settings_fields()

    def new_outputs(self) -> tuple[dict[str, Any], list[int]]:
        """Fresh arrays for a frame to own, and each possible output's address or null."""
        arrays, addresses = {}, dict.fromkeys(OUTPUTS, 0)
        for name, shape, dtype in self._outputs:
            arrays[name], addresses[name] = self._device.new_array(shape, dtype)
        return arrays, list(addresses.values())

    def draw(self, view: View, addresses: list[int]) -> tuple[Tally, bytes]:
        """Draw one image, again if need be until every queue has had room. Gives its tally."""
        while True:
            if self.recording is None or self.recording.generation != self._tables.generation:
                self.recording = self.record(self._plan())
            if report := self.replay(self.recording, view, addresses):
                return self.recording.tally, report
            self.recording = None

    def new_plan(self) -> Plan:
        """A plan with no launches yet, for the tables and the working memory as they are."""
        settings, tables = self._settings, self._tables
        features = set(tables.features)
        if any(
            layered for layered, _ in (tables.shadow_kinds if settings.is_shadow else tables.kinds)
        ):
            features.add("LAYERS")
        if settings.samples > 1:
            features.add("MULTISAMPLE")
        if settings.background.is_image or settings.tone_mapping or settings.exposure != 1:
            features |= {"RICH", "PAINTED"}
        self.workspace.fit(tables, features, self._tuning.first_capacity)
        fields = self.workspace.fields | tables.fields | self._fields
        return Plan(fields, frozenset(features), tables.shader_text)

    def record(self, plan: Plan) -> Recording:
        """Compile and record a plan."""
        launches, tally = plan.finish(self._device)
        limits = [self.workspace.capacity(n) if n in QUEUES else np.inf for n in tally.names]
        counts = struct.Struct(f"{len(limits)}Q")
        return Recording(
            self._device.record(launches), tally, counts, limits, self._tables.generation
        )

    def replay(self, recording: Recording, view: View, addresses: list[int]) -> bytes | None:
        """Run a recording, and give its tally; or, if a queue overflowed, enlarge that."""
        marks = self.workspace.marks
        old, new = (marks[0].address, marks[1].address) if marks else (0, 0)
        _VIEW.pack_into(
            self._view_bytes.data, 0, *view.eye, *view.rotation, *view.projection, *view.shift,
            view.pixel_size, view.near, view.far, view.depth_scale, view.is_perspective, old, new,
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

    def _plan(self) -> Plan:
        settings, tables, workspace = self._settings, self._tables, self.workspace
        occlusion = settings.culling and tables.cluster_count >= max(
            self._tuning.occlusion_clusters, 1
        )
        if occlusion:
            workspace.fit_occlusion(tables.group_count)
        if not settings.fuse:
            chunk = max(min(self._tuning.chunk_clusters, tables.cluster_count), 1)
            workspace.fields["chunk_capacity"] = chunk
            workspace.need("chunk_clip", 12 * chunk * tables.fields["vertex_stride"])
        fuse_shading = settings.fuse and (settings.samples == 1 or self._tuning.fuse_multisampling)
        if settings.needs_color and not fuse_shading:
            workspace.need("surface", 16 * workspace.pixels * settings.samples)
        plan_frame(plan := self.new_plan(), tables, settings, occlusion, fuse_shading)
        return plan

    def _settings_fields(self) -> dict[str, Any]:
        settings, tuning, background = self._settings, self._tuning, self._settings.background
        x, y = np.resize(settings.offsets, (17, 2)).T
        fields = {
            "host_view": self._host_view,
            **{
                name: getattr(settings, name)
                for name in ("culling", "exposure", "supersample", "is_shadow")
            },
            "tone_mapping": settings.tone_mapping is not None,
            "sample_count": settings.samples,
            "sample_x": x,
            "sample_y": y,
            "sample_reach": abs(np.array([x, y])).max() * SUBPIXELS // 16,
            "texture_step": settings.texture_step,
            "ray_samples": tuning.ray_samples,
            "small_pixels": tuning.small_pixels,
            "medium_pixels": tuning.medium_limit(self.workspace.pixels),
        }
        if background.is_image:
            fields["background_image"] = self._device.upload(background.linear)
            fields["background_byte_image"] = self._device.upload(background.color)
        else:
            fields["background"], fields["background_bytes"] = (
                background.linear,
                background.color.view("u4"),
            )
        if background.depth is not None:
            padded = np.zeros(self.workspace.padded_shape, np.float32)
            padded[: settings.size[1], : settings.size[0]] = background.depth
            fields["background_depth"] = self._device.upload(padded)
        if settings.is_shadow:  # Masks are still shaded, for their alpha, but need no light.
            fields |= {"light_count": 0, "panorama": None}
        return fields
