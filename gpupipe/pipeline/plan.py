"""A frame as a list of launches, and the reading of what they report."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.devices import layouts
from gpupipe.devices.base import Device, Launch, Work
from gpupipe.devices.sources import Module

_TOTALS, _COUNTERS = layouts.dtype("Totals"), layouts.dtype("Counters")


@dataclass
class _Step:
    stage: str
    module: Module
    kernel: str
    work: Work
    fields: dict[str, Any]
    counters: int
    arguments: tuple[Any, ...]
    options: dict[str, int]


@dataclass
class Plan:
    """The stages add their launches here. `fields` go into the Pipeline argument of each."""

    fields: dict[str, Any]
    features: frozenset[str]
    shader_text: str
    views: int = 1
    _steps: list[_Step] = field(default_factory=list)
    _passes: int = 0

    def module(self, file: str, *features: str) -> Module:
        """A source file, with those of `features` that the scene uses."""
        wanted = (*features, "MANY_VIEWS")
        return Module(file, tuple(name for name in wanted if name in self.features))

    def shading_module(self, file: str, *features: str) -> Module:
        """The same, for a file that runs materials and users' shaders."""
        return Module(
            file,
            self.module(file, *features, "LENS", "PAINTED", "RICH", "RARE").features,
            prelude=self.shader_text,
        )

    @contextmanager
    def raster_pass(self, **fields: Any) -> Iterator[None]:
        """Launches in this block get these fields, and queues that start empty."""
        outer, self.fields = self.fields, self.fields | fields
        self._passes += 1
        yield
        self.fields = outer

    def add(
        self,
        stage: str,
        module: Module,
        kernel: str,
        work: Work,
        *arguments: Any,
        fields: dict[str, Any] | None = None,
        **options: int,
    ) -> None:
        """Add a launch, whose time counts towards `stage`. `options` are Launch's."""
        own = self.fields | fields if fields else self.fields
        counters = max(self._passes - 1, 0)
        self._steps.append(_Step(stage, module, kernel, work, own, counters, arguments, options))

    def finish(self, device: Device) -> tuple[list[Launch], "Tally"]:
        """The launches, between begin_frame and end_frame, and where they will report."""
        frame, alone = Module("common/frame.cu"), Work(1, "block")
        self.add(self._steps[0].stage, frame, "begin_frame", alone)
        self._steps.insert(0, self._steps.pop())
        self.add(self._steps[-1].stage, frame, "end_frame", alone)

        names = [(step.stage, step.kernel) for step in self._steps]
        tally = Tally(device, max(self._passes, 1), names, self.views)
        launches, packed_fields, packed = [], None, layouts.records("Pipeline")
        for index, step in enumerate(self._steps):
            if step.fields is not packed_fields:
                packed_fields, packed = step.fields, layouts.records("Pipeline", **step.fields)
                layouts.assign(packed, tally.fields)
            packed["counters"], packed["start_time"] = tally.addresses(step.counters, index)
            arguments = [packed, *step.arguments]
            launches.append(
                Launch(
                    step.module, step.kernel, arguments, step.work, views=self.views, **step.options
                )
            )
        return launches, tally


class Tally:
    """A row of words for each view: the Totals, each pass's Counters, and the launches' starts."""

    def __init__(
        self, device: Device, passes: int, steps: list[tuple[str, str]], views: int
    ) -> None:
        self._steps, self.views = steps, views
        self._first_time = (_TOTALS.itemsize + passes * _COUNTERS.itemsize) // 8
        self.names = [*(_TOTALS.names or ()), *(_COUNTERS.names or ()) * passes]  # By word.
        self._covered = self.names.index("covered_pixels")
        size = self._first_time + len(steps)
        self._buffer = device.allocate(8 * size * views)
        mailbox, self.bytes = device.mailbox(8 * size * views)
        self.fields = {
            "tally": self._buffer,
            "totals": self._buffer,
            "host_tally": mailbox,
            "tally_size": size,
        }

    def addresses(self, pass_index: int, step: int) -> tuple[int, int]:
        """Where a launch finds its pass's Counters, and where it notes its start."""
        counters = _TOTALS.itemsize + pass_index * _COUNTERS.itemsize
        return self._buffer.address + counters, self._buffer.address + 8 * (self._first_time + step)

    def rows(self, report: bytes) -> Array:
        """The words of a report, by view."""
        return np.frombuffer(report, np.uint64).reshape(self.views, -1)

    def covers_any(self, report: bytes) -> bool:
        """Whether any pixel shows something. Every frame asks, so this avoids NumPy if it can."""
        first = report[8 * self._covered : 8 * self._covered + 8]
        return any(first) or bool(self.rows(report)[:, self._covered].any())

    def counts(self, report: bytes, views: slice = slice(None)) -> dict[str, Array]:
        """Each counter's value, by view and by pass."""
        words, names = self.rows(report)[views, : self._first_time], np.array(self.names)
        return {name: words[:, names == name] for name in dict.fromkeys(self.names)}

    def total_ms(self, report: bytes) -> float:
        """The sum of `times`."""
        first, *_, last = memoryview(report).cast("Q")[self._first_time :][: len(self._steps)]
        return (last - first) / 1e6

    def times(self, report: bytes) -> list[tuple[str, str, float]]:
        """Each launch's stage, kernel and milliseconds: from its start to the next one's."""
        spans = np.diff(self.rows(report)[0, self._first_time :].astype(np.int64)) / 1e6
        return [(*step, span) for step, span in zip(self._steps, spans.tolist(), strict=False)]
