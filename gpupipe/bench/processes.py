"""Times `gpupipe render` as a whole process, from start to exit, beside a pyrender script."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import NamedTuple

import numpy as np
from PIL import Image

import gpupipe as gp
from gpupipe.bench.peers import batches, pyrender_peer
from gpupipe.bench.workloads import model_files
from gpupipe.bench.workloads.shading import plain_scan


class Cost(NamedTuple):
    """Seconds. `cpu` is of all threads and children, which other programs disturb least."""

    wall: float
    cpu: float


class ProcessTimes(NamedTuple):
    """Medians by contender, and how much of what either picture covers the other covers too."""

    costs: dict[str, Cost]
    overlap: float | None


def scan_files(triangles: int, folder: Path) -> list[Path]:
    """The built-in scan, as an OBJ and as a binary PLY."""
    mesh = plain_scan(triangles, 0)
    grid = model_files.Grid(((mesh.positions + 5) * 1e6).astype(np.int32), mesh.triangles)
    return [model_files.write(grid, kind, folder / "scan") for kind in ("obj", "binary.ply")]


def race(
    model: Path, backend: str, pyrender: Path | None, rounds: int, folder: Path
) -> ProcessTimes:
    """Run each in turn. A first round fills the kernel cache and Mesa's, and does not count."""
    ours, theirs = folder / "gpupipe.png", folder / "pyrender.png"
    jobs = {"gpupipe": (_render(model, backend, ours), dict(os.environ))}
    if pyrender:
        scene = gp.load(model)
        camera = batches.with_planes(gp.Camera.framing(scene.bounds), scene)
        view = json.dumps(pyrender_peer.pose_of(camera).tolist()), camera.near, camera.far
        words = pyrender_peer.command(pyrender, "pyrender_still.py", model, theirs, *view)
        jobs["pyrender"] = words, pyrender_peer.environment()
    runs = [[_time(name, *job) for name, job in jobs.items()] for _ in range(1 + rounds)][1:]
    costs = [Cost(*map(median, zip(*one, strict=True))) for one in zip(*runs, strict=True)]
    return ProcessTimes(
        dict(zip(jobs, costs, strict=True)), _overlap(ours, theirs) if pyrender else None
    )


def cold(model: Path, backend: str, folder: Path) -> Cost:
    """One run with an empty kernel cache, which `folder` is to hold."""
    words = _render(model, backend, folder / "cold.png")
    return _time("gpupipe", words, {**os.environ, "GPUPIPE_CACHE": str(folder)})


def _render(model: Path, backend: str, out: Path) -> list[str]:
    options = ["--backend", backend, "-o", str(out), "--", str(model)]
    return [sys.executable, "-m", "gpupipe", "render", *options]


def _time(name: str, words: list[str], variables: Mapping[str, str]) -> Cost:
    variables = {**variables, "PYTHONDONTWRITEBYTECODE": ""}  # As after an ordinary install.
    start, before = perf_counter(), os.times()
    done = subprocess.run(words, env=variables, capture_output=True, text=True, check=False)
    wall, after = perf_counter() - start, os.times()
    if done.returncode:
        why = done.stderr.splitlines() or [f"exit code {done.returncode}"]
        raise gp.Error(f"{name} failed: {why[-1]}")
    children = after.children_user + after.children_system
    return Cost(wall, children - before.children_user - before.children_system)


def _overlap(*pictures: Path) -> float:
    one, other = (np.asarray(Image.open(path).getchannel("A")) > 0 for path in pictures)
    return float((one & other).sum() / max(1, (one | other).sum()))
