"""pyrender as a peer. Its pins are old, so it runs in a Python of its own, through EGL."""

import json
import math
import os
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

import gpupipe as gp
from gpupipe.bench.peers import batches
from gpupipe.common.arrays import Array, Size
from gpupipe.common.color import linear_to_srgb, parse_color
from gpupipe.drawing.draws import DrawList

# Opaque, since pyrender's alpha is premultiplied and ours is not. And grey, since it averages
# samples after encoding them, which shows most where light meets dark.
BACKGROUND = "#606060"
DIFFUSE_SHARE = 0.96  # It takes the 4% that a surface reflects off the base colour twice.
_GAMMA = 2.2  # pyrender encodes with a plain power, and not with sRGB's curve.
_REMEDY = "docs/performance.md says how to install it"


class Lap(NamedTuple):
    """Some views by pyrender: the seconds of its two passes, and the outputs of the first view."""

    hardware: str
    color_seconds: float  # Depth comes with it.
    id_seconds: float
    first: dict[str, Array]


def command(python: Path, script: str, *arguments: object) -> list[str]:
    """What runs one of our pyrender scripts. -I keeps our modules off its path."""
    if not os.access(python, os.X_OK) or python.is_dir():
        raise gp.ArgumentError(f"{python} is not a program: name a Python that has pyrender")
    return [str(python), "-I", str(Path(__file__).with_name(script)), *map(str, arguments)]


def environment() -> dict[str, str]:
    """The variables with which pyrender needs no display."""
    return {**os.environ, "PYOPENGL_PLATFORM": "egl"}


def pose_of(camera: gp.Camera) -> Array:
    """(4,4) from OpenGL's camera space to the world."""
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = camera.rotation.T * (1, -1, -1), camera.eye
    return pose


@contextmanager
def drawing(
    python: Path, scene: gp.Scene, cameras: gp.Cameras, size: Size
) -> Iterator[Callable[[int, int], Lap]]:
    """Start pyrender on a scene of `views.studio`. Gives a function that draws a range of views."""
    with TemporaryDirectory(prefix="gpupipe-") as name, Path(name, "log").open("w") as log:
        folder, pipe = Path(name), subprocess.PIPE
        _write_job(folder, DrawList(scene), cameras, size)
        words = command(python, "pyrender_views.py", folder)
        with subprocess.Popen(words, 0, None, pipe, pipe, log, env=environment()) as peer:

            def draw(first: int, last: int) -> Lap:
                assert peer.stdin and peer.stdout
                if peer.poll() is None:
                    peer.stdin.write(b"%d %d\n" % (first, last))
                if not (answer := peer.stdout.readline()):
                    why = Path(log.name).read_text().splitlines() or ["it said nothing"]
                    raise gp.BackendError(f"pyrender failed ({why[-1]}): {_REMEDY}")
                with np.load(folder / "view.npz") as saved:
                    outputs = dict(saved)
                light = (outputs["color"][..., :3] / 255) ** _GAMMA
                outputs["color"][..., :3] = np.rint(255 * linear_to_srgb(light))
                hardware, color_seconds, id_seconds = json.loads(answer)
                return Lap(hardware, color_seconds, id_seconds, outputs)

            yield draw


def _write_job(folder: Path, draws: DrawList, cameras: gp.Cameras, size: Size) -> None:
    pairs = np.column_stack([draws.mesh_index, draws.material_index])
    pairs, meshes = np.unique(pairs, axis=0, return_inverse=True)
    places = np.tile(np.eye(4), (len(meshes), 1, 1))
    places[:, :3] = draws.transforms
    lights, camera = draws.lights, cameras[0]
    arrays = {
        "places": places,
        "poses": np.array([pose_of(one) for one in cameras]),
        "suns": np.array([pose_of(gp.Camera.perspective(p[:3], (0, 0, 0))) for p in lights.places]),
    }
    paints = []
    for number, (mesh, material) in enumerate(pairs):
        names = (f"{name}{number}" for name in ("positions", "normals", "indices"))
        arrays |= zip(names, batches.mesh_arrays(draws.meshes[mesh]), strict=True)
        paint = draws.materials[material]
        assert isinstance(paint, gp.PBR)
        paints.append(
            {
                "baseColorFactor": [
                    *(paint.linear_color[:3] / DIFFUSE_SHARE).clip(0, 1).tolist(),
                    1.0,
                ],
                "metallicFactor": paint.metallic,
                "roughnessFactor": paint.roughness,
                "doubleSided": paint.double_sided,
            }
        )
    fov = 2 * math.atan(size[1] / 2 / camera.intrinsics(size).fy)
    job = {
        "size": size,
        "lens": {"yfov": fov, "znear": camera.near, "zfar": camera.far},
        "background": (parse_color(BACKGROUND) ** (1 / _GAMMA)).tolist(),
        "suns": lights.powers[:, 0].tolist(),
        "paints": paints,
        "meshes": meshes.tolist(),
    }
    (folder / "job.json").write_text(json.dumps(job))
    np.savez(folder / "job.npz", allow_pickle=False, **arrays)
