"""The Vertex stage. The kernels are in kernels/vertex/."""

from collections.abc import Iterator

from gpupipe.common.arrays import Array
from gpupipe.devices import layouts
from gpupipe.devices.base import Work
from gpupipe.devices.layouts import NULL, PerView
from gpupipe.pipeline.passes.base import Pass, Resources


def vertex_pass(
    r: Resources, meshlets: Array, chunk: range | None = None, clip: PerView = NULL
) -> Array:
    """A VertexPass over a queue of meshlets, or over a chunk of it whose vertices go to `clip`."""
    chunk = chunk or range(r.workspace.capacities["meshlets"])
    return layouts.struct(
        "VertexPass",
        placed=r.scene["placed"],
        meshlets=meshlets,
        first_meshlet=chunk.start,
        chunk_size=len(chunk),
        vertex_stride=r.tables.vertex_stride,
        clip=clip,
    )


def chunks(r: Resources, meshlets: Array) -> Iterator[Array]:
    """The VertexPass of each chunk, for a Vertex stage that is not fused with Raster."""
    workspace, tables = r.workspace, r.tables
    size = max(min(r.tuning.chunk_meshlets // workspace.views, tables.meshlet_count), 1)
    clip = workspace.per_view("clip", "float3", size * tables.vertex_stride)
    for first in range(0, workspace.capacities["meshlets"], size):
        yield vertex_pass(r, meshlets, range(first, first + size), clip)


def transform(r: Resources, chunk: Array) -> Pass:
    """Take one chunk to clip space."""
    work = Work(chunk["chunk_size"].item(), "warp")
    return Pass("vertex", r.module("vertex/vertex.cu"), "transform_meshlets", work, [chunk])
