"""The renderer: checks what is asked for, picks a backend, and turns its results into frames."""

import threading
import warnings
from collections.abc import Iterable
from functools import cache
from time import perf_counter
from typing import TYPE_CHECKING, Any

import numpy as np

from gpupipe import errors
from gpupipe.errors import ArgumentError, BackendError
from gpupipe.frame import Frame, Source
from gpupipe.scene import journal
from gpupipe.scene.arrays import Size, choice
from gpupipe.scene.camera import Camera
from gpupipe.scene.diagnosis import why_empty
from gpupipe.scene.graph import Scene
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
    ) -> None:
        threads = checked_threads(threads)
        switches = {"supersample": supersample, "culling": culling, "fuse": fuse}
        settings = Settings.checked(
            size, outputs, background, samples, exposure, tone_mapping, **switches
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

    def render(self, scene: Scene, camera: Camera | None = None) -> Frame:
        """Draw a scene. With no camera, all of it is framed."""
        start, engine = perf_counter(), self._engine
        camera = camera_for(scene, camera, engine.settings.size)
        source = Source(scene, camera, engine.settings, scene.version, journal.clock)
        with self._lock:
            try:
                result = engine.render(scene, camera)
            except BaseException:
                engine.reset()
                raise
            finally:
                setup_ms = engine.stopwatch.take()
        if result.is_empty and engine.settings.background.depth is None:
            message = f"nothing shows in this frame: {why_empty(scene, camera, self.size)}"
            warnings.warn(message, errors.Warning, stacklevel=2)
        wall_ms, known = (perf_counter() - start) * 1e3, source if self._rasterizes else None
        return Frame(result, engine.backend, setup_ms, wall_ms, known)

    def measure_bandwidth(self) -> float:
        """How many bytes the device's memory reads and writes in a second."""
        with self._lock:
            bandwidth = self._engine.measure_bandwidth()
            self._engine.stopwatch.take()
            return bandwidth


def render(scene: Scene, camera: Camera | None = None, **options: Any) -> Frame:
    """Draw one frame. The options are `Renderer`'s; an OpenCV camera brings its own size."""
    if isinstance(camera, Camera) and camera.calibration is not None:
        options.setdefault("size", camera.calibration[1])
    return Renderer(**options).render(scene, camera)


def backends() -> dict[str, str | None]:
    """For each backend, None if it can run here, and else the reason."""
    return {backend: _problem_with(backend) for backend in BACKENDS}


def resolve_backend(backend: str) -> str:
    """The backend that a name stands for: "auto" is cuda, else cpu, else numpy."""
    return _best_backend() if choice(backend, "backend", ("auto", *BACKENDS)) == "auto" else backend


def checked_threads(threads: int | None) -> int | None:
    """How many threads the cpu backend may use. None is every core."""
    if threads is not None and not (isinstance(threads, int | np.integer) and threads >= 1):
        raise ArgumentError(f"threads must be a whole number from 1 up, not {threads!r}")
    return threads and int(threads)


def camera_for(scene: Scene, camera: Camera | None, size: Size) -> Camera:
    """Check both arguments, and frame the scene if there is no camera."""
    if not isinstance(scene, Scene):
        raise ArgumentError(
            f"scene must be a gp.Scene, not {type(scene).__name__}: "
            "make one with gp.load(path), or with gp.Scene() and scene.add(mesh)"
        )
    if camera is None:
        return Camera.framing(scene.bounds, size[0] / size[1])
    if not isinstance(camera, Camera):
        raise ArgumentError(f"camera must be a gp.Camera, not {type(camera).__name__}")
    if camera.calibration is not None:
        camera.intrinsics(size)
    return camera


def open_engine(
    backend: str, settings: Settings, threads: int | None = None
) -> "KernelEngine | ReferenceEngine":
    """Start a backend. Each is imported only now, which keeps `import gpupipe` quick."""
    if backend == "numpy":
        from gpupipe.reference.engine import ReferenceEngine

        return ReferenceEngine(settings)
    from gpupipe.devices import open_device
    from gpupipe.pipeline.engine import KernelEngine

    return KernelEngine(open_device(backend, threads), settings)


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
