"""What a dataset holds, and where."""

import io
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import gpupipe as gp
from gpupipe.dataset.names import file_stems, stays_inside
from gpupipe.formats.writers.png import encode_png
from tests.dataset.jobs import cameras, contents, job, scene
from tests.support import ALL


def test_files_hold_the_renderers_frames(tmp_path, backend):
    seen = []
    done = job(tmp_path, backend=backend, outputs=ALL, progress=lambda *pair: seen.append(pair))
    assert done == (tmp_path, 5, 5, backend) and seen == [(count, 5) for count in range(6)]
    renderer = gp.Renderer((24, 16), backend, outputs=ALL)
    for number, camera in enumerate(cameras()):
        frame = renderer.render(scene(), camera)
        assert np.array_equal(Image.open(tmp_path / f"color/{number:05}.png"), frame.color)
        for name in ALL[1:]:
            array = np.load(tmp_path / f"{name}/{number:05}.npy")
            np.testing.assert_array_equal(array, frame[name], name, strict=True)
    assert json.loads((tmp_path / "objects.json").read_text())["objects"] == [
        {"id": 0, "count": 1, "name": "wall"},
        {"id": 1, "count": 2, "name": "=pair"},
    ]
    assert set(np.load(tmp_path / "object_id/00002.npy").flat) == {-1, 0, 1, 2}


def test_exr_loses_no_bit(tmp_path):
    exr = pytest.importorskip("OpenEXR")
    job(tmp_path, outputs=ALL, array_format="exr")
    frame = gp.render(scene(), cameras()[0], size=(24, 16), backend="numpy", outputs=ALL)
    channels = {"linear": "RGBA", "depth": "Z", "object_id": "Y", "normal": "RGB"}
    for name, channel in channels.items():
        pixels = exr.File(str(tmp_path / name / "00000.exr")).channels()[channel].pixels
        assert pixels.shape == frame[name].shape and pixels.tobytes() == frame[name].tobytes()


@pytest.mark.parametrize("shape", [(1, 1), (1, 300), (300, 1), (211, 333)])
def test_pillow_reads_our_png(shape):
    color = np.random.default_rng(0).integers(0, 256, (*shape, 4), np.uint8)
    Image.open(io.BytesIO(data := encode_png(color))).verify()
    assert np.array_equal(Image.open(io.BytesIO(data)), color)


def test_each_camera_has_its_own_size(tmp_path):
    sizes = [(20, 10), (8, 12), (20, 10)]
    K = [[9, 0, 4], [0, 9, 4], [0, 0, 1]]
    views = [gp.Camera.from_opencv(K, np.eye(3), (0, 0, 3), size) for size in sizes]
    job(tmp_path / "own", views=views, size=None)
    assert [Image.open(file).size for file in sorted(tmp_path.glob("own/color/*"))] == sizes
    with pytest.raises(gp.ArgumentError, match=r"camera '00001'.*calibrated for 8x12"):
        job(tmp_path / "one", views=views, size=(40, 20))


def test_only_a_wholly_empty_dataset_warns(tmp_path):
    away = [gp.Camera.perspective((0, 0, 4), (0, 0, 9))] * 70
    job(tmp_path / "some", views=[*away, *cameras(1)])
    with pytest.warns(gp.Warning, match="behind the camera") as caught:
        job(tmp_path / "all", views=away)
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"size": None}, "no size of its own"),
        ({"views": [None]}, "must be a gp.Camera"),
        ({"views": iter([])}, "is empty"),
        ({"model": "m.glb"}, "must be a gp.Scene"),
        ({"sample": 4}, "no option 'sample'"),
        ({"samples": 3}, "samples must be"),
        ({"array_format": "tiff"}, "unknown array format"),
        ({"kind": dict}, "kind must be"),
    ],
)
def test_a_wrong_argument_leaves_no_folder(tmp_path, options, problem):
    with pytest.raises(gp.ArgumentError, match=problem):
        job(tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_awkward_names_stay_inside_and_apart(tmp_path):
    stems = {
        "../../up.jpg": "up",
        f"{tmp_path.anchor}abs/x.JPG": "abs/x",
        "C:\\photos\\..\\x.jpg": "photos/x",
        "./train/r_0": "train/r_0",
        "a.jpg": "a",
        "A.png": "A~3",
        "a~2": "a~2",
        "a.png/b": "a_png/b",
        "take.001": "take.001",
        "..": "view",
        "nul.jpg": "_nul",
        "x\0\n\ud800:y": "x____y",
        "é" * 300: "é" * 100,
    }
    job(tmp_path / "out", views=dict(zip(stems, cameras(len(stems)), strict=True)), outputs="depth")
    files = {f"out/depth/{stem}.npy" for stem in stems.values()}
    assert {name for name in contents(tmp_path) if name.endswith("npy")} == files
    views = json.loads((tmp_path / "out/dataset.json").read_text())["views"]
    assert {view["name"]: view["file"] for view in views} == stems


@given(st.lists(st.text("aA~23./\\: \0é") | st.text(), max_size=12))
def test_any_names_give_safe_and_distinct_files(names):
    stems = file_stems(names * 2)
    assert all(map(stays_inside, stems)) and len({s.casefold() for s in stems}) == 2 * len(names)


@pytest.mark.parametrize(
    "link", ["color", "color/sub", "color/sub/a.png", "dataset.json", ".gpupipe-dataset"]
)
def test_a_link_is_never_followed(tmp_path, link):
    (outside := tmp_path / "outside").mkdir()
    (tmp_path / "out" / link).parent.mkdir(parents=True)
    (tmp_path / "out" / link).symlink_to(
        outside / "new" if link.endswith(("png", "json")) else outside
    )
    with pytest.raises(gp.FileError, match="is a link"):
        job(tmp_path / "out", views={"sub/a": cameras()[0]}, overwrite=True)
    assert not list(outside.iterdir())
