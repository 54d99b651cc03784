"""Turns a frame's counters into its statistics."""

import math
from typing import NamedTuple

import numpy as np

from gpupipe.devices import layouts
from gpupipe.devices.base import Device
from gpupipe.pipeline.plan import Tally
from gpupipe.pipeline.tables import SceneTables
from gpupipe.pipeline.workspace import QUEUES
from gpupipe.scene.settings import OUTPUTS, Report, Settings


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
        outputs = sum(
            math.prod(settings.shape(name)) * np.dtype(OUTPUTS[name].dtype).itemsize
            for name in settings.outputs
        )
        return Facts(
            tables.draws.triangle_count,
            sum(batch.shape_bytes for batch in batches),
            device.allocated_bytes,
            16 * math.prod(settings.size) * len(settings.offsets) + outputs,
            sum(batch.raster_bytes for batch in batches)
            / max(sum(b.triangle_count for b in batches), 1),
        )


def make_report(tally: Tally, words: bytes, facts: Facts) -> Report:
    """See docs/interface.md for what each number means."""
    counts = {name: int(values.sum()) for name, values in tally.counts(words).items()}
    queued = sum(
        counts[queue] * layouts.dtype(item).itemsize
        for queue, buffers in QUEUES.items()
        for item in buffers.values()
    )
    drawn = round(counts["triangles"] * facts.raster_bytes)
    stats = {
        "triangles": facts.triangles,
        "triangles_after_culling": counts["triangles"],
        "clusters_after_culling": counts["clusters"],
        "clipped_triangles": counts["unclipped"],
        "medium_triangles": counts["medium"],
        "large_triangles": counts["large"],
        "blended_fragments": counts["layers"] - counts["unused_layers"],
        "covered_pixels": counts["covered_pixels"],
        "geometry_bytes": facts.geometry_bytes,
        "device_bytes": facts.device_bytes,
        "bytes_moved": facts.image_bytes + drawn + 2 * queued,
    }
    return Report(tally.times(words), stats)
