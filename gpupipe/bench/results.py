"""What a benchmark finds, as plain data that goes straight into JSON. Times are in milliseconds."""

import json
import os
import platform
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from gpupipe.common.arrays import Array, Size
from gpupipe.version import VERSION

# The keys of `Timing.parts` that are not stages of the pipeline.
OVERHEADS = ("compile", "prepare", "upload", "download", "host")
_TOTALS = ("device", "python")


@dataclass(frozen=True)
class Spread:
    """A median, and the quartiles around it."""

    median: float
    low: float
    high: float

    @staticmethod
    def of(samples: Sequence[float]) -> "Spread":
        return Spread(*np.percentile(samples, (50, 25, 75)).tolist())


@dataclass(frozen=True)
class Timing:
    """Warm frames under a moving camera.

    `wall` is what the caller waits. For a backend, `parts` has the keys of `frame.timings`, then
    "device" (`frame.device_ms`) and "python" (wall minus device).
    """

    frames: int
    wall: Spread
    parts: dict[str, Spread]

    @property
    def stages(self) -> dict[str, float]:
        """The median of each of the pipeline's stages."""
        return {k: v.median for k, v in self.parts.items() if k not in OVERHEADS + _TOTALS}


@dataclass(frozen=True)
class Agreement:
    """How well two pictures match, as shares from 0 to 1.

    Rasterizers snap vertices differently, so where triangles are smaller than pixels they pick
    different ones. Means of blocks forgive that, but not a missing object or other shading.
    """

    pixels: float  # Within 2/255 in every channel.
    blocks: float  # Of 8×8 pixels, whose means are within 4/255 in every channel.

    @staticmethod
    def of(picture: Array, reference: Array) -> "Agreement":
        difference = picture.astype(np.int16) - reference
        height, width = (max(1, side // 8) for side in difference.shape[:2])
        whole = difference[: 8 * height, : 8 * width]
        means = whole.reshape(height, -1, width, whole.shape[1] // width, 4).mean(axis=(1, 3))
        return Agreement(
            float((abs(difference).max(axis=-1) <= 2).mean()),
            float((abs(means).max(axis=-1) <= 4).mean()),
        )

    @property
    def is_enough(self) -> bool:
        return self.blocks >= 0.97


@dataclass
class Result:
    """One renderer on one workload at one size. It has either a `timing` or a reason to skip it."""

    scene: str
    triangles: int
    distinct_triangles: int
    size: Size
    renderer: str
    is_peer: bool
    hardware: str = ""
    skipped: str | None = None
    timing: Timing | None = None
    variants: dict[str, Timing] = field(default_factory=dict)  # Such as "culling off".
    failed_variants: dict[str, str] = field(default_factory=dict)
    # "total" runs from making the renderer to the end of its first frame. Backends add its parts.
    first_frame: dict[str, float] = field(default_factory=dict)
    download: Spread | None = None
    agreement: Agreement | None = None  # With the first backend's picture.
    stats: dict[str, int] = field(default_factory=dict)  # Medians of `frame.stats`.
    bandwidth: float | None = None  # Measured, in bytes read and written per second.

    @property
    def rates(self) -> dict[str, float]:
        """Figures that follow from the others, where those exist."""
        rates = {}
        if "geometry_bytes" in self.stats and self.distinct_triangles:
            rates["bytes_per_triangle"] = self.stats["geometry_bytes"] / self.distinct_triangles
        if self.first_frame.get("prepare"):
            seconds = self.first_frame["prepare"] / 1e3
            rates["prepared_triangles_per_second"] = self.distinct_triangles / seconds
        if self.timing and self.bandwidth and "bytes_moved" in self.stats:
            seconds = self.timing.parts["device"].median / 1e3
            rates["share_of_bandwidth"] = self.stats["bytes_moved"] / seconds / self.bandwidth
        return rates


def write_json(path: Path, results: Sequence[Result], settings: dict[str, Any]) -> None:
    """Save the results so far. The file is replaced whole, so an interruption leaves it valid."""
    report = {
        "gpupipe": VERSION,
        "host": {
            "system": platform.platform(),
            "cores": os.cpu_count(),
            "python": platform.python_version(),
        },
        "settings": settings,
        "results": [asdict(result) | result.rates for result in results],
    }
    partial = path.with_suffix(".partial")
    partial.write_text(json.dumps(report, indent=1) + "\n")
    partial.replace(path)
