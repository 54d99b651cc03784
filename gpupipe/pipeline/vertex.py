"""The Vertex stage: culling, then transforming. The kernels are in kernels/vertex/."""

from gpupipe.devices.base import Work
from gpupipe.devices.layouts import CONSTANTS
from gpupipe.devices.sources import Module
from gpupipe.pipeline.plan import Plan

VERTEX = Module("vertex/vertex.cu")


def cull(plan: Plan, has_spans: bool) -> None:
    """Fill this pass's queue of clusters. Only a mesh of several groups makes spans."""
    fields = plan.fields
    threads = max(fields["instance_count"], fields.get("mark_mask", 0) // 16)
    plan.add("cull", _culling(plan), "cull_instances", Work(threads, "thread"))
    if has_spans:
        plan.add("cull", _culling(plan), "cull_groups", Work(fields["spans_capacity"], "warp"))
    plan.add("cull", _culling(plan), "cull_clusters", Work(fields["groups_capacity"], "warp"))


def build_pyramid(plan: Plan) -> None:
    """Sum up the depths drawn so far, for culling what lies behind them."""
    side = 1 << CONSTANTS["PYRAMID_LEVELS"]
    squares = -(-plan.fields["width"] // side) * -(-plan.fields["height"] // side)
    plan.add("cull", _culling(plan), "build_pyramid", Work(squares, "block"), threads=256)


def transform(plan: Plan, chunk: dict[str, int]) -> None:
    """Take one chunk of the queued clusters to clip space."""
    work = Work(plan.fields["chunk_capacity"], "warp")
    plan.add("vertex", plan.module(VERTEX.file), "transform_clusters", work, fields=chunk)


def place_instances(plan: Plan, count: int) -> None:
    """Place every instance before the camera, with no culling."""
    work = Work(count, "thread")
    plan.add("vertex", VERTEX, "place_instances", work, fields={"instance_count": count})


def _culling(plan: Plan) -> Module:
    return plan.module("vertex/cull.cu", "MULTISAMPLE", "LENS")
