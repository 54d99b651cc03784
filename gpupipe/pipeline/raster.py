"""The Raster stage: three tiers of triangle size. The kernels are in kernels/raster/."""

from dataclasses import replace
from typing import Any

from gpupipe.devices.base import Work
from gpupipe.devices.layouts import CONSTANTS
from gpupipe.devices.sources import Module
from gpupipe.pipeline.plan import Plan

_TILE = 32  # The GPU's. A CPU's tiles are fewer.


def clusters(plan: Plan, chunk: dict[str, int] | None = None) -> None:
    """Draw the small triangles of one transformed chunk or, fused with Vertex, of all clusters."""
    if chunk is None:
        stage, kernel, count = "vertex+raster", "vertex_raster", plan.fields["clusters_capacity"]
    else:
        stage, kernel, count = "raster", "raster_clusters", plan.fields["chunk_capacity"]
    module, work = replace(_module(plan, "raster/raster.cu"), only=kernel), Work(4 * count, "warp")
    plan.add(stage, module, kernel, work, fields=chunk, shared_per_warp=_workbench_bytes(plan))


def arrays(plan: Plan, *arguments: Any) -> None:
    """Draw the small triangles of plain arrays: see kernels/raster/arrays.cu."""
    work = Work(-(-arguments[-1] // CONSTANTS["CLUSTER_TRIANGLES"]), "warp")
    module, shared = _module(plan, "raster/arrays.cu"), _workbench_bytes(plan)
    plan.add("raster", module, "raster_array", work, *arguments, shared_per_warp=shared)


def queued_triangles(plan: Plan, stage: str) -> None:
    """Clip and draw the triangles that were too big for one thread."""
    fields, module = plan.fields, _module(plan, "raster/tiers.cu")
    plan.add(stage, module, "raster_medium", Work(fields["medium_capacity"], "warp"))
    tiles = -(-fields["width"] // _TILE) * -(-fields["height"] // _TILE)
    plan.add(stage, module, "raster_large", Work(tiles, "block"))


def sprites(plan: Plan, stage: str) -> None:
    """Draw this pass's points, and the small halves of its lines."""
    work = Work(plan.fields["clusters_capacity"], "warp")
    plan.add(stage, _module(plan, "raster/sprites.cu"), "raster_sprites", work)


def retire_ids(plan: Plan, stage: str, id_base: int) -> None:
    """Free the keys' id bits for the next range of instances."""
    module, work = (
        plan.module("raster/tiers.cu", "MULTISAMPLE"),
        Work(plan.fields["plane_size"], "thread"),
    )
    plan.add(stage, module, "retire_ids", work, fields={"id_base": id_base})


def _module(plan: Plan, file: str) -> Module:
    return Module(
        file,
        ("LAYERS",) * plan.fields["draws_layers"]
        + plan.module(file, "MULTISAMPLE", "LENS").features,
    )


def _workbench_bytes(plan: Plan) -> int:
    """The size of a Workbench, in kernels/raster/cluster.cuh."""
    return int(20 * plan.fields["vertex_stride"] + CONSTANTS["CLUSTER_TRIANGLES"])
