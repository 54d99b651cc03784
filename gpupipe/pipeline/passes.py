"""The order of a frame's launches."""

from gpupipe.devices.layouts import CONSTANTS
from gpupipe.drawing.settings import Settings
from gpupipe.pipeline import blend, fragment, raster, vertex
from gpupipe.pipeline.plan import Plan
from gpupipe.pipeline.tables import IdRange, SceneTables
from gpupipe.pipeline.workspace import Workspace

_FUSED_NAMES = {"raster": "vertex+raster", "fragment": "fragment+blend", "blend": "fragment+blend"}


def plan_frame(
    plan: Plan, tables: SceneTables, workspace: Workspace, occlusion: bool, fuse_shading: bool
) -> None:
    """Add all of a frame's launches."""
    settings = workspace.settings
    plan_raster(plan, tables, workspace, occlusion)
    if "LAYERS" in plan.features:
        fragment.shade_layers(plan, stage_name("fragment", settings))
        blend.sort_layers(plan, stage_name("blend", settings))
    if settings.needs_surface:
        fragment.describe(plan, stage_name("fragment", settings))
    if settings.needs_color and fuse_shading:
        blend.shade_and_blend(plan)
    elif settings.needs_color:
        fragment.shade_pixels(plan, stage_name("fragment", settings))
        blend.blend_pixels(plan, stage_name("blend", settings))


def plan_raster(plan: Plan, tables: SceneTables, workspace: Workspace, occlusion: bool) -> None:
    """Add those of Vertex and Raster. With `occlusion`, opaque surfaces take two passes."""
    settings, (width, height) = workspace.settings, workspace.canvas
    stage = stage_name("raster", settings)

    def draw(ids: IdRange, kind: str, layers: bool = False, sprites: bool = False) -> None:
        has_pyramid = kind == "PASS_REST" or (occlusion and layers and not sprites)
        fields = {"pass": CONSTANTS[kind], "draws_layers": layers, "draws_sprites": sprites}
        with plan.raster_pass(
            **fields, **ids._asdict(), has_pyramid=has_pyramid, width=width, height=height
        ):
            if kind == "PASS_REST":
                vertex.build_pyramid(plan)
            vertex.cull(plan, tables.has_spans)
            if sprites:
                raster.sprites(plan, stage)
            elif settings.fuse:
                raster.clusters(plan)
            else:
                for first in range(
                    0, plan.fields["clusters_capacity"], plan.fields["chunk_capacity"]
                ):
                    vertex.transform(plan, {"first_chunk_cluster": first})
                    raster.clusters(plan, {"first_chunk_cluster": first})
            raster.queued_triangles(plan, stage)

    kinds = tables.shadow_kinds if settings.is_shadow else tables.kinds
    for ids in tables.ranges:
        for kind in ("PASS_SEEN", "PASS_REST") if occlusion else ("PASS_ALL",):
            draw(ids, kind)
        if (False, True) in kinds:
            draw(ids, "PASS_ALL", sprites=True)
        if len(tables.ranges) > 1:
            raster.retire_ids(plan, stage, ids.id_base)
    if "LAYERS" in plan.features:
        for ids in tables.ranges:
            for sprites in (False, True):
                if (True, sprites) in kinds:
                    draw(ids, "PASS_ALL", layers=True, sprites=sprites)


def stage_name(name: str, settings: Settings) -> str:
    """What a stage's time is reported as."""
    return _FUSED_NAMES[name] if settings.fuse else name
