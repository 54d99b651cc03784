"""`bench-views` and `bench-start`. The tests with pyrender need $GPUPIPE_PYRENDER, a Python."""

import os
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

import gpupipe as gp
from gpupipe.bench import processes, views
from gpupipe.bench.peers import pyrender_peer
from gpupipe.cli.main import app

SMALL = ["--triangles", "2k", "--backend", "numpy"]


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output


@pytest.fixture
def pyrender():
    return os.environ.get("GPUPIPE_PYRENDER") or pytest.skip("GPUPIPE_PYRENDER is not set")


def test_views_are_timed_without_pyrender(tmp_path):
    model = processes.scan_files(500, tmp_path)[0]
    output = run("bench-views", model, *SMALL, "--views", 5, "--chunk", 2, "--size", "32x24")
    assert "5 views of" in output and output.count("views/s") == 2 and "pyrender" not in output


def test_a_peer_with_other_pictures_does_not_match():
    scene = views.studio(None, 500)
    cameras = views.around(scene, 4)
    renderer = gp.Renderer((64, 48), "numpy", 1, "black", views.PEER_OUTPUTS)

    def peer(first, last):  # Right, but for the second chunk.
        frame = renderer.render(scene, cameras[0])
        return pyrender_peer.Lap("", 1, 1, {name: frame[name] for name in frame.outputs})

    times = views.measure([renderer], scene, cameras, 2, True, peer)
    assert [match.is_enough for match in times.matches] == [True, False]


def test_a_pose_for_pyrender_is_opengls():
    camera = gp.Camera.perspective((1, 2, 3), (0, 1, 0))
    again = gp.Cameras.from_poses([pyrender_peer.pose_of(camera)])[0]
    assert np.allclose(again.rotation, camera.rotation) and np.allclose(again.eye, camera.eye)


def test_a_peer_that_cannot_run_is_named(tmp_path):
    tiny = "bench-views", *SMALL, "--views", 1, "--size", "8x8", "--pyrender"
    with pytest.raises(gp.ArgumentError, match="is not a program"):
        run(*tiny, tmp_path / "missing")
    broken = tmp_path / "python"
    broken.write_text(f"#!{sys.executable}\nimport a_missing_module")
    broken.chmod(0o755)
    with pytest.raises(gp.BackendError, match=r"pyrender failed.*a_missing_module"):
        run(*tiny, broken)


@pytest.mark.slow
def test_pyrender_draws_the_same_views(pyrender):
    output = run("bench-views", "--views", 4, "--chunk", 2, "--pyrender", pyrender)
    assert "as fast" in output and "in 2 views" in output


@pytest.mark.slow
def test_whole_processes_are_timed(tmp_path):
    model = processes.scan_files(500, tmp_path)[1]
    assert "s of processor time" in run("bench-start", model, "--rounds", 1, "--backend", "cpu")


@pytest.mark.slow
def test_a_pyrender_script_draws_the_same_outline(tmp_path, pyrender):
    model = processes.scan_files(500, tmp_path)[1]
    assert "of pyrender's time" in run("bench-start", model, "--rounds", 1, "--pyrender", pyrender)
