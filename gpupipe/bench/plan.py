"""From what the user asked for to the renderers and the workloads to run."""

import importlib.util
import math
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

import gpupipe as gp
from gpupipe.bench.backend import array_module
from gpupipe.bench.harness import PEERS, reason
from gpupipe.bench.workloads import scenes
from gpupipe.bench.workloads.workload import Workload, orbit
from gpupipe.common.arrays import choice
from gpupipe.drawing.lighting import light_table
from gpupipe.scene.materials import Material

_SUFFIXES = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "b": 10**9}
Recipe = tuple[str, Callable[[], Workload]]  # Made only when its turn comes: some are huge.


def parse_count(text: str) -> int:
    """A triangle count such as 5000, 250k or 1.5M."""
    match = re.fullmatch(r"(\d{1,12}(?:\.\d+)?)([kmgb]?)", text.strip().lower())
    count = round(float(match[1]) * _SUFFIXES[match[2]]) if match else 0
    if count < 1:
        raise gp.ArgumentError(f"{text!r} is not a triangle count such as 5000, 250k or 1.5M")
    return count


def short_count(count: float) -> str:
    """The reverse of `parse_count`, to three digits."""
    count = float(f"{count:.3g}")
    for suffix, unit in (("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if count >= unit:
            return f"{count / unit:g}{suffix}"
    return f"{count:g}"


def choose_backends(asked: Sequence[str], preset: str) -> tuple[tuple[str, ...], dict[str, str]]:
    """The backends to run, and why the others that were wanted cannot."""
    problems = gp.backends()
    if not asked:
        named = preset.partition("-")[0]
        asked = [named] if named in problems else ["cuda", "cpu"]
        if named not in problems and problems["cuda"] and problems["cpu"]:
            asked = [*asked, "numpy"]
    wanted = {choice(name, "backend", problems): problems[name] for name in asked}
    absent = {name: problem for name, problem in wanted.items() if problem is not None}
    if len(absent) == len(wanted):
        why = "; ".join(f"{name}: {problem}" for name, problem in absent.items())
        raise gp.BackendError(f"no backend to measure ({why})")
    return tuple(name for name in wanted if name not in absent), absent


def choose_peers(asked: Sequence[str], backends: Sequence[str]) -> tuple[str, ...]:
    """The peers asked for. By default OpenGL, and beside cuda nvdiffrast if it is installed."""
    if not asked:
        rival = "cuda" in backends and importlib.util.find_spec("nvdiffrast") is not None
        return PEERS if rival else ("opengl",)
    names = dict.fromkeys(choice(name, "peer", (*PEERS, "none")) for name in asked)
    return tuple(name for name in names if name != "none")


def why_not_on_gpu() -> str | None:
    """None if CuPy can make scenes. Its own kernels need CUDA headers that ours do without."""
    try:
        scenes.make("scan", 100, xp=array_module(on_gpu=True))
    except Exception as error:
        return reason(error)
    return None


def built_in(
    preset: str, names: Sequence[str], counts: Sequence[int], seed: int, on_gpu: bool
) -> list[Recipe]:
    """The preset's workloads, or just the named ones; at each of `counts`, if there are any."""
    rows = scenes.PRESETS[choice(preset, "preset", scenes.PRESETS)]
    cases: list[tuple[str, int | None]] = []
    for name in dict.fromkeys(names or [name for name, _ in rows]):
        choice(name, "scene", scenes.SCENES)
        sizes = counts or [count for scene, count in rows if scene == name]
        cases += [(name, count) for count in sizes] or [(name, None)]
    xp = array_module(on_gpu)
    return [(name, partial(scenes.make, name, count, seed, xp)) for name, count in cases]


def turntable(path: Path, plain: bool) -> Workload:
    """The user's model, seen from all around. `plain` repaints it so that peers can draw it."""
    scene = gp.load(path)
    if not any(node.mesh and node.mesh.triangle_count for node in scene.nodes):
        raise gp.ArgumentError(f"{path} has nothing to draw")
    if plain:
        _make_plain(scene)
    box = scene.bounds
    radius = float(np.linalg.norm(box[1] - box[0])) / 2 or 1.0
    distance = radius / math.sin(math.radians(24))  # The box's corners may just leave the view.
    return Workload(path.name, scene, orbit(box.mean(axis=0), distance, 20, 1.01 * radius))


def _make_plain(scene: gp.Scene) -> None:
    """Opaque Blinn-Phong surfaces and unlit points, under lights that every peer has."""
    paints: dict[Material, Material] = {}
    for node in scene.nodes:
        if node.mesh and node.mesh.is_surface:
            old = node.material
            if old not in paints:
                paints[old] = gp.BlinnPhong(old.linear_color[:3], double_sided=old.double_sided)
            node.mesh.colors, node.material = None, paints[old]
        elif node.mesh:
            node.material = gp.Unlit(node.material.linear_color[:3])
    if light_table(list(scene.nodes)).is_rich:
        for node in scene.nodes:
            if node.light and not node.children:
                scene.remove(node)
