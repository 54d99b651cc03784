"""Splits wall time into named parts."""

import timeit
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import perf_counter


class Stopwatch:
    """Milliseconds by name. Time in a nested part counts for that part alone."""

    def __init__(self) -> None:
        self._parts: dict[str, float] = {}
        self._counted = 0.0

    @contextmanager
    def time(self, name: str) -> Iterator[None]:
        """Add the time that the block takes to the part `name`."""
        start, counted = perf_counter(), self._counted
        try:
            yield
        finally:
            self.add(name, (perf_counter() - start) * 1e3 - (self._counted - counted))

    def add(self, name: str, ms: float) -> None:
        """Add time that another clock measured."""
        self._parts[name] = self._parts.get(name, 0.0) + ms
        self._counted += ms

    def take(self) -> dict[str, float]:
        """The parts so far. Counting starts again."""
        parts, self._parts = self._parts, {}
        return parts


def shortest_time(action: Callable[[], object]) -> float:
    """The seconds that the quickest of five runs takes."""
    return min(timeit.repeat(action, number=1, repeat=5))
