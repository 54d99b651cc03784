"""Host memory for downloads. A GPU copies to pinned memory at the bus's full speed.

The system has little of it to give, least of all under WSL2, and a frame keeps its arrays for as
long as its owner likes. So only the first few frames that are alive at a time get any.
"""

import math
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from gpupipe.common.arrays import Array

LIMIT = 1 << 26  # Bytes: the colour and depth of four frames at 1080p.


class PinnedBudget:
    """`held` counts the pinned bytes that live arrays take."""

    def __init__(self) -> None:
        self.held = 0
        self._lock = threading.RLock()  # The collector may release some within `array`.

    def array(self, shape: tuple[int, ...], dtype: Any, pin: Callable[[int], Any]) -> Array:
        """An empty array: from `pin(nbytes)` while the budget lasts, and else an ordinary one."""
        count = math.prod(shape)
        nbytes = 1 << (count * np.dtype(dtype).itemsize - 1).bit_length()  # As CuPy rounds it.
        with self._lock, suppress(RuntimeError, MemoryError):  # The system may have less still.
            if self.held + nbytes <= LIMIT:
                flat: Array = np.frombuffer(pin(nbytes), dtype, count)
                self.held += nbytes
                weakref.finalize(flat, self._release, nbytes).atexit = False
                return flat.reshape(shape)
        return np.empty(shape, dtype)

    def _release(self, nbytes: int) -> None:
        with self._lock:
            self.held -= nbytes
