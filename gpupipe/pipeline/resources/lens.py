"""Places a frame's samples for a lens that distorts. The kernels are in kernels/prepare/lens.cu."""

from typing import Any, NamedTuple

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.devices import layouts
from gpupipe.devices.base import Buffer, Device, Launch, Work
from gpupipe.devices.sources import Module
from gpupipe.drawing.lens import Lens
from gpupipe.drawing.settings import Settings
from gpupipe.maths.subpixels import SUBPIXELS

_LENS = Module("prepare/lens.cu")


class LensMap(NamedTuple):
    """Where a lens puts each sample."""

    lens: Lens
    struct: Array
    buffers: dict[str, Buffer]


def sample_grid(settings: Settings, pitch: int, pixels: int) -> dict[str, Any]:
    """The fields of Framebuffer that say where the samples lie, and where they are stored."""
    offsets = np.zeros((2, 32), int)
    offsets[:, : len(settings.offsets)] = np.transpose(settings.offsets)
    return {
        "pitch": pitch,
        "plane_size": pixels,
        "plane_count": len(settings.offsets),
        "sample_count": settings.samples,
        "sample_x": offsets[0],
        "sample_y": offsets[1],
        "supersample": settings.supersample,
    }


def place_samples(
    device: Device, settings: Settings, pitch: int, pixels: int, lens: Lens
) -> LensMap:
    """For planes of `pixels` keys, in rows of `pitch`."""
    (across, down), (width, height) = lens.cells, settings.size
    samples = pixels * len(settings.offsets)
    places = pixels * (settings.samples + (settings.samples > 1))
    buffers = {
        "places": device.allocate(8 * places),
        "cells": device.allocate(4 * ((across + 1) * down + 1), fill=0),
        # A CPU reads whole vectors of these two.
        "sorted_places": device.allocate(4 * samples + 64),
        "sorted_samples": device.allocate(4 * samples + 64),
        "grid": device.upload(lens.grid * SUBPIXELS),
    }
    struct = layouts.struct("LensMap", **buffers, columns=lens.grid.shape[1], step=lens.step)
    grid = sample_grid(settings, pitch, pixels)
    frame = layouts.records("Framebuffer", width=width, height=height, lens=struct, **grid)
    steps = {
        "place_samples": Work(places // pitch, "warp"),
        "scan_cells": Work(down, "thread"),
        "fill_cells": Work(samples, "thread"),
    }
    launches = [
        Launch(_LENS, kernel, [frame, across, down], work) for kernel, work in steps.items()
    ]
    device.stopwatch.add("prepare", device.run(launches))
    return LensMap(lens, struct, buffers)
