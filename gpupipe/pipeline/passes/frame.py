"""The order of a frame's passes."""

from collections.abc import Iterator

from gpupipe.devices.base import Work
from gpupipe.drawing.draws import CUTOUT, LAYERED, OPAQUE
from gpupipe.pipeline.passes import blend, cull, fragment, raster, tiles, vertex
from gpupipe.pipeline.passes.base import Pass, Resources
from gpupipe.pipeline.resources.tables import IdRange


def frame_passes(r: Resources) -> list[Pass]:
    """A whole frame."""
    passes = list(geometry_passes(r))
    if "LAYERS" in r.features:
        passes += [fragment.shade_layers(r), blend.sort_layers(r)]
    color, describe = r.settings.needs_color, r.settings.needs_surface
    return with_pixel_passes(r, passes, describes=describe, shades=color, blends=color)


def geometry_passes(r: Resources) -> Iterator[Pass]:
    """Cull, Vertex and Raster: for what is opaque, and then for what may show through."""
    tables = r.tables
    kinds = tables.shadow_kinds if r.settings.is_shadow else tables.kinds
    occlusion = cull.uses_occlusion(r)
    solids = [OPAQUE, CUTOUT] if (CUTOUT, False) in kinds else [OPAQUE]
    for ids in tables.ranges:
        for phase in ("CULL_SEEN", "CULL_REST") if occlusion else ("CULL_ALL",):
            for opacity in solids:
                yield from _draw(
                    r, ids, cull.Selection(phase, opacity, by_hi_z=phase == "CULL_REST")
                )
        if (OPAQUE, True) in kinds:
            yield from _draw(r, ids, cull.Selection(sprites=True))
        if len(tables.ranges) > 1:
            module, work = r.module("raster/ids.cu"), Work(r.workspace.samples, "thread")
            yield Pass(r.stage("raster"), module, "retire_ids", work, [r.frame, ids.id_base])
    for ids in tables.ranges:
        if (LAYERED, False) in kinds:
            yield from _draw(r, ids, cull.Selection(opacity=LAYERED, by_hi_z=occlusion))
        if (LAYERED, True) in kinds:
            yield from _draw(r, ids, cull.Selection(opacity=LAYERED, sprites=True))


def with_pixel_passes(
    r: Resources,
    passes: list[Pass],
    describes: bool = False,
    shades: bool = False,
    blends: bool = False,
    is_last: bool = True,
) -> list[Pass]:
    """`passes`, and then those of Fragment and Blend. With `is_last`, the keys are left empty."""
    if r.tuning.by_tiles:
        return tiles.with_tile_passes(r, passes, tiles.Steps(describes, shades, blends, is_last))
    if describes:
        passes = [*passes, fragment.describe(r, is_last and not blends)]
    # With several samples, a GPU gains more from packing each warp with triangles than from fusing.
    if shades and blends and r.settings.fuse and r.settings.samples == 1:
        return [*passes, blend.shade_and_blend(r)]
    if shades:
        passes = [*passes, fragment.shade_pixels(r)]
    return [*passes, blend.blend_pixels(r)] if blends else passes


def _draw(r: Resources, ids: IdRange, selection: cull.Selection) -> Iterator[Pass]:
    meshlets = r.queue("meshlets")
    yield from cull.cull(r, ids, selection, meshlets)
    drawing = raster.Raster(r, ids.id_base, selection.opacity)
    if selection.sprites:
        yield drawing.sprites(vertex.vertex_pass(r, meshlets))
    elif r.settings.fuse:
        yield drawing.meshlets("vertex_raster", vertex.vertex_pass(r, meshlets))
    else:
        for chunk in vertex.chunks(r, meshlets):
            yield vertex.transform(r, chunk)
            yield drawing.meshlets("raster_meshlets", chunk)
    yield from drawing.queued_triangles()
