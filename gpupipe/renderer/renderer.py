"""The renderer: checks what is asked for, picks a backend, and turns its results into frames."""

import threading
import warnings
from collections.abc import Iterable, Sequence
from time import perf_counter
from typing import TYPE_CHECKING, Any, Self, TypedDict, Unpack, overload

from gpupipe import errors
from gpupipe.common import journal
from gpupipe.common.arrays import Array, Size
from gpupipe.drawing.framing import framed_bounds, has_vertex_shaders
from gpupipe.drawing.settings import Settings
from gpupipe.drawing.viewpoints import cameras_for, checked_cameras
from gpupipe.renderer.diagnosis import empty_message
from gpupipe.renderer.engines import checked_threads, open_engine, resolve_backend
from gpupipe.renderer.frame import Frame
from gpupipe.renderer.frames import Frames
from gpupipe.renderer.source import FrameSource
from gpupipe.scene.camera import Camera
from gpupipe.scene.graph import Scene

if TYPE_CHECKING:
    from gpupipe.pipeline.engine import KernelEngine
    from gpupipe.reference.engine import ReferenceEngine


class RendererOptions(TypedDict, total=False):
    """`Renderer`'s parameters, so that an editor can complete and check them in `render`."""

    size: Size
    backend: str
    samples: int
    background: Any
    outputs: str | Iterable[str]
    supersample: bool
    exposure: float
    tone_mapping: str | None
    culling: bool
    fuse: bool
    threads: int | None
    memory_limit: int | str | None


class Renderer:
    """Keeps kernels, buffers and geometry warm from one frame to the next.

    `size` is (width, height) in pixels. `backend` is "cuda", "cpu", "simt" or "numpy", and "auto"
    takes the fastest. `outputs` names the arrays that a `Frame` will hold. `samples` gives
    multisample antialiasing; with `supersample`, every sample is also shaded. `background` is a
    colour, an image, or an earlier frame with `color` and `depth`. `exposure` scales all light, and
    `tone_mapping="neutral"` rolls off highlights. `culling=False` draws every triangle, and
    `fuse=False` gives each stage its own launches and timings; neither changes a frame. `threads`
    limits the cpu backend, which uses every core. A scene that needs more than `memory_limit`, such
    as "8GB", or than is free, is drawn in parts.
    """

    _rasterizes = True  # Only such frames can be inspected, by `Frame.explain` and the lab.

    def __init__(
        self,
        size: Size = (1920, 1080),
        backend: str = "auto",
        samples: int = 1,
        background: Any = (0, 0, 0, 0),
        outputs: str | Iterable[str] = ("color", "depth"),
        *,
        supersample: bool = False,
        exposure: float = 1.0,
        tone_mapping: str | None = None,
        culling: bool = True,
        fuse: bool = True,
        threads: int | None = None,
        memory_limit: int | str | None = None,
    ) -> None:
        self._options = options_in(locals())
        threads = checked_threads(threads)
        switches = {"supersample": supersample, "culling": culling, "fuse": fuse}
        settings = Settings.checked(
            size, outputs, background, samples, exposure, tone_mapping, memory_limit, **switches
        )
        self._engine = self._open_engine(resolve_backend(backend), settings, threads)
        self._lock = threading.Lock()

    def _open_engine(
        self, backend: str, settings: Settings, threads: int | None
    ) -> "KernelEngine | ReferenceEngine":
        return open_engine(backend, settings, threads)

    @property
    def size(self) -> Size:
        """(width, height) of its frames."""
        return self._engine.settings.size

    @property
    def backend(self) -> str:
        """The backend in use: never "auto"."""
        return self._engine.backend

    @property
    def hardware(self) -> str:
        """What the backend runs on."""
        return self._engine.hardware

    @overload
    def render(self, scene: Scene, camera: Camera | None = None) -> Frame: ...
    @overload
    def render(self, scene: Scene, camera: Iterable[Camera] | Array) -> Frames: ...
    def render(self, scene: Scene, camera: Any = None) -> Frame | Frames:
        """Draw `scene`. With no `camera`, all of it is framed.

        Many cameras, as a list, a `Cameras` or (N,4,4) poses, give a frame each.
        """
        try:
            return self._render(scene, camera)
        except MemoryError as error:
            if isinstance(error, errors.Error):
                raise
            raise errors.OutOfMemoryError(
                f"the machine has too little memory for this scene ({error!r}): "
                "use fewer instances, smaller textures or a smaller image"
            ) from None

    def _render(self, scene: Scene, camera: Any) -> Frame | Frames:
        start, engine = perf_counter(), self._engine
        settings, cameras = engine.settings, cameras_for(scene, camera, engine.settings.size)
        version, clock = scene.version, journal.clock
        with self._lock:
            try:
                result = engine.render(scene, cameras)
                if camera is None and has_vertex_shaders(scene):
                    box = framed_bounds(scene, after_shaders=True)
                    cameras = Camera.framing(box, settings.size[0] / settings.size[1])
                    result = engine.render(scene, cameras)
            except BaseException:
                engine.reset()
                raise
            finally:
                setup_ms = engine.stopwatch.take()
        if all(batch.is_empty for batch in result.drawn) and settings.background.depth is None:
            warnings.warn(empty_message(scene, cameras, settings.size), errors.Warning, 3)
        timed = result, engine.backend, setup_ms, (perf_counter() - start) * 1e3

        def source(one: Camera) -> FrameSource | None:
            return FrameSource(scene, one, settings, version, clock) if rasterizes else None

        rasterizes = self._rasterizes  # A frame must not keep the renderer's memory alive.
        if isinstance(cameras, Camera):
            return Frame(*timed, lambda _: source(cameras))
        return Frames(*timed, lambda number: source(cameras[number]))

    def with_options(self, **changes: Any) -> Self:
        """A renderer like this one but for these `changes`. They share what is on the device."""
        other = type(self)(**self._options | changes)
        device_options = "backend", "threads", "memory_limit"
        if self._rasterizes and all(other._options[n] == self._options[n] for n in device_options):
            other._engine, other._lock = self._engine.sibling(other._engine.settings), self._lock
        return other

    def measure_bandwidth(self) -> float:
        """How many bytes the device's memory reads and writes in a second."""
        with self._lock:
            bandwidth = self._engine.measure_bandwidth()
            self._engine.stopwatch.take()
            return bandwidth


@overload
def render(
    scene: Scene, camera: Camera | None = None, **options: Unpack[RendererOptions]
) -> Frame: ...
@overload
def render(
    scene: Scene, camera: Iterable[Camera] | Array, **options: Unpack[RendererOptions]
) -> Frames: ...
def render(scene: Scene, camera: Any = None, **options: Unpack[RendererOptions]) -> Frame | Frames:
    """Draw `scene` once, with `Renderer`'s `options`. An OpenCV `camera` brings its own size."""
    cameras = None if camera is None else checked_cameras(camera)
    first = cameras[0] if isinstance(cameras, Sequence) else cameras
    if first and first.calibration:
        options.setdefault("size", first.calibration[1])
    return Renderer(**options).render(scene, cameras)


def options_in(arguments: dict[str, Any]) -> dict[str, Any]:
    """A constructor's `locals()`, as the options that would make the same renderer again."""
    return {name: value for name, value in arguments.items() if name not in ("self", "__class__")}
