"""Helpers that many tests share."""

import dataclasses
import shlex
import time
import warnings

import numpy as np

import gpupipe as gp
from gpupipe.devices.cxx import find_compiler
from gpupipe.drawing.settings import OUTPUTS

ALL = tuple(OUTPUTS)
EXACT = ("depth", "object_id", "triangle_id")
AHEAD = gp.Camera.perspective((0, 0, 0), (0, 0, -1), fov_y=90)


def renderer(backend, size=(48, 32), outputs=ALL, tuning=None, **options):
    made = gp.Renderer(size, backend, outputs=outputs, **options)
    if tuning and backend != "numpy":
        made._engine.tuning = dataclasses.replace(made._engine.tuning, **tuning)
        made._engine.reset()
    return made


def quietly(made, scene, camera):
    """Render a frame that may well be empty."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "nothing shows")
        return made.render(scene, camera)


def draw(backend, scene, camera=AHEAD, size=(48, 32), **options):
    return quietly(renderer(backend, size, **options), scene, camera)


def scene_of(*items):
    """Each item is a mesh, a light, or the arguments of Scene.add."""
    scene = gp.Scene()
    for item in items:
        scene.add(*item) if isinstance(item, tuple) else scene.add(item)
    return scene


def soup(*corners):
    """A mesh of loose triangles."""
    positions = np.reshape(corners, (-1, 3))
    return gp.Mesh(positions, np.arange(len(positions)).reshape(-1, 3))


def quad(material=None, z=-2, scale=1, rotate=(0, 0, 0), at=(0, 0)):
    return gp.shapes.plane(), material, gp.transform((*at, z), rotate, scale)


def pixel_camera(size):
    """World (x, -y) is the image's (x, y), and depth is -z."""
    middle = size[0] / 2, -size[1] / 2
    return gp.Camera.orthographic((*middle, 0), (*middle, -1), height=size[1])


def assert_same_frame(frame, expected):
    """What the raster rules promise of two backends."""
    for name in frame.outputs:
        if name in EXACT:
            np.testing.assert_array_equal(frame[name].view("u4"), expected[name].view("u4"), name)
        elif name == "barycentric":
            np.testing.assert_array_equal(frame[name], expected[name], name)
        elif name == "color":
            np.testing.assert_allclose(frame.color.astype(int), expected.color, 0, 1, err_msg=name)
        else:
            np.testing.assert_allclose(frame[name], expected[name], 3e-3, 1e-4, False, name)


def assert_identical(frame, expected):
    for name in frame.outputs:
        np.testing.assert_array_equal(frame[name], expected[name], name)


def wrap_compiler(folder, monkeypatch, commands):
    """A cold cache, and a compiler that first runs shell commands, which may use $output."""
    script = folder / "compiler.sh"
    script.write_text(
        "for output; do :; done\n"  # The last argument, which is - when it is asked who it is.
        f'if [ "$output" != - ]; then {commands}; fi\n'
        f'exec {shlex.join(find_compiler().command)} "$@"\n'
    )
    monkeypatch.setenv("CXX", shlex.join(["sh", str(script)]))
    monkeypatch.setenv("GPUPIPE_CACHE", str(folder / "cache"))


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)
