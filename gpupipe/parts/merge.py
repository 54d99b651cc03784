"""The launches that merge a part into a frame, and finish the frame. See kernels/parts/merge.cu."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.devices import layouts
from gpupipe.devices.base import Buffer, Device, Launch, Work
from gpupipe.devices.layouts import PerView
from gpupipe.devices.sources import Module
from gpupipe.drawing.settings import OUTPUTS, Settings
from gpupipe.drawing.view import View
from gpupipe.parts.part import Part, Whole
from gpupipe.pipeline.graph import FrameGraph
from gpupipe.pipeline.passes import blend, fragment
from gpupipe.pipeline.passes.base import Pass, Resources
from gpupipe.pipeline.passes.frame import geometry_passes, with_pixel_passes
from gpupipe.pipeline.resources.counters import Counters
from gpupipe.pipeline.resources.lights import SceneLights
from gpupipe.pipeline.resources.tables import SceneTables
from gpupipe.pipeline.resources.workspace import Workspace
from gpupipe.pipeline.tuning import Tuning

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

    def relight(self, whole: Whole, lighting: SceneLights) -> None:
        """Take over what the rest of the scene decides."""
        features = self.features & {"MANY_IDS"} | whole.features - {"LAYERS"}
        self.generation += (features, lighting) != (self.features, self.lighting)
        self.features, self.lighting = features, lighting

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


class PartGraph(FrameGraph):
    """Draws one part as far as Fragment, and merges it."""

    def __init__(self, workspace: Workspace, tables: PartTables, merged: Merged) -> None:
        super().__init__(workspace, tables, partial(_part_passes, merged, tables.scene_ids))
        self._merged = merged

    def draw_part(self, view: View) -> tuple[Counters, bytes]:
        """Gives what the kernels counted."""
        device, settings = self.workspace.device, self.workspace.settings
        images = {name: device.allocate(settings.nbytes(name)) for name in _scratch(settings)}
        counters, words = self.draw(
            view, [images[n].address if n in images else 0 for n in OUTPUTS]
        )
        if count := counters.counts(words, "loose_layers").item():
            loose = device.read(self.workspace.buffers["loose_layers"], LOOSE_LAYER, count)
            self._merged.layers.append(loose)
        return counters, words


def _scratch(settings: Settings) -> set[str]:
    """The outputs that only a part itself can work out. They pass through scratch images."""
    return {"barycentric", "normal"} & set(settings.outputs)


def _part_passes(merged: Merged, first_ids: Buffer, r: Resources) -> list[Pass]:
    settings = r.settings
    frame = r.unfused_frame if settings.needs_color else r.frame
    struct = layouts.struct(
        "MergePass",
        merged=merged.argument,
        scene=r.scene,
        first_ids=first_ids,
        loose_layers=r.queue("loose_layers"),
    )
    module = r.module(_FILE, "LAYERS", "MANY_IDS", "MULTISAMPLE")

    def merging(kernel: str, *arguments: Array) -> Pass:
        return Pass("merge", module, kernel, r.by_pixel, [frame, *arguments])

    passes = list(geometry_passes(r))
    if "LAYERS" in r.features:
        passes.append(fragment.shade_layers(r))
        if settings.needs_color:
            passes.append(merging("loosen_layers", struct))
        if settings.needs_surface:  # Which layer is the nearest?
            passes.append(blend.sort_layers(r))
    describes = bool(_scratch(settings))
    passes = with_pixel_passes(r, passes, describes, settings.needs_color, is_last=False)
    return [*passes, merging("keep_winners", struct), merging("empty_samples")]


def resolve(
    workspace: Workspace, merged: Merged, whole: Whole, view: View, addresses: Sequence[int]
) -> tuple[Counters, bytes]:
    """The Blend stage, on all that was merged."""
    device, needs_color = workspace.device, workspace.settings.needs_color
    tables = SceneTables(device, workspace.tuning)  # Empty: Blend needs no scene.
    tables.has_glints = whole.has_glints
    tables.features = whole.features | {"MANY_IDS"} if needs_color else frozenset()
    layers = np.concatenate(merged.layers)
    loose = device.upload(layers)
    items = {"layers": "Layer", "colors": "LayerColor", "links": "Link"}
    lists = {
        name: device.allocate(len(layers) * layouts.dtype(items[name]).itemsize) for name in items
    }

    def passes(r: Resources) -> list[Pass]:
        if "LAYERS" in r.features:  # The layers of all parts, with one link each.
            pointers = {name: PerView(buffer.address) for name, buffer in lists.items()}
            r.lists["layers"]["items"] = pointers.pop("layers")
            layouts.assign(r.lists, {**pointers, "links_per_layer": 1})
        frame = r.unfused_frame if needs_color else r.frame
        restoring = [
            Pass("merge", Module(_FILE), "restore_winners", r.by_pixel, [frame, merged.argument])
        ]
        if "LAYERS" in r.features:
            restoring += [blend.restore_layers(r, loose, len(layers)), blend.sort_layers(r)]
        return with_pixel_passes(r, restoring, blends=True) if needs_color else restoring

    return FrameGraph(workspace, tables, passes).draw(view, list(addresses))
