"""What a pass is, and the structs that several of them take. See kernels/layouts/passes.cuh."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

from gpupipe.common.arrays import Array, Size
from gpupipe.devices import layouts
from gpupipe.devices.base import Work
from gpupipe.devices.layouts import CONSTANTS, NULL
from gpupipe.devices.sources import Module
from gpupipe.maths.subpixels import SUBPIXELS
from gpupipe.pipeline.resources.counters import Counters
from gpupipe.pipeline.resources.lens import sample_grid
from gpupipe.pipeline.resources.lights import NO_LIGHTS, SceneLights
from gpupipe.pipeline.resources.tables import SceneTables
from gpupipe.pipeline.resources.workspace import Workspace

_FUSED_NAMES = {"raster": "vertex+raster", "fragment": "fragment+blend", "blend": "fragment+blend"}


class Pass(NamedTuple):
    """One launch of a frame. Its time counts towards `stage`."""

    stage: str
    module: Module
    kernel: str
    work: Work
    arguments: Sequence[Any]  # All but the last, which is where the kernel notes its start.
    threads: int = 128
    shared_per_warp: int = 0


def by_tile(size: Size) -> Work:
    """A block for each of a CPU's tiles."""
    across, down = (-(-side // CONSTANTS["CPU_TILE_SIDE"]) for side in size)
    return Work(across * down, "block")


class Resources:
    """What one frame's passes read and write. Asking for a buffer is what allocates it."""

    def __init__(
        self,
        workspace: Workspace,
        tables: SceneTables,
        counters: Counters,
        features: frozenset[str],
    ) -> None:
        self.workspace, self.tables, self.counters = workspace, tables, counters
        self.settings, self.tuning = workspace.settings, workspace.tuning
        self.features = features
        self.by_pixel = Work(workspace.pixels, "thread")
        most_tiles = max(by_tile(size).items for size in (workspace.canvas, self.settings.size))
        self.tile_count = most_tiles if self.tuning.by_tiles else 0
        self.tile_lists = workspace.per_view("tile_lists", "uint2", self.tile_count)

    def stage(self, name: str) -> str:
        """What a stage's time is reported as."""
        return _FUSED_NAMES[name] if self.settings.fuse else name

    def module(self, file: str, *features: str, only: str = "", shades: bool = False) -> Module:
        """A source file, with those of `features` that the frame uses."""
        shading = ("LENS", "TEXTURED", "FULL_SHADING", "SPECIAL_EFFECTS") * shades
        used = tuple(name for name in (*features, *shading, "MANY_VIEWS") if name in self.features)
        return Module(file, used, prelude=self.tables.shader_text * shades, only=only)

    def queue(self, name: str) -> Array:
        """A Queue that starts empty. Those of one name share their memory."""
        items, capacity = self.workspace.queue_buffer(name, name), self.workspace.capacities[name]
        return layouts.struct(
            "Queue", items=items, count=self.counters.take(name), capacity=capacity
        )

    @cached_property
    def frame(self) -> Array:
        """The Framebuffer, but for `surface`."""
        workspace, settings = self.workspace, self.settings
        has_winners = "MANY_IDS" in self.features
        return layouts.struct(
            "Framebuffer",
            view=workspace.per_view("view", "View", 1),
            width=settings.size[0],
            height=settings.size[1],
            **sample_grid(settings, workspace.pitch, workspace.pixels),
            sample_reach=max(abs(n) for offset in settings.offsets for n in offset)
            * SUBPIXELS
            // 16,
            lens=workspace.lens and workspace.lens.struct,
            keys=workspace.keys,
            winners=workspace.per_view("winners", "u64", workspace.samples)
            if has_winners
            else NULL,
            background_depth=workspace.buffers.get("background_depth"),
            lists=self.lists if "LAYERS" in self.features else None,
            surface=NULL,
            covered_pixels=self.counters.covered_pixels,
        )

    @cached_property
    def unfused_frame(self) -> Array:
        """The same, with room for the colours between a Fragment and a Blend that are not fused."""
        count = self.workspace.pixels * self.settings.samples
        surface = self.workspace.per_view("surface", "float4", count)
        return layouts.assign(self.frame.copy(), {"surface": surface})

    @cached_property
    def canvas(self) -> Array:
        """The same as Cull and Raster see it, which differs behind a lens."""
        if not self.workspace.lens:
            return self.frame
        width, height = self.workspace.canvas
        cells = {"width": width, "height": height, "sample_reach": SUBPIXELS // 2}
        return layouts.assign(self.frame.copy(), cells)

    @cached_property
    def lists(self) -> Array:
        """The LayerLists."""
        workspace = self.workspace
        return layouts.struct(
            "LayerLists",
            layers=self.queue("layers"),
            colors=workspace.queue_buffer("layers", "layer_colors"),
            links=workspace.queue_buffer("layers", "links"),
            links_per_layer=workspace.links_per_layer,
            first_link=workspace.per_view("first_link", "u32", workspace.samples, fill=0xFF),
            fronts=workspace.per_view("fronts", "LayerColor", workspace.samples),
            unused_layers=self.counters.take("unused_layers"),
            has_clipped=self.counters.take("has_clipped"),
        )

    @cached_property
    def tiles(self) -> Array:
        """A CPU's Tiles."""
        return layouts.struct(
            "Tiles",
            states=self.workspace.per_view("tiles", "TileState", self.tile_count, fill=0),
            lists=self.tile_lists,
            bins=self.queue("bins"),
            triangles=self.queue("binned"),
            rects=self.workspace.queue_buffer("binned", "binned_rects"),
            large_count=self.counters.take("large_binned"),
        )

    @cached_property
    def scene(self) -> Array:
        """The SceneTables."""
        placed = self.workspace.per_view("placed", "Placed", len(self.tables.first_ids))
        tables = self.tables
        return layouts.records(
            "SceneTables", **tables.buffers, page_bits=tables.page_bits, placed=placed
        )

    @property
    def lights(self) -> SceneLights:
        """A shadow map's masks are still shaded, for their alpha, but need no light."""
        return NO_LIGHTS if self.settings.is_shadow else self.tables.lighting

    @cached_property
    def lighting(self) -> Array:
        """The Lighting."""
        lights = self.lights
        return layouts.struct(
            "Lighting",
            lights=self.workspace.per_view("lights", "Light", lights.total),
            light_count=lights.total,
            ambient=lights.ambient,
            panorama=lights.panorama,
            has_shadows=lights.has_shadows,
            has_lamps=lights.has_lamps,
            has_ranges=lights.has_ranges,
            exposure=self.settings.exposure,
        )
