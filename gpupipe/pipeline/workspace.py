"""The device memory that a frame works in."""

from typing import Any

from gpupipe.common.arrays import Size
from gpupipe.devices import layouts
from gpupipe.devices.base import Buffer, Device
from gpupipe.devices.layouts import CONSTANTS
from gpupipe.drawing.lens import Lens
from gpupipe.drawing.settings import Settings
from gpupipe.errors import OutOfMemoryError
from gpupipe.maths.subpixels import SUBPIXELS
from gpupipe.pipeline.lens import LENS_BUFFERS, place_samples
from gpupipe.pipeline.options import features_of, fields_of
from gpupipe.pipeline.tables import SceneTables
from gpupipe.pipeline.tuning import Tuning

# Each queue's buffers, and the struct that they hold.
QUEUES = {
    "spans": {"spans": "GroupRef"},
    "groups": {"groups": "GroupRef"},
    "clusters": {"clusters": "ClusterRef"},
    "unclipped": {"unclipped": "Unclipped"},
    "medium": {"medium": "Setup"},
    "large": {"large": "Setup", "large_rects": "Rect"},
    "layers": {"layers": "Layer", "layer_colors": "LayerColor", "links": "Link"},
    "loose_layers": {"loose_layers": "LooseLayer"},
}
_MAX_CAPACITY = 1 << 31
_MAX_MARKS = 1 << 22  # Past this many groups, some share a word.


class Workspace:
    """For `views` images of one size. Buffers only ever grow, so a renderer soon stops allocating.

    `fields` are Pipeline's, which launches freeze. A new `generation` outdates all launches.
    """

    def __init__(self, device: Device, settings: Settings, tuning: Tuning, views: int = 1) -> None:
        self.device, self.settings, self.tuning, self.views = device, settings, tuning, views
        self.fields: dict[str, Any] = fields_of(settings, tuning, device)
        self.pixels: int = self.fields["plane_size"]
        self.samples = self.pixels * len(settings.offsets)
        self.generation = 0
        self.marks: list[Buffer] = []  # The last frame's, and this frame's.
        self.lens: Lens | None = None
        # A frame leaves keys and lists empty for the next one, so these are filled only once.
        self.need("keys", 8 * self.samples, fill=0xFF)
        self.need("view", layouts.dtype("View").itemsize)
        self._fit_canvas(settings.size, self.fields["sample_reach"], settings.supersample)
        self._own_reach: int = self.fields["sample_reach"]

    @property
    def features(self) -> frozenset[str]:
        """Those of kernels/common/features.cuh that no scene enters into."""
        needed = {"MANY_VIEWS": self.views > 1 and self.tuning.builds_one_view, "LENS": self.lens}
        return features_of(self.settings) | {name for name in needed if needed[name]}

    def need(self, name: str, nbytes: int, fill: int | None = None) -> None:
        """Have a buffer `name` with at least this size for each view."""
        if name not in self.fields or self.fields[name].nbytes < nbytes * self.views:
            self.fields.pop(name, None)  # Free the old one first.
            self.generation += 1
            self.fields[name] = self.device.allocate(nbytes * self.views, fill)

    def use_lens(self, lens: Lens | None) -> None:
        """Place the samples for this lens, or for none. All views share it."""
        if lens is self.lens:
            return
        self.lens, device, settings = None, self.device, self.settings
        self._fit_canvas(settings.size, self._own_reach, settings.supersample)
        if lens is None:
            return
        for name in LENS_BUFFERS:  # Free the old ones first.
            self.fields.pop(name, None)
        self.fields |= place_samples(device, self.fields, lens)
        self._fit_canvas(lens.cells, SUBPIXELS // 2, has_lone_layers=True)
        self.lens = lens

    def fit(self, tables: SceneTables, features: frozenset[str]) -> None:
        """Make room for this scene, guessing at the queues."""
        instances, triangles = len(tables.first_ids), tables.draws.triangle_count
        self.fields["placed_count"] = instances
        self.need("placed", instances * layouts.dtype("Placed").itemsize)
        self.need("lights", tables.fields["light_count"] * layouts.dtype("Light").itemsize)
        if "MANY_IDS" in features:
            self.need("winners", 8 * self.samples)
        if "LAYERS" in features:
            self.fit_lists()
        guesses = {
            "spans": instances + tables.group_count // 32,
            "groups": tables.group_count,
            "clusters": tables.cluster_count,
            "unclipped": min(triangles, 1 << 14),
            "medium": min(triangles, 1 << 18),
            "large": min(triangles + 256, 1 << 17),
            "layers": self.pixels + (1 << 18) if "LAYERS" in features else 0,
            "loose_layers": 0,
        }
        # Under a limit, a frame drawn twice costs less than a guess that is too large.
        most = self.tuning.first_capacity // (256 if self.device.memory.limit else self.views)
        for queue, guess in guesses.items():
            self.resize(queue, max(min(guess, most), 1))

    def fit_lists(self) -> None:
        """Make room for each sample's list of layers."""
        self.need("first_link", 4 * self.samples, fill=0xFF)
        self.need("fronts", self.samples * layouts.dtype("LayerColor").itemsize)

    def fit_surface(self) -> None:
        """Make room for opaque colours, between a Fragment and a Blend that are not fused."""
        self.need("surface", 16 * self.pixels * self.settings.samples)

    def fit_raster(self, tables: SceneTables) -> bool:
        """Make room for Vertex and Raster, and say whether they are to cull by occlusion."""
        if not self.settings.fuse:
            chunk = max(min(self.tuning.chunk_clusters // self.views, tables.cluster_count), 1)
            self.fields["chunk_capacity"] = chunk
            self.need("chunk_clip", 12 * chunk * tables.fields["vertex_stride"])
        is_large = tables.cluster_count >= max(self.tuning.occlusion_clusters, 1)
        if not (self.settings.culling and is_large) or self.lens:  # A pyramid is not of cells.
            return False
        side = 1 << CONSTANTS["PYRAMID_LEVELS"]
        width, height = (layouts.round_up(length, side) for length in self.settings.size)
        self.fields["pyramid_area"] = width * height
        self.need("pyramid", 4 * (width * height // 3))
        words = min(1 << (tables.group_count - 1).bit_length(), _MAX_MARKS)
        if words > self.fields.get("mark_mask", -1) + 1:
            # With no last frame to go by, everything counts as seen.
            self.marks = [self.device.allocate(4 * words * self.views, 0xFF) for _ in range(2)]
            self.fields["mark_mask"] = words - 1
            self.generation += 1
        return True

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
                self.resize(queue, min(count + count // 4, limit))

    def drop_queues(self) -> None:
        """Free the queues. They will grow again as they are needed."""
        for queue, buffers in QUEUES.items():
            for name in (f"{queue}_capacity", *buffers):
                self.fields.pop(name, None)
        self.generation += 1

    def capacity(self, queue: str) -> int:
        """How many items a queue has room for."""
        return int(self.fields.get(f"{queue}_capacity", 0))

    def resize(self, queue: str, capacity: int) -> None:
        """Give a queue at least this capacity."""
        capacity = max(capacity, self.capacity(queue))
        for name, item in QUEUES[queue].items():
            self.need(name, capacity * self._items(name) * layouts.dtype(item).itemsize)
        self.fields[f"{queue}_capacity"] = capacity

    def _items(self, buffer: str) -> int:
        return int(self.fields["links_per_layer"]) if buffer == "links" else 1

    def _fit_canvas(self, size: Size, sample_reach: int, has_lone_layers: bool) -> None:
        """Get ready to rasterize onto this many pixels or, behind a lens, cells."""
        self.canvas, side = size, CONSTANTS["PATCH_SIDE"]
        patches = (size[0] // side + 1) * (size[1] // side + 1)
        self.need("patches", patches * layouts.dtype("Patch").itemsize, fill=0)
        self.fields.update(
            patch_count=patches,
            sample_reach=sample_reach,
            links_per_layer=1 if has_lone_layers else len(self.settings.offsets),
        )
        self.generation += 1
