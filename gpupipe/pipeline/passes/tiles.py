"""A CPU's passes over the pixels, which go tile by tile. See kernels/cpu/tiles.cpp."""

from dataclasses import replace
from typing import NamedTuple

from gpupipe.devices import layouts
from gpupipe.pipeline.passes.base import Pass, Resources, by_tile
from gpupipe.pipeline.passes.blend import blend_struct
from gpupipe.pipeline.passes.fragment import fragment_struct


class Steps(NamedTuple):
    """What a tile is taken through."""

    describes: bool
    shades: bool
    blends: bool
    is_last: bool


def with_tile_passes(r: Resources, passes: list[Pass], steps: Steps) -> list[Pass]:
    """`passes`, and then those that take each tile through `steps`."""
    if not any(steps):
        return passes
    is_whole = steps.is_last and steps.shades == steps.blends
    if steps.shades and steps.blends and not r.settings.fuse:
        shading = _tile_pass(r, steps._replace(blends=False, is_last=False))
        return [*passes, shading, _tile_pass(r, Steps(False, False, True, steps.is_last))]
    # Where the last bins' triangles are all that is missing, their keys need never be stored.
    is_plain = passes[-1].kernel == "raster_bins" and not {"CUTOUTS", "LENS"} & {
        *passes[-1].module.features
    }
    if is_whole and r.settings.fuse and is_plain:
        return [*passes[:-1], _tile_pass(r, steps)]
    return [*passes, _tile_pass(r, steps)]


def _tile_pass(r: Resources, steps: Steps) -> Pass:
    features = "LAYERS", "MANY_IDS", "MULTISAMPLE"
    module = r.module("cpu/tiles.cpp", *features, shades=True)
    if not steps.shades:
        module = r.module("cpu/tiles.cpp", *features, "LENS", "FULL_SHADING")
        module = replace(module, features=(*module.features, "NO_SHADING"))
    arguments = [
        r.frame if steps.shades == steps.blends else r.unfused_frame,
        fragment_struct(r),
        blend_struct(r),
        r.tiles,
        layouts.struct("TileSteps", **steps._asdict()),
    ]
    stage = r.stage("fragment" if steps.shades or steps.describes else "blend")
    return Pass(stage, module, "draw_tiles", by_tile(r.settings.size), arguments)
