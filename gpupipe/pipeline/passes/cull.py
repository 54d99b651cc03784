"""Culling, which fills a queue of meshlets. The kernels are in kernels/cull/."""

from collections.abc import Iterator
from typing import NamedTuple

from gpupipe.common.arrays import Array
from gpupipe.devices import layouts
from gpupipe.devices.base import Work
from gpupipe.devices.layouts import CONSTANTS, NULL
from gpupipe.drawing.draws import OPAQUE
from gpupipe.pipeline.passes.base import Pass, Resources
from gpupipe.pipeline.resources.tables import IdRange

_HI_Z_SIDE = 1 << CONSTANTS["HI_Z_LEVELS"]


class Selection(NamedTuple):
    """Which meshlets one round of culling is to keep."""

    phase: str = "CULL_ALL"
    opacity: int = OPAQUE
    sprites: bool = False
    by_hi_z: bool = False


def uses_occlusion(r: Resources) -> bool:
    """Whether opaque surfaces are drawn in two passes. Hi-Z is of pixels, not of a lens's cells."""
    is_large = r.tables.meshlet_count >= max(r.tuning.occlusion_meshlets, 1)
    return r.settings.culling and is_large and not r.workspace.lens


def cull(r: Resources, ids: IdRange, selection: Selection, meshlets: Array) -> Iterator[Pass]:
    """Instances, then their groups, then the groups' meshlets."""
    workspace = r.workspace
    width, height = (layouts.round_up(side, _HI_Z_SIDE) for side in r.settings.size)
    if selection.phase != "CULL_ALL":
        workspace.fit_marks(r.tables.group_count)
    struct = layouts.struct(
        "CullPass",
        scene=r.scene,
        first_instance=ids.first_instance,
        instance_count=ids.instance_count,
        opacity=selection.opacity,
        takes_sprites=selection.sprites,
        is_shadow=r.settings.is_shadow,
        is_enabled=r.settings.culling,
        phase=CONSTANTS[selection.phase],
        hi_z=workspace.per_view("hi_z", "u32", width * height // 3) if selection.by_hi_z else NULL,
        hi_z_area=width * height,
        mark_mask=workspace.mark_count - 1,
        ray_samples=r.tuning.ray_samples,
        spans=r.queue("spans"),
        groups=r.queue("groups"),
        meshlets=meshlets,
        triangles=r.counters.take("triangles"),
    )
    module = r.module("cull/cull.cu", "MULTISAMPLE", "LENS")

    def launch(kernel: str, work: Work, threads: int = 128) -> Pass:
        return Pass("cull", module, kernel, work, [r.canvas, struct], threads)

    if selection.phase == "CULL_REST" and selection.opacity == OPAQUE:
        yield launch("build_hi_z", Work(width * height // _HI_Z_SIDE**2, "block"), threads=256)
    yield launch(
        "cull_instances", Work(max(ids.instance_count, workspace.mark_count // 16), "thread")
    )
    if r.tables.has_spans:  # Only a mesh of several groups makes any.
        yield launch("cull_groups", Work(workspace.capacities["spans"], "warp"))
    yield launch("cull_meshlets", Work(workspace.capacities["groups"], "warp"))
