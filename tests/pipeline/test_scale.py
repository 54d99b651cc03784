"""Large scenes: what is skipped, what is stored, and what a warm frame does."""

import gc
import sys

import numpy as np
import pytest

import gpupipe as gp
from gpupipe.devices import layouts
from tests.support import AHEAD, assert_identical, assert_same_frame, draw, quad, renderer, scene_of

BALL = gp.shapes.sphere(64)


def survivors(backend, *items, frames=1):
    made = renderer(backend, (96, 64), "depth", {"occlusion_meshlets": 0})
    scene = scene_of(*items, quad(z=-50, scale=200))
    return [made.render(scene, AHEAD) for _ in range(frames)][-1].stats[
        "triangles_after_culling"
    ] - 2


def test_each_kind_of_culling_removes_work(kernels):
    ahead = gp.transform((0, 0, -2))
    assert survivors(kernels, (BALL, None, ahead)) > 0.9 * BALL.triangle_count
    assert survivors(kernels, (BALL, None, gp.transform([(0, 0, 3), (9, 0, -2), (0, 5, 0)]))) == 0
    assert (
        survivors(kernels, (BALL, gp.Unlit(double_sided=False), ahead)) < 0.6 * BALL.triangle_count
    )
    assert survivors(kernels, (BALL, None, gp.transform((0, 0, -2), scale=0.01))) == 0
    assert survivors(kernels, (BALL, None, ahead), quad(z=-0.5, scale=9), frames=2) <= 2


def test_geometry_takes_at_most_24_bytes_a_triangle_and_instances_add_none(fast):
    mesh, sizes = gp.shapes.plane(400), []
    for count in (1, 50):
        scene = scene_of(
            (mesh, None, gp.transform(np.c_[np.zeros((count, 2)), -2 - np.arange(count)]))
        )
        sizes.append(draw(fast, scene).stats["geometry_bytes"])
    assert sizes[0] == sizes[1] <= 24 * mesh.triangle_count


def test_a_warm_frame_runs_the_same_python_for_any_number_of_objects(fast):
    def calls_in_a_warm_frame(count):
        scene, made, calls = gp.Scene(), renderer(fast), []
        nodes = [scene.add(*quad(z=-2 - i)) for i in range(count)]
        for z in (-1.5, -1.6):
            nodes[0].transform = gp.transform((0, 0, z))
            made.render(scene, AHEAD)
        gc.collect()
        sys.setprofile(lambda *event: calls.append(event[1]))
        made.render(scene, AHEAD)
        nodes[0].transform = gp.transform((0, 0, -1.7))
        made.render(scene, AHEAD)
        sys.setprofile(None)
        return len(calls)

    assert calls_in_a_warm_frame(4000) == calls_in_a_warm_frame(1000)


def test_a_warm_frame_is_one_replay_and_allocates_only_its_outputs(kernels, monkeypatch):
    scene, made = scene_of((BALL, None, gp.transform((0, 0, -3)))), renderer(kernels)
    made.render(scene, AHEAD)
    for name in ("allocate", "record", "run", "write", "read", "fill"):
        monkeypatch.setattr(made._engine.device, name, None)
    assert made.render(scene, gp.Camera.perspective((1, 0, 0), (0, 0, -3))).depth.any()


@pytest.mark.parametrize("instances", [2**14 + 9, 2**16 + 2**14], ids=["past 2^32", "past 2^34"])
def test_ids_are_exact_among_billions_of_triangles(fast, instances):
    mesh = gp.shapes.plane(363)
    assert mesh.triangle_count * instances > 2**32
    places = np.tile((0.0, 0, 9), (instances, 1))
    shown = [5, instances // 2, instances - 2, instances - 1]
    places[shown] = (-1.5, 0, -3), (0, 0, -2.5), (1.5, 0, -2.2), (-1.5, 0, -3)  # The last one ties.
    frame = draw(fast, scene_of((mesh, None, gp.transform(places))))
    alone = draw("numpy", scene_of((mesh, None, gp.transform(places[shown]))))
    assert frame.stats["triangles"] == mesh.triangle_count * instances
    assert set(frame.object_id.flat) == {-1, *shown[:3]}
    np.testing.assert_array_equal(frame.object_id, np.append(shown, -1)[alone.object_id])
    np.testing.assert_array_equal(frame.triangle_id, alone.triangle_id)


@pytest.mark.slow
def test_two_million_instances(fast):
    y, x = np.divmod(np.arange(2_000_000), 2000)
    places = np.c_[x + 0.5, -y - 0.5, -1 - x % 7]
    camera = gp.Camera.orthographic((1000, -500, 0), (1000, -500, -1), height=1000)
    scene = scene_of((gp.shapes.plane(), None, gp.transform(places, scale=0.4)))
    frame = draw(fast, scene, camera, (2000, 1000), outputs="object_id")
    np.testing.assert_array_equal(frame.object_id.ravel(), np.arange(2_000_000))


def test_a_moving_mesh_is_refitted_and_not_rebuilt(kernels):
    mesh = gp.Mesh(BALL.positions, BALL.triangles)
    scene, made, batches = scene_of((mesh, None, gp.transform((0, 0, -3)))), renderer(kernels), []
    for step in range(4):
        mesh.positions = BALL.positions * (1 + step / 5, 1, 1)
        frame = made.render(scene, AHEAD)
        batches.append(set(made._engine.tables.geometry.batches))
    assert batches[1] == batches[2] == batches[3]
    assert_same_frame(frame, draw("numpy", scene))


def test_memory_is_flat_over_many_scenes(fast):
    made, sizes = renderer(fast), []
    for _ in range(300):
        made.render(scene_of(quad(gp.Unlit(texture=np.ones((8, 8, 3))))), AHEAD)
        if len(sizes) % 100 == 99:
            gc.collect()
        sizes.append(made._engine.device.memory.held)
    assert sizes[299] == sizes[99]


def test_a_frame_that_runs_out_of_memory_leaves_the_renderer_working(kernels, monkeypatch):
    scene, made = scene_of(quad()), renderer(kernels)
    expected = made.render(scene, AHEAD)
    with monkeypatch.context() as patch, pytest.raises(gp.OutOfMemoryError, match=r"\d MB"):
        patch.setitem(layouts._TYPES, "Placed", (np.dtype("V2000000000"), 16))
        made.render(scene_of((BALL, None, np.tile(np.eye(4), (100_000, 1, 1)))), AHEAD)
    assert_identical(made.render(scene, AHEAD), expected)


@pytest.mark.parametrize("library", ["cupy", "torch"])
def test_gpu_arrays_go_in_and_come_out_with_no_copy_through_the_host(cupy, library, monkeypatch):
    xp = pytest.importorskip(library)

    def on_gpu(array):
        return xp.from_dlpack(cupy.asarray(array))

    mesh = gp.Mesh(on_gpu(BALL.positions), on_gpu(BALL.triangles.astype(np.int64)))
    scene, made = scene_of((mesh, None, gp.transform((0, 0, -3)))), renderer("cuda")
    with monkeypatch.context() as patch:
        patch.setattr(np, "from_dlpack", None)
        for step in range(3):
            mesh.positions = on_gpu(BALL.positions.astype(np.float32) * (1 + step / 5))
            frame = made.render(scene, AHEAD)
    depth = xp.from_dlpack(frame.device.depth)
    assert cupy.from_dlpack(depth).data.ptr == frame.device.depth.data.ptr
    assert_same_frame(frame, draw("numpy", scene))
    assert_same_frame(frame, draw("cpu", scene))


def test_a_moving_mesh_also_keeps_to_24_bytes_a_triangle(fast):
    mesh, made = gp.shapes.plane(400), renderer(fast)
    scene = scene_of((mesh, None, gp.transform((0, 0, -2))))
    for _ in range(3):
        mesh.positions = mesh.positions * 0.9
        assert made.render(scene, AHEAD).stats["geometry_bytes"] <= 24 * mesh.triangle_count


def test_one_huge_triangle_does_not_scatter_the_meshlets_of_small_ones(fast):
    ball = gp.shapes.sphere(300)
    shuffled = np.random.default_rng(0).permutation(ball.triangles)
    floor = np.array([(-1, 0, 1), (1, 0, 1), (0, 0, -1)]) * 1e6 - (0, 1.5, 0)
    with_floor = (
        np.vstack([ball.positions, floor]),
        np.vstack([shuffled, len(ball.positions) + np.arange(3)]),
    )
    close_up = gp.Camera.perspective((0, 0, 3), (0, 0, 0), fov_y=4, near=1)
    alone, beside = (
        draw(fast, scene_of(gp.Mesh(*arrays)), close_up).stats["triangles_after_culling"]
        for arrays in ((ball.positions, shuffled), with_floor)
    )
    assert beside < 2 * alone < len(shuffled) / 4
