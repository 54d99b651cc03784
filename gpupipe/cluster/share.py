"""A worker's share of a scene that is split across a cluster. These methods run as Dask tasks."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from gpupipe.cluster.client import worker_threads
from gpupipe.common.arrays import Array, Size
from gpupipe.drawing.settings import Report
from gpupipe.parts.compositor import Compositor
from gpupipe.parts.part import Part, Whole
from gpupipe.pipeline.engine import KernelEngine
from gpupipe.renderer.batching import RendererSpec
from gpupipe.scene.camera import Camera

_TURN = threading.Lock()  # A worker's threads share its device.


class PartialFrame(NamedTuple):
    """What one share adds to a frame."""

    merged: dict[str, Array]
    stats: dict[str, int]


class SceneShare:
    """Some parts, and a compositor that stays warm for as long as Dask keeps this on one worker."""

    def __init__(self, spec: RendererSpec, size: Size, whole: Whole, *parts: Part) -> None:
        self._spec, self._size, self._whole, self._parts = spec, size, whole, parts
        self._warm: tuple[KernelEngine, Compositor] | None = None
        self._has_all_shadows = False

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_warm": None, "_has_all_shadows": False}

    def shadows(self, *others: list[Array]) -> list[Array]:
        """Its parts' shadow maps, merged with those of any other shares."""
        with self._compositor() as (_, compositor):
            for maps in others:
                compositor.add_shadows(maps)
            return compositor.read_shadows()

    def draw(self, shadows: list[Array], *, camera: Camera) -> PartialFrame:
        """Its parts, under the whole scene's shadows, as far as the Fragment stage."""
        with self._compositor() as (_, compositor):
            if not self._has_all_shadows:
                compositor.add_shadows(shadows)
                self._has_all_shadows = True
            stats = compositor.draw(camera).stats
            return PartialFrame(compositor.merged.read(), stats)

    def finish(
        self, *partials: PartialFrame, camera: Camera
    ) -> tuple[dict[str, Array], dict[str, int]]:
        """The outputs and the statistics of the frame that these add up to."""
        with self._compositor() as (engine, compositor):
            compositor.add(partial.merged for partial in partials)
            arrays, addresses = compositor.with_room(engine.new_outputs)
            so_far = Report.total(Report([], partial.stats) for partial in partials)
            stats = compositor.finish(camera, addresses, so_far).stats
            return {name: engine.device.to_host(one) for name, one in arrays.items()}, stats

    @contextmanager
    def _compositor(self) -> Iterator[tuple[KernelEngine, Compositor]]:
        with _TURN:
            warm, self._warm = self._warm, None  # A failure may leave any of it half done.
            if warm is None:
                engine = self._spec.kernel_engine(self._size, worker_threads())
                warm = engine, Compositor(engine.device, engine.settings, engine.tuning)
                warm[1].show(self._whole, self._parts)
                self._has_all_shadows = False
            yield warm
            self._warm = warm


def room_for_parts(spec: RendererSpec, size: Size) -> int:
    """The memory that a worker has left once its frame is allocated."""
    engine = spec.kernel_engine(size)
    engine.new_outputs()
    return Compositor(engine.device, engine.settings, engine.tuning).room()
