"""What holds for all formats: the same grid, and an error for a file that is cut short."""

import sys

import numpy as np
import pytest

import gpupipe as gp
from gpupipe.bench.workloads.model_files import FORMATS, Grid
from gpupipe.formats.libraries import isolated
from tests.formats.files import area_vectors, only, world_corners

GRID = Grid.of(300)
Z_UP = ("3mf", "3ds", "ifc", "las", "laz")
ASSET = b'<asset><unit meter="0.01"/><up_axis>Z_UP</up_axis></asset>'


def contents(kind):
    return b"".join(FORMATS[kind](GRID))


@pytest.mark.parametrize("kind", [kind for kind in FORMATS if kind[:2] != "la"])
def test_the_grid_comes_back(read, kind):
    corners = world_corners(read(f"a.{kind}", contents(kind), up="y"))
    expected = GRID.positions[GRID.triangles]
    assert len(corners) == len(expected)
    np.testing.assert_allclose(corners.mean(axis=(0, 1)), expected.mean(axis=(0, 1)), 1e-5)
    area = np.linalg.norm(area_vectors(corners), axis=1).sum()
    assert area == pytest.approx(np.linalg.norm(area_vectors(expected), axis=1).sum(), 1e-5)


@pytest.mark.parametrize("kind", FORMATS)
def test_the_up_axis_is_the_formats_own(read, kind):
    thin = np.ptp(read(f"a.{kind}", contents(kind)).bounds, axis=0).argmin()
    assert thin == (2 if kind in Z_UP else 1)


@pytest.mark.parametrize("kind", [kind for kind in FORMATS if kind != "obj"])
def test_a_file_that_is_cut_short_is_refused(read, kind):
    whole = contents(kind)
    for length in (3, 90, len(whole) // 3, len(whole) // 2, len(whole) - 30):
        with pytest.raises(gp.FileError, match=rf"a\.{kind}"):
            read(f"a.{kind}", whole[:length])


@pytest.mark.parametrize("kind", ["text.ply", "off"])
def test_text_cut_in_its_last_line_is_refused_but_needs_no_line_end(read, kind):
    whole = contents(kind)
    assert read(f"a.{kind}", whole.rstrip()).triangle_count == len(GRID.triangles)
    for lost in range(2, 14):
        with pytest.raises(gp.FileError):
            read(f"a.{kind}", whole[:-lost])


@pytest.mark.parametrize(
    ("kind", "module"),
    [("meshopt.glb", "meshopt"), ("dae", "assimp_py"), ("ifc", "ifcopenshell"), ("las", "laspy")],
)
def test_a_missing_library_is_named(read, monkeypatch, kind, module):
    whole = contents(kind)
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(gp.FileError, match=rf"needs {module}: pip install .*formats"):
        read(f"a.{kind}", whole)


@pytest.mark.parametrize(
    ("does", "problem"), [("kill -SEGV $$", "crashed"), ("exec sleep 9", "within")]
)
def test_a_library_that_crashes_or_hangs_gives_an_error(write, read, monkeypatch, does, problem):
    (python := write("python", f"#!/bin/sh\n{does}\n")).chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(python))
    monkeypatch.setattr(isolated, "_SECONDS", 60 if problem == "crashed" else 0)
    with pytest.raises(gp.FileError, match=problem):
        read("a.dae", contents("dae"))


@pytest.mark.parametrize("name", ["a.las", "a.laz"])
@pytest.mark.parametrize("white", [255, 65535])
def test_lidar_keeps_its_millimetres_and_colours(write, name, white):
    laspy = pytest.importorskip("laspy")
    header = laspy.LasHeader(point_format=7)
    header.scales, header.offsets = np.full(3, 0.001), np.array([500_000, 4_900_000, 0])
    cloud, points = laspy.LasData(header), np.array([(500_123.456, 4_900_789.012, 30.5)] * 2)
    cloud.x, cloud.y, cloud.z = points.T
    cloud.red, cloud.blue = [white, 0], [0, white]
    cloud.write(path := write(name, b""))
    mesh = only(gp.load(path)).mesh
    np.testing.assert_allclose(mesh.positions, points, 0, 1e-7)
    assert mesh.colors.tolist() == [[1, 0, 0, 1], [0, 0, 1, 1]]


def test_damaged_meshopt_data_is_refused(read):
    whole = bytearray(contents("meshopt.glb"))
    whole[whole.index(b"BIN\0") + 4] = 0
    with pytest.raises(gp.FileError, match="cannot be unpacked"):
        read("a.glb", bytes(whole))


def test_cameras_follow_their_model(write, read, tmp_path):
    scene = read("a.dae", contents("dae").replace(b"<library_g", ASSET + b"<library_g", 1))
    pose = gp.transform((4.5, 1, 20)).tolist()
    frames = f'{{"w": 16, "h": 16, "fl_x": 16, "frames": [{{"transform_matrix": {pose}}}]}}'
    path, options = write("transforms.json", frames), {"outputs": "depth", "backend": "numpy"}
    gp.render_dataset(scene, path, tmp_path / "out", **options)
    (camera,) = gp.load_cameras(path).values()
    expected = gp.render(read("b.dae", contents("dae")), camera, **options).depth
    assert expected.any()
    np.testing.assert_allclose(np.load(tmp_path / "out/depth/00000.npy"), expected / 100, 1e-4)
