"""Devices whose memory is the host's, and the cpu backend, whose runtime is in kernels/cpu/."""

import ctypes
import math
import os
import platform
import re
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from gpupipe.common.arrays import Array, to_host
from gpupipe.common.host_memory import free_host_bytes
from gpupipe.devices.base import Buffer, Device, Launch
from gpupipe.devices.cxx import find_compiler
from gpupipe.devices.interrupts import interruptible
from gpupipe.devices.layouts import assertions
from gpupipe.devices.sources import Module
from gpupipe.errors import OutOfMemoryError

_ALIGNMENT = 256  # As cudaMalloc gives.
_RUNTIME = Module("cpu/runtime.cpp")


class _Launch(ctypes.Structure):
    """Launch, in kernels/cpu/launch.h."""

    _fields_ = (
        ("kernel", ctypes.c_void_p),
        ("arguments", ctypes.POINTER(ctypes.c_void_p)),
        ("blocks", ctypes.c_uint),
        ("views", ctypes.c_uint),
    )


def processor_name() -> str:
    """The CPU's model, as far as the system tells it."""
    info = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return found[1] if found else platform.processor() or platform.machine()


class HostDevice(Device):
    """What cpu and simt share: buffers are NumPy arrays, and a C++ compiler is needed."""

    def __init__(self) -> None:
        super().__init__(free_host_bytes)
        self._compiler = find_compiler()
        self._share_modules(self._compiler)

    def new_array(self, shape: tuple[int, ...], dtype: Any) -> tuple[Any, int]:
        nbytes = math.prod(shape) * np.dtype(dtype).itemsize
        try:
            memory = np.empty(nbytes + _ALIGNMENT, np.uint8)
        except MemoryError:
            raise OutOfMemoryError(
                f"cannot allocate {nbytes / 1e6:,.0f} MB on top of the "
                f"{self.memory.held / 1e6:,.0f} MB in use: render less, or a smaller image"
            ) from None
        address = memory.ctypes.data
        skip = -address % _ALIGNMENT
        return memory[skip : skip + nbytes].view(dtype).reshape(shape), address + skip

    def to_host(self, array: Any) -> Array:
        return np.asarray(array)

    def mapped(self, nbytes: int) -> tuple[Buffer, Array]:
        buffer = self.allocate(nbytes, fill=0)
        return buffer, buffer.storage

    def write(self, buffer: Buffer, array: Array, offset: int = 0) -> None:
        data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        buffer.storage[offset : offset + array.nbytes] = data

    def read(self, buffer: Buffer, dtype: Any, count: int) -> Array:
        return np.frombuffer(buffer.storage, dtype, count).copy()

    def fill(self, buffer: Buffer, byte: int) -> None:
        buffer.storage.fill(byte)

    def sort(self, buffer: Buffer) -> None:
        buffer.storage.view(np.uint64).sort()

    def run(self, launches: Sequence[Launch]) -> float:
        replay, start = self.record(launches), perf_counter()
        replay()
        return (perf_counter() - start) * 1e3


class CpuDevice(HostDevice):
    """The kernels as C++: one thread to a block, and blocks spread over the cores."""

    backend = "cpu"

    def __init__(self, threads: int | None = None) -> None:
        super().__init__()
        usable = (
            len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        )
        self.threads = threads or usable or 1
        self.hardware = f"{processor_name()}, {self.threads} thread{'s' * (self.threads > 1)}"

    def borrow(self, array: Any, dtype: Any) -> Buffer:
        array = np.ascontiguousarray(to_host(array), dtype)
        if array.ctypes.data % 16:
            return self.upload(array)
        self.memory.check(array.nbytes)
        return self._track(array, array.ctypes.data)

    def record(self, launches: Sequence[Launch]) -> Callable[[], None]:
        self.load([*(launch.module for launch in launches), _RUNTIME])
        table = (_Launch * len(launches))()
        for entry, launch in zip(table, launches, strict=True):
            symbol = ctypes.c_char.in_dll(self._modules[launch.module], f"{launch.kernel}_kernel")
            pointers = [argument.ctypes.data for argument in launch.arguments]
            entry.kernel = ctypes.addressof(symbol)
            entry.arguments = (ctypes.c_void_p * len(pointers))(*pointers)
            entry.blocks, entry.views = self._blocks(launch), launch.views
        held = list(launches)  # They own the arguments' bytes.
        return lambda: self._call(table, held)

    def _blocks(self, launch: Launch) -> int:
        # Enough that no core is left with a long last block, and few enough to cost nothing.
        return min(launch.blocks_needed, -(-48 * self.threads // launch.views))

    def _call(self, table: Any, launches: list[Launch]) -> None:
        workers = min(self.threads, max(entry.blocks * entry.views for entry in table))
        has_room = threading.current_thread() is threading.main_thread()  # On its stack.
        interruptible(self._modules[_RUNTIME].run, table, len(table), workers, has_room)

    def _compile(self, module: Module) -> Path:
        exports = "".join(f"EXPORT_KERNEL({name})\n" for name in module.kernels)
        return self._compiler.library(module, exports and assertions() + exports)

    def _open(self, path: Path) -> Any:
        return ctypes.CDLL(str(path))
