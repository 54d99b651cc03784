"""A renderer in which any stage can be your own."""

from collections.abc import Callable
from os import PathLike
from time import perf_counter
from typing import Any, TypeAlias

import numpy as np

from gpupipe import stages
from gpupipe.common.arrays import Array, Size, image_size, numeric, to_host
from gpupipe.common.stopwatch import Stopwatch
from gpupipe.drawing.settings import Drawn, Report, Result
from gpupipe.errors import ArgumentError
from gpupipe.lab.exercises import EXERCISES
from gpupipe.lab.job import Job
from gpupipe.lab.program import Program
from gpupipe.renderer.engines import resolve_backend
from gpupipe.renderer.frame import Frame
from gpupipe.scene.camera import Camera
from gpupipe.scene.graph import Scene
from gpupipe.stages import Fragments

Stage: TypeAlias = Callable[..., Any]
STAGES = ("vertex", "raster", "fragment", "blend")


class Pipeline:
    """Each of `vertex`, `raster`, `fragment` and `blend` is a function, a .cu file, or None: ours.

    A function takes and gives what its namesake in `gp.stages` does. With `xp=cupy` the arrays that
    it is given are CuPy's; it may always give back either kind. A file holds the kernel of one of
    that stage's exercises, and is read anew for each frame. Its kernel runs on the GPU if `backend`
    comes to cuda, and else on simt. `size` and `background` are as in `gp.Renderer`.
    """

    def __init__(
        self,
        *,
        vertex: Stage | str | PathLike[str] | None = None,
        raster: Stage | str | PathLike[str] | None = None,
        fragment: Stage | str | PathLike[str] | None = None,
        blend: Stage | str | PathLike[str] | None = None,
        size: Size = (640, 360),
        backend: str = "auto",
        background: Any = (0, 0, 0, 0),
        xp: Any = np,
    ) -> None:
        self.size, self.backend = image_size(size), resolve_backend(backend)
        self._background, self._xp = background, xp
        given = zip(STAGES, (vertex, raster, fragment, blend), strict=True)
        self._own = {name: self._wrap(name, one) for name, one in given if one is not None}

    def render(self, scene: Scene, camera: Camera | None = None) -> Frame:
        """Draw `scene` from `camera`, with `color`, `depth`, `object_id` and `triangle_id`."""
        start, clock = perf_counter(), Stopwatch()
        job = Job(scene, camera, self.size, self.backend, self._background)
        fragments, image = run_stages(job, self._own, clock)
        nearest = job.nearest(fragments).reshape(self.size[::-1])
        triangle = np.append(fragments.triangle, -1)[nearest]
        arrays = {
            "color": image,
            "depth": np.append(fragments.depth, 0)[nearest].astype(np.float32),
            "object_id": np.append(job.object_id, -1)[triangle].astype(np.int32),
            "triangle_id": np.append(job.triangle_id, -1)[triangle].astype(np.int32),
        }
        stats = {"triangles": len(job.triangles), "covered_pixels": int((nearest >= 0).sum())}
        report = Report([(name, name, ms) for name, ms in clock.take().items()], stats)
        result = Result(arrays, np.asarray, [Drawn.one(not len(fragments.x), report)])
        return Frame(result, self.backend, {}, (perf_counter() - start) * 1e3)

    def _wrap(self, name: str, own: Any) -> Stage:
        if isinstance(own, str | PathLike):
            return lambda job, *inputs: self._run_file(name, own, job, inputs)
        if not callable(own):
            raise ArgumentError(
                f"{name} must be a function or the path of a .cu file, not {type(own).__name__}"
            )
        return lambda job, *inputs: own(job, *map(self._hand_over, inputs))

    def _hand_over(self, value: Any) -> Any:
        """A copy, so that a function may change what it is given."""
        if isinstance(value, Fragments):
            return Fragments(*map(self._xp.array, value))
        return self._xp.array(value)

    def _run_file(self, stage: str, path: Any, job: Job, inputs: tuple[Any, ...]) -> Any:
        program = Program(path, "cuda" if self.backend == "cuda" else "simt")
        known = {one.kernel: one for one in EXERCISES.values() if one.stage == stage}
        found = [known[kernel] for kernel in program.file.kernels if kernel in known]
        if len(found) != 1:
            raise ArgumentError(
                f"{program.file.path.name} must hold exactly one of the {stage} stage's kernels "
                f"({', '.join(known)}): `gpupipe lab start` writes a file that does"
            )
        with np.errstate(all="ignore"):
            exercise = found[0](job, *inputs)
            return exercise.finish(exercise.run(program))


def run_stages(
    job: Job, own: dict[str, Stage], clock: Stopwatch | None = None
) -> tuple[Fragments, Array]:
    """Chain the four stages, with gpupipe's for those that are not in `own`."""
    stopwatch, (width, height) = clock or Stopwatch(), job.size

    def run(name: str, *inputs: Any) -> Any:
        with stopwatch.time(name):
            return own.get(name, getattr(stages, name))(job, *inputs)

    result = run("vertex", job.positions)
    if not (isinstance(result, tuple | list) and len(result) == 2):
        raise ArgumentError("your vertex stage must return two arrays, (clip, sides)")
    clip = _result(result[0], "vertex", "clip", job.positions.shape)
    sides = _result(result[1], "vertex", "sides", job.triangles.shape[:1])
    result = run("raster", clip.astype(np.float32), sides)
    try:
        fragments = Fragments(*map(to_host, stages._checked_fragments(job, result)))
    except ArgumentError as error:
        raise ArgumentError(f"in the result of your raster stage, {error}") from None
    colors = _result(run("fragment", fragments), "fragment", "colors", (len(fragments.x), 2, 3))
    image = _result(run("blend", fragments, colors), "blend", "an image", (height, width, 4))
    if image.dtype != np.uint8:
        raise ArgumentError(f"your blend stage must return uint8 sRGB, not {image.dtype}")
    return fragments, image


def _result(value: Any, stage: str, name: str, shape: tuple[int, ...]) -> Array:
    array = numeric(value, f"the result of your {stage} stage")
    if array.shape != shape:
        raise ArgumentError(
            f"your {stage} stage must return {name} of shape {shape}, not {array.shape}"
        )
    return array
