"""simt's checked mode, for users' kernels. Its runtime is kernels/host/checked.cpp."""

import ctypes
import math
import re
import sys
from ctypes import POINTER, c_uint, c_uint64, c_void_p
from functools import cache
from typing import Any

import numpy as np

from gpupipe.devices.cxx import find_compiler
from gpupipe.devices.faults import Circumstances, Fault, explain
from gpupipe.devices.host import SimtDevice
from gpupipe.devices.sources import Module
from gpupipe.devices.userfile import UserFile
from gpupipe.errors import BackendError, CompileError, LaunchError
from gpupipe.scene.arrays import Array

MAX_ARRAYS = 60  # The runtime has room for 64 regions.
_GAP = 1 << 20  # The least unused room on either side of an array. Untouched, it costs nothing.
_DYNAMIC_SHARED = re.compile(r"extern\s+__shared__\s+([^;]+?)\s+(\w+)\s*\[\s*\]\s*;")


class _Argument(ctypes.Structure):
    """Argument, in kernels/host/checked.h."""

    _fields_ = tuple((name, c_uint64) for name in ("begin", "bytes", "is_const", "bytes_read"))


class _Launch(ctypes.Structure):
    """CheckedLaunch, in kernels/host/checked.h."""

    _fields_ = (
        ("run", c_void_p),
        ("arguments", POINTER(c_void_p)),
        ("touch_shared", c_void_p),
        ("arrays", POINTER(_Argument)),
        ("array_count", c_uint),
        ("dynamic_shared_bytes", c_uint),
        ("seed", c_uint),
        ("grid", c_uint * 3),
        ("block", c_uint * 3),
    )


class CheckedRunner:
    """Runs a file's kernels on a simulated GPU that watches every access to memory."""

    def __init__(self, file: UserFile, seed: int = 0) -> None:
        if sys.platform != "linux":
            raise BackendError("simt runs your own kernels on Linux only: use WSL or a container")
        self._run = _runtime()
        self._file, self._seed = file, seed % (1 << 32)
        self._path = find_compiler().checked_library(
            _host_text(file), file.path.name, file.folders, file.headers()
        )
        try:
            self._library = ctypes.CDLL(str(self._path))
        except OSError as error:
            missing = str(error).rpartition(": ")[2]
            raise CompileError(
                f"{file.path.name} uses {missing}, which neither it nor simt defines"
            ) from None
        self.bytes_read: dict[str, int] = {}

    def launch(
        self,
        kernel: str,
        grid: tuple[int, ...],
        block: tuple[int, ...],
        arguments: list[Any],
        shared_bytes: int,
    ) -> None:
        """Run a kernel. What it wrote is copied back to the arrays, even after a fault."""
        pairs = list(zip(self._file.parameters(kernel), arguments, strict=True))
        pointers = [(parameter, value) for parameter, value in pairs if parameter.is_pointer]
        if len(pointers) > MAX_ARRAYS or math.prod(grid) * math.prod(block) >= 1 << 32:
            raise LaunchError(f"simt takes at most {MAX_ARRAYS} arrays, and under 2³² threads")
        # An array that is passed twice is one array to the kernel too.
        copies = {id(value): _isolated(value) for _, value in pointers}
        written = {id(value) for parameter, value in pointers if not parameter.is_const}
        table = (_Argument * len(pointers))(
            *[
                _Argument(copies[id(a)].ctypes.data, a.nbytes, id(a) not in written)
                for _, a in pointers
            ]
        )
        values = [
            np.array(np.uint64(copies[id(value)].ctypes.data) if parameter.is_pointer else value)
            for parameter, value in pairs
        ]
        launch = _Launch(
            ctypes.cast(self._library[f"simt_run_{kernel}"], c_void_p),
            (c_void_p * len(values))(*[value.ctypes.data for value in values]),
            ctypes.cast(self._library.simt_touch_shared, c_void_p),
            *(table, len(table), shared_bytes, self._seed, grid, block),
        )
        with SimtDevice.lock:
            fault = Fault.from_buffer_copy(self._run(ctypes.byref(launch)).contents)
        for (parameter, array), row in zip(pointers, table, strict=True):
            self.bytes_read[parameter.name] = row.bytes_read
            if id(array) in written:
                array[...] = copies[id(array)]
        if fault.kind:
            raise explain(
                fault, Circumstances(self._file, self._path, kernel, grid, block, pointers)
            )


@cache
def _runtime() -> Any:
    # Users' libraries find the hooks by name, so a process has one runtime, visible to all.
    path = find_compiler().library(Module("host/checked.cpp"), "cpu")
    run = ctypes.CDLL(str(path), ctypes.RTLD_GLOBAL).run_checked
    run.restype = POINTER(Fault)
    return run


def _host_text(file: UserFile) -> str:
    """The file as C++, and for each kernel a function that takes its arguments as CUDA does."""
    lines = [_DYNAMIC_SHARED.sub(r"\1* \2 = (\1*)simt_dynamic_shared();", file.text)]
    lines.append('#line 1 "gpupipe"')
    for name in file.kernels:
        lines.append(f"EXPORT_CHECKED({name})")
    return "\n".join([*lines, ""])


def _isolated(array: Array) -> Array:
    """A copy that is aligned as cudaMalloc's are, and far from any other."""
    gap = max(_GAP, array.nbytes)
    memory = np.empty(array.nbytes + 2 * gap, np.uint8)
    start = gap - (memory.ctypes.data + gap) % 256
    copy: Array = np.ndarray(array.shape, array.dtype, memory, start)
    copy[...] = array
    return copy
