"""From what the user asked for to the renderers and the workloads to run."""

import importlib.util
import math
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

import gpupipe as gp
from gpupipe.bench.backend import array_module
from gpupipe.bench.harness import PEERS, reason
from gpupipe.bench.workloads import scenes
from gpupipe.bench.workloads.simple import remove_lights, repaint
from gpupipe.bench.workloads.workload import Workload, orbit, walk
from gpupipe.common.arrays import Array, Size, choice, finite
from gpupipe.drawing.lighting import light_table

_SUFFIXES = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "b": 10**9}
SHADINGS = ("standard", "simple")


class Case(NamedTuple):
    """A workload, and the picture sizes at which to time it."""

    name: str
    make: Callable[[], Workload]  # Called only when its turn comes: some are huge.
    sizes: Sequence[Size]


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


def choose_shadings(asked: Sequence[str], preset: str) -> Sequence[str]:
    """The shadings asked for. By default the scenes' own, and for the cpu preset both."""
    usual = SHADINGS if preset == "cpu" else ("standard",)
    return [choice(name, "shading", SHADINGS) for name in asked or usual]


def built_in(
    preset: str,
    names: Sequence[str],
    counts: Sequence[int],
    sizes: Sequence[Size],
    seed: int,
    on_gpu: bool,
) -> list[Case]:
    """The preset's rows, or those of the named scenes. Any `counts` and `sizes` replace theirs."""
    rows = scenes.PRESETS[choice(preset, "preset", scenes.PRESETS)]
    xp = array_module(on_gpu)
    cases = []
    for name in dict.fromkeys(names or [row.scene for row in rows]):
        choice(name, "scene", scenes.SCENES)
        asked = [scenes.Row(name, count) for count in counts]
        listed = [row for row in rows if row.scene == name]
        for row in asked or listed or [scenes.first_row(name)]:
            make = partial(scenes.make, name, row.triangles, seed, xp)
            cases.append(Case(name, make, sizes or [row.size]))
    return cases


def parse_point(text: str) -> Array:
    """A point such as 9,1.8,-0.3."""
    try:
        numbers = [float(part) for part in text.split(",")]
    except ValueError:
        raise gp.ArgumentError(f"{text!r} is not a point such as 9,1.8,-0.3") from None
    return finite(numbers, f"the point {text!r}", (3,))


def model_file(
    path: Path, plain: bool, eye: Array | None = None, target: Array | None = None
) -> Workload:
    """The user's model, from all around or on a walk from `eye` towards `target`.

    `plain` repaints it so that any peer can draw it.
    """
    scene = gp.load(path)
    if not any(node.mesh and node.mesh.triangle_count for node in scene.nodes):
        raise gp.ArgumentError(f"{path} has nothing to draw")
    if plain:
        repaint(scene, gp.BlinnPhong)
        if light_table(list(scene.nodes)).is_rich:
            remove_lights(scene)
    box = scene.bounds
    radius = float(np.linalg.norm(box[1] - box[0])) / 2 or 1.0
    middle = box.mean(axis=0)
    if eye is not None:
        far = radius + float(np.linalg.norm(eye - middle))
        return Workload(path.name, scene, walk(eye, middle if target is None else target, far))
    distance = radius / math.sin(math.radians(24))  # The box's corners may just leave the view.
    return Workload(path.name, scene, orbit(middle, distance, 20, 1.01 * radius))
