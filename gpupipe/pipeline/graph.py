"""Draws a scene's tables into a workspace: plans the passes once, and then replays them."""

import struct
from collections.abc import Callable
from operator import gt
from typing import NamedTuple

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.devices import layouts
from gpupipe.devices.base import Buffer, Launch, Work
from gpupipe.devices.sources import Module
from gpupipe.drawing.draws import LAYERED
from gpupipe.drawing.view import View
from gpupipe.pipeline.passes.base import Pass, Resources
from gpupipe.pipeline.passes.frame import frame_passes
from gpupipe.pipeline.resources.counters import Counters
from gpupipe.pipeline.resources.tables import SceneTables
from gpupipe.pipeline.resources.views import HostViews
from gpupipe.pipeline.resources.workspace import QUEUES, Workspace

Planner = Callable[[Resources], list[Pass]]


class Recording(NamedTuple):
    """A list of passes, ready to run again and again."""

    replay: Callable[[], None]
    counters: Counters
    counts: struct.Struct  # Reads one view's counters ...
    limits: list[float]  # ... none of which may pass its limit here.
    generation: tuple[int, int]  # That of the tables, and that of the workspace.


class FrameGraph:
    """A renderer has one for single frames, one for batches, and one for each shadow size."""

    def __init__(
        self, workspace: Workspace, tables: SceneTables, planner: Planner = frame_passes
    ) -> None:
        self.workspace, self.tables, self._planner = workspace, tables, planner
        self.recording: Recording | None = None
        self._views = HostViews(workspace.device, workspace.views)

    def draw(self, views: View | Array, addresses: list[int]) -> tuple[Counters, bytes]:
        """Draw into these outputs, again if need be until every queue has had room.

        `views` is one, or as many as the workspace has, packed. Gives what the kernels counted.
        """
        while True:
            if self.recording is None or self.recording.generation != self._generation():
                self.recording = self._record()
            if report := self._replay(self.recording, views, addresses):
                return self.recording.counters, report
            self.recording = None

    def _record(self, words: int = 64) -> Recording:
        workspace, tables = self.workspace, self.tables
        features = tables.features | workspace.features
        kinds = tables.shadow_kinds if workspace.settings.is_shadow else tables.kinds
        if any(opacity == LAYERED for opacity, _ in kinds):
            features |= {"LAYERS"}
        workspace.guess_capacities(tables, "LAYERS" in features)
        counters = Counters(workspace.device, workspace.views, words)
        resources = Resources(workspace, tables, counters, features)
        passes = self._between_begin_and_end(resources, self._planner(resources))
        launches = [_launch(one, counters) for one in passes]
        if len(counters.names) > words:
            return self._record(len(counters.names))
        limits = [workspace.capacities.get(name, np.inf) for name in counters.names]
        counts = struct.Struct(f"{len(limits)}Q")
        return Recording(
            workspace.device.record(launches), counters, counts, limits, self._generation()
        )

    def _between_begin_and_end(self, r: Resources, passes: list[Pass]) -> list[Pass]:
        frame = r.frame  # First, since it may take counters.
        argument = layouts.struct(
            "FramePass",
            host_view=self._views.pointer,
            world_lights=r.lights.table,
            lights_in_view_space=r.lights.in_view_space,
            lighting=r.lighting,
            mark_count=r.workspace.mark_count,
            counters=r.counters.on_device,
            host_counters=r.counters.on_host,
            counter_count=len(r.counters.names) + len(passes) + 2,  # With each pass's start.
            tile_lists=r.tile_lists,
            tile_count=r.tile_count,
        )
        module, alone = Module("common/frame.cu"), Work(1, "block")
        begin = Pass(passes[0].stage, module, "begin_frame", alone, [frame, argument])
        return [begin, *passes, Pass(passes[-1].stage, module, "end_frame", alone, [argument])]

    def _replay(
        self, recording: Recording, views: View | Array, addresses: list[int]
    ) -> bytes | None:
        """Run a recording, and give its counters; or, if a queue overflowed, enlarge that."""
        marks, counters = self.workspace.marks, recording.counters
        old, new = (marks[0].address, marks[1].address) if marks else (0, 0)
        self._views.post(views, [old, new, *addresses])
        recording.replay()
        report = counters.bytes.tobytes()
        most = report if counters.views == 1 else counters.rows(report).max(axis=0)
        if any(map(gt, recording.counts.unpack_from(most), recording.limits)):
            for queue in QUEUES:
                self.workspace.grow(queue, int(counters.counts(report, queue).max(initial=0)))
            return None
        marks.reverse()
        return report

    def _generation(self) -> tuple[int, int]:
        return self.tables.generation, self.workspace.generation


def _launch(one: Pass, counters: Counters) -> Launch:
    start_time = Buffer(counters.take_start_time(one.stage, one.kernel), 8, None)
    arguments = [*one.arguments, start_time]
    return Launch(
        one.module,
        one.kernel,
        arguments,
        one.work,
        one.threads,
        one.shared_per_warp,
        counters.views,
    )
