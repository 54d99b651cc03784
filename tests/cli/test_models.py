"""The commands that open model files."""

import sys

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

import gpupipe as gp
from gpupipe.bench.workloads import model_files
from gpupipe.cli import options, progress
from gpupipe.cli.main import app
from tests.formats.files import SQUARE, Gltf, world_corners

ERASE_LINE = "\x1b[2K"


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output


@pytest.fixture
def model(tmp_path):
    """A wall, and before it a small square that slides to the right. A camera faces them."""
    file = Gltf()
    white, red = (
        file.add("materials", pbrMetallicRoughness={"metallicFactor": 0, "baseColorFactor": color})
        for color in ([0.8, 0.8, 0.8, 1], [1, 0, 0, 1])
    )
    file.show(SQUARE * 4 - (2, 2, 0.5), mode=6, material=white).show(SQUARE, mode=6, material=red)
    lens = file.add("cameras", type="orthographic", orthographic={"ymag": 2})
    file.add("nodes", camera=lens, translation=[0, 0, 5], name="front")
    file.animate(1, "translation", [0, 2], [[-2, 0, 0], [1, 0, 0]])
    file.json["animations"][0]["name"] = "[red]slide\x1b[2J"
    (tmp_path / "m.glb").write_bytes(file.glb())
    return tmp_path / "m.glb"


@pytest.fixture
def picture(model):
    def picture(*more, camera="front"):
        out = model.with_suffix(".png")
        fixed = ["--size", "32x32", "--backend", "numpy", "--samples", 1, "--camera", camera]
        run("render", model, "-o", out, *fixed, *more)
        return np.asarray(Image.open(out)).astype(int)

    return picture


@pytest.mark.parametrize(("more", "left"), [((), 16), (("--clip", 0), 0), (("--time", 2), 24)])
def test_time_poses_the_model(picture, more, left):
    row = picture(*more, camera=0)[12]
    assert np.flatnonzero(row[:, 0] > row[:, 1] + 50).tolist() == list(range(left, left + 8))


def test_exposure_and_tone_mapping(picture):
    plain, rolled, clipped = (
        picture(*more)[28, 4, 0]
        for more in ((), ("--exposure", 3), ("--exposure", 3, "--tone-mapping", "none"))
    )
    assert plain < rolled < clipped == 255


def test_shadows_fall_away_from_the_key_light(picture):
    wall = picture("--shadows")[..., 1]
    assert wall[18, 23] < wall[4, 4] - 30


@pytest.mark.parametrize(
    ("more", "problem"),
    [
        (["--camera", "back"], "no camera 'back': choose from 0 'front'"),
        (["--clip", "3"], "no animation '3'"),
        (["--lights", "all"], "unknown lights"),
        (["--tone-mapping", "aces"], "unknown tone mapping"),
    ],
)
def test_a_wrong_choice_lists_the_right_ones(picture, more, problem):
    with pytest.raises(gp.ArgumentError, match=problem):
        picture(*more)


def test_info_gives_names_as_plain_text(model):
    lines = [" ".join(line.split()) for line in run("info", model).splitlines()]
    assert {"triangles 4", "size 4 x 4 x 0.5", "materials 2 PBR", "camera 0 front"} <= set(lines)
    assert "animation 0 [red]slide [2J, 2 s" in lines


@pytest.mark.parametrize(("is_terminal", "patience"), [(True, 0), (True, 60), (False, 0)])
def test_only_a_long_load_on_a_terminal_shows_progress(
    model, capsys, monkeypatch, is_terminal, patience
):
    monkeypatch.setattr(progress, "PATIENCE", patience)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    monkeypatch.setenv("TERM", "xterm")
    options.load_model(model, None, "y", "auto")
    shown = capsys.readouterr().err
    assert (
        "33%" in shown and shown.endswith(ERASE_LINE) if is_terminal and not patience else not shown
    )


@pytest.mark.parametrize("kind", model_files.FORMATS)
def test_the_benchmarks_files_hold_its_grid(tmp_path, kind):
    grid = model_files.Grid.of(300)
    corners = world_corners(gp.load(model_files.write(grid, kind, tmp_path / "grid"), up="y"))
    expected = grid.positions[grid.triangles]
    if kind in ("las", "laz"):  # A point in the middle of each triangle, in whole millionths.
        np.testing.assert_allclose(corners[:, 0], expected.mean(axis=1), rtol=0, atol=2e-6)
    else:  # Assimp rounds a decimal's whole part and its fraction apart.
        ulps = int(kind in ("dae", "text.fbx"))
        np.testing.assert_array_max_ulp(corners.astype(np.float32), expected, ulps)


def test_bench_load_prints_a_row_of_measurements():
    table = run("bench-load", "--triangles", "20k", "--formats", "obj", "--seconds", 0)
    kind, triangles, _, _, seconds, _, peak, *_ = table.splitlines()[-1].split()
    assert (kind, triangles) == ("obj", "20,000")
    assert 0 < float(seconds) < 5 and 10 < int(peak) < 1000


def test_by_default_unlit_colours_stay_exact_beside_pbr(model, picture):
    file = Gltf()
    unlit = file.add("materials", extensions={"KHR_materials_unlit": {}})
    file.show(SQUARE * 4 - (2, 2, 0.5), mode=6, material=unlit).show(SQUARE, mode=6)
    lens = file.add("cameras", type="orthographic", orthographic={"ymag": 2})
    file.add("nodes", camera=lens, translation=[0, 0, 5], name="front")
    model.write_bytes(file.glb())
    assert picture()[28, 4].tolist() == [255] * 4
