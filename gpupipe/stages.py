"""The four stages, as functions from arrays to arrays. Chained, they give the renderer's picture.

    job = gp.stages.Job(scene, camera, size=(640, 480))
    clip, sides = gp.stages.vertex(job, job.positions)
    fragments = gp.stages.raster(job, clip, sides)
    colors = gp.stages.fragment(job, fragments)
    image = gp.stages.blend(job, fragments, colors)

They are for looking inside, and nothing is culled. Given arrays on the GPU, the cuda backend gives
CuPy arrays, and nothing passes through the host. Otherwise the results are NumPy's.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from gpupipe.common.arrays import Array, Size, frozen, image_size, numeric, on_gpu, starts, to_host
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
    """Samples of triangles: each one's pixel `x` and `y`, its `depth`, and its `triangle`."""

    x: Array
    y: Array
    depth: Array
    triangle: Array  # A row of `Job.triangles`.


class _JobArrays(NamedTuple):
    triangles: Any
    instance_of_vertex: Any
    object_id: Any
    triangle_id: Any
    is_layered: Any


class Job:
    """A scene as it is now, with every instance written out, and how it is to be seen.

    `positions` is (V,3), each vertex in its mesh's own space, and `triangles` is (T,3).
    `object_id` and `triangle_id` say, for each row of `triangles`, where it came from. With no
    `camera`, all of `scene` is framed. `size`, `backend` and `background` are as for `Renderer`.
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
        self._instance_of_vertex = instance_of_vertex = np.repeat(np.arange(len(counts)), counts)
        shift = geometry.first_vertex[draws.mesh_index] - starts(counts)[:-1]
        columns = np.arange(counts.sum()) + shift[instance_of_vertex]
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
        arrays = self.triangles, instance_of_vertex, self.object_id, self.triangle_id
        self._on_device = _JobArrays(*map(self._stages.xp.asarray, (*arrays, self._is_layered)))


@np.errstate(all="ignore")
def vertex(job: Job, positions: Any) -> tuple[Array, Array]:
    """Transform a `job`'s (V,3) `positions`. Gives them in clip space, and each triangle's sides.

    Clip space is (x·w, y·w, depth), with x and y in 1/256 pixels from the top left; w is the depth
    in perspective, and else 1. Sides are a mask of the windings to draw: 1 for counter-clockwise on
    screen, and 2 for clockwise.
    """
    checked = _checked(job, positions, "positions", job.positions.shape, np.float32)
    clip, sides = job._stages.vertex(
        checked, job._on_device.instance_of_vertex, job._on_device.triangles
    )
    return _like(positions, clip), _like(positions, sides)


@np.errstate(all="ignore")
def raster(job: Job, clip: Any, sides: Any) -> Fragments:
    """Each pixel's nearest opaque fragment, after any masked or blended ones in front of it.

    `clip` and `sides` are as `vertex` gives them for the `job`.
    """
    xp, arrays = job._stages.xp, job._on_device
    vertices = _checked(job, clip, "clip", job.positions.shape, np.float32)
    sides = _checked(job, sides, "sides", job.triangles.shape[:1], np.uint8, below=4)
    pixel, key = survivors(
        job._view, *job._stages.raster(vertices, arrays.triangles, sides, arrays.is_layered)
    )
    order = xp.lexsort(xp.stack([key, pixel.astype(np.uint64)]))
    pixel, key = pixel[order], key[order]
    depth = DepthRule(job._view).depth(key >> ID_BITS)
    found = pixel % job.size[0], pixel // job.size[0], depth, (key & ID_MASK).astype(np.int64)
    return Fragments(*(_like(clip, one) for one in found))


@np.errstate(all="ignore")
def fragment(job: Job, fragments: Fragments) -> Array:
    """(N,2,3): the linear `light` of `fragments`, and the share of light that they let `through`.

    They come from the `job`'s own vertices, materials and lights. Through is 0 for an opaque
    fragment, 1 − alpha for a blended one, and −1 for one that a mask cuts away.
    """
    x, y, _, triangle = _checked_fragments(job, fragments)
    instance, row = job._on_device.object_id[triangle], job._on_device.triangle_id[triangle]
    return _like(fragments.x, job._stages.fragment(x, y, instance, row))


@np.errstate(all="ignore")
def blend(job: Job, fragments: Fragments, colors: Any) -> Array:
    """(H,W,4) uint8: each pixel's `fragments` in their `colors`, over the `job`'s background."""
    x, y, depth, triangle = _checked_fragments(job, fragments)
    checked = _checked(job, colors, "colors", (len(x), 2, 3), np.float32)
    # Ranks stand in for depths: two that differed in a key may be equal as float32 distances.
    rank = depth.argsort(kind="stable").argsort()
    return _like(colors, job._stages.blend(x, y, rank, triangle, checked))


def _like(given: Any, result: Array) -> Array:
    """A result stays on the GPU if what was given is there."""
    return result if on_gpu(given) else to_host(result)


def _checked(
    job: Job, value: Any, name: str, shape: tuple[int, ...], dtype: Any, below: int | None = None
) -> Any:
    """`value` on the job's device."""
    xp = job._stages.xp
    array = xp.asarray(value if on_gpu(value) and xp is not np else numeric(value, name))
    if array.shape != shape:
        raise ArgumentError(f"{name} must have shape {shape}, not {array.shape}")
    if below is not None and not ((array >= 0) & (array < below)).all():
        raise ArgumentError(f"{name} must lie from 0 to {below - 1}")
    return xp.ascontiguousarray(array, dtype)


def _checked_fragments(job: Job, fragments: Fragments) -> Fragments:
    if not isinstance(fragments, Fragments):
        raise ArgumentError("fragments must be gp.stages.Fragments, as gp.stages.raster gives")
    shape = (math.prod(np.shape(fragments.x)),)
    return Fragments(
        _checked(job, fragments.x, "fragments.x", shape, np.int64, job.size[0]),
        _checked(job, fragments.y, "fragments.y", shape, np.int64, job.size[1]),
        _checked(job, fragments.depth, "fragments.depth", shape, np.float32),
        _checked(
            job, fragments.triangle, "fragments.triangle", shape, np.int64, len(job.triangles)
        ),
    )
