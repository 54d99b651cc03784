"""The GPU, through CuPy. No other module of the renderer imports it.

Everything goes onto CuPy's current stream, so it is ordered with the user's own work.
"""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from gpupipe.common.arrays import Array, on_gpu
from gpupipe.devices import nvrtc
from gpupipe.devices.base import Buffer, Device, Grid, Launch
from gpupipe.devices.pinned import PinnedBudget
from gpupipe.devices.sources import Module
from gpupipe.errors import BackendError, LaunchError, OutOfMemoryError

try:
    import cupy
except ImportError as error:
    raise BackendError(f"CuPy cannot be imported: {nvrtc.INSTALL_HINT}") from error

_pinned = PinnedBudget()
_started_in: int | None = None  # The process that first used CUDA.


def _check_process() -> None:
    if _started_in not in (None, os.getpid()):
        raise BackendError(
            "CUDA was started before this process was forked, and cannot be used in it: "
            "start workers with multiprocessing's 'spawn' method"
        )


def _free_bytes() -> float:
    """On the current GPU, counting what CuPy's pool only keeps for reuse."""
    return float(cupy.cuda.runtime.memGetInfo()[0] + cupy.get_default_memory_pool().free_bytes())


class CudaDevice(Device):
    """CuPy's current GPU."""

    backend = "cuda"
    xp = cupy

    def __init__(self) -> None:
        global _started_in
        super().__init__(_free_bytes)
        _check_process()
        try:
            self._gpu = cupy.cuda.Device()
            properties = cupy.cuda.runtime.getDeviceProperties(self._gpu.id)
        except (RuntimeError, ImportError) as error:
            raise BackendError(
                f"no NVIDIA GPU can be used ({error}): check that `nvidia-smi` shows one, and "
                "that the extra fits its CUDA version ([cuda13] or [cuda12]); or use backend='cpu'"
            ) from None
        _started_in = os.getpid()
        self.hardware = properties["name"].decode()
        self.arch = nvrtc.arch_for(properties["major"], properties["minor"])
        self._share_modules(self._gpu.id)
        self._processors = properties["multiProcessorCount"]
        self._functions: dict[tuple[Module, str, int, int], tuple[Any, int]] = {}
        self._events = cupy.cuda.Event(), cupy.cuda.Event()

    def check_usable(self) -> None:
        _check_process()
        if cupy.cuda.runtime.getDevice() != self._gpu.id:
            raise BackendError(
                f"this renderer belongs to GPU {self._gpu.id}: call it inside "
                f"`with cupy.cuda.Device({self._gpu.id})`, or make one for the current GPU"
            )

    def trim(self) -> None:
        cupy.get_default_memory_pool().free_all_blocks()

    def new_array(self, shape: tuple[int, ...], dtype: Any) -> tuple[Any, int]:
        try:
            array = cupy.ndarray(shape, dtype)
        except MemoryError as error:
            raise self._out_of_memory(error) from None
        return array, array.data.ptr

    def to_host(self, array: Any) -> Array:
        host = _pinned.array(array.shape, array.dtype, cupy.cuda.alloc_pinned_memory)
        return np.asarray(array.get(out=host))

    def borrow(self, array: Any, dtype: Any) -> Buffer:
        if not on_gpu(array):
            return self.upload(np.ascontiguousarray(array, dtype))
        if not isinstance(array, cupy.ndarray):
            array = cupy.from_dlpack(array)  # This orders our stream after the producer's.
        array = cupy.ascontiguousarray(cupy.asarray(array), dtype)
        return self._track(array, array.data.ptr)

    def mapped(self, nbytes: int) -> tuple[Buffer, Array]:
        # With unified addressing, a kernel reaches pinned memory at its host address.
        memory = cupy.cuda.alloc_pinned_memory(nbytes)
        host = np.frombuffer(memory, np.uint8, nbytes)
        host.fill(0)
        return Buffer(memory.ptr, nbytes, memory), host

    def write(self, buffer: Buffer, array: Array, offset: int = 0) -> None:
        if array.nbytes:
            data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
            buffer.storage[offset : offset + array.nbytes].set(data)

    def read(self, buffer: Buffer, dtype: Any, count: int) -> Array:
        return np.asarray(buffer.storage[: count * np.dtype(dtype).itemsize].get().view(dtype))

    def fill(self, buffer: Buffer, byte: int) -> None:
        buffer.storage.data.memset_async(byte, buffer.nbytes)

    def sort(self, buffer: Buffer) -> None:
        self.memory.check(buffer.nbytes + buffer.nbytes // 8)  # A radix sort's second copy.
        try:
            buffer.storage.view(np.uint64).sort()
        except MemoryError as error:
            raise self._out_of_memory(error) from None

    def run(self, launches: Sequence[Launch]) -> float:
        calls, (start, end) = self._calls(launches), self._events
        start.record()
        for call in calls:
            call()
        end.record()
        self._wait()
        return float(cupy.cuda.get_elapsed_time(start, end))

    def record(self, launches: Sequence[Launch]) -> Callable[[], None]:
        calls = self._calls(launches)
        with cupy.cuda.Stream(non_blocking=True) as stream:  # The default one cannot be captured.
            stream.begin_capture()
            try:
                for call in calls:
                    call()
            finally:
                graph = stream.end_capture()

        def replay() -> None:
            graph.launch()
            self._wait()

        return replay

    def variable(self, cubin: Path, name: str, nbytes: int) -> Any:
        """The bytes of a `__constant__` or `__device__` variable of a user's module."""
        return cupy.ndarray(nbytes, np.uint8, self._open(cubin).get_global(name))

    def run_grid(self, cubin: Path, kernel: str, grid: Grid, arguments: Sequence[Any]) -> None:
        """Run a user's kernel on a grid of the user's choosing, and wait for it."""
        module = self._open(cubin)
        try:
            function = module.get_function(kernel)
            function(grid.blocks, grid.threads, tuple(arguments), shared_mem=grid.shared_bytes)
        except cupy.cuda.driver.CUDADriverError as error:
            raise LaunchError(f"the GPU refused to launch {kernel}: {error}") from None
        self._wait()

    def _calls(self, launches: Sequence[Launch]) -> list[Callable[[], None]]:
        """For each launch, a function that queues it on the current stream."""
        self.load(launch.module for launch in launches)
        calls: list[Callable[[], None]] = []
        for launch in launches:
            function, resident = self._function(
                launch.module, launch.kernel, launch.threads, launch.shared_bytes
            )
            # Threads and warps loop over their items, so they need only fill the GPU once. Views
            # differ in their work, and shorter blocks even that out.
            waves = 1 if launch.views == 1 else 4
            blocks = (
                launch.blocks_needed
                if launch.work.per == "block"
                else min(launch.blocks_needed, -(-resident * waves // launch.views))
            )
            calls.append(
                partial(
                    function,
                    (blocks, launch.views),
                    (launch.threads,),
                    launch.arguments,
                    shared_mem=launch.shared_bytes,
                )
            )
        return calls

    def _function(self, module: Module, kernel: str, threads: int, shared: int) -> tuple[Any, int]:
        """A kernel, and how many of its blocks the GPU can hold at once."""
        key = module, kernel, threads, shared
        if key not in self._functions:
            function = self._modules[module].get_function(kernel).kernel
            each = cupy.cuda.driver.occupancyMaxActiveBlocksPerMultiprocessor(
                function.ptr, threads, shared
            )
            self._functions[key] = function, each * self._processors
        return self._functions[key]

    def _wait(self) -> None:
        try:
            cupy.cuda.get_current_stream().synchronize()
        except cupy.cuda.runtime.CUDARuntimeError as error:
            raise LaunchError(f"a kernel failed on the GPU: {error}") from None

    def _compile(self, module: Module) -> Path:
        return nvrtc.cubin_file(module, self.arch)

    def _open(self, path: Path) -> Any:
        module = cupy.RawModule(path=str(path))
        try:
            module.compile()  # For a cubin, this only loads it.
        except cupy.cuda.driver.CUDADriverError as error:
            raise BackendError(
                f"the driver cannot load what NVRTC {nvrtc.version()} compiled ({error}): "
                f"update the driver, or {nvrtc.INSTALL_HINT}"
            ) from None
        return module

    def _out_of_memory(self, error: MemoryError) -> OutOfMemoryError:
        free, total = self._gpu.mem_info
        return OutOfMemoryError(
            f"{self.hardware} has {free / 1e6:,.0f} of {total / 1e6:,.0f} MB free: {error} "
            "Render less, a smaller image, or with backend='cpu'."
        )
