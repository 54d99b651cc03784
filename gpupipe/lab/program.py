"""Launching the kernels of your own .cu file, on NumPy arrays."""

import math
from collections.abc import Sequence
from os import PathLike
from typing import Any

import numpy as np

from gpupipe.common.arrays import Array, choice, numeric
from gpupipe.devices.base import MAX_THREADS, Grid, check_block
from gpupipe.devices.gpu_runner import GpuRunner
from gpupipe.devices.simt.faults import Circumstances
from gpupipe.devices.simt.runner import SimtRunner
from gpupipe.devices.userfile import Parameter, UserFile
from gpupipe.errors import ArgumentError, BackendError
from gpupipe.lab.gpus import GPUS
from gpupipe.lab.profile import Profile
from gpupipe.renderer.engines import resolve_backend


def kernel_backend(backend: str) -> str:
    """Where ordinary CUDA runs: "auto" is cuda if there is a GPU, and else simt."""
    if choice(backend, "backend", ("auto", "cuda", "simt")) != "auto":
        return backend
    return "cuda" if resolve_backend("auto") == "cuda" else "simt"


class Program:
    """The .cu file at `path`. On simt its kernels are checked, and `seed` shuffles their warps.

    `backend` is "cuda", "simt", or "auto" for a GPU if there is one. `templates` lists the
    instances of template kernels that are wanted, such as "total<float>".
    """

    def __init__(
        self,
        path: str | PathLike[str],
        backend: str = "auto",
        seed: int = 0,
        templates: Sequence[str] = (),
    ) -> None:
        self.file, self.backend = UserFile(path, templates), kernel_backend(backend)
        self._runner = (
            GpuRunner(self.file) if self.backend == "cuda" else SimtRunner(self.file, seed)
        )

    @property
    def bytes_read(self) -> dict[str, int]:
        """How much the last launch read from each array. Only simt counts."""
        return self._runner.bytes_read

    def variable(self, name: str, dtype: Any) -> Array:
        """The `__constant__` or `__device__` variable `name`, as a shared, flat `dtype` array."""
        data = self._runner.variable(name)
        if data is None:
            raise ArgumentError(
                f"{self.file.path.name} has no __constant__ or __device__ variable {name}, "
                "outside any namespace and not `static`"
            )
        if data.size % np.dtype(dtype).itemsize:
            raise ArgumentError(f"the {data.size} bytes of {name} are not of {np.dtype(dtype)}")
        return np.asarray(data.view(dtype))

    def launch(
        self, kernel: str, grid: Any, block: Any, *arguments: Any, shared_bytes: int = 0
    ) -> None:
        """`kernel`<<<`grid`, `block`, `shared_bytes`>>>(`arguments`). Arrays change in place."""
        values = self._values(kernel, arguments)
        self._runner.launch(kernel, _grid(kernel, grid, block, shared_bytes), values)

    def profile(
        self,
        kernel: str,
        grid: Any,
        block: Any,
        *arguments: Any,
        shared_bytes: int = 0,
        gpu: str = "H100",
    ) -> Profile:
        """Launch `kernel` on simt, and count what it does. `gpu` is the one to judge it for.

        `grid`, `block`, `arguments` and `shared_bytes` are as in `launch`.
        """
        if not isinstance(self._runner, SimtRunner):
            raise BackendError('only simt counts: make the program with backend="simt"')
        card, values = GPUS[choice(gpu, "gpu", GPUS)], self._values(kernel, arguments)
        shape = _grid(kernel, grid, block, shared_bytes)
        outcome = self._runner.launch(kernel, shape, values, counts=True)
        launch = Circumstances(self._runner.module, kernel, shape, self.file)
        return Profile(self.file, launch, outcome, card)

    def _values(self, kernel: str, arguments: Sequence[Any]) -> list[Any]:
        parameters = self.file.parameters(kernel)
        if len(parameters) != len(arguments):
            raise ArgumentError(
                f"{kernel} has {len(parameters)} parameters, but is given {len(arguments)} "
                "arguments: make them match"
            )
        return [_argument(*pair) for pair in zip(parameters, arguments, strict=True)]


def _grid(kernel: str, grid: Any, block: Any, shared_bytes: int) -> Grid:
    blocks = _dimensions(grid, "grid", ((1 << 31) - 1, 65535, 65535))
    threads = _dimensions(block, "block", (MAX_THREADS, MAX_THREADS, 64))
    check_block(kernel, math.prod(threads), shared_bytes)
    return Grid(blocks, threads, shared_bytes)


def _dimensions(value: Any, name: str, limits: tuple[int, int, int]) -> tuple[int, ...]:
    given = np.atleast_1d(numeric(value, name))
    sizes = (*given.tolist(), 1, 1)[:3]
    fits = given.dtype.kind != "f" and given.shape in ((1,), (2,), (3,))
    if not (fits and all(1 <= size <= most for size, most in zip(sizes, limits, strict=True))):
        raise ArgumentError(
            f"{name} must be one to three whole numbers from 1 up to {limits}, not {value!r}"
        )
    return sizes


def _argument(parameter: Parameter, value: Any) -> Any:
    if not parameter.is_pointer:
        return parameter.number(value)
    if not isinstance(value, np.ndarray) or value.ndim == 0 or value.dtype.hasobject:
        raise ArgumentError(
            f"{parameter.name} is a pointer, so it takes a NumPy array, not {value!r:.60}"
        )
    if not (parameter.is_const or value.flags.writeable):
        raise ArgumentError(f"{parameter.name} is given a read-only array: declare it const")
    if parameter.dtype is not None and parameter.dtype.itemsize != value.dtype.itemsize:
        raise ArgumentError(
            f"{parameter.name} points to {parameter.type}, but its array holds {value.dtype}: "
            f"change the parameter's type, or convert the array to {parameter.dtype}"
        )
    return value
