"""Times many views of one model, as a dataset needs them, and checks them against pyrender's."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

import numpy as np

import gpupipe as gp
from gpupipe.bench.peers.pyrender_peer import DIFFUSE_SHARE, Lap
from gpupipe.bench.results import Agreement
from gpupipe.bench.workloads.shading import CLAY, plain_scan
from gpupipe.common.arrays import Array
from gpupipe.scene.materials import Material

PEER_OUTPUTS = ("color", "depth", "object_id")
_FOV = 40
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))


class Match(NamedTuple):
    """The shares of a view that agree: of blocks for colour, and else of pixels."""

    color: float
    depth: float  # Within 1%. pyrender's is that of a sample, and not of the pixel's centre.
    object_id: float

    @staticmethod
    def of(ours: gp.Frame, theirs: dict[str, Array]) -> "Match":
        return Match(
            Agreement.of(ours.color, theirs["color"]).blocks,
            float(np.isclose(ours.depth, theirs["depth"], rtol=0.01, atol=0).mean()),
            float((ours.object_id == theirs["object_id"]).mean()),
        )

    @property
    def is_enough(self) -> bool:
        return min(self) >= 0.97


@dataclass
class Times:
    """Seconds for all the views."""

    ours: list[float]  # By renderer.
    device: list[float]
    laps: list[Lap] = field(default_factory=list)  # pyrender's.
    matches: list[Match] = field(default_factory=list)  # Of each lap's first view.


def studio(model: Path | None, triangles: int) -> gp.Scene:
    """The model's surfaces, or else the scan, in the plain PBR and light that pyrender has too."""
    scene = gp.Scene()
    if model is None:
        scene.add(plain_scan(triangles, 0), _matt(CLAY))
    for node in gp.load(model).nodes if model else ():
        if node.mesh and node.mesh.is_surface and node.mesh.triangle_count:
            node.mesh.colors = None
            places = np.tile(np.eye(4), (node.instance_count, 1, 1))
            places[:, :3] = node.world_transforms()
            scene.add(node.mesh, _matt(node.material), places)
    if not scene.triangle_count:
        raise gp.ArgumentError(f"{model} has no triangles to draw")
    scene.add(gp.AmbientLight(intensity=0))  # Ours would glint at grazing angles, and its not.
    scene.add(gp.DirectionalLight((0.7, -0.65, -0.45), intensity=2.5))
    scene.add(gp.DirectionalLight((-0.7, -0.2, 0.45), intensity=1))
    return scene


def around(scene: gp.Scene, count: int) -> gp.Cameras:
    """Views from all over the upper half of a sphere. Each is far from the one before."""
    low, high = scene.bounds
    radius = float(np.linalg.norm(high - low)) / 2 or 1.0
    distance = radius / math.sin(math.radians(0.85 * _FOV))  # The box's corners leave the view.
    rise, turn = 0.9 * (np.arange(count) + 0.5) / count, _GOLDEN_ANGLE * np.arange(count)
    level = np.sqrt(1 - rise**2)
    eyes = distance * np.column_stack([level * np.sin(turn), rise, level * np.cos(turn)])
    planes = {"near": distance - 1.01 * radius, "far": distance + 1.01 * radius}
    return gp.Cameras.perspective((low + high) / 2 + eyes, (low + high) / 2, fov_y=_FOV, **planes)


def measure(
    renderers: Sequence[gp.Renderer],
    scene: gp.Scene,
    cameras: gp.Cameras,
    chunk: int,
    download: bool,
    peer: Callable[[int, int], Lap] | None,
) -> Times:
    """Draw every view with each renderer. They take turns by chunks, to meet the same noise."""

    def draw(renderer: gp.Renderer, first: int) -> gp.Frames:
        frames = renderer.render(scene, cameras[first : first + chunk])  # This waits for them.
        for output in frames.outputs if download else ():
            frames[output]
        return frames

    for renderer in renderers:  # Compiles and uploads, and grows the queues.
        draw(renderer, 0)
    if peer:
        peer(0, 1)
    times = Times([0.0] * len(renderers), [0.0] * len(renderers))
    for first in range(0, len(cameras), chunk):
        if peer:
            times.laps.append(peer(first, min(first + chunk, len(cameras))))
        for number, renderer in enumerate(renderers):
            start = perf_counter()
            frames = draw(renderer, first)
            times.ours[number] += perf_counter() - start
            times.device[number] += frames.device_ms / 1e3
            if peer and renderer is renderers[-1]:
                times.matches.append(Match.of(frames[0], times.laps[-1].first))
            del frames  # Or two chunks would be in memory at once.
    return times


def _matt(material: Material) -> gp.PBR:
    """Only when fully rough do both take the same share of microfacets to be masked."""
    color = material.linear_color[:3].clip(0, DIFFUSE_SHARE)
    return gp.PBR(color, roughness=1, double_sided=material.double_sided)
