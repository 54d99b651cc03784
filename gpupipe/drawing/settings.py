"""What a renderer is asked for, and what it hands back. Every backend shares both."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gpupipe.common.arrays import Array, Size, byte_count, choice, image_size, number
from gpupipe.drawing.background import Background, make_background
from gpupipe.errors import ArgumentError
from gpupipe.maths.subpixels import SUBPIXELS


class Output(NamedTuple):
    """An image that a frame can hold."""

    channels: tuple[int, ...]
    dtype: type[np.generic]


OUTPUTS = {
    "color": Output((4,), np.uint8),
    "linear": Output((4,), np.float32),
    "depth": Output((), np.float32),
    "object_id": Output((), np.int32),
    "triangle_id": Output((), np.int32),
    "barycentric": Output((3,), np.float32),
    "normal": Output((3,), np.float32),
}


# Direct3D's and Vulkan's standard positions: (x, y) from the pixel's centre, in sixteenths.
SAMPLE_PATTERNS = {
    1: [(0, 0)],
    2: [(4, 4), (-4, -4)],
    4: [(-2, -6), (6, -2), (-6, 2), (2, 6)],
    8: [(1, -3), (-1, 3), (5, 1), (-3, -5), (-5, 5), (-7, -1), (3, 7), (7, -7)],
    16: [
        (1, 1), (-1, -3), (-3, 2), (4, -1), (-5, -2), (2, 5), (5, 3), (3, -5),
        (-2, 6), (0, -7), (-4, -6), (-6, 4), (-8, 0), (7, -4), (6, 7), (-7, -8),
    ],
}  # fmt: skip
TONE_MAPPINGS = ("neutral",)
MAX_SAMPLES = 1 << 30  # In one frame.


@dataclass(frozen=True)
class Settings:
    """A renderer's options, checked."""

    size: Size
    outputs: tuple[str, ...]
    background: Background
    samples: int = 1
    supersample: bool = False
    exposure: float = 1.0
    tone_mapping: str | None = None
    memory_limit: int | None = None
    culling: bool = True
    fuse: bool = True
    is_shadow: bool = False  # Only what blocks light is drawn, and from both sides.

    @staticmethod
    def checked(
        size: Any,
        outputs: Any,
        background: Any,
        samples: Any = 1,
        exposure: Any = 1.0,
        tone_mapping: Any = None,
        memory_limit: Any = None,
        **switches: Any,
    ) -> "Settings":
        """Settings from what a user gave."""
        size = image_size(size)
        names = (
            outputs if isinstance(outputs, Iterable) and not isinstance(outputs, str) else [outputs]
        )
        wanted = tuple(dict.fromkeys(choice(name, "output", OUTPUTS) for name in names))
        if not wanted:
            raise ArgumentError(f"outputs is empty: choose from {', '.join(OUTPUTS)}")
        if not isinstance(samples, int | np.integer) or samples not in SAMPLE_PATTERNS:
            raise ArgumentError(f"samples must be 1, 2, 4, 8 or 16, not {samples!r}")
        if size[0] * size[1] * int(samples) > MAX_SAMPLES:
            raise ArgumentError(
                f"a frame has at most {MAX_SAMPLES:,} samples: use fewer, or a smaller size"
            )
        if switches.get("supersample") and samples == 1:
            raise ArgumentError(
                "supersample=True shades every sample, so give samples=2, 4, 8 or 16"
            )
        if tone_mapping is not None:
            choice(tone_mapping, "tone_mapping", TONE_MAPPINGS)
        return Settings(
            size,
            wanted,
            make_background(background, size, tone_mapping is not None),
            # Samples change only colours.
            int(samples) if {"color", "linear"} & set(wanted) else 1,
            exposure=number(exposure, "exposure", 0, 1e30),
            tone_mapping=tone_mapping,
            memory_limit=None if memory_limit is None else byte_count(memory_limit, "memory_limit"),
            **{name: bool(value) for name, value in switches.items()},
        )

    @staticmethod
    def for_shadows(side: int) -> "Settings":
        """Those that draw a shadow map."""
        return Settings.checked((side, side), "depth", "black", is_shadow=True)

    @property
    def needs_color(self) -> bool:
        """Whether any output is shaded."""
        return "color" in self.outputs or "linear" in self.outputs

    @property
    def needs_surface(self) -> bool:
        """Whether any output describes the nearest surface."""
        return not {"color", "linear"}.issuperset(self.outputs)

    @property
    def offsets(self) -> list[tuple[int, int]]:
        """The samples' places, and after them the centre if an output needs it and they lack it."""
        return SAMPLE_PATTERNS[self.samples] + [(0, 0)] * (self.samples > 1 and self.needs_surface)

    @property
    def texture_step(self) -> float:
        """How far apart shaded points lie, in subpixels."""
        return SUBPIXELS / math.sqrt(self.samples if self.supersample else 1)

    def shape(self, output: str) -> tuple[int, ...]:
        """The shape of an output's array."""
        return (self.size[1], self.size[0], *OUTPUTS[output].channels)

    def nbytes(self, output: str) -> int:
        """The size of an output's array."""
        return math.prod(self.shape(output)) * np.dtype(OUTPUTS[output].dtype).itemsize


class Report(NamedTuple):
    """How one frame, or several, were drawn."""

    launches: list[tuple[str, str, float]]  # Each one's stage, name and milliseconds.
    stats: dict[str, int]

    @staticmethod
    def total(reports: Iterable["Report"]) -> "Report":
        """Several as one. Work adds up, and memory does not."""
        launches: list[tuple[str, str, float]] = []
        stats: dict[str, int] = {}
        for report in reports:
            launches += report.launches
            for name, count in report.stats.items():
                before = stats.get(name, 0)
                stats[name] = max(before, count) if name.endswith("_bytes") else before + count
        return Report(launches, stats)


class Drawn(NamedTuple):
    """Views that were drawn together. `report` takes a range of them."""

    views: range
    is_empty: bool
    report: Callable[[range], Report]

    @staticmethod
    def one(is_empty: bool, report: Report) -> "Drawn":
        """A view that was drawn by itself."""
        return Drawn(range(1), is_empty, lambda _: report)


class Result(NamedTuple):
    """Frames as a backend leaves them. Whatever can wait until it is asked for is a function."""

    arrays: dict[str, Any]
    to_host: Callable[[Any], Array]
    drawn: list[Drawn]

    def report(self) -> Report:
        """Of all its views."""
        return Report.total(batch.report(batch.views) for batch in self.drawn)
