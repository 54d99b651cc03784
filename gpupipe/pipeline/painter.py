"""Draws a scene's tables into a workspace: plans the launches, records and replays them."""

import struct
from collections.abc import Callable
from operator import gt
from typing import NamedTuple

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.drawing.view import View
from gpupipe.pipeline.mailbox import Mailbox
from gpupipe.pipeline.passes import plan_frame
from gpupipe.pipeline.plan import Plan, Tally
from gpupipe.pipeline.tables import SceneTables
from gpupipe.pipeline.workspace import QUEUES, Workspace


class Recording(NamedTuple):
    """A plan, ready to run again and again."""

    replay: Callable[[], None]
    tally: Tally
    counts: struct.Struct  # Reads one view's counters ...
    limits: list[float]  # ... none of which may pass its limit here.
    generation: tuple[int, int]  # That of the tables, and that of the workspace.


class Painter:
    """A renderer has one for single frames, one for batches, and one for each shadow size."""

    def __init__(self, workspace: Workspace, tables: SceneTables) -> None:
        self.workspace, self.tables = workspace, tables
        self.recording: Recording | None = None
        self._mailbox = Mailbox(workspace.device, workspace.views)
        self.own_fields = {"host_view": self._mailbox.buffer}

    def draw(self, views: View | Array, addresses: list[int]) -> tuple[Tally, bytes]:
        """Draw into these outputs, again if need be until every queue has had room.

        `views` is one, or as many as the workspace has, packed. Gives their tally.
        """
        while True:
            if self.recording is None or self.recording.generation != self._generation():
                self.recording = self.record(self._plan())
            if report := self.replay(self.recording, views, addresses):
                return self.recording.tally, report
            self.recording = None

    def new_plan(self) -> Plan:
        """A plan with no launches yet, for the tables and the working memory as they are."""
        workspace, tables = self.workspace, self.tables
        kinds = tables.shadow_kinds if workspace.settings.is_shadow else tables.kinds
        features = tables.features | workspace.features
        if any(is_layered for is_layered, _ in kinds):
            features |= {"LAYERS"}
        workspace.fit(tables, features)
        fields = tables.fields | workspace.fields | self.own_fields
        return Plan(fields, features, tables.shader_text, workspace.views)

    def record(self, plan: Plan) -> Recording:
        """Compile and record a plan."""
        device = self.workspace.device
        launches, tally = plan.finish(device)
        limits = [self.workspace.capacity(n) if n in QUEUES else np.inf for n in tally.names]
        counts = struct.Struct(f"{len(limits)}Q")
        return Recording(device.record(launches), tally, counts, limits, self._generation())

    def replay(
        self, recording: Recording, views: View | Array, addresses: list[int]
    ) -> bytes | None:
        """Run a recording, and give its tally; or, if a queue overflowed, enlarge that."""
        marks, tally = self.workspace.marks, recording.tally
        old, new = (marks[0].address, marks[1].address) if marks else (0, 0)
        self._mailbox.post(views, [old, new, *addresses])
        recording.replay()
        report = tally.bytes.tobytes()
        most = report if tally.views == 1 else tally.rows(report).max(axis=0)
        if any(map(gt, recording.counts.unpack_from(most), recording.limits)):
            counts = tally.counts(report)
            self.workspace.grow({queue: int(counts[queue].max()) for queue in QUEUES})
            return None
        marks.reverse()
        return report

    def _generation(self) -> tuple[int, int]:
        return self.tables.generation, self.workspace.generation

    def _plan(self) -> Plan:
        workspace, settings = self.workspace, self.workspace.settings
        occlusion = workspace.fit_raster(self.tables)
        fuse_shading = settings.fuse and (
            settings.samples == 1 or workspace.tuning.fuse_multisampling
        )
        if settings.needs_color and not fuse_shading:
            workspace.fit_surface()
        plan_frame(plan := self.new_plan(), self.tables, workspace, occlusion, fuse_shading)
        return plan
