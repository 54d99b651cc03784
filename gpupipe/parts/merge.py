"""The launches that merge a part into a frame, and finish the frame. See kernels/parts/merge.cu."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.devices import layouts
from gpupipe.devices.base import Buffer, Device, Launch, Work
from gpupipe.devices.sources import Module
from gpupipe.drawing.settings import OUTPUTS
from gpupipe.drawing.view import View
from gpupipe.parts.part import Part, Whole
from gpupipe.pipeline import blend, fragment
from gpupipe.pipeline.painter import Painter
from gpupipe.pipeline.passes import plan_raster, stage_name
from gpupipe.pipeline.plan import Plan, Tally
from gpupipe.pipeline.tables import SceneTables
from gpupipe.pipeline.tuning import Tuning
from gpupipe.pipeline.workspace import Workspace

_FILE = "parts/merge.cu"
_ITEMS = {"winners": "Winner", "nearest": "Nearest", "depths": "float"}
LOOSE_LAYER = layouts.dtype("LooseLayer")


class PartTables(SceneTables):
    """A part on the device. Its lights are the scene's."""

    def __init__(self, device: Device, tuning: Tuning, part: Part) -> None:
        super().__init__(device, tuning)
        self.draws = part.loaded()
        self._apply(None)
        self.draws = part  # What was read for it can go.
        self.scene_ids = device.upload(part.first_ids)

    def relight(self, whole: Whole, light_fields: dict[str, Any]) -> None:
        """Take over what the rest of the scene decides."""
        features = self.features & {"MANY_IDS"} | whole.features - {"LAYERS"}
        fields = self.fields | light_fields
        self.generation += (features, fields) != (self.features, self.fields)
        self.features, self.fields = features, fields

    def _shading_features(self) -> frozenset[str]:
        return frozenset()

    def _update_lights(self, edits: object) -> None:
        pass


class Merged:
    """What the parts so far add up to. The layers wait on the host, where there is more room."""

    def __init__(self, workspace: Workspace) -> None:
        settings, self._device = workspace.settings, workspace.device
        counts = {
            "winners": settings.needs_color * settings.samples * workspace.pixels,
            "nearest": settings.needs_surface * settings.size[0] * settings.size[1],
        }
        self.buffers = {
            name: self._device.allocate(count * layouts.dtype(_ITEMS[name]).itemsize)
            for name, count in counts.items()
            if count
        }
        self.argument = layouts.records("Merged", **self.buffers)
        self.layers: list[Array] = []

    def clear(self) -> None:
        """Start a frame."""
        self.layers = [np.zeros(0, LOOSE_LAYER)]
        for buffer in self.buffers.values():
            self._device.fill(buffer, 0xFF)

    def read(self) -> dict[str, Array]:
        """All of it, for another device to `add`."""
        held = {n: self._device.read(one, np.uint8, one.nbytes) for n, one in self.buffers.items()}
        return held | {"layers": np.concatenate(self.layers).view(np.uint8)}

    def add(self, other: dict[str, Array]) -> None:
        """Merge what another device has merged."""
        for name, buffer in self.buffers.items():
            merge(self._device, name, buffer, self._device.borrow(other[name], np.uint8))
        self.layers.append(other["layers"].view(LOOSE_LAYER))


def merge(device: Device, kind: str, kept: Buffer, others: Buffer) -> None:
    """Keep the nearer of each two "winners", "nearest" surfaces, or shadow "depths"."""
    count = others.nbytes // layouts.dtype(_ITEMS[kind]).itemsize
    launch = Launch(Module(_FILE), f"merge_{kind}", [kept, others, count], Work(count, "thread"))
    device.stopwatch.add("merge", device.run([launch]))


class PartPainter(Painter):
    """Draws one part as far as Fragment, and merges it."""

    def __init__(self, workspace: Workspace, tables: PartTables, merged: Merged) -> None:
        super().__init__(workspace, tables)
        self._merged, self._scene_ids = merged, tables.scene_ids
        # The outputs that only the part itself can work out pass through scratch images.
        self._scratch = {"barycentric", "normal"} & set(workspace.settings.outputs)

    def draw_part(self, view: View) -> tuple[Tally, bytes]:
        """Gives its tally."""
        workspace = self.workspace
        images = {
            name: workspace.device.allocate(workspace.settings.nbytes(name))
            for name in self._scratch
        }
        tally, words = self.draw(view, [images[n].address if n in images else 0 for n in OUTPUTS])
        if count := tally.counts(words)["loose_layers"].item():
            loose = workspace.device.read(workspace.fields["loose_layers"], LOOSE_LAYER, count)
            self._merged.layers.append(loose)
        return tally, words

    def _plan(self) -> Plan:
        workspace, settings = self.workspace, self.workspace.settings
        occlusion = workspace.fit_raster(self.tables)
        if settings.needs_color:
            workspace.fit_surface()
        plan, shading = self.new_plan(), stage_name("fragment", settings)
        plan.fields["is_part"] = True
        module = plan.module(_FILE, "LAYERS", "MANY_IDS", "MULTISAMPLE")
        merging = fragment.by_pixel(plan), self._merged.argument, self._scene_ids
        plan_raster(plan, self.tables, workspace, occlusion)
        if "LAYERS" in plan.features:
            fragment.shade_layers(plan, shading)
            if settings.needs_color:
                plan.add("merge", module, "loosen_layers", *merging)
            if settings.needs_surface:  # Which layer is the nearest?
                blend.sort_layers(plan, stage_name("blend", settings))
        if self._scratch:
            fragment.describe(plan, shading)
        if settings.needs_color:
            fragment.shade_pixels(plan, shading)
        plan.add("merge", module, "keep_winners", *merging)
        plan.add("merge", module, "empty_samples", fragment.by_pixel(plan))
        return plan


def resolve(
    workspace: Workspace, merged: Merged, whole: Whole, view: View, addresses: Sequence[int]
) -> tuple[Tally, bytes]:
    """The Blend stage, on all that was merged."""
    device, settings = workspace.device, workspace.settings
    features = whole.features | workspace.features | {"MANY_IDS"}
    has_layers = settings.needs_color and "LAYERS" in features
    layers = np.concatenate(merged.layers)
    lists: dict[str, Any] = {"has_glints": whole.has_glints, "links_per_layer": 1}
    if settings.needs_color:
        workspace.fit_surface()
        workspace.need("winners", 8 * workspace.samples)
    if has_layers:
        workspace.fit_lists()
        for name, item in (("layers", "Layer"), ("layer_colors", "LayerColor"), ("links", "Link")):
            lists[name] = device.allocate(len(layers) * layouts.dtype(item).itemsize)
    painter = Painter(workspace, SceneTables(device, workspace.tuning))
    plan = Plan(workspace.fields | lists | painter.own_fields, features, "")
    plan.add("merge", Module(_FILE), "restore_winners", fragment.by_pixel(plan), merged.argument)
    if has_layers:
        loose, work = device.upload(layers), Work(len(layers), "thread")
        plan.add("merge", Module(_FILE), "restore_layers", work, loose, len(layers))
        blend.sort_layers(plan, stage_name("blend", settings))
    if settings.needs_color:
        blend.blend_pixels(plan, stage_name("blend", settings))
    recording = painter.record(plan)
    words = painter.replay(recording, view, list(addresses))
    assert words, "nothing is queued, so nothing overflows"
    return recording.tally, words
