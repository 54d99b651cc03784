"""The frames of many cameras."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate
from typing import overload

from gpupipe.common.arrays import Array
from gpupipe.drawing.settings import Result
from gpupipe.renderer.frame import Frame
from gpupipe.renderer.outputs import Outputs


class Frames(Outputs):
    """A sequence of frames, whose outputs are also single arrays: `color` is (N,H,W,4).

    `timings` and `stats` are of the whole call. Each frame's `timings` are its share of those.
    """

    def __len__(self) -> int:
        return self._firsts[-1]

    def __iter__(self) -> Iterator[Frame]:
        return map(self._frame, range(len(self)))

    @overload
    def __getitem__(self, key: str) -> Array: ...
    @overload
    def __getitem__(self, key: int) -> Frame: ...
    @overload
    def __getitem__(self, key: slice) -> list[Frame]: ...
    def __getitem__(self, key: str | int | slice) -> Array | Frame | list[Frame]:
        if isinstance(key, str):
            return self._download(key)
        chosen = range(len(self))[key]
        return self._frame(chosen) if isinstance(chosen, int) else list(map(self._frame, chosen))

    def __repr__(self) -> str:
        count, height, width = next(iter(self._result.arrays.values())).shape[:3]
        return (
            f"Frames({count:,} of {width}x{height}, {', '.join(self.outputs)}, from {self.backend})"
        )

    @cached_property
    def _firsts(self) -> list[int]:
        """The number of each batch's first frame, and then their total."""
        return list(accumulate((len(batch.views) for batch in self._result.drawn), initial=0))

    def _frame(self, number: int) -> Frame:
        which = bisect_right(self._firsts, number) - 1
        batch, within = self._result.drawn[which], number - self._firsts[which]
        arrays = {name: array[number] for name, array in self._result.arrays.items()}
        alone = batch._replace(views=batch.views[within : within + 1])
        source = self._source_of(number)
        frame = Frame(
            Result(arrays, self._result.to_host, [alone]),
            self.backend,
            {part: ms / len(self) for part, ms in self._setup_ms.items()},
            self._wall_ms / len(self),
            lambda _: source,
        )
        frame._downloaded = {name: array[number] for name, array in self._downloaded.items()}
        return frame
