"""Rendering many views a batch at a time, in this process or in another.

A renderer cannot be pickled, so its `RendererSpec` travels. A `BatchRenderer` adds a scene to that.
"""

import inspect
import math
import threading
import warnings
from collections.abc import Iterable, Sequence
from time import perf_counter
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from gpupipe import errors
from gpupipe.common.arrays import Array, Size, byte_count, choice
from gpupipe.drawing.background import is_image_file, read_photograph
from gpupipe.drawing.settings import OUTPUTS, Drawn, Report, Result, Settings
from gpupipe.errors import ArgumentError
from gpupipe.renderer.frames import Frames
from gpupipe.renderer.renderer import Renderer
from gpupipe.scene.camera import Camera
from gpupipe.scene.graph import Scene

if TYPE_CHECKING:
    from gpupipe.pipeline.engine import KernelEngine

# A batch is large enough to share its launches, and small enough to be soon done and soon redone.
_BATCH_BYTES = 1 << 24
_BATCH_VIEWS = 64
_SHARES_OF_LIMIT = 16  # Outputs leave most of a memory limit to the scene.
_EMPTY = "nothing shows"
_TURN = threading.Lock()  # Python's warning filters belong to the whole process.


class RendererSpec:
    """A kind of renderer and all of its options but the size. It names no file, and pickles."""

    def __init__(self, kind: type[Renderer], options: dict[str, Any]) -> None:
        if not (isinstance(kind, type) and issubclass(kind, Renderer)):
            raise ArgumentError(f"kind must be gp.Renderer or gp.RayTracer, not {kind!r:.60}")
        parameters = inspect.signature(kind).parameters.values()
        defaults = {one.name: one.default for one in parameters if one.name != "size"}
        if unknown := sorted(options.keys() - defaults.keys()):
            raise ArgumentError(
                f"{kind.__name__} has no option {unknown[0]!r}: choose from {', '.join(defaults)}"
            )
        self.kind, self.options = kind, defaults | options
        self.options["background"] = _portable(self.options["background"])
        self.outputs = self.options["outputs"] = Settings.checked(
            (1, 1), self.options["outputs"], "black"
        ).outputs

    def make(self, size: Size, threads: int | None = None) -> Renderer:
        """The renderer. `threads` counts only if the spec names no number of its own."""
        options: dict[str, Any] = self.options | {"threads": self.options["threads"] or threads}
        return self.kind(size, **options)

    def kernel_engine(self, size: Size, threads: int | None = None) -> "KernelEngine":
        """The engine inside such a renderer, for drawing a scene's parts."""
        return cast("KernelEngine", self.make(size, threads)._engine)

    def check_split(self, split: str) -> None:
        """Refuse a way of sharing the work that this renderer cannot take."""
        if choice(split, "split", ("views", "scene")) == "views":
            return
        if self.kind is not Renderer or self.options["backend"] == "numpy":
            raise ArgumentError(
                "only gp.Renderer, on cuda or cpu, can split a scene: rays may hit any part of it, "
                "and the numpy backend draws no parts"
            )

    def try_out(self, size: Size) -> str:
        """Check the options where they will be used, and say which backend they lead to."""
        return self.kind(size, **self.options).backend

    def view_bytes(self, size: Size) -> int:
        """The memory that one view's outputs take."""
        outputs = (OUTPUTS[name] for name in self.outputs)
        return sum(math.prod((*size, *o.channels)) * np.dtype(o.dtype).itemsize for o in outputs)

    def batches(self, views: Sequence[int], size: Size, at_least: int = 1) -> list[Sequence[int]]:
        """The views in runs that are rendered together: if there are enough, `at_least` runs."""
        room = _BATCH_BYTES
        if (limit := self.options.get("memory_limit")) is not None:
            room = min(room, byte_count(limit, "memory_limit") // _SHARES_OF_LIMIT)
        fitting = room // self.view_bytes(size)
        step = max(min(fitting, _BATCH_VIEWS, len(views) // at_least), 1)
        return [views[first : first + step] for first in range(0, len(views), step)]


class BatchRenderer:
    """Draws views of one scene, of any size, with a renderer that it keeps warm."""

    def __init__(self, scene: Scene, spec: RendererSpec) -> None:
        self.scene, self.spec = scene, spec
        self._renderer: Renderer | None = None

    def render(
        self, size: Size, cameras: Sequence[Camera], threads: int | None = None
    ) -> tuple[Frames, list[str]]:
        """The frames, and the warnings that came with them, for `pass_on`."""
        with _TURN, warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", errors.Warning)
            if self._renderer is None:
                self._renderer = self.spec.make(size, threads)
            elif self._renderer.size != size:
                self._renderer = self._renderer.with_options(size=size)
            frames = self._renderer.render(self.scene, cameras)
        return frames, [str(one.message) for one in caught if one.category is errors.Warning]


class FrameCollector:
    """Frames that arrive from workers, in any order."""

    def __init__(self, spec: RendererSpec, size: Size, count: int) -> None:
        self._backend, self._reports = spec.options["backend"], [Report([], {})] * count
        self._arrays = {
            name: np.empty((count, *size[::-1], *OUTPUTS[name].channels), OUTPUTS[name].dtype)
            for name in spec.outputs
        }

    def put(self, views: slice, arrays: dict[str, Array], stats: list[dict[str, int]]) -> None:
        """The workers' launches overlap, so their times, which would not add up, are left out."""
        for name, array in arrays.items():
            self._arrays[name][views] = array
        self._reports[views] = [Report([], one) for one in stats]

    def result(self, start: float) -> Frames:
        """All of them, for a call that began at this `perf_counter`."""
        reports = self._reports
        drawn = Drawn(range(len(reports)), False, lambda run: Report.total(reports[i] for i in run))
        wall_ms = (perf_counter() - start) * 1e3
        return Frames(Result(self._arrays, np.asarray, [drawn]), self._backend, {}, wall_ms)


def pass_on(batches: Iterable[list[str]]) -> None:
    """Give each of the batches' warnings once. That nothing shows counts only if all say so."""
    batches = list(batches)
    empty = [text for texts in batches for text in texts if text.startswith(_EMPTY)]
    others = [text for texts in batches for text in texts if not text.startswith(_EMPTY)]
    for text in dict.fromkeys(others + empty[:1] * (len(empty) >= len(batches))):
        warnings.warn(text, errors.Warning, stacklevel=3)


def _portable(background: Any) -> Any:
    """A background that needs neither this machine's files nor its device."""
    if hasattr(background, "outputs"):
        kept = {"color", "depth"} | {"linear"} & set(background.outputs)
        return SimpleNamespace(outputs=kept, **{name: background[name] for name in kept})
    return read_photograph(background) if is_image_file(background) else background
