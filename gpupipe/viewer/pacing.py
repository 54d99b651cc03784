"""Chooses the resolution of the frames that are drawn while the camera moves."""

from statistics import median

BUDGET = 1 / 33  # Seconds: 30 frames a second, and a little to spare.
_LEVELS = range(7)  # Each has half the pixels of the one before.
_TRIALS = 3  # Frames to a verdict, so that one slow frame changes nothing...
_HOPELESS = 0.25  # ...unless it takes this many seconds.
_WORTH_IT = 1.25  # A coarser picture must be this much faster.


class Pacer:
    """Finds the finest level that is fast enough, or that is nearly as fast as any."""

    def __init__(self) -> None:
        self._level = 0
        self._costs: dict[int, float] = {}
        self._recent: list[float] = []

    @property
    def scale(self) -> float:
        """The factor on both sides of the next frame."""
        return float(2 ** (-self._level / 2))

    def note(self, seconds: float) -> None:
        """Learn from a frame at the present scale."""
        self._recent.append(seconds)
        if len(self._recent) < _TRIALS and seconds < _HOPELESS:
            return
        self._costs[self._level], self._recent = median(self._recent), []
        costs = [self._expected(level) for level in _LEVELS]
        enough = max(BUDGET, _WORTH_IT * min(costs))
        self._level = next(level for level in _LEVELS if costs[level] <= enough)

    def forget(self) -> None:
        """Keep the scale, but not the times: the next movement may see something else."""
        self._costs, self._recent = {}, []

    def _expected(self, level: int) -> float:
        """Until a level is tried, its time is taken to follow its pixels."""
        nearest = min(self._costs, key=lambda known: abs(known - level))
        cost = self._costs[nearest] * 2.0 ** (nearest - level)
        if level < self._level:  # The view may have grown simpler since that level was tried.
            cost = min(cost, self._costs[self._level] * 2.0 ** (self._level - level))
        return cost
