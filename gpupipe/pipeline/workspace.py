"""The device memory that a frame works in."""

from typing import Any

import numpy as np

from gpupipe.devices import layouts
from gpupipe.devices.base import Buffer, Device
from gpupipe.devices.layouts import CONSTANTS
from gpupipe.errors import OutOfMemoryError
from gpupipe.pipeline.tables import SceneTables
from gpupipe.scene.arrays import starts
from gpupipe.scene.settings import Settings

# Each queue's buffers, and the struct that they hold.
QUEUES = {
    "spans": {"spans": "GroupRef"},
    "groups": {"groups": "GroupRef"},
    "clusters": {"clusters": "ClusterRef"},
    "unclipped": {"unclipped": "Unclipped"},
    "medium": {"medium": "Setup"},
    "large": {"large": "Setup", "large_rects": "Rect"},
    "layers": {"layers": "Layer", "layer_colors": "LayerColor", "links": "Link"},
}
_MAX_CAPACITY = 1 << 31
_MAX_MARKS = 1 << 22  # Past this many groups, some share a word.


class Workspace:
    """`fields` are Pipeline's. Buffers only ever grow, so a renderer soon stops allocating."""

    def __init__(self, device: Device, settings: Settings) -> None:
        width, height = settings.size
        rows, pitch = (
            layouts.round_up(side, CONSTANTS["KEY_ALIGNMENT"]) for side in (height, width)
        )
        self.padded_shape, self.pixels = (rows, pitch), rows * pitch
        planes = len(settings.offsets)
        self.fields: dict[str, Any] = {
            "width": width,
            "height": height,
            "pitch": pitch,
            "plane_size": self.pixels,
            "plane_count": planes,
        }
        self.marks: list[Buffer] = []  # The last frame's, and this frame's.
        self._device, self._samples = device, planes * self.pixels
        self._links_per_layer = 1 if settings.supersample else planes
        # A frame leaves keys and lists empty for the next one, so these are filled only once.
        self.need("keys", 8 * self._samples, fill=0xFF)
        patches = (width // CONSTANTS["PATCH_SIDE"] + 1) * (height // CONSTANTS["PATCH_SIDE"] + 1)
        self.need("patches", patches * layouts.dtype("Patch").itemsize, fill=0)
        self.need("view", layouts.dtype("View").itemsize)

    def need(self, name: str, nbytes: int, fill: int | None = None) -> None:
        """Have a buffer `name` of at least this size."""
        if name not in self.fields or self.fields[name].nbytes < nbytes:
            self.fields.pop(name, None)  # Free the old one first.
            self.fields[name] = self._device.allocate(nbytes, fill)

    def fit(self, tables: SceneTables, features: set[str], first_capacity: int) -> None:
        """Make room for this scene, guessing at the queues."""
        instances, triangles = len(tables.first_ids), tables.draws.triangle_count
        self.need("placed", instances * layouts.dtype("Placed").itemsize)
        self.need("lights", tables.fields["light_count"] * layouts.dtype("Light").itemsize)
        if "MANY_IDS" in features:
            self.need("winners", 8 * self._samples)
        if "LAYERS" in features:
            self.need("first_link", 4 * self._samples, fill=0xFF)
            self.need("fronts", self._samples * layouts.dtype("LayerColor").itemsize)
        guesses = {
            "spans": instances + tables.group_count // 32,
            "groups": tables.group_count,
            "clusters": tables.cluster_count,
            "unclipped": min(triangles, 1 << 14),
            "medium": min(triangles, 1 << 18),
            "large": min(triangles + 256, 1 << 17),
            "layers": self.pixels + (1 << 18) if "LAYERS" in features else 0,
        }
        for queue, guess in guesses.items():
            self._resize(queue, max(min(guess, first_capacity), 1))

    def fit_occlusion(self, group_count: int) -> None:
        """Make room for the depth pyramid and the marks."""
        levels = np.arange(CONSTANTS["PYRAMID_LEVELS"] + 1)
        width, height = self.fields["width"], self.fields["height"]
        sizes = (((width - 1) >> levels) + 1) * (((height - 1) >> levels) + 1)
        first = starts([0, *sizes[1:]])  # Level 0 is the keys themselves.
        self.fields["pyramid_start"] = first[:-1]
        self.need("pyramid", 4 * int(first[-1]))
        words = min(1 << (group_count - 1).bit_length(), _MAX_MARKS)
        if not self.marks or self.marks[0].nbytes != 4 * words:
            # With no last frame to go by, everything counts as seen.
            self.marks = [self._device.allocate(4 * words, fill=0xFF) for _ in range(2)]
            self.fields["mark_mask"] = words - 1

    def grow(self, needed: dict[str, int]) -> None:
        """Enlarge the queues that overflowed, with room to spare for a moving camera."""
        for queue, count in needed.items():
            limit = _MAX_CAPACITY // self._items("links" if queue == "layers" else queue)
            if count > limit:
                raise OutOfMemoryError(
                    f"the frame needs {count:,} entries in its queue of {queue}, and the limit is "
                    f"{limit:,}: render less, or a smaller image"
                )
            if count > self.capacity(queue):
                self._resize(queue, min(count + count // 4, limit))

    def capacity(self, queue: str) -> int:
        """How many items a queue has room for."""
        return int(self.fields.get(f"{queue}_capacity", 0))

    def _items(self, buffer: str) -> int:
        return self._links_per_layer if buffer == "links" else 1

    def _resize(self, queue: str, capacity: int) -> None:
        if capacity > self.capacity(queue):
            for name, item in QUEUES[queue].items():
                self.need(name, capacity * self._items(name) * layouts.dtype(item).itemsize)
            self.fields[f"{queue}_capacity"] = capacity
