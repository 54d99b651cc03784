"""Users' own kernels on a real GPU."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.devices.base import Grid
from gpupipe.devices.simt.parser import Unit
from gpupipe.devices.userfile import UserFile
from gpupipe.errors import KernelFault

_GUARD_BYTES, _GUARD_VALUE = 4096, 0xA5


class GpuRunner:
    """Has the methods of `SimtRunner`. It can only notice writes just outside an array."""

    def __init__(self, file: UserFile) -> None:
        from gpupipe.devices.cuda import CudaDevice

        self._file, self._device = file, CudaDevice()
        self._compiled = file.compile(self._device.arch)
        # CuPy loads a path only once, and each program must have variables of its own.
        self._folder = TemporaryDirectory(prefix="gpupipe-")
        self._cubin = Path(self._folder.name, "kernels.cubin")
        self._cubin.write_bytes(self._compiled.cubin)
        self._variables: dict[str, tuple[Any, Array]] = {}  # On the GPU, and the user's copy.
        self.bytes_read: dict[str, int] = {}

    def variable(self, name: str) -> Array | None:
        """The bytes of a variable. They go to the GPU before each launch, and back after it."""
        if name not in self._variables:
            variables = Unit(self._compiled.ptx).variables
            sizes = {one.name: one.size for one in variables if one.space != "shared"}
            if name not in sizes:
                return None
            on_gpu = self._device.variable(self._cubin, name, sizes[name])
            self._variables[name] = on_gpu, on_gpu.get()
        return self._variables[name][1]

    def launch(self, kernel: str, grid: Grid, arguments: list[Any]) -> None:
        """Run a kernel, and copy what it wrote back to the arrays."""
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
        for on_gpu, on_host in self._variables.values():
            on_gpu.set(on_host)
        device.run_grid(self._cubin, self._file.symbol(kernel, self._compiled), grid, values)
        for on_gpu, on_host in self._variables.values():
            on_gpu.get(out=on_host)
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
