"""A renderer whose views are drawn by the workers of a Dask cluster."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from time import perf_counter
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeAlias, overload

from gpupipe.cluster.client import check_client, fewest_batches, settle_backend, worker_threads
from gpupipe.common import journal
from gpupipe.common.arrays import Array, Size, image_size
from gpupipe.drawing.viewpoints import cameras_for
from gpupipe.renderer.batching import BatchRenderer, FrameCollector, RendererSpec, pass_on
from gpupipe.renderer.frame import Frame
from gpupipe.renderer.frames import Frames
from gpupipe.renderer.renderer import Renderer
from gpupipe.scene.camera import Camera
from gpupipe.scene.graph import Scene

if TYPE_CHECKING:
    from gpupipe.cluster.split import SplitScene
    from gpupipe.cluster.warm import Broadcast

_Made: TypeAlias = tuple[Frames, list[list[str]]]  # With each batch's warnings.


class ClusterRenderer:
    """Spreads views over the workers of `client`, a `dask.distributed.Client`.

    Each worker gets the scene once, and keeps a warm renderer until this one is closed or dropped.
    With `split="scene"`, each gets only some parts of it, and all work on every view. `size` and
    the `options` are those of `kind`, which is `gp.Renderer` or `gp.RayTracer`.
    """

    def __init__(
        self,
        client: Any,
        size: Size = (1920, 1080),
        *,
        kind: type[Renderer] = Renderer,
        split: str = "views",
        **options: Any,
    ) -> None:
        self._client, self._size, self._spec = client, image_size(size), RendererSpec(kind, options)
        settle_backend(client, self._spec, self._size)
        self._spec.check_split(split)
        self._split = split
        self._sent: _SentScene | None = None
        self._parts: SplitScene | None = None
        self._lock = threading.Lock()

    @property
    def size(self) -> Size:
        """(width, height) of its frames."""
        return self._size

    @property
    def backend(self) -> str:
        """The backend that all workers use: never "auto"."""
        return str(self._spec.options["backend"])

    @overload
    def render(self, scene: Scene, camera: Camera | None = None) -> Frame: ...
    @overload
    def render(self, scene: Scene, camera: Iterable[Camera] | Array) -> Frames: ...
    def render(self, scene: Scene, camera: Any = None) -> Frame | Frames:
        """As `Renderer.render` of `scene` and `camera`, but outputs are always NumPy arrays."""
        check_client(self._client)
        given = cameras_for(scene, camera, self.size)
        cameras = [given] if isinstance(given, Camera) else given
        with self._lock:
            draw = self._split_scene if self._split == "scene" else self._spread_views
            frames, warnings = draw(scene, cameras)
        pass_on(warnings)
        return frames[0] if isinstance(given, Camera) else frames

    def close(self) -> None:
        """Free the workers' memory. A later render sends the scene again."""
        sent, self._sent, self._parts = self._sent, None, None
        if sent is not None:
            sent.warm.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _spread_views(self, scene: Scene, cameras: Sequence[Camera]) -> _Made:
        start, warnings = perf_counter(), []
        frames = FrameCollector(self._spec, self.size, len(cameras))
        for batch, answer in self._warm(scene).map(_render, self._batches(cameras)):
            frames.put(batch.views, answer.arrays, answer.stats)
            warnings.append(answer.warnings)
        return frames.result(start), warnings

    def _split_scene(self, scene: Scene, cameras: Sequence[Camera]) -> _Made:
        from gpupipe.cluster.split import SplitScene

        if self._parts is None or self._parts.scene is not scene:
            self._parts = SplitScene(self._client, scene, self._spec)
        frames, warnings = self._parts.render(self.size, cameras)
        return frames, [warnings]

    def _batches(self, cameras: Sequence[Camera]) -> Iterator["_Batch"]:
        views = range(len(cameras))
        for run in self._spec.batches(views, self.size, fewest_batches(self._client)):
            yield _Batch(some := slice(run[0], run[-1] + 1), self.size, cameras[some])

    def _warm(self, scene: Scene) -> "Broadcast[BatchRenderer]":
        """The scene on the workers, as it now stands."""
        from gpupipe.cluster.warm import Broadcast

        version, clock = scene.version, journal.clock
        if self._sent is not None and self._sent.is_still(scene):
            warm = self._sent.warm
        else:
            self.close()
            warm = Broadcast(self._client, BatchRenderer(scene, self._spec))
        self._sent = _SentScene(warm, scene, version, clock)
        return warm


class _SentScene(NamedTuple):
    """What the workers have. Two counters show any edit since."""

    warm: "Broadcast[BatchRenderer]"
    scene: Scene
    version: int
    clock: int

    def is_still(self, scene: Scene) -> bool:
        return (
            self.warm.is_alive
            and scene is self.scene
            and scene.was_edited(self.version, self.clock) is False
        )


class _Batch(NamedTuple):
    views: slice
    size: Size
    cameras: Sequence[Camera]


class _BatchResult(NamedTuple):
    arrays: dict[str, Array]
    stats: list[dict[str, int]]
    warnings: list[str]


def _render(renderer: BatchRenderer, batch: _Batch) -> _BatchResult:
    frames, warnings = renderer.render(batch.size, batch.cameras, worker_threads())
    arrays = {name: frames[name] for name in frames.outputs}
    return _BatchResult(arrays, [frame.stats for frame in frames], warnings)
