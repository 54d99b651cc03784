"""Timing warm frames within a budget."""

import statistics
import time
from collections import defaultdict

from gpupipe.bench.backend import Backend
from gpupipe.bench.contender import Contender
from gpupipe.bench.results import Spread, Timing

# The camera path is cut into laps. Renderers take turns, lap by lap, so that they meet the same
# noise from the machine, and so that even a slow one sees the scene from all along the path.
LAPS = 5
FRAMES_PER_LAP = 120
_OVERRUN = 8  # A renderer whose frames outlast its laps stops at this many times its budget.


class FrameTimer:
    """Gathers one renderer's frame times, for about `seconds` in all."""

    def __init__(self, contender: Contender, seconds: float) -> None:
        self._contender, self._seconds = contender, seconds
        self._spent = 0.0
        self._wall: list[float] = []
        self._parts: dict[str, list[float]] = defaultdict(list)
        self._stats: dict[str, list[int]] = defaultdict(list)

    def run_lap(self, lap: int) -> None:
        """Draw consecutive frames from the lap's start, until it ends or its time is up."""
        if self._spent > _OVERRUN * self._seconds:
            return
        frames = range(1 + lap * FRAMES_PER_LAP, 1 + (lap + 1) * FRAMES_PER_LAP)
        began = time.perf_counter()
        for frame in frames:
            self._contender.aim(frame)
            start = time.perf_counter()
            self._contender.draw()
            end = time.perf_counter()
            # A lap opens with a camera cut and cold caches. That frame is left out, unless it
            # is so slow that drawing another would overrun the whole budget.
            if frame == frames[0] and end - start < self._seconds:
                continue
            self._record(1e3 * (end - start))
            if end - began > self._seconds / LAPS:
                break
        self._spent += time.perf_counter() - began
        if isinstance(self._contender, Backend):
            for name, count in self._contender.frame.stats.items():
                self._stats[name].append(count)

    def timing(self) -> Timing:
        """The frames so far."""
        parts = {name: Spread.of(samples) for name, samples in self._parts.items()}
        return Timing(len(self._wall), Spread.of(self._wall), parts)

    def stats(self) -> dict[str, int]:
        """The median of each count, over the laps' last frames."""
        return {name: statistics.median_low(counts) for name, counts in self._stats.items()}

    def _record(self, wall: float) -> None:
        self._wall.append(wall)
        parts = self._contender.parts()
        if "device" in parts:
            parts["python"] = wall - parts["device"]
        for name, milliseconds in parts.items():
            self._parts[name].append(milliseconds)
