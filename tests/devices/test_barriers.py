"""Take any barrier out of the renderer's kernels, and simt finds the race."""

import dataclasses
import re
import shutil

import pytest

import gpupipe as gp
from gpupipe.bench.workloads import scenes
from gpupipe.devices import base
from gpupipe.devices.simt.device import SimtDevice
from gpupipe.devices.sources import KERNELS
from gpupipe.errors import KernelFault
from tests.support import AHEAD, quad, renderer, scene_of

BARRIER = re.compile(r"__sync(?:warp|threads)\(\);")
NOT_NEEDED = {
    *[("raster/raster.cuh", index) for index in range(3)],  # They gather lanes, for speed.
    ("prepare/split.cuh", 4),  # Up to the next barrier, a thread reads only what it wrote.
    ("prepare/meshlets.cu", 2),  # The next group writes nothing that is in use before its first.
}
BARRIERS = [
    (path.relative_to(KERNELS).as_posix(), index)
    for path in sorted(KERNELS.glob("*/*.cu*"))
    if path.parent.name != "lab"
    for index in range(len(BARRIER.findall(path.read_text())))
]


def globe(segments):
    sphere = gp.shapes.sphere(segments)
    mesh = gp.Mesh(sphere.positions, sphere.triangles)
    return scene_of((mesh, None, gp.transform((0, 0, -2))), quad(z=-3, scale=9))


def draw_a_globe():
    made = renderer("simt", (128, 96), tuning={"occlusion_meshlets": 0})
    for _ in range(2):
        made.render(globe(100), AHEAD)


def draw_with_samples():
    workload = scenes.make("instances", 20_000)
    made = gp.Renderer((96, 64), "simt", samples=4)
    for frame in range(2):
        made.render(workload.scene, workload.camera(frame))


def climb_the_ladder():
    gp.lab.climb("simt", (64, 48), 600)


FRAMES = {"ladder": [climb_the_ladder]}
USUAL = [draw_a_globe, draw_with_samples]


@pytest.mark.parametrize("draw", [*USUAL, climb_the_ladder])
def test_the_kernels_are_clean_as_they_stand(monkeypatch, draw):
    launched, launch = set(), SimtDevice._launch
    monkeypatch.setattr(
        SimtDevice, "_launch", lambda self, one: (launched.add(one.kernel), launch(self, one))
    )
    draw()
    assert "build_meshlets" in launched


@pytest.mark.slow
@pytest.mark.parametrize("file, index", [one for one in BARRIERS if one not in NOT_NEEDED])
def test_simt_notices_a_missing_barrier(tmp_path, monkeypatch, file, index):
    root = shutil.copytree(KERNELS, tmp_path / "kernels")
    text = (root / file).read_text()
    barrier = list(BARRIER.finditer(text))[index]
    (root / file).write_text(text[: barrier.start()] + text[barrier.end() :])
    compile = SimtDevice._compile
    monkeypatch.setattr(
        SimtDevice,
        "_compile",
        lambda self, module: compile(self, dataclasses.replace(module, root=root)),
    )
    monkeypatch.setattr(base, "_LOADED", {})
    with pytest.raises(KernelFault, match="race in"):
        for draw in FRAMES.get(file.partition("/")[0], USUAL):
            draw()
