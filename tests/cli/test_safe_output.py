"""What a command writes takes no input's place, and what it prints steers no terminal."""

import os
import signal
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import gpupipe as gp
from gpupipe.common.images import read_image
from tests.cli.test_commands import ROOT, TRIANGLE, run
from tests.formats.files import Gltf, image_bytes

SMALL = "--size", "16x12", "--backend", "numpy"


def render(*arguments):
    return run(sys.executable, "-m", "gpupipe", "render", *arguments, *SMALL)


@pytest.fixture
def model(tmp_path):
    (tmp_path / "m.obj").write_text(
        "mtllib m.mtl\nusemtl m\nvt 0 0\n" + TRIANGLE[:-6] + "1/1 2/1 3/1\n"
    )
    (tmp_path / "m.mtl").write_text("newmtl m\nmap_Kd m.png\nmap_Ks shine.gif\n")
    for name, kind in ("m.png", "PNG"), ("shine.gif", "GIF"), ("sky.png", "PNG"):
        (tmp_path / name).write_bytes(image_bytes(kind=kind))
    (tmp_path / "link.png").symlink_to("m.png")
    return tmp_path / "m.obj"


@pytest.mark.parametrize(
    "more",
    ["-o m.png", "-o link.png", "-o shine.gif --turntable", "-o sky.png --background sky.png"],
)
def test_the_command_replaces_no_file_that_it_read(model, more):
    before = {path: path.read_bytes() for path in model.parent.iterdir()}
    done = render(model, *(model.with_name(w) if "." in w else w for w in more.split()))
    assert done.returncode == 1 and "files that were read" in done.stderr
    assert {path: path.read_bytes() for path in model.parent.iterdir()} == before


def test_nor_does_python(model):
    scene = gp.load(model)
    scene.add(gp.shapes.plane(), gp.Unlit(texture=model.with_name("sky.png")))
    frame = gp.render(scene, size=(8, 8), backend="numpy")
    for name in ("m.png", "sky.png"):
        with pytest.raises(gp.FileError, match="files that were read"):
            frame.save(model.with_name(name))
        assert Image.open(model.with_name(name)).size == (2, 2)


def test_a_program_may_feed_on_its_own_pictures(model):
    scene, path = gp.load(model), model.with_name("loop.png")
    gp.render(scene, size=(8, 8), backend="numpy").save(path)
    gp.render(scene, size=(4, 4), backend="numpy", background=path).save(path)
    assert Image.open(path).size == (4, 4)


def test_a_killed_video_leaves_nothing(tmp_path):
    pytest.importorskip("av")
    code = """
import sys, time, gpupipe as gp
scene = gp.Scene()
scene.add(gp.shapes.box())
def stall(done, total):
    if done == 9:
        print("midway", flush=True)
        time.sleep(100)
gp.render_video(gp.Renderer((32, 32), "numpy"), scene, sys.argv[1], turntable=True, progress=stall)
"""
    command = [sys.executable, "-c", code, tmp_path / "turn.mp4"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "midway\n"
        process.send_signal(signal.SIGKILL)
    assert not list(tmp_path.iterdir())


def test_outputs_are_saved_as_exr(model):
    exr = pytest.importorskip("OpenEXR")
    frame = gp.render(gp.load(model), size=(8, 6), backend="numpy", background="#808080")
    frame.save(model.with_name("d.exr"), output="depth")
    stored = exr.File(str(model.with_name("d.exr"))).channels()["Z"].pixels
    np.testing.assert_array_equal(stored, frame.depth)
    frame.save(model.with_name("c.exr"))
    assert read_image(model.with_name("c.exr"))[0, 0] == pytest.approx([0.2159] * 3 + [1], 1e-3)


def test_names_print_under_any_encoding(tmp_path):
    file = Gltf().show()
    lens = file.add("cameras", type="perspective", perspective={"yfov": 1, "znear": 1})
    file.add("nodes", camera=lens, name="正面")
    (path := tmp_path / "模型.glb").write_bytes(file.glb())
    env = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = run(sys.executable, "-m", "gpupipe", "info", path, env=env)
    assert done.returncode == 0 and r"\u6b63\u9762" in done.stdout


def test_points_are_called_points_and_escapes_go_nowhere(tmp_path):
    (tmp_path / "cloud.obj").write_text(TRIANGLE[:-8])
    done = render(tmp_path / "cloud.obj", "-o", tmp_path / "\x1b[2Ja.png")
    assert ": 3 points at" in done.stdout and "\x1b" not in done.stdout + done.stderr
