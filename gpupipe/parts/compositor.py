"""Draws parts one after another on one device, and keeps as many of them there as fit."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.devices.base import Buffer, Device
from gpupipe.drawing.lens import lens_of
from gpupipe.drawing.settings import Report, Settings
from gpupipe.drawing.view import make_view
from gpupipe.errors import OutOfMemoryError
from gpupipe.parts.merge import Merged, PartGraph, PartTables, merge, resolve
from gpupipe.parts.part import Part, Whole
from gpupipe.pipeline.graph import FrameGraph
from gpupipe.pipeline.report import Facts, make_report
from gpupipe.pipeline.resident import draw_shadow
from gpupipe.pipeline.resources.lights import NO_LIGHTS, LightStore
from gpupipe.pipeline.resources.workspace import Workspace
from gpupipe.pipeline.tuning import Tuning
from gpupipe.scene.camera import Camera

T = TypeVar("T")


@dataclass
class _Loaded:
    tables: PartTables
    graph: PartGraph


class Compositor:
    """Call `show`; then for each frame `draw` or `add`, and `finish`."""

    whole: Whole

    def __init__(self, device: Device, settings: Settings, tuning: Tuning) -> None:
        self._device, self._settings, self._tuning = device, settings, tuning
        self._workspace = Workspace(device, settings, tuning)
        self.merged = Merged(self._workspace)
        self._lights = LightStore(device)
        self._lighting = NO_LIGHTS
        self._parts: Sequence[Part] = []
        self._loaded: dict[Part, _Loaded] = {}
        self._wanted: list[Part] = []  # The parts that are yet to be drawn in this pass.
        self._reads = 0  # Since the last frame.

    def show(self, whole: Whole, parts: Sequence[Part]) -> None:
        """Take these parts of a scene, and draw them into its shadow maps."""
        self.whole, self._parts = whole, parts
        self._loaded = {part: self._loaded[part] for part in parts if part in self._loaded}
        if self._settings.needs_color:
            update = partial(self._lights.update, whole.lights, whole.box, whole.has_pbr)
            self._lighting = self.with_room(update)
            self._draw_shadows()

    def read_shadows(self) -> list[Array]:
        """The shadow maps, for another device to `add_shadows`."""
        maps = self._lights.shadow_buffers
        return [self._device.read(one, np.float32, one.nbytes // 4) for one in maps]

    def add_shadows(self, others: Sequence[Array]) -> None:
        """Merge the shadows of other parts."""
        for kept, other in zip(self._lights.shadow_buffers, others, strict=True):
            merge(self._device, "depths", kept, self.with_room(partial(self._device.upload, other)))

    def draw(self, camera: Camera) -> Report:
        """Start a frame, and merge into it every part that the camera may see."""
        size, workspace = self._settings.size, self._workspace
        view, reports = make_view(camera, size, self.whole.box), []
        self.with_room(partial(workspace.use_lens, lens_of(camera, size)))
        self.merged.clear()

        def draw(loaded: _Loaded) -> None:
            counters, words = loaded.graph.draw_part(view)
            facts = Facts.of(loaded.tables, self._settings, self._device)
            reports.append(make_report(counters, words, facts, range(1)))

        self._for_each([p for p in self._parts if p.may_show(view, workspace.canvas)], draw)
        counts, self._reads = {"parts_drawn": len(reports), "parts_read": self._reads}, 0
        return Report.total(
            [*reports, Report([], counts | {"device_bytes": self._device.memory.peak})]
        )

    def add(self, others: Iterable[dict[str, Array]]) -> None:
        """Start a frame from what devices have `merged.read()`."""
        self.merged.clear()
        for other in others:
            self.with_room(partial(self.merged.add, other))

    def finish(self, camera: Camera, addresses: Sequence[int], so_far: Report) -> Report:
        """Blend the frame into these outputs."""
        view = make_view(camera, self._settings.size, self.whole.box)
        counters, words = self.with_room(
            partial(resolve, self._workspace, self.merged, self.whole, view, addresses)
        )
        own = {"device_bytes": self._device.memory.peak, "parts_drawn": 0, "parts_read": 0}
        report = Report.total([so_far, Report(counters.times(words), own)])
        report.stats.update(
            triangles=self.whole.triangle_count,
            covered_pixels=counters.counts(words, "covered_pixels").item(),
            parts=len(self._parts),
        )
        return report

    def room(self) -> int:
        """The memory that is left for parts."""
        return self._device.memory.room()

    def _draw_shadows(self) -> None:
        """A part is read once, and drawn into each map that sees it."""
        device, box, maps = self._device, self.whole.box, self._lights.maps_to_draw
        for buffer in self._lights.shadow_buffers:
            device.fill(buffer, 0)
        views = [(make_view(camera, (side, side), box), (side, side)) for camera, side, _ in maps]
        seen_by = {
            part: [one for one, view in zip(maps, views, strict=True) if part.may_show(*view)]
            for part in self._parts
            if part.casts_shadow
        }
        workspaces: dict[int, Workspace] = {}

        def draw(loaded: _Loaded) -> None:
            for camera, side, address in seen_by[self._wanted[-1]]:
                if side not in workspaces:
                    workspaces[side] = Workspace(device, Settings.for_shadows(side), self._tuning)
                depths = device.allocate(4 * side * side)
                draw_shadow(
                    FrameGraph(workspaces[side], loaded.tables), camera, box, depths.address
                )
                merge(device, "depths", Buffer(address, depths.nbytes, None), depths)

        self._for_each([part for part in seen_by if seen_by[part]], draw)

    def _for_each(self, parts: list[Part], draw: Callable[[_Loaded], None]) -> None:
        """Those that are on the device go first, before they have to make room for the rest."""
        self._wanted = sorted(parts, key=self._loaded.__contains__)
        while self._wanted:
            self.with_room(lambda: draw(self._load(self._wanted[-1])))
            self._wanted.pop()

    def _load(self, part: Part) -> _Loaded:
        if part not in self._loaded:
            # Reading its pieces takes memory too, which on a CPU is the device's own.
            while self.room() < 1.5 * part.nbytes and self._evict():
                pass
            tables = PartTables(self._device, self._tuning, part)
            self._loaded[part] = _Loaded(tables, PartGraph(self._workspace, tables, self.merged))
            self._reads += 1
        self._loaded[part].tables.relight(self.whole, self._lighting)
        self._loaded[part] = self._loaded.pop(part)  # The last is the most recently used.
        return self._loaded[part]

    def with_room(self, action: Callable[[], T]) -> T:
        """Drawing a part twice does no harm, so whatever ran out of memory can start again."""
        while True:
            try:
                return action()
            except OutOfMemoryError:
                if not self._evict():
                    break
        self._workspace.drop_queues()  # They are as large as any earlier part has needed.
        return action()

    def _evict(self) -> bool:
        """Drop the part that has waited longest, unless it is the one being drawn."""
        spare = [part for part in self._loaded if part not in self._wanted[-1:]]
        if spare:
            del self._loaded[spare[0]]
            self._device.trim()
        return bool(spare)
