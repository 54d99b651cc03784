"""Times the ray tracer's camera rays beside Embree's, and checks that both hit the same."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from statistics import median
from time import perf_counter
from typing import Any

import numpy as np

import gpupipe as gp
from gpupipe.bench.peers.embree import HITS, PACKET_SIZES, QUALITIES, Embree
from gpupipe.bench.workloads.workload import Workload
from gpupipe.common.arrays import Size

_FRAME_STEP = 7  # Each round moves this far along the camera's path.


@dataclass(frozen=True)
class TracerResult:
    """One contender's results. Times are in milliseconds."""

    name: str
    build_ms: float
    frame_ms: list[float]  # By round.

    @property
    def median_ms(self) -> float:
        """The typical frame."""
        return median(self.frame_ms)


@dataclass(frozen=True)
class Comparison:
    """One scene's results. Agreements are shares of all pixels."""

    ours: TracerResult
    embree: TracerResult | None  # In the way of using it that proved the fastest.
    agrees_with_rasterizer: float
    agrees_with_embree: float | None
    hardware: str

    @property
    def speedup(self) -> float | None:
        """The median over the rounds of Embree's time over ours, which cancels slow spells."""
        if self.embree is None:
            return None
        return float(np.median(np.divide(self.embree.frame_ms, self.ours.frame_ms)))


def agreement(one: gp.Frame, other: gp.Frame | Mapping[str, Any]) -> float:
    """The share of pixels in which both see the same triangle of the same instance, or nothing."""
    same = (one.object_id == other["object_id"]) & (one.triangle_id == other["triangle_id"])
    return float(same.mean())


def compare(
    workload: Workload,
    size: Size,
    backend: str,
    threads: int | None,
    rounds: int,
    with_embree: bool,
) -> Comparison:
    """Trace the same frames with each contender in turn, so that all meet the same noise."""
    scene, camera = workload.scene, workload.camera(0)
    for node in scene.nodes:
        if node.mesh is not None:  # Embree's wheel cannot cull back faces.
            node.material = replace(node.material, double_sided=True)
    tracer = gp.RayTracer(size, backend, outputs=HITS, threads=threads)
    frame = tracer.render(scene, camera)
    rasterized = gp.Renderer(size, backend, outputs=HITS, threads=threads).render(scene, camera)
    runs: dict[str, Callable[[gp.Camera], float]] = {"gpupipe": partial(_time_ours, tracer, scene)}
    build_ms = {"gpupipe": frame.timings["prepare"] + frame.timings["hierarchy"]}

    agrees_with_embree = None
    for quality in QUALITIES if with_embree else ():
        embree = Embree(scene, threads, quality)
        for packet in PACKET_SIZES:
            name = f"{quality}-quality tree, packets of {packet}, threads={embree.threads}"
            runs[name] = partial(_time_embree, embree, size, packet)
            build_ms[name] = embree.build_ms
        agrees_with_embree = agreement(frame, embree.trace(camera, size, max(PACKET_SIZES)))

    times: dict[str, list[float]] = {name: [] for name in runs}
    for turn in range(rounds):
        camera = workload.camera(_FRAME_STEP * turn)
        for name, run in list(runs.items())[:: 1 if turn % 2 else -1]:
            times[name].append(run(camera))
    ours, *theirs = (TracerResult(name, build_ms[name], times[name]) for name in runs)
    fastest = min(theirs, key=lambda one: one.median_ms, default=None)
    return Comparison(
        ours, fastest, agreement(frame, rasterized), agrees_with_embree, tracer.hardware
    )


def _time_ours(tracer: gp.RayTracer, scene: gp.Scene, camera: gp.Camera) -> float:
    start = perf_counter()
    tracer.render(scene, camera)
    return (perf_counter() - start) * 1e3


def _time_embree(embree: Embree, size: Size, packet_size: int, camera: gp.Camera) -> float:
    embree.trace(camera, size, packet_size)
    return embree.trace_ms
