"""Measures one workload at one size on every backend and peer. None of them can end the run."""

import gc
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

from gpupipe.bench.backend import Backend
from gpupipe.bench.contender import Contender, Unsupported
from gpupipe.bench.results import Agreement, Result, Spread
from gpupipe.bench.timer import LAPS, FrameTimer
from gpupipe.bench.workloads.workload import Workload
from gpupipe.common.arrays import Array, Size

PEERS = ("opengl", "nvdiffrast")
RASTER_ONLY = "transform+raster"
# Past these triangle counts one frame can take minutes, and a frame cannot be cut short.
SLOW_PAST = {"simt": 300_000, "numpy": 2_000_000, "cpu": 500_000_000, "opengl": 500_000_000}
_SWITCHES = {"culling off": {"culling": False}, "fusing off": {"fuse": False}}
_DOWNLOADS = 3


@dataclass(frozen=True)
class Settings:
    """Who is measured, and how. The first backend that draws gives the reference picture."""

    backends: tuple[str, ...]
    peers: tuple[str, ...] = ()
    seconds: float = 1.0  # For each renderer's warm frames. Each variant gets half as long.
    threads: int | None = None
    switches: bool = True  # Whether to time culling off and fusing off too.
    patient: bool = False  # Whether to ignore SLOW_PAST.


def measure(workload: Workload, size: Size, settings: Settings) -> list[Result]:
    """A result for each backend and then each peer."""
    scene = workload.scene
    distinct = sum(mesh.triangle_count for mesh in {n.mesh for n in scene.nodes if n.mesh})
    case = workload.name, workload.primitive_count, distinct, size
    results = [Result(*case, name, name in PEERS) for name in settings.backends + settings.peers]

    entrants: list[tuple[Result, Contender, FrameTimer]] = []
    reference: Array | None = None
    for result in results:
        with _skipping(result):
            _check_worthwhile(result, settings, has_reference=reference is not None)
            start = time.perf_counter()
            contender = _open(result.renderer, workload, size, settings.threads)
            entrants.append((result, contender, FrameTimer(contender, settings.seconds)))
            contender.aim(0)
            contender.draw()
            result.first_frame = {"total": 1e3 * (time.perf_counter() - start), **contender.parts()}
            result.hardware = contender.hardware
            if reference is None:
                reference = contender.picture()
            else:
                _check_picture(result, contender.picture(), reference)

    for lap in range(LAPS):
        for result, _, timer in entrants:
            if result.skipped is None:
                with _skipping(result):
                    timer.run_lap(lap)

    for result, contender, timer in entrants:
        with _skipping(result), closing(contender):
            if result.skipped is None:
                if isinstance(contender, Backend):
                    result.download = _time_download(contender)
                    result.bandwidth = contender.renderer.measure_bandwidth()
                result.timing, result.stats = timer.timing(), timer.stats()

    # Variants come last and one by one, since each holds another copy of the geometry.
    for result in results:
        if result.timing is not None:
            _time_variants(result, workload, settings)
    return results


def _open(name: str, workload: Workload, size: Size, threads: int | None, **options: Any) -> Any:
    """The named contender. Peers are imported only here, since their libraries are optional."""
    gc.collect()  # Frees the device memory of those before, and spares this one a collection.
    if name == "opengl":
        from gpupipe.bench.peers.opengl import OpenGL

        return OpenGL(workload, size, threads)
    if name == "nvdiffrast":
        from gpupipe.bench.peers.nvdiffrast_peer import Nvdiffrast

        return Nvdiffrast(workload, size, **options)
    return Backend(name, workload, size, threads=threads, **options)


def _check_worthwhile(result: Result, settings: Settings, has_reference: bool) -> None:
    limit = SLOW_PAST.get(result.renderer)
    if limit is not None and result.triangles > limit and not settings.patient:
        raise Unsupported(f"slow past {limit:,} triangles: add --patient to wait for it")
    if result.is_peer and not has_reference:
        raise Unsupported("no backend drew a picture to check its own against")


def _check_picture(result: Result, picture: Array, reference: Array) -> None:
    result.agreement = Agreement.of(picture, reference)
    if not result.agreement.is_enough:
        raise Unsupported(
            f"its picture differs from the first backend's in {1 - result.agreement.blocks:.1%} "
            "of the image, so its time would not be comparable"
        )


def _time_download(backend: Backend) -> Spread:
    samples = []
    for frame in range(_DOWNLOADS):
        backend.aim(frame)
        backend.draw()
        backend.picture()
        samples.append(backend.parts()["download"])
    return Spread.of(samples)


def _time_variants(result: Result, workload: Workload, settings: Settings) -> None:
    variants: dict[str, dict[str, bool]] = {}
    if result.renderer == "nvdiffrast":
        variants = {RASTER_ONLY: {"shade": False}}
    elif settings.switches and not result.is_peer and result.renderer != "numpy":
        variants = _SWITCHES
    for label, options in variants.items():
        try:
            opened = _open(result.renderer, workload, result.size, settings.threads, **options)
            with closing(opened) as contender:
                contender.aim(0)
                contender.draw()
                timer = FrameTimer(contender, settings.seconds / 2)
                for lap in range(LAPS):
                    timer.run_lap(lap)
            result.variants[label] = timer.timing()
        except Exception as error:
            result.failed_variants[label] = reason(error)


@contextmanager
def _skipping(result: Result) -> Iterator[None]:
    """Turn any failure into this result's reason for being skipped: drivers raise all sorts."""
    try:
        yield
    except Exception as error:
        result.skipped, result.timing = result.skipped or reason(error), None


def reason(error: Exception) -> str:
    """The error in one line."""
    if isinstance(error, ModuleNotFoundError):
        return f"{(error.name or 'a module').partition('.')[0]} is not installed"
    text = " ".join(str(error).split())[:400]
    return text if isinstance(error, Unsupported) else f"{type(error).__name__}: {text}"
