"""The small interface behind which cuda, cpu and simt share all of their launch code."""

import math
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.common.stopwatch import Stopwatch
from gpupipe.devices import cache, layouts
from gpupipe.devices.memory import Memory
from gpupipe.devices.sources import Module
from gpupipe.errors import LaunchError

MAX_THREADS = 1024
MAX_SHARED_BYTES = 48 * 1024
_LOADED: dict[Hashable, dict[Module, Any]] = {}


@dataclass(frozen=True)
class Buffer:
    """Memory that kernels can reach. Python sees only its address, and that while it is held."""

    address: int
    nbytes: int
    storage: Any = field(compare=False, repr=False)


class Work(NamedTuple):
    """The most items that a launch may meet, and who takes each. The device picks the grid."""

    items: int
    per: Literal["thread", "warp", "block"]


class Grid(NamedTuple):
    """What goes between CUDA's triple brackets."""

    blocks: tuple[int, ...]
    threads: tuple[int, ...]
    shared_bytes: int


def check_block(kernel: str, threads: int, shared_bytes: int) -> None:
    """Refuse a block that a GPU would refuse."""
    if not (1 <= threads <= MAX_THREADS and 0 <= shared_bytes <= MAX_SHARED_BYTES):
        raise LaunchError(
            f"{kernel} asks for {threads} threads and {shared_bytes} bytes of shared "
            f"memory, but a block has at most {MAX_THREADS} and {MAX_SHARED_BYTES}"
        )


class Launch:
    """A kernel with its arguments, whose bytes are fixed from here on, as they are in a graph."""

    def __init__(
        self,
        module: Module,
        kernel: str,
        arguments: Sequence[Any],
        work: Work,
        threads: int = 128,
        shared_per_warp: int = 0,
        views: int = 1,
    ) -> None:
        """The work is that of one view. `views` is the grid's height."""
        self.module, self.kernel, self.work, self.views = module, kernel, work, views
        self.threads, self.shared_bytes = threads, shared_per_warp * -(-threads // 32)
        check_block(kernel, threads, self.shared_bytes)
        kinds = module.kernels[kernel]
        if len(kinds) != len(arguments):
            raise LaunchError(f"{kernel} takes {len(kinds)} arguments, not {len(arguments)}")
        self.arguments = [self._pack(*pair) for pair in zip(kinds, arguments, strict=True)]
        self._buffers = [value for value in arguments if isinstance(value, Buffer)]

    @property
    def blocks_needed(self) -> int:
        """The blocks that would give every item its own thread, warp or block."""
        per_block = {"thread": self.threads, "warp": -(-self.threads // 32), "block": 1}
        return max(1, math.ceil(self.work.items / per_block[self.work.per]))

    def _pack(self, kind: str, value: Any) -> Array:
        if (kind == "*") != isinstance(value, Buffer):
            raise LaunchError(f"{self.kernel} takes a Buffer for each pointer, and only for those")
        value = value.address if kind == "*" else value
        return np.array(value, layouts.dtype(kind)).reshape(1)


class Device(ABC):
    """Compiles, allocates, copies, launches and waits. Operations happen in the order given."""

    backend: str
    hardware: str
    xp: Any = np  # The library whose arrays live there.

    def __init__(self, free_bytes: Callable[[], float]) -> None:
        self.stopwatch, self.memory = Stopwatch(), Memory(free_bytes)
        self._modules: dict[Module, Any] = {}

    def allocate(self, nbytes: int, fill: int | None = None) -> Buffer:
        """A new buffer: every byte `fill`, or else anything."""
        self.memory.check(nbytes)
        buffer = self._track(*self.new_array((max(nbytes, 1),), np.uint8))
        if fill is not None:
            self.fill(buffer, fill)
        return buffer

    def upload(self, array: Array) -> Buffer:
        """A new buffer with a copy of a host array."""
        buffer = self.allocate(array.nbytes)
        self.write(buffer, array)
        return buffer

    def load(self, modules: Iterable[Module]) -> None:
        """Get these modules ready to launch, compiling side by side those that are not cached."""
        missing = [module for module in dict.fromkeys(modules) if module not in self._modules]
        if missing:
            # The largest first, so that no core is left alone with one at the end.
            missing.sort(key=lambda module: -sum(map(len, module.sources())))
            with self.stopwatch.time("compile"), ThreadPoolExecutor(os.cpu_count()) as pool:
                for module, path in zip(missing, pool.map(self._compile, missing), strict=True):
                    self._modules[module] = self._open(path)

    def check_usable(self) -> None:  # noqa: B027
        """Raise a BackendError if this process or thread cannot use the device now."""

    def trim(self) -> None:  # noqa: B027
        """Give back to the system any memory that is only kept in case it is wanted again."""

    def _share_modules(self, *target: Hashable) -> None:
        """Devices for one target load each module once, which makes a second renderer cheap."""
        self._modules = _LOADED.setdefault((self.backend, cache.folder(), *target), {})

    def _track(self, storage: Any, address: int) -> Buffer:
        buffer = Buffer(address, storage.nbytes, storage)
        self.memory.hold(buffer, buffer.nbytes)
        return buffer

    @abstractmethod
    def new_array(self, shape: tuple[int, ...], dtype: Any) -> tuple[Any, int]:
        """An array of the device's own kind that a user may keep, and its address."""

    @abstractmethod
    def to_host(self, array: Any) -> Array:
        """The contents of an array from `new_array`."""

    @abstractmethod
    def borrow(self, array: Any, dtype: Any) -> Buffer:
        """A host or GPU array as a buffer that kernels only read. It is copied only if need be."""

    @abstractmethod
    def mapped(self, nbytes: int) -> tuple[Buffer, Array]:
        """Host memory that kernels can reach too, as a buffer and as bytes."""

    @abstractmethod
    def write(self, buffer: Buffer, array: Array, offset: int = 0) -> None:
        """Copy a host array into a buffer, `offset` bytes in."""

    @abstractmethod
    def read(self, buffer: Buffer, dtype: Any, count: int) -> Array:
        """A host copy of a buffer's first `count` items."""

    @abstractmethod
    def fill(self, buffer: Buffer, byte: int) -> None:
        """Set every byte."""

    @abstractmethod
    def sort(self, buffer: Buffer) -> None:
        """Sort a buffer of uint64 in place."""

    @abstractmethod
    def run(self, launches: Sequence[Launch]) -> float:
        """Run launches once, wait for them, and give the milliseconds that they took."""

    @abstractmethod
    def record(self, launches: Sequence[Launch]) -> Callable[[], None]:
        """A function that runs the launches and waits for them, as cheaply as the device can."""

    @abstractmethod
    def _compile(self, module: Module) -> Any:
        """The path of the module's binary. Runs on any thread."""

    @abstractmethod
    def _open(self, path: Any) -> Any:
        """Load a binary."""
