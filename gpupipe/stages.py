"""The four stages, as functions from arrays to arrays. Chained, they give the renderer's picture.

    job = gp.stages.Job(scene, camera, size=(640, 480))
    clip, sides = gp.stages.vertex(job, job.positions)
    fragments = gp.stages.raster(job, clip, sides)
    colors = gp.stages.fragment(job, fragments)
    image = gp.stages.blend(job, fragments, colors)

They are for looking inside. Each copies to and from the device, and nothing is culled.
"""

from typing import Any, NamedTuple

import numpy as np

from gpupipe.common.arrays import Array, Size, frozen, image_size, numeric, starts
from gpupipe.drawing.settings import Settings
from gpupipe.drawing.viewpoints import camera_for
from gpupipe.errors import ArgumentError
from gpupipe.pipeline.arrays import KernelStages
from gpupipe.reference.arrays import ReferenceStages
from gpupipe.reference.engine import ReferenceEngine
from gpupipe.reference.raster import ID_BITS, ID_MASK, DepthRule, survivors
from gpupipe.renderer.engines import open_engine, resolve_backend
from gpupipe.scene.camera import Camera
from gpupipe.scene.graph import Scene

MAX_ELEMENTS = 1 << 28  # Vertices, or triangles, counting every instance's.


class Fragments(NamedTuple):
    """Samples of triangles. Each array has one entry per fragment."""

    x: Array
    y: Array
    depth: Array
    triangle: Array  # A row of `Job.triangles`.


class Job:
    """A scene as it is now, with every instance written out, and how it is to be seen.

    `positions` is (V,3), each vertex in its mesh's own space, and `triangles` is (T,3).
    `object_id` and `triangle_id` say, for each row of `triangles`, where it came from.
    """

    @np.errstate(all="ignore")
    def __init__(
        self,
        scene: Scene,
        camera: Camera | None = None,
        size: Size = (1920, 1080),
        backend: str = "auto",
        background: Any = (0, 0, 0, 0),
    ) -> None:
        self.size, self.backend = image_size(size), resolve_backend(backend)
        camera = camera_for(scene, camera, self.size)
        if camera.distortion:
            raise ArgumentError("gp.stages takes no lens distortion: use gp.Renderer")
        meshes = [(node.mesh, node.instance_count) for node in scene.nodes if node.mesh]
        if sum(max(m.vertex_count, m.triangle_count) * n for m, n in meshes) > MAX_ELEMENTS:
            raise ArgumentError(
                f"gp.stages writes out every instance, and takes at most {MAX_ELEMENTS:,} "
                "vertices or triangles: use gp.Renderer for this scene"
            )
        if any(n.mesh and (not n.mesh.is_surface or n.material.shader) for n in scene.nodes):
            raise ArgumentError("gp.stages takes no points, lines or shaders: use gp.Renderer")
        settings = Settings.checked(self.size, "color", background)
        if settings.background.depth is not None:
            raise ArgumentError("gp.stages takes a colour or an image as background, not a frame")
        picture = ReferenceEngine(settings).picture(scene, camera, self.backend == "numpy")
        self._view, geometry, draws = picture.view, picture.geometry, picture.draws

        counts = np.diff(geometry.first_vertex)[draws.mesh_index]
        self._instance_of_vertex = np.repeat(np.arange(len(counts)), counts)
        shift = geometry.first_vertex[draws.mesh_index] - starts(counts)[:-1]
        columns = np.arange(counts.sum()) + shift[self._instance_of_vertex]
        self.positions = frozen(geometry.positions.T[columns])
        self.object_id, self.triangle_id = geometry.locate(np.arange(draws.triangle_count))
        vertices = geometry.vertices(self.object_id, self.triangle_id) - shift[self.object_id]
        self.triangles = frozen(vertices.T.astype(np.int32, order="C"))
        is_layered = draws.per_instance(lambda material: material.is_layered)
        self._is_layered = is_layered[self.object_id]

        engine = open_engine(self.backend, settings)
        self._stages: ReferenceStages | KernelStages = (
            ReferenceStages(picture)
            if isinstance(engine, ReferenceEngine)
            else KernelStages(engine, engine.see(scene, camera))
        )


@np.errstate(all="ignore")
def vertex(job: Job, positions: Any) -> tuple[Array, Array]:
    """Transform (V,3) positions. Gives them in clip space, and the sides of each triangle to draw.

    Clip space is (x·w, y·w, depth), with x and y in 1/256 pixels from the top left; w is the depth
    in perspective, and else 1. Sides are a mask: 1 if counter-clockwise on screen, 2 if clockwise.
    """
    positions = _checked(positions, "positions", job.positions.shape, np.float32)
    return job._stages.vertex(positions, job._instance_of_vertex, job.triangles)


@np.errstate(all="ignore")
def raster(job: Job, clip: Any, sides: Any) -> Fragments:
    """Each pixel's nearest opaque fragment, after any masked or blended ones in front of it."""
    clip = _checked(clip, "clip", job.positions.shape, np.float32)
    sides = _checked(sides, "sides", job.triangles.shape[:1], np.uint8, below=4)
    drawn = job._stages.raster(clip, job.triangles, sides, job._is_layered)
    pixel, key = survivors(job._view, *drawn)
    order = np.lexsort((key, pixel))
    y, x = np.divmod(pixel[order], job.size[0])
    depth = DepthRule(job._view).depth(key[order] >> ID_BITS)
    return Fragments(x, y, depth, (key[order] & ID_MASK).astype(np.int64))


@np.errstate(all="ignore")
def fragment(job: Job, fragments: Fragments) -> Array:
    """(N,2,3): each fragment's linear `light`, and how much of what lies behind it lets `through`.

    They come from the scene's own vertices, materials and lights. Through is 0 for an opaque
    fragment, 1 − alpha for a blended one, and −1 for one that a mask cuts away.
    """
    x, y, _, triangle = _checked_fragments(job, fragments)
    return job._stages.fragment(x, y, job.object_id[triangle], job.triangle_id[triangle])


@np.errstate(all="ignore")
def blend(job: Job, fragments: Fragments, colors: Any) -> Array:
    """(H,W,4) uint8: each pixel's fragments, nearest first, over the background."""
    x, y, depth, triangle = _checked_fragments(job, fragments)
    colors = _checked(colors, "colors", (len(x), 2, 3), np.float32)
    # Ranks stand in for depths: two that differed in a key may be equal as float32 distances.
    rank = np.empty(len(x), np.int64)
    rank[np.argsort(depth, kind="stable")] = np.arange(len(x))
    return job._stages.blend(x, y, rank, triangle, colors)


def _checked(
    value: Any, name: str, shape: tuple[int, ...], dtype: Any, below: int | None = None
) -> Array:
    array = numeric(value, name)
    if array.shape != shape:
        raise ArgumentError(f"{name} must have shape {shape}, not {array.shape}")
    if below is not None and not ((array >= 0) & (array < below)).all():
        raise ArgumentError(f"{name} must lie from 0 to {below - 1}")
    return np.ascontiguousarray(array, dtype)


def _checked_fragments(job: Job, fragments: Fragments) -> Fragments:
    if not isinstance(fragments, Fragments):
        raise ArgumentError("fragments must be gp.stages.Fragments, as gp.stages.raster gives")
    shape = (np.size(fragments.x),)
    return Fragments(
        _checked(fragments.x, "fragments.x", shape, np.int64, job.size[0]),
        _checked(fragments.y, "fragments.y", shape, np.int64, job.size[1]),
        _checked(fragments.depth, "fragments.depth", shape, np.float32),
        _checked(fragments.triangle, "fragments.triangle", shape, np.int64, len(job.triangles)),
    )
