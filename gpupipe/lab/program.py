"""Launching the kernels of your own .cu file, on NumPy arrays."""

import math
from os import PathLike
from typing import Any

import numpy as np

from gpupipe.devices import nvrtc
from gpupipe.devices.base import MAX_THREADS, check_block
from gpupipe.devices.cache import cached
from gpupipe.devices.checked import CheckedRunner
from gpupipe.devices.faults import KernelFault
from gpupipe.devices.userfile import Parameter, UserFile
from gpupipe.engines import resolve_backend
from gpupipe.errors import ArgumentError
from gpupipe.scene.arrays import choice, numeric

_GUARD_BYTES, _GUARD_VALUE = 4096, 0xA5


def kernel_backend(backend: str) -> str:
    """Where ordinary CUDA runs: "auto" is cuda if there is a GPU, and else simt."""
    if choice(backend, "backend", ("auto", "cuda", "simt")) != "auto":
        return backend
    return "cuda" if resolve_backend("auto") == "cuda" else "simt"


class Program:
    """A compiled .cu file. On simt its kernels are checked, and `seed` shuffles their threads."""

    def __init__(self, path: str | PathLike[str], backend: str = "auto", seed: int = 0) -> None:
        self.file, self.backend = UserFile(path), kernel_backend(backend)
        self._runner = (
            _GpuRunner(self.file) if self.backend == "cuda" else CheckedRunner(self.file, seed)
        )

    @property
    def bytes_read(self) -> dict[str, int]:
        """How much the last launch read from each array. Only simt counts."""
        return self._runner.bytes_read

    def launch(
        self, kernel: str, grid: Any, block: Any, *arguments: Any, shared_bytes: int = 0
    ) -> None:
        """CUDA's `kernel<<<grid, block, shared_bytes>>>(arguments...)`. Arrays change in place."""
        parameters = self.file.parameters(kernel)
        if len(parameters) != len(arguments):
            raise ArgumentError(
                f"{kernel} has {len(parameters)} parameters, but is given {len(arguments)} "
                "arguments: make them match"
            )
        grid = _dimensions(grid, "grid", ((1 << 31) - 1, 65535, 65535))
        block = _dimensions(block, "block", (MAX_THREADS, MAX_THREADS, 64))
        check_block(kernel, math.prod(block), shared_bytes)
        values = [_argument(*pair) for pair in zip(parameters, arguments, strict=True)]
        self._runner.launch(kernel, grid, block, values, shared_bytes)


class _GpuRunner:
    """Has the methods of `CheckedRunner`. It can only notice writes just outside an array."""

    def __init__(self, file: UserFile) -> None:
        from gpupipe.devices.cuda import CudaDevice

        self._file, self._device = file, CudaDevice()
        self.bytes_read: dict[str, int] = {}
        arch, name = self._device.arch, file.path.name
        self._cubin = cached(
            f"{name} for {arch}",
            [str(nvrtc.version()), arch, *nvrtc.OPTIONS, file.text, *file.headers()],
            ".cubin",
            lambda: nvrtc.compile_text(file.text, name, file.folders, arch).cubin,
        )

    def launch(
        self,
        kernel: str,
        grid: tuple[int, ...],
        block: tuple[int, ...],
        arguments: list[Any],
        shared_bytes: int,
    ) -> None:
        device, guard = self._device, np.full(_GUARD_BYTES, _GUARD_VALUE, np.uint8)
        pairs = list(zip(self._file.parameters(kernel), arguments, strict=True))
        buffers = {
            id(array): device.upload(
                np.concatenate([guard, np.frombuffer(array.tobytes(), np.uint8), guard])
            )
            for parameter, array in pairs
            if parameter.is_pointer
        }
        values = [
            np.uint64(buffers[id(value)].address + _GUARD_BYTES) if parameter.is_pointer else value
            for parameter, value in pairs
        ]
        device.run_grid(self._cubin, kernel, grid, block, values, shared_bytes)
        for parameter, array in pairs:
            if parameter.is_pointer and not parameter.is_const:
                data = device.read(buffers[id(array)], np.uint8, buffers[id(array)].nbytes)
                array[...] = np.ndarray(array.shape, array.dtype, data, _GUARD_BYTES)
                if (data[:_GUARD_BYTES] != guard).any() or (data[-_GUARD_BYTES:] != guard).any():
                    raise KernelFault(
                        f"out of bounds in {kernel}: it writes outside {parameter.name}. Check "
                        "the index, and let spare threads do nothing. simt gives the line.",
                        "out of bounds",
                    )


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
