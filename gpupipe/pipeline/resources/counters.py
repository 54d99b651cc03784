"""The words in which a frame's kernels count, and note when they start."""

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.devices.base import Device
from gpupipe.devices.layouts import PerView


class Counters:
    """A row of 64-bit words for each view. begin_frame clears them, and end_frame sends them home.

    Passes take words as they are planned. If they take more than `capacity`, plan again with more.
    """

    def __init__(self, device: Device, views: int, capacity: int) -> None:
        self.views, self.capacity = views, capacity
        self.names: list[str] = []  # By word.
        self._passes: list[tuple[str, str]] = []
        self._buffer = device.allocate(8 * capacity * views)
        self._host, self.bytes = device.mapped(8 * capacity * views)
        self.on_host = PerView(self._host.address, 8 * capacity)
        self.on_device = self.covered_pixels = self.take("covered_pixels")

    def take(self, name: str) -> PerView:
        """A new counter. Those of one name are added up in the frame's statistics."""
        self.names.append(name)
        return PerView(self._buffer.address + 8 * (len(self.names) - 1), 8 * self.capacity)

    def take_start_time(self, stage: str, kernel: str) -> int:
        """The address at which the next pass is to note its start."""
        self._passes.append((stage, kernel))
        return self.take("start_time").first

    def rows(self, report: bytes) -> Array:
        """The words of a report, by view."""
        return np.frombuffer(report, np.uint64).reshape(self.views, -1)[:, : len(self.names)]

    def covers_any(self, report: bytes) -> bool:
        """Whether any pixel shows something. Every frame asks, so this avoids NumPy if it can."""
        return any(report[:8]) or bool(self.rows(report)[:, 0].any())

    def counts(self, report: bytes, name: str, views: slice = slice(None)) -> Array:
        """The counters of one name, by view and by pass."""
        return self.rows(report)[views][:, [one == name for one in self.names]]

    def total_ms(self, report: bytes) -> float:
        """The sum of `times`."""
        first, *_, last = self._starts(report)
        return (last - first) / 1e6

    def times(self, report: bytes) -> list[tuple[str, str, float]]:
        """Each pass's stage, kernel and milliseconds: from its start to the next one's."""
        starts = self._starts(report)
        spans = zip(self._passes, starts, starts[1:], strict=False)
        return [(*names, (end - start) / 1e6) for names, start, end in spans]

    def _starts(self, report: bytes) -> list[int]:
        end = len(self.names)  # Start times are taken last.
        return memoryview(report).cast("Q")[end - len(self._passes) : end].tolist()
