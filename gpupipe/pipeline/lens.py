"""Places a frame's samples for a lens that distorts. The kernels are in kernels/prepare/lens.cu."""

from typing import Any

from gpupipe.devices import layouts
from gpupipe.devices.base import Device, Launch, Work
from gpupipe.devices.sources import Module
from gpupipe.drawing.lens import Lens
from gpupipe.maths.subpixels import SUBPIXELS

LENS_BUFFERS = ("lens_places", "lens_cells", "sorted_places", "sorted_samples", "lens_grid")
_LENS = Module("prepare/lens.cu")


def place_samples(device: Device, image: dict[str, Any], lens: Lens) -> dict[str, Any]:
    """Pipeline's fields for this lens, given those that describe the image."""
    (across, down), pixels = lens.cells, image["plane_size"]
    samples = pixels * image["plane_count"]
    places = pixels * (image["sample_count"] + (image["sample_count"] > 1))
    fields = {
        "lens_places": device.allocate(8 * places),
        "lens_cells": device.allocate(4 * ((across + 1) * down + 1), fill=0),
        "sorted_places": device.allocate(4 * samples + 64),  # A CPU reads whole vectors of them.
        "sorted_samples": device.allocate(4 * samples),
        "lens_grid": device.upload(lens.grid * SUBPIXELS),
        "lens_columns": lens.grid.shape[1],
        "lens_step": lens.step,
    }
    arguments = [layouts.records("Pipeline", **image | fields), across, down]
    steps = {
        "place_samples": Work(places // image["pitch"], "warp"),
        "scan_cells": Work(down, "thread"),
        "fill_cells": Work(samples, "thread"),
    }
    launches = [Launch(_LENS, kernel, arguments, work) for kernel, work in steps.items()]
    device.stopwatch.add("prepare", device.run(launches))
    return fields
