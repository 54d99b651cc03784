"""Finds out which backends run here, and starts them."""

import warnings
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from gpupipe import errors
from gpupipe.common.arrays import choice
from gpupipe.drawing.settings import Settings
from gpupipe.errors import ArgumentError, BackendError

if TYPE_CHECKING:
    from gpupipe.pipeline.engine import KernelEngine
    from gpupipe.reference.engine import ReferenceEngine

BACKENDS = ("cuda", "cpu", "simt", "numpy")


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
