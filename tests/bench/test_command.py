import json

import pytest
import typer
from PIL import Image
from typer.testing import CliRunner

import gpupipe as gp
from gpupipe.bench.plan import built_in, choose_backends, choose_shadings, parse_count, short_count
from gpupipe.cli.bench import bench
from tests.formats.files import obj_text

BRIEFLY = ["--seconds", "0.002", "--backend", "numpy", "--size", "64x36"]


def run(*arguments):
    app = typer.Typer()
    app.command()(bench)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output


def test_a_sweep_gives_tables_json_and_charts(tmp_path):
    pytest.importorskip("matplotlib")
    sweep = ["--scene", "scan", "--triangles", "300,1.2k", "--size", "32x18", "--backend", "cpu"]
    output = run(*BRIEFLY, *sweep, "--peer", "none", "--no-switches", "-o", tmp_path)
    assert "scan 1.2k" in output and "Skipped" not in output
    results = json.loads((tmp_path / "bench.json").read_text())["results"]
    assert len(results) == 8
    assert all(result["hardware"] and result["timing"]["frames"] for result in results)
    charts = {path.name for path in tmp_path.glob("*.png")}
    assert charts == {"stages.png", "triangles.png", "pixels.png"}


def test_a_model_is_timed_and_its_name_stays_text(opengl, tmp_path):
    model = tmp_path / "[red]$_$.obj"
    Image.new("L", (2, 2)).save(tmp_path / "bumps.png")  # Which no peer has.
    (tmp_path / "look.mtl").write_text("newmtl rough\nmap_bump bumps.png\n")
    corners = "mtllib look.mtl\nusemtl rough\nv 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nvt 0 0\n"
    model.write_text(corners + "f 1/1 3/1 2/1\nf 1/1 2/1 4/1\nf 1/1 4/1 3/1\nf 2/1 3/1 4/1\n")
    output = run(model, *BRIEFLY, "-o", tmp_path)
    assert "[red]$_$.obj" in output and "--plain" in output
    assert "Skipped" not in run(model, *BRIEFLY, "--plain")


def test_a_point_cloud_is_timed_with_its_peer(opengl, tmp_path):
    model = tmp_path / "cloud.obj"
    model.write_text("v 0 0 0 1 0 0\nv 1 0 0 0 1 0\nv 0 1 1 0 0 1\n")
    output = run(model, *BRIEFLY)
    assert "cloud.obj 3" in output and "Skipped" not in output


def test_a_shading_preset_chooses_its_backend():
    assert choose_backends([], "cpu-shading") == (("cpu",), {})


def test_only_the_cpu_preset_gives_both_shadings():
    output = run(*BRIEFLY, "--preset", "cpu", "--scene", "wall", "--triangles", "12")
    assert "wall 12" in output and "wall/simple 12" in output
    assert choose_shadings([], "cuda") == ["standard"]


def test_a_row_keeps_its_own_size_unless_one_is_given():
    assert built_in("cpu", ["scan"], [], [], 0, False)[0].sizes == [(320, 240)]
    assert built_in("cpu", ["scan"], [], [(8, 8)], 0, False)[0].sizes == [(8, 8)]


def test_an_absent_backend_is_reported_and_skipped(monkeypatch):
    monkeypatch.setattr(gp, "backends", lambda: {"cuda": "no driver", "numpy": None})
    tiny = ["--scene", "scan", "--triangles", "100", "--peer", "none"]
    assert "Skipped cuda: no driver" in run(*BRIEFLY, *tiny, "--backend", "cuda")
    with pytest.raises(gp.BackendError, match="no driver"):
        run(*tiny, "--backend", "cuda")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--scene", "teapot"], "unknown scene"),
        (["--preset", "huge"], "unknown preset"),
        (["--shading", "toon"], "unknown shading"),
        (["--peer", "vulkan"], "unknown peer"),
        (["--backend", "metal"], "unknown backend"),
        (["--triangles", "many"], "not a triangle count"),
        (["--triangles", "0"], "not a triangle count"),
        (["--seconds", "0"], "--seconds"),
        (["model.obj", "--triangles", "1k"], "built-in scenes"),
        (["-o", __file__], "cannot write"),
    ],
)
def test_bad_arguments_name_their_cause(arguments, cause):
    with pytest.raises(gp.Error, match=cause):
        run(*BRIEFLY, *arguments)


@pytest.mark.parametrize("text", ["12", "5k", "250k", "1.5M", "3G"])
def test_counts_round_trip(text):
    assert short_count(parse_count(text)) == text


def test_a_walk_through_a_model(opengl, tmp_path):
    model = tmp_path / "room.obj"
    room = gp.shapes.box()
    model.write_text(obj_text(room.positions, room.triangles))
    assert "Skipped" not in run(model, *BRIEFLY, "--eye", "0.3,0,0", "--target", "-0.4,0,0.1")
