import dataclasses
import io
import multiprocessing
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

import gpupipe as gp
from gpupipe import devices
from gpupipe.renderer import engines
from tests.support import AHEAD, assert_identical, draw, quad, renderer, scene_of

POINTS, TRIANGLE = np.eye(3), [(0, 1, 2)]


@pytest.mark.parametrize(
    "call, cause",
    [
        (lambda: gp.Mesh(np.zeros((3, 2)), TRIANGLE), r"positions must have shape \(N, 3\)"),
        (lambda: gp.Mesh([(0, 0, 0), (1, 1)], TRIANGLE), "rectangular"),
        (lambda: gp.Mesh(POINTS, [(0, 1, 3)]), "vertex 3, which is out of range"),
        (lambda: gp.Mesh(POINTS, [(0, 1, -1)]), "vertex -1"),
        (lambda: gp.Mesh(POINTS, [(0, 1, 1.5)]), "whole numbers"),
        (lambda: gp.Mesh(POINTS, [(0, 1, 2, 0)]), "triangles must have shape"),
        (lambda: gp.Mesh(POINTS, TRIANGLE, normals=POINTS[:2]), "normals has 2 rows"),
        (lambda: gp.Mesh(POINTS, TRIANGLE, colors=np.full((3, 3), 255)), "uint8"),
        (lambda: gp.Renderer((0, 10)), "size is 0x10"),
        (lambda: gp.Renderer((20000, 10)), "16384"),
        (lambda: gp.Renderer((10.5, 10)), "whole numbers"),
        (lambda: gp.Renderer(backend="vulkan"), "unknown backend 'vulkan'.*cuda"),
        (lambda: gp.Renderer(outputs=("colour",)), "unknown output 'colour'"),
        (lambda: gp.Renderer(outputs=()), "outputs is empty"),
        (lambda: gp.Renderer(samples=3), "samples"),
        (lambda: gp.Renderer(threads=0), "threads"),
        (lambda: gp.Renderer(background="blurple"), "background 'blurple'"),
        (lambda: gp.Camera.perspective((1, 2, 3), (1, 2, 3)), "eye equals target"),
        (lambda: gp.Camera.perspective((0, 5, 0), (0, 0, 0)), "line of sight"),
        (lambda: gp.Camera.perspective((0, 0, np.nan), (0, 0, 0)), "eye must be finite"),
        (lambda: gp.Camera.perspective((0, 0, 1), (0, 0, 0), fov_y=180), "fov_y"),
        (lambda: gp.Camera.perspective((0, 0, 1), (0, 0, 0), fov_y=9, fov_x=9), "not both"),
        (lambda: gp.Camera.perspective((0, 0, 1), (0, 0, 0), near=0), "near"),
        (lambda: gp.Camera.orthographic((0, 0, 1), (0, 0, 0), near=3, far=2), "beyond near"),
        (lambda: gp.Camera.from_opencv(POINTS, 2 * POINTS, (0, 0, 0)), "rotation"),
        (lambda: gp.Camera.from_opencv(POINTS, -POINTS, (0, 0, 0)), "mirrors"),
        (lambda: gp.Camera.from_opencv(POINTS + 1, POINTS, (0, 0, 0)), "K must be"),
        (
            lambda: gp.Camera.from_opencv(np.eye(3), np.eye(3), (0, 0, 0), distortion=[0.1]),
            "distortion",
        ),
        (lambda: gp.Unlit((255, 0, 0)), "from 0 to 1"),
        (lambda: gp.Lambert(shading="smooth"), "unknown shading"),
        (lambda: gp.PointLight(intensity=-1), "intensity"),
        (lambda: gp.Scene().add("model.obj"), "Mesh or a light"),
        (lambda: gp.Scene().add(gp.shapes.box(), "red"), "material must be"),
        (lambda: gp.Scene().add(transform=gp.transform((1, 2, 3)).T), "transpose"),
        (lambda: gp.Scene().add(transform=np.eye(3)), r"\(4, 4\)"),
        (lambda: scene_of((gp.Mesh(POINTS, TRIANGLE), gp.Unlit(texture=POINTS))), "no uvs"),
        (lambda: gp.render(gp.shapes.box(), backend="numpy"), "must be a gp.Scene"),
        (lambda: gp.render(gp.Scene(), np.eye(4), backend="numpy"), "must be a gp.Camera"),
        (
            lambda: draw("numpy", gp.Scene(), gp.Camera.from_opencv(POINTS, POINTS, (0, 0, 0))),
            "calibrated for 640x480",
        ),
    ],
)
def test_bad_arguments_name_their_cause(call, cause):
    with pytest.raises(gp.Error, match=cause):
        call()


def test_edits_show_in_the_next_frame_and_never_in_an_earlier_one(backend):
    scene, made = scene_of(quad(gp.Lambert("red"), z=-9, scale=3)), renderer(backend)
    group = scene.add()
    node, lamp = group.add(*quad()), scene.add(gp.PointLight(intensity=30))
    mesh = node.mesh
    edits = [
        lambda: setattr(node, "transform", gp.transform((1, 0, -2))),
        lambda: setattr(group, "transform", gp.transform((0, 0.5, -1))),
        lambda: setattr(mesh, "positions", mesh.positions * 0.7),
        lambda: setattr(mesh, "positions", mesh.positions + np.array([0, 0, 3e3])),
        lambda: setattr(mesh, "positions", mesh.positions - np.array([0, 0, 3e3])),
        lambda: setattr(mesh, "normals", np.tile((1, 0, 1), (4, 1))),
        lambda: setattr(node, "material", dataclasses.replace(node.material, color="green")),
        lambda: setattr(lamp, "transform", gp.transform((2, 0, 0))),
        lambda: setattr(group, "transform", gp.transform([(0, 0, -1), (-2, 0, -1)])),
        lambda: setattr(mesh, "colors", np.eye(4)[:, :3]),
        lambda: scene.add(*quad(z=-1, scale=0.2)),
        lambda: scene.remove(group),
    ]
    before = made.render(scene, AHEAD)
    for edit in edits:
        expected = draw(backend, scene)
        edit()
        after = made.render(scene, AHEAD)
        assert_identical(before, expected)
        assert (after.color != before.color).any()
        before = after
    assert_identical(before, draw(backend, scene))


def test_arrays_cannot_be_edited_behind_the_renderers_back():
    points = np.eye(3)
    node = gp.Scene().add(gp.Mesh(points, TRIANGLE), transform=np.eye(4))
    points[0] = 9
    assert node.mesh.positions[0, 0] == 1
    for array in (node.mesh.positions, node.transform):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 2


def test_instances_are_numbered_in_the_order_added(backend):
    scene = gp.Scene()
    pair = scene.add(transform=gp.transform([(-2, 0, 0), (2, 0, 0)]))
    scene.add(*quad(scale=0.4))
    pair.add(gp.shapes.plane(), transform=gp.transform([(0, 1, -2), (0, -1, -2)], scale=0.4))
    ids = draw(backend, scene).object_id
    assert ids[[16, 8, 24, 8, 24], [24, 8, 8, 40, 40]].tolist() == [0, 1, 2, 3, 4]
    assert scene.triangle_count == 10


@pytest.mark.parametrize("size", [(64, 20), (20, 64)])
def test_automatic_framing_shows_all_of_the_scene_and_fills_the_image(backend, size):
    scene = scene_of((gp.shapes.box(), None, gp.transform((900, -40, 7), scale=(3, 1, 2))))
    covered = draw(backend, scene, None, (4 * size[0], 4 * size[1])).depth > 0
    assert not (covered[[0, -1]].any() or covered[:, [0, -1]].any())
    assert max(covered.any(axis=0).mean(), covered.any(axis=1).mean()) > 0.75


def test_a_horizontal_field_of_view_spans_the_width(backend):
    camera = gp.Camera.perspective((0, 0, 0), (0, 0, -1), fov_x=90)
    assert (draw(backend, scene_of(quad()), camera).depth > 0).sum(axis=1).max() == 24


@pytest.mark.parametrize(
    "scene, camera, reason",
    [
        (gp.Scene(), None, "no triangles"),
        (scene_of(gp.Mesh(POINTS * np.nan, TRIANGLE)), None, "non-finite"),
        (scene_of(gp.Mesh(np.zeros((0, 3)), np.zeros((0, 3), int))), AHEAD, "no triangles"),
        (scene_of(quad(at=(50, 0))), AHEAD, "outside the field of view"),
        (scene_of(quad(scale=1e-4)), AHEAD, "less than a pixel"),
        (scene_of(quad()), gp.Camera.perspective((0, 0, 0), (0, 0, -1), far=1), "beyond far=1"),
        (scene_of(quad(gp.Unlit(double_sided=False), rotate=(0, 180, 0))), AHEAD, "double_sided"),
    ],
)
def test_an_empty_frame_warns_with_the_reason(backend, scene, camera, reason):
    with pytest.warns(gp.Warning, match=reason):
        assert not renderer(backend).render(scene, camera).color.any()


def test_an_output_that_was_not_asked_for_is_an_error(backend):
    frame = draw(backend, scene_of(quad()), outputs="depth")
    with pytest.raises(gp.Error, match=r"outputs=\('depth', 'normal'\)"):
        _ = frame.normal
    np.testing.assert_array_equal(np.from_dlpack(frame.device.depth, device="cpu"), frame.depth)


@pytest.mark.parametrize("fuse", [True, False])
def test_timings_name_each_part_and_add_up_to_the_wall_time(backend, fuse):
    made, scene = renderer(backend, fuse=fuse), scene_of(quad())
    start = time.perf_counter()
    frame = made.render(scene, AHEAD)
    _ = frame.color
    wall = (time.perf_counter() - start) * 1e3
    fused = fuse and backend != "numpy"
    stages = (
        {"vertex+raster", "fragment+blend"} if fused else {"vertex", "raster", "fragment", "blend"}
    )
    assert set(frame.timings) - {"cull"} == {
        "compile",
        "prepare",
        "upload",
        "download",
        "host",
        *stages,
    }
    assert min(frame.timings.values()) >= 0
    assert 0 < sum(frame.timings.values()) <= wall


def test_saving_and_showing(tmp_path):
    frame = draw("numpy", scene_of(quad()))
    frame.save(tmp_path / "a b.PNG")
    frame.save(tmp_path / "a.jpg")
    frame.save(tmp_path / "d.npy", "depth")
    for source in (tmp_path / "a b.PNG", io.BytesIO(frame._repr_png_())):
        np.testing.assert_array_equal(Image.open(source), frame.color)
    assert Image.open(tmp_path / "a.jpg").getpixel((0, 0)) == (255, 255, 255)
    np.testing.assert_array_equal(np.load(tmp_path / "d.npy"), frame.depth)
    for name, output, cause in (
        ("x.foo", "color", "extension"),
        ("no/x.png", "color", "No such"),
        ("x.png", "depth", "npy"),
    ):
        with pytest.raises(gp.FileError, match=cause):
            frame.save(tmp_path / name, output)
    assert len(list(tmp_path.iterdir())) == 3


def test_a_backend_asked_for_by_name_works_or_names_the_remedy():
    if (problem := gp.backends()["cuda"]) is None:
        assert gp.Renderer(backend="cuda").backend == "cuda"
    else:
        assert "[cuda13]" in problem
        with pytest.raises(gp.BackendError):
            gp.Renderer(backend="cuda")


def test_auto_says_once_what_it_passed_over(monkeypatch):
    monkeypatch.setattr(devices, "has_nvidia_driver", lambda: True)
    monkeypatch.setattr(engines, "_problem_with", lambda name: f"no {name}")
    engines._best_backend.cache_clear()
    with pytest.warns(gp.Warning) as said:
        assert [gp.Renderer().backend for _ in range(2)] == ["numpy"] * 2
    engines._best_backend.cache_clear()
    assert [str(one.message).split(": ")[1] for one in said] == ["no cuda", "no cpu"]


def picture(backend, turn=0):
    return draw(backend, scene_of(quad(rotate=(0, turn, 0))), outputs="color").color


def test_threads_may_share_a_renderer(backend):
    made, scenes = (
        renderer(backend),
        [scene_of(quad(rotate=(0, turn, 0))) for turn in range(0, 80, 10)],
    )
    with ThreadPoolExecutor(4) as pool:
        frames = list(pool.map(made.render, scenes, [AHEAD] * 8))
    for scene, frame in zip(scenes, frames, strict=True):
        assert_identical(frame, draw(backend, scene))


@pytest.mark.slow
@pytest.mark.parametrize("workers", ["threads", "spawn", "fork"])
def test_workers_on_a_cold_cache_give_the_serial_result(workers, tmp_path, monkeypatch):
    expected = picture("cpu")
    monkeypatch.setenv("GPUPIPE_CACHE", str(tmp_path))
    if workers == "threads":
        pool, count = ThreadPoolExecutor(4), 4
    else:
        pool, count = multiprocessing.get_context(workers).Pool(2), 2
    with pool:
        for image in pool.map(picture, ["cpu"] * count):
            np.testing.assert_array_equal(image, expected)
    assert {path.suffix for path in tmp_path.glob("*/*")} == {".so"}


def test_a_fork_after_cuda_has_started_raises(cupy):
    picture("cuda")
    with (
        multiprocessing.get_context("fork").Pool(1) as pool,
        pytest.raises(gp.BackendError, match="spawn"),
    ):
        pool.apply_async(picture, ["cuda"]).get(60)
