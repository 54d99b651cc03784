"""The device memory that a frame works in."""

import numpy as np

from gpupipe.devices import layouts
from gpupipe.devices.base import Buffer, Device
from gpupipe.devices.layouts import CONSTANTS, PerView
from gpupipe.drawing.lens import Lens
from gpupipe.drawing.settings import Settings
from gpupipe.errors import OutOfMemoryError
from gpupipe.pipeline.resources.lens import LensMap, place_samples
from gpupipe.pipeline.resources.tables import SceneTables
from gpupipe.pipeline.tuning import Tuning

# Each queue's buffers, and the struct that they hold.
QUEUES = {
    "spans": {"spans": "GroupRef"},
    "groups": {"groups": "GroupRef"},
    "meshlets": {"meshlets": "MeshletRef"},
    "unclipped": {"unclipped": "Unclipped"},
    "medium": {"medium": "Setup"},
    "large": {"large": "Setup", "large_rects": "Rect"},
    "bins": {"bins": "TileBin"},
    "binned": {"binned": "Binned", "binned_rects": "Rect"},
    "layers": {"layers": "Layer", "layer_colors": "LayerColor", "links": "Link"},
    "loose_layers": {"loose_layers": "LooseLayer"},
}
_MAX_CAPACITY = 1 << 31
_MAX_MARKS = 1 << 22  # Past this many groups, some share a word.


class Workspace:
    """For `views` images of one size. Buffers only ever grow, so a renderer soon stops allocating.

    Recorded passes hold the buffers' addresses, so a new `generation` outdates them all.
    """

    def __init__(self, device: Device, settings: Settings, tuning: Tuning, views: int = 1) -> None:
        self.device, self.settings, self.tuning, self.views = device, settings, tuning, views
        (width, height), background = settings.size, settings.background
        rows, self.pitch = (
            layouts.round_up(n, CONSTANTS["KEY_ALIGNMENT"]) for n in (height, width)
        )
        self.pixels = rows * self.pitch
        self.samples = self.pixels * len(settings.offsets)
        self.generation = 0
        self.buffers: dict[str, Buffer] = {}
        self.capacities = dict.fromkeys(QUEUES, 0)
        self.marks: list[Buffer] = []  # The last frame's, and this frame's.
        self.mark_count = 1
        self.lens: LensMap | None = None
        # A frame leaves keys and lists empty for the next one, so they are filled only once.
        self.keys = self.per_view("keys", "u64", self.samples, fill=0xFF)
        if background.is_image:
            self.buffers["background_image"] = device.upload(background.linear)
            self.buffers["background_byte_image"] = device.upload(background.color)
        if background.depth is not None:
            padding = (0, rows - height), (0, self.pitch - width)
            self.buffers["background_depth"] = device.upload(np.pad(background.depth, padding))

    @property
    def features(self) -> frozenset[str]:
        """Those of kernels/common/features.cuh that no scene enters into."""
        settings = self.settings
        is_full = settings.background.is_image or settings.tone_mapping or settings.exposure != 1
        needed = {
            "MANY_VIEWS": self.views > 1 and not self.tuning.by_tiles,
            "LENS": self.lens,
            "MULTISAMPLE": settings.samples > 1,
            "FULL_SHADING": is_full,
            "TEXTURED": is_full,
        }
        return frozenset(name for name in needed if needed[name])

    @property
    def canvas(self) -> tuple[int, int]:
        """How many pixels or, behind a lens, cells are rasterized onto."""
        return self.lens.lens.cells if self.lens else self.settings.size

    @property
    def links_per_layer(self) -> int:
        """One for each plane, or 1 where each sample has layers of its own."""
        return 1 if self.lens or self.settings.supersample else len(self.settings.offsets)

    def per_view(self, name: str, item: str, count: int, fill: int | None = None) -> PerView:
        """The buffer `name`, with room in each view for `count` of a C type."""
        stride = layouts.round_up(max(count, 1) * layouts.dtype(item).itemsize, 16)
        if name not in self.buffers or self.buffers[name].nbytes < stride * self.views:
            self.buffers.pop(name, None)  # Free the old one first.
            self.generation += 1
            self.buffers[name] = self.device.allocate(stride * self.views, fill)
        buffer = self.buffers[name]
        return PerView(buffer.address, buffer.nbytes // self.views if self.views > 1 else 0)

    def queue_buffer(self, queue: str, name: str) -> PerView:
        """One of the buffers that grow with a queue."""
        each = self.links_per_layer if name == "links" else 1
        return self.per_view(name, QUEUES[queue][name], each * self.capacities[queue])

    def use_lens(self, lens: Lens | None) -> None:
        """Place the samples for this lens, or for none. All views share it."""
        if lens is not (self.lens and self.lens.lens):
            self.lens = None  # Free the old one first.
            self.generation += 1
            if lens:
                self.lens = place_samples(self.device, self.settings, self.pitch, self.pixels, lens)

    def guess_capacities(self, tables: SceneTables, has_layers: bool) -> None:
        """Give the queues a first size for this scene."""
        triangles = tables.meshlet_count * CONSTANTS["MESHLET_TRIANGLES"]
        on_gpu = not self.tuning.by_tiles
        guesses = {
            "spans": len(tables.first_ids) + tables.group_count // 32,
            "groups": tables.group_count,
            "meshlets": tables.meshlet_count,
            "unclipped": min(triangles, 1 << 14),
            "medium": on_gpu * min(triangles, 1 << 18),
            "large": on_gpu * min(triangles + 256, 1 << 17),
            "binned": min(triangles + 256, 1 << 18),
            "bins": min(triangles, 1 << 16) + self.pixels // 256,
            "layers": has_layers * (self.pixels + (1 << 18)),
            "loose_layers": 0,
        }
        # Under a limit, a frame drawn twice costs less than a guess that is too large.
        most = self.tuning.first_capacity // (256 if self.device.memory.limit else self.views)
        for queue, guess in guesses.items():
            self.capacities[queue] = max(self.capacities[queue], min(guess, most), 1)

    def fit_marks(self, groups: int) -> None:
        """Make room for what occlusion culling remembers from frame to frame."""
        words = min(1 << (groups - 1).bit_length(), _MAX_MARKS)
        if words > self.mark_count or not self.marks:
            # With no last frame to go by, everything counts as seen.
            self.marks = [self.device.allocate(4 * words * self.views, 0xFF) for _ in range(2)]
            self.mark_count = words
            self.generation += 1

    def grow(self, queue: str, count: int) -> None:
        """Enlarge a queue if it overflowed, with room to spare for a moving camera."""
        limit = _MAX_CAPACITY // (self.links_per_layer if queue == "layers" else 1)
        if count > limit:
            raise OutOfMemoryError(
                f"the frame needs {count:,} entries in its queue of {queue}, and the limit is "
                f"{limit:,}: render less, or a smaller image"
            )
        if count > self.capacities[queue]:
            self.capacities[queue] = min(count + count // 4, limit)
            self.generation += 1

    def drop_queues(self) -> None:
        """Free the queues. They will grow again as they are needed."""
        for queue, buffers in QUEUES.items():
            self.capacities[queue] = 0
            for name in buffers:
                self.buffers.pop(name, None)
        self.generation += 1
