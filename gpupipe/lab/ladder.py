"""The ladder of raster kernels (kernels/ladder/): each rung checked, and timed."""

import math
import statistics
from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from gpupipe import stages
from gpupipe.common.arrays import Array, Size, image_size
from gpupipe.devices import open_device
from gpupipe.devices.base import Device, Launch, Work
from gpupipe.devices.sources import Module
from gpupipe.errors import ArgumentError
from gpupipe.lab.job import Job, snapped_of
from gpupipe.lab.ladder_scenes import ladder_scenes
from gpupipe.reference import raster
from gpupipe.reference.vertex import BOTH_SIDES
from gpupipe.renderer.engines import resolve_backend
from gpupipe.renderer.renderer import Renderer


class Rung(NamedTuple):
    """One idea, and the launches that carry it out: a file, a kernel, and what a worker takes."""

    idea: str
    launches: tuple[tuple[str, str, str], ...]


_MEDIUM = "5_warps.cu", "draw_medium", "warp"
RUNGS = (
    Rung("a thread per pixel", (("1_pixels.cu", "draw_pixels", "pixel"),)),
    Rung("bin into tiles", (("2_tiles.cu", "draw_tiles", "tile"),)),
    Rung("a thread per triangle", (("3_triangles.cu", "draw_triangles", "triangle"),)),
    Rung("step the edges", (("4_steps.cu", "step_triangles", "triangle"),)),
    Rung("warps for big triangles", (("5_warps.cu", "draw_small", "triangle"), _MEDIUM)),
    Rung(
        "tiles for huge triangles",
        (("6_tiers.cu", "sort_by_size", "triangle"), _MEDIUM, ("6_tiers.cu", "draw_large", "tile")),
    ),
    Rung("the renderer's kernels", ()),
)
# Rung 1 would take minutes on a dense scene. Past this many pixels × triangles, it draws an even
# sample of the triangles, and its time is scaled up.
_MOST_PAIRS = {"cuda": 2e11, "cpu": 2e8, "simt": 1e7}
_TILE = 16  # As in tiles.cuh.
_PATIENCE, _MOST_RUNS = 0.3, 15  # Seconds, and runs, for one timing.


@dataclass
class Step:
    """One rung on one scene. `ms` is a median, and is scaled up if `share` is under 1."""

    rung: int
    idea: str
    scene: str
    ms: float
    wrong_pixels: int
    share: float = 1.0  # Of the triangles, that were drawn.


@dataclass
class Climb:
    """All the rungs on all the scenes. It prints as a table."""

    backend: str
    hardware: str
    size: Size
    triangles: dict[str, int]  # By scene.
    steps: list[Step]

    def __str__(self) -> str:
        def row(label: str, cells: list[str]) -> str:
            return f"{label:<28}" + "".join(f"{cell:>14}" for cell in cells)

        lines = [
            f"Raster time in ms at {self.size[0]}x{self.size[1]}, {self.backend}: {self.hardware}",
            row("scene", list(self.triangles)),
            row("triangles", [f"{count:,}" for count in self.triangles.values()]),
        ]
        for number, rung in enumerate(RUNGS, 1):
            steps = [step for step in self.steps if step.rung == number]
            cells = [f"{'~' * (s.share < 1)}{s.ms:,.{3 if s.ms < 10 else 0}f}" for s in steps]
            wrong = sum(step.wrong_pixels for step in steps)
            check = f"WRONG in {wrong:,} pixels" if wrong else "exact"
            lines.append(f"{row(f'{number} {rung.idea}', cells)}   {check}")
        if any(step.share < 1 for step in self.steps):
            lines.append("~ Checked and timed on a sample of the triangles, and scaled up.")
        return "\n".join(lines)

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        printer.text(str(self))


def climb(backend: str = "auto", size: Size = (1280, 720), triangles: int = 100_000) -> Climb:
    """Run every rung on `backend`, at `size`, on the `ladder_scenes` with so many `triangles`."""
    backend, size = resolve_backend(backend), image_size(size)
    if backend == "numpy":
        raise ArgumentError("the ladder is made of kernels: use cuda, cpu or simt, not numpy")
    if not (isinstance(triangles, int) and 100 <= triangles <= 20_000_000):
        raise ArgumentError(f"triangles must be from 100 to 20,000,000, not {triangles!r}")
    device = open_device(backend)
    device.load(Module(f"ladder/{file}") for rung in RUNGS for file, _, _ in rung.launches)
    result = Climb(backend, device.hardware, size, {}, [])
    for name, (scene, camera) in ladder_scenes(triangles).items():
        job = Job(scene, camera, size, "numpy")
        records, ids = job.on_screen(*stages.vertex(job, job.positions))
        keys, result.triangles[name] = _reference_keys(job, records), len(job.triangles)
        for number, rung in enumerate(RUNGS[:-1], 1):
            pairs = math.prod(size) * len(records) if number == 1 else 0
            drawn = records[:: max(1, math.ceil(pairs / _MOST_PAIRS[backend]))]
            share = len(drawn) / len(records)
            ms, found = _draw(device, rung, drawn, size)
            wrong = int((found != (keys if share == 1 else _reference_keys(job, drawn))).sum())
            result.steps.append(Step(number, rung.idea, name, ms / share, wrong, share))
        ms, wrong = _draw_with_renderer(job, backend, keys, ids)
        result.steps.append(Step(len(RUNGS), RUNGS[-1].idea, name, ms, wrong))
    return result


def _reference_keys(job: Job, records: Array) -> Array:
    buffer, count = raster.VisibilityBuffer(job.picture.view, job.size), len(records)
    sides, is_layered = np.full(count, BOTH_SIDES), np.zeros(count, bool)
    buffer.draw_snapped(snapped_of(records), sides, np.arange(count), is_layered)
    return buffer.contents()[0]


def _draw(device: Device, rung: Rung, records: Array, size: Size) -> tuple[float, Array]:
    """The milliseconds that a rung takes, and its keys."""
    count, pixels = len(records), math.prod(size)
    triangles = np.zeros((count, 3, 4), np.int32)  # Triangle, in raster/rules.cuh.
    triangles[..., :2], triangles[..., 2] = records["corners"], records["q"].view(np.int32)
    # Canvas, in ladder/canvas.cuh: six pointers, and then four numbers.
    buffers = [device.upload(triangles), *map(device.allocate, [8 * pixels, *[4, 4 * count] * 2])]
    pointers = np.array([buffer.address for buffer in buffers], np.uint64).view(np.uint32)
    canvas = device.upload(np.r_[pointers, count, records["flip"][0], size].astype(np.uint32))
    work = {
        "pixel": Work(pixels, "thread"),
        "tile": Work(math.prod(-(-side // _TILE) for side in size), "block"),
        "triangle": Work(count, "thread"),
        "warp": Work(count, "warp"),
    }
    launches = [
        Launch(Module(f"ladder/{file}"), kernel, [canvas], work[worker])
        for file, kernel, worker in (("clear.cu", "clear", "pixel"), *rung.launches)
    ]
    device.load(launch.module for launch in launches)
    return _median(lambda: device.run(launches)), device.read(buffers[1], np.uint64, pixels)


def _draw_with_renderer(job: Job, backend: str, keys: Array, ids: Array) -> tuple[float, int]:
    """The time of the renderer's Raster stage, with no culling, and how many pixels are wrong."""
    outputs = "depth", "object_id", "triangle_id"
    renderer = Renderer(job.size, backend, outputs=outputs, culling=False, fuse=False)
    frame, shows = renderer.render(job.scene, job.camera), keys != raster.EMPTY_KEY
    row = ids[np.where(shows, raster.ids_of(keys), 0)]
    depth = raster.DepthRule(job.picture.view).depth(keys[shows] >> raster.ID_BITS)
    wrong = frame.object_id.ravel() != np.where(shows, job.object_id[row], -1)
    wrong |= frame.triangle_id.ravel() != np.where(shows, job.triangle_id[row], -1)
    wrong[shows] |= frame.depth.ravel()[shows] != depth
    ms = _median(lambda: renderer.render(job.scene, job.camera).timings["raster"])
    return ms, int(wrong.sum())


def _median(measure: Callable[[], float]) -> float:
    """Of as many runs as there is patience for. The first is only a warm-up, if others follow."""
    start, times = perf_counter(), [measure()]
    while perf_counter() - start < _PATIENCE and len(times) <= _MOST_RUNS:
        times.append(measure())
    return statistics.median(times[1:] or times)
