"""A CPU's passes over the pixels, which go tile by tile. See kernels/cpu/tiles.cpp."""

from dataclasses import replace
from typing import NamedTuple

from gpupipe.common.arrays import Array, Size
from gpupipe.devices import layouts
from gpupipe.devices.base import Work
from gpupipe.devices.layouts import CONSTANTS
from gpupipe.pipeline.passes.base import Pass, Resources
from gpupipe.pipeline.passes.blend import blend_struct
from gpupipe.pipeline.passes.fragment import fragment_struct


class Steps(NamedTuple):
    """What a tile is taken through."""

    describes: bool
    shades: bool
    blends: bool
    is_last: bool


def by_tile(size: Size) -> Work:
    """A block for each tile of an image."""
    across, down = (-(-side // CONSTANTS["CPU_TILE_SIDE"]) for side in size)
    return Work(across * down, "block")


def tiles_struct(r: Resources) -> Array:
    """The Tiles, with empty bins."""
    count = max(by_tile(r.workspace.canvas).items, by_tile(r.settings.size).items)
    states = r.workspace.per_view("tiles", "TileState", count, fill=0)
    return layouts.struct("Tiles", states=states, bins=r.queue("bins"))


def with_tile_passes(r: Resources, passes: list[Pass], steps: Steps) -> list[Pass]:
    """`passes`, and then those that take each tile through `steps`."""
    if not any(steps):
        return passes
    is_whole = steps.is_last and steps.shades == steps.blends
    if steps.shades and steps.blends and not r.settings.fuse:
        shading = _tile_pass(r, steps._replace(blends=False, is_last=False))
        return [*passes, shading, _tile_pass(r, Steps(False, False, True, steps.is_last))]
    # Where the last bins' triangles are all that is missing, their keys need never be stored.
    if is_whole and r.settings.fuse and passes[-1].kernel == "raster_bins" and not r.workspace.lens:
        return [*passes[:-1], _tile_pass(r, steps, passes[-1])]
    return [*passes, _tile_pass(r, steps)]


def _tile_pass(r: Resources, steps: Steps, bins: Pass | None = None) -> Pass:
    features = "LAYERS", "MANY_IDS", "MULTISAMPLE"
    module = r.module("cpu/tiles.cpp", *features, shades=True)
    if not steps.shades:
        module = r.module("cpu/tiles.cpp", *features, "LENS", "FULL_SHADING")
        module = replace(module, features=(*module.features, "NO_SHADING"))
    raster, tiles = bins.arguments[1:] if bins else (layouts.records("RasterPass"), tiles_struct(r))
    arguments = [
        r.frame if steps.shades == steps.blends else r.unfused_frame,
        raster,
        fragment_struct(r),
        blend_struct(r),
        tiles,
        layouts.struct("TileSteps", rasterizes=bins is not None, **steps._asdict()),
    ]
    stage = r.stage("fragment" if steps.shades or steps.describes else "blend")
    return Pass(stage, module, "draw_tiles", by_tile(r.settings.size), arguments)
