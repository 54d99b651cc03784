"""Draws frames with the kernels."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import Any, Self

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.common.stopwatch import shortest_time
from gpupipe.devices import layouts
from gpupipe.devices.base import Device, Launch, Work
from gpupipe.devices.sources import Module
from gpupipe.drawing.lens import lens_of
from gpupipe.drawing.settings import OUTPUTS, Drawn, Result, Settings
from gpupipe.drawing.view import View, make_view
from gpupipe.errors import CompileError
from gpupipe.pipeline.graph import FrameGraph
from gpupipe.pipeline.report import Facts, make_report
from gpupipe.pipeline.resident import Resident
from gpupipe.pipeline.resources import shaders
from gpupipe.pipeline.resources.counters import Counters
from gpupipe.pipeline.resources.tables import SceneTables
from gpupipe.pipeline.resources.views import pack_views
from gpupipe.pipeline.resources.workspace import Workspace
from gpupipe.pipeline.tuning import TUNINGS
from gpupipe.scene.camera import Camera
from gpupipe.scene.cameras import Cameras
from gpupipe.scene.graph import Scene

_MAX_VIEWS = 1024  # In one launch. More would save nothing.
_ROOM_PER_SAMPLE = 256  # Bytes, so that a batch leaves most of the memory to the scene.


class KernelEngine:
    """Keeps a scene on the device, and the recorded launches, from frame to frame."""

    def __init__(self, device: Device, settings: Settings, resident: Resident | None = None):
        self.device, self.settings, self.tuning = device, settings, TUNINGS[device.backend]
        self.backend, self.hardware = device.backend, device.hardware
        self.stopwatch = device.stopwatch
        self.resident = resident or Resident(device, self.tuning)
        self._outputs = [(n, settings.shape(n), OUTPUTS[n].dtype) for n in settings.outputs]
        self._sizes = [settings.nbytes(name) * (name in settings.outputs) for name in OUTPUTS]
        self._graphs: dict[bool, FrameGraph] = {}  # For one view, and for many.
        self._facts: tuple[Counters, Facts] | None = None

    def sibling(self, settings: Settings) -> Self:
        """An engine for other settings, which shares the scene on the device."""
        return type(self)(self.device, settings, self.resident)

    def reset(self) -> None:
        """Drop everything on the device. A frame that failed may have left any of it half done."""
        self._graphs, self._facts = {}, None
        self.resident.reset(self.tuning)

    @property
    def tables(self) -> SceneTables:
        """The scene on the device."""
        return self.resident.tables

    def graph(self, views: int = 1) -> FrameGraph:
        """The one that draws this many views at a time."""
        graph = self._graphs.get(views > 1)
        if not (graph and graph.workspace.views == views and graph.tables is self.tables):
            del graph
            self._graphs.pop(views > 1, None)  # Free the old one first.
            graph = self._graphs[views > 1] = self._new_graph(views)
        return graph

    def see(self, scene: Scene, camera: Camera) -> View:
        """Bring the device up to date with the scene, and work out the camera's view of it."""
        self.device.check_usable()
        self._catch_up(scene)
        return make_view(camera, self.settings.size, self.tables.draws.box)

    def new_outputs(self, *count: int) -> tuple[dict[str, Any], list[int]]:
        """Fresh arrays for a frame, or a count of them, and each possible output's address."""
        self.device.memory.start_call(math.prod(count) * sum(self._sizes))
        arrays, addresses = {}, dict.fromkeys(OUTPUTS, 0)
        for name, shape, dtype in self._outputs:
            arrays[name], addresses[name] = self.device.new_array(count + shape, dtype)
        return arrays, list(addresses.values())

    def render(self, scene: Scene, cameras: Camera | Sequence[Camera]) -> Result:
        """Draw one frame, or one for each of some cameras."""
        self.device.check_usable()
        arrays, addresses = self.new_outputs(*() if isinstance(cameras, Camera) else [len(cameras)])
        try:
            drawn = self._draw(scene, cameras, addresses)
        except CompileError as error:
            in_use = (node.material.shader for node in scene.nodes)
            raise shaders.explained(error, filter(None, in_use)) from None
        return Result(arrays, self.device.to_host, drawn)

    def measure_bandwidth(self) -> float:
        """Bytes read and written in a second, by a copy that is far larger than any cache."""
        count = {"cuda": 1 << 26, "cpu": 1 << 24}.get(self.backend, 1 << 16)
        buffers = [self.device.allocate(16 * count, fill=1) for _ in range(2)]
        copy = Launch(
            Module("common/frame.cu"), "copy_memory", [*buffers, count], Work(count, "thread")
        )
        return 32 * count / shortest_time(self.device.record([copy]))

    def _new_graph(self, views: int) -> FrameGraph:
        return FrameGraph(Workspace(self.device, self.settings, self.tuning, views), self.tables)

    def _catch_up(self, scene: Scene) -> None:
        self.resident.catch_up(scene, self.settings.needs_color)

    def _draw(
        self, scene: Scene, cameras: Camera | Sequence[Camera], addresses: list[int]
    ) -> list[Drawn]:
        self._catch_up(scene)
        return self._draw_caught_up(cameras, addresses)

    def _draw_caught_up(
        self, cameras: Camera | Sequence[Camera], addresses: list[int]
    ) -> list[Drawn]:
        size, box = self.settings.size, self.tables.draws.box
        if isinstance(cameras, Camera):
            return [self._draw_batch(1, cameras, make_view(cameras, size, box), addresses)]
        drawn, packed = [], pack_views(cameras, size, box)
        for first, views, repeated in _batches(cameras, self._most_views()):
            targets = self._outputs_of(first, addresses)
            batch = self._draw_batch(views, cameras[first], packed[first : first + views], targets)
            drawn.append(batch._replace(views=range(repeated, views)))
        return drawn

    def _outputs_of(self, view: int, addresses: list[int]) -> list[int]:
        return [address + view * size for address, size in zip(addresses, self._sizes, strict=True)]

    def _draw_batch(
        self, count: int, camera: Camera, views: View | Array, addresses: list[int]
    ) -> Drawn:
        graph = self.graph(count)
        graph.workspace.use_lens(lens_of(camera, self.settings.size))
        counters, words = graph.draw(views, addresses)
        if self._facts is None or self._facts[0] is not counters:
            self._facts = counters, Facts.of(self.tables, self.settings, self.device)
        report = partial(make_report, counters, words, self._facts[1])
        return Drawn(range(count), not counters.covers_any(words), report)

    def _most_views(self) -> int:
        """How many views one launch may take: enough to fill the device, and no more."""
        tables, samples = self.tables, math.prod(self.settings.size) * len(self.settings.offsets)
        # Each view's copy of the instances and its queues weigh as so many samples do.
        weight = samples + (layouts.dtype("Placed").itemsize * len(tables.first_ids)) // 8
        weight += 2 * tables.meshlet_count
        memory = self.device.memory  # Rounded down, what it has to give is the same in each call.
        room = (1 << (max(memory.room() + memory.held, 1).bit_length() - 1)) // _ROOM_PER_SAMPLE
        return max(min(min(self.tuning.batch_samples, room) // weight, _MAX_VIEWS), 1)


def _batches(cameras: Sequence[Camera], most: int) -> Iterator[tuple[int, int, int]]:
    """Each batch's first view, its size, and how many views it shares with the one before.

    Neighbours with one lens go together. Their batches have one size, so that one recording serves.
    """
    if isinstance(cameras, Cameras):
        runs = [len(cameras)]
    else:
        lenses = (one.distortion and (one.distortion, one.calibration) for one in cameras)
        runs = [sum(1 for _ in run) for _, run in groupby(lenses)]
    for end, length in zip(np.cumsum(runs).tolist(), runs, strict=True):
        size = -(-length // -(-length // most))
        for first in range(end - length, end, size):
            yield min(first, end - size), size, max(first + size - end, 0)
