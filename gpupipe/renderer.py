"""The renderer: checks what is asked for, picks a backend, and turns its results into frames."""

import threading
import warnings
from collections.abc import Iterable, Sequence
from functools import cache
from time import perf_counter
from typing import TYPE_CHECKING, Any, Self, overload

import numpy as np

from gpupipe import errors
from gpupipe.errors import ArgumentError, BackendError
from gpupipe.frame import Frame, Source
from gpupipe.frames import Frames
from gpupipe.scene import journal
from gpupipe.scene.arrays import Array, Size, choice
from gpupipe.scene.camera import Camera
from gpupipe.scene.cameras import checked_cameras
from gpupipe.scene.diagnosis import why_empty
from gpupipe.scene.graph import Scene, shaded_bounds
from gpupipe.scene.settings import Settings

if TYPE_CHECKING:
    from gpupipe.pipeline.engine import KernelEngine
    from gpupipe.reference.engine import ReferenceEngine

BACKENDS = ("cuda", "cpu", "simt", "numpy")


class Renderer:
    """Keeps kernels, buffers and geometry warm from one frame to the next.

    `samples` gives multisample antialiasing; with `supersample`, every sample is also shaded.
    `background` is a colour, an image, or an earlier frame with `color` and `depth`. `exposure`
    scales all light, and `tone_mapping="neutral"` rolls off highlights.
    `culling=False` draws every triangle, and `fuse=False` gives each stage its own launches and
    timings; neither changes a frame. `threads` limits the cpu backend, which uses every core.
    A scene that needs more than `memory_limit`, such as "8GB", or than is free, is drawn in parts.
    """

    _rasterizes = True  # Only such frames can be retraced, by `Frame.explain` and the lab.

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
        self._engine = open_engine(resolve_backend(backend), settings, threads)
        self._lock = threading.Lock()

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
        """Draw a scene. With no camera, all of it is framed.

        Many cameras, as a list, a `Cameras` or (N,4,4) poses, give a frame each.
        """
        start, engine = perf_counter(), self._engine
        settings, cameras = engine.settings, cameras_for(scene, camera, engine.settings.size)
        version, clock = scene.version, journal.clock
        with self._lock:
            try:
                result = engine.render(scene, cameras)
                if camera is None and (box := shaded_bounds(scene)) is not None:
                    cameras = Camera.framing(box, settings.size[0] / settings.size[1])
                    result = engine.render(scene, cameras)
            except BaseException:
                engine.reset()
                raise
            finally:
                setup_ms = engine.stopwatch.take()
        if all(batch.is_empty for batch in result.drawn) and settings.background.depth is None:
            warnings.warn(empty_message(scene, cameras, settings.size), errors.Warning, 2)
        timed = result, engine.backend, setup_ms, (perf_counter() - start) * 1e3

        def source(one: Camera) -> Source | None:
            return Source(scene, one, settings, version, clock) if rasterizes else None

        rasterizes = self._rasterizes  # A frame must not keep the renderer's memory alive.
        if isinstance(cameras, Camera):
            return Frame(*timed, source(cameras))
        return Frames(*timed, lambda number: source(cameras[number]))

    def with_options(self, **changes: Any) -> Self:
        """A renderer like this one but for these options. They share what is on the device."""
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
def render(scene: Scene, camera: Camera | None = None, **options: Any) -> Frame: ...
@overload
def render(scene: Scene, camera: Iterable[Camera] | Array, **options: Any) -> Frames: ...
def render(scene: Scene, camera: Any = None, **options: Any) -> Frame | Frames:
    """Draw once. The options are `Renderer`'s; an OpenCV camera brings its own size."""
    cameras = None if camera is None else checked_cameras(camera)
    first = cameras[0] if isinstance(cameras, Sequence) else cameras
    if first and first.calibration:
        options.setdefault("size", first.calibration[1])
    return Renderer(**options).render(scene, cameras)


def backends() -> dict[str, str | None]:
    """For each backend, None if it can run here, and else the reason."""
    return {backend: _problem_with(backend) for backend in BACKENDS}


def resolve_backend(backend: str) -> str:
    """The backend that a name stands for: "auto" is cuda, else cpu, else numpy."""
    return _best_backend() if choice(backend, "backend", ("auto", *BACKENDS)) == "auto" else backend


def options_in(arguments: dict[str, Any]) -> dict[str, Any]:
    """A constructor's `locals()`, as the options that would make the same renderer again."""
    return {name: value for name, value in arguments.items() if name != "self"}


def checked_threads(threads: int | None) -> int | None:
    """How many threads the cpu backend may use. None is every core."""
    if threads is not None and not (isinstance(threads, int | np.integer) and threads >= 1):
        raise ArgumentError(f"threads must be a whole number from 1 up, not {threads!r}")
    return threads and int(threads)


def cameras_for(scene: Scene, cameras: Any, size: Size) -> Camera | Sequence[Camera]:
    """Check both arguments, and frame the scene if there is no camera."""
    if not isinstance(scene, Scene):
        raise ArgumentError(
            f"scene must be a gp.Scene, not {type(scene).__name__}: "
            "make one with gp.load(path), or with gp.Scene() and scene.add(mesh)"
        )
    if cameras is None:
        return Camera.framing(scene.bounds, size[0] / size[1])
    return checked_cameras(cameras, size)


def camera_for(scene: Scene, camera: Camera | None, size: Size) -> Camera:
    """The same, where only one camera will do."""
    if not isinstance(one := cameras_for(scene, camera, size), Camera):
        raise ArgumentError("camera must be one gp.Camera here, and not several")
    return one


def open_engine(
    backend: str, settings: Settings, threads: int | None = None
) -> "KernelEngine | ReferenceEngine":
    """Start a backend. Each is imported only now, which keeps `import gpupipe` quick."""
    if backend == "numpy":
        from gpupipe.reference.engine import ReferenceEngine

        return ReferenceEngine(settings)
    from gpupipe.devices import open_device
    from gpupipe.parts.engine import FittingEngine

    return FittingEngine(open_device(backend, threads, settings.memory_limit), settings)


def empty_message(scene: Scene, cameras: Camera | Sequence[Camera], size: Size) -> str:
    """The warning for a call in whose frames nothing shows."""
    if isinstance(cameras, Camera):
        return f"nothing shows in this frame: {why_empty(scene, cameras, size)}"
    return f"nothing shows in any frame; in the first, {why_empty(scene, cameras[0], size)}"


def _problem_with(backend: str) -> str | None:
    from gpupipe.devices import open_device

    try:
        if backend != "numpy":
            open_device(backend)
    except BackendError as error:
        return str(error)
    return None


@cache  # So that it speaks only once.
def _best_backend() -> str:
    from gpupipe.devices import has_nvidia_driver

    if has_nvidia_driver():  # Without one, do not spend half a second importing CuPy.
        if (problem := _problem_with("cuda")) is None:
            return "cuda"
        warnings.warn(f"not using the GPU: {problem}", errors.Warning, stacklevel=3)
    if (problem := _problem_with("cpu")) is None:
        return "cpu"
    warnings.warn(f"using the slow numpy backend: {problem}", errors.Warning, stacklevel=3)
    return "numpy"
