"""Turns a frame's counters into its statistics."""

import math
from collections import Counter
from typing import NamedTuple

from gpupipe.devices import layouts
from gpupipe.devices.base import Device
from gpupipe.drawing.settings import Report, Settings
from gpupipe.pipeline.resources.counters import Counters
from gpupipe.pipeline.resources.tables import SceneTables
from gpupipe.pipeline.resources.workspace import QUEUES


class Facts(NamedTuple):
    """What stays the same from one replay to the next."""

    triangles: int
    geometry_bytes: int
    device_bytes: int
    image_bytes: int  # Keys written and read, and outputs written.
    raster_bytes: float  # What Vertex and Raster read for each triangle, on average.

    @staticmethod
    def of(tables: SceneTables, settings: Settings, device: Device) -> "Facts":
        """The facts for this scene."""
        batches = tables.geometry.batches
        outputs = sum(map(settings.nbytes, settings.outputs))
        return Facts(
            tables.draws.triangle_count,
            sum(batch.shape_bytes for batch in batches),
            device.memory.held,
            16 * math.prod(settings.size) * len(settings.offsets) + outputs,
            sum(batch.raster_bytes for batch in batches)
            / max(sum(b.triangle_count for b in batches), 1),
        )


def make_report(counters: Counters, words: bytes, facts: Facts, views: range) -> Report:
    """Of some views of a batch. See docs/interface.md for what each number means."""
    counts: Counter[str] = Counter()
    totals = counters.rows(words)[views.start : views.stop].sum(axis=0).tolist()
    for name, total in zip(counters.names, totals, strict=True):
        counts[name] += total
    queued = sum(
        counts[queue] * layouts.dtype(item).itemsize
        for queue, buffers in QUEUES.items()
        for item in buffers.values()
    )
    drawn = round(counts["triangles"] * facts.raster_bytes)
    stats = {
        "triangles": facts.triangles * len(views),
        "triangles_after_culling": counts["triangles"],
        "clusters_after_culling": counts["meshlets"],
        "clipped_triangles": counts["unclipped"],
        "medium_triangles": counts["medium"],
        "large_triangles": counts["large"] + counts["large_binned"],
        "blended_fragments": counts["layers"] - counts["unused_layers"],
        "covered_pixels": counts["covered_pixels"],
        "geometry_bytes": facts.geometry_bytes,
        "device_bytes": facts.device_bytes,
        "bytes_moved": facts.image_bytes * len(views) + drawn + 2 * queued,
    }
    share = len(views) / counters.views
    return Report(
        [(stage, kernel, ms * share) for stage, kernel, ms in counters.times(words)], stats
    )
