"""Scenes that do not fit the memory."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gpupipe as gp
from gpupipe.common.host_memory import free_host_bytes
from gpupipe.scene.mesh import Mesh
from tests.pipeline.test_backends_agree import OCCLUSION, random_options
from tests.pipeline.test_lens import random_lens
from tests.random_scenes import random_camera, random_scene, random_size
from tests.support import AHEAD, ALL, assert_identical, quad, quietly, renderer, scene_of

ABOVE = gp.Camera.perspective((0.5, 5, 9), (0, 0, 0))


def in_parts(made, scene, budget):
    """Makes a renderer divide even a scene that would fit."""
    made._engine._divide(scene, share=1)
    made._engine._parted[1].budget = budget
    return made


def hills(side):
    """One mesh with no normals of its own."""
    grid = gp.shapes.plane(side)
    x, y, _ = grid.positions.T * 6
    height = 0.5 * np.sin(2 * x) * np.cos(1.5 * y)
    return np.c_[x, height, -y].astype(np.float32), grid.triangles


def landscape(mesh, shadow_size=128):
    places = gp.transform([(-2, 1, 2), (-1.2, 1.2, 2.5), (2, 1, -1)])
    return scene_of(
        (gp.shapes.sphere(24), gp.Lambert((1, 0.2, 0.1, 0.5)), places),
        (mesh, gp.BlinnPhong("olivedrab")),
        (gp.shapes.box(), gp.PBR("skyblue"), gp.transform((1, 1.2, 2), (20, 30, 0), 0.7)),
        (gp.shapes.plane(), gp.Unlit((0.2, 0.4, 1, 0.6)), gp.transform((0, 0, 0), (-90, 0, 0), 5)),
        gp.DirectionalLight((1, -1, -0.3), intensity=2, shadows=True, shadow_size=shadow_size),
        gp.PointLight((0, 4, 3), intensity=15, shadows=True, shadow_size=64),
        gp.AmbientLight(intensity=0.2),
    )


def test_a_scene_four_times_the_limit_is_the_same_frame_and_stays_within_it(fast):
    scene, options = landscape(gp.Mesh(*hills(750))), {"size": (96, 64), "samples": 4}
    whole = renderer(fast, **options).render(scene, ABOVE)
    limit = (whole.stats["geometry_bytes"] + 12 * scene.nodes[1].mesh.vertex_count) // 4
    made = renderer(fast, memory_limit=limit, **options)
    for _ in range(2):
        frame = made.render(scene, ABOVE)
        assert_identical(frame, whole)
        assert frame.stats["device_bytes"] <= limit
        assert frame.stats["parts_drawn"] > 4 and frame.stats["blended_fragments"] > 0
    assert frame.stats["covered_pixels"] == whole.stats["covered_pixels"]
    assert frame.stats["triangles"] == scene.triangle_count


@settings(max_examples=25)
@given(seed=st.integers(0, 2**32))
def test_random_scenes_in_parts_are_the_same_frames(kernels, seed):
    rng = np.random.default_rng(seed)
    scene, size, options = random_scene(rng), random_size(rng), random_options(rng, False)
    scene.add(gp.shapes.sphere(14), transform=gp.transform(rng.integers(-1, 2, (2, 3))))
    scene.add(gp.DirectionalLight(rng.normal(size=3), shadows=True, shadow_size=32))
    options["outputs"] = ALL if rng.random() < 0.5 else rng.choice(ALL, 2).tolist()
    tuning = {**OCCLUSION, "first_capacity": 4}
    made = in_parts(
        renderer(kernels, size, tuning=tuning, **options), scene, 1 << rng.integers(12, 17)
    )
    cameras = [random_camera(rng), random_camera(rng) if seed % 4 else random_lens(rng, size)]
    frames = quietly(made, scene, cameras)
    assert_identical(frames, quietly(renderer(kernels, size, **options), scene, cameras))
    assert frames[0].stats["parts"] > 1


def test_ties_in_depth_go_to_the_first_added_across_parts(kernels):
    colors = ["red", (0, 1, 0, 0.5), "blue", (1, 1, 0, 0.5)]
    scene = scene_of(
        *((gp.shapes.plane(9), gp.Unlit(c), gp.transform((0, 0, -2))) for c in colors[::-1])
    )
    frame = in_parts(renderer(kernels), scene, 1 << 12).render(scene, AHEAD)
    assert frame.stats["parts"] >= 4
    assert_identical(frame, renderer(kernels).render(scene, AHEAD))


def test_a_mapped_mesh_is_not_copied_and_parts_out_of_sight_are_not_read(
    fast, tmp_path, monkeypatch
):
    for name, array in zip("pt", hills(400), strict=True):
        np.save(tmp_path / name, array)
    positions, triangles = (np.load(tmp_path / f"{name}.npy", mmap_mode="r") for name in "pt")
    mesh = gp.Mesh(positions, triangles, copy=False)
    assert np.shares_memory(mesh.positions, positions) and np.shares_memory(
        mesh.triangles, triangles
    )
    scene, made = scene_of(mesh), renderer(fast, memory_limit="3MB")
    assert made.render(scene, ABOVE).stats["parts_drawn"] > 8

    read, piece = [], Mesh.piece
    monkeypatch.setattr(
        Mesh, "piece", lambda self, rows, *a: read.append(rows) or piece(self, rows, *a)
    )
    close = gp.Camera.perspective((0, 1.1, 0.01), (0, 0, 0), fov_y=20)
    frame = made.render(scene, close)
    assert_identical(frame, renderer(fast).render(scene, close))
    assert sum(rows.stop - rows.start for rows in read) < mesh.triangle_count / 4
    read.clear()
    assert made.render(scene, close).stats["parts_read"] == 0 and not read


def test_what_is_read_for_a_part_is_not_kept_beside_its_buffers():
    scene, made = (
        scene_of(gp.Mesh(*hills(750), normals=np.ones((751**2, 3)))),
        renderer("cpu", memory_limit="10MB"),
    )
    in_parts(made, small := scene_of(quad()), 1 << 12).render(
        small, AHEAD
    )  # Imports what it needs.
    tracemalloc.start()
    try:
        assert made.render(scene, ABOVE).stats["parts_drawn"] > 4
        held = made._engine.device.memory.held
        assert (
            held > 5e6 and tracemalloc.get_traced_memory()[0] < 1.25 * held
        )  # The rest is Python's.
    finally:
        tracemalloc.stop()


def test_edits_show_in_the_next_frame(fast):
    scene = landscape(gp.Mesh(*hills(40)))
    balls, ground, box, *_, lamp, _ = scene.nodes
    made = in_parts(renderer(fast), scene, 1 << 16)
    edits = [
        lambda: None,
        lambda: setattr(box, "transform", gp.transform((0, 2, 0))),
        lambda: setattr(lamp, "transform", gp.transform((2, 0, 0))),
        lambda: setattr(ground.mesh, "positions", ground.mesh.positions * (1, -2, 1)),
        lambda: setattr(box, "material", gp.Unlit("red")),
        lambda: scene.remove(balls),
    ]
    for edit in edits:
        edit()
        frame = made.render(scene, ABOVE)
        assert_identical(frame, renderer(fast).render(scene, ABOVE))
        assert frame.stats["parts"] > 2
    lamp.transform = gp.transform((1, 0, 0))
    assert made.render(scene, ABOVE).stats["parts_read"] == 0


def test_a_mesh_at_survey_coordinates_in_shuffled_order_has_no_seams(fast):
    positions, triangles = hills(60)
    far = np.array([5e5, 100, 5e6])
    scene = scene_of(gp.Mesh(positions + far, np.random.default_rng(0).permutation(triangles)))
    camera = gp.Camera.perspective(ABOVE.eye + far, far)
    frame = in_parts(renderer(fast), scene, 1 << 16).render(scene, camera)
    assert_identical(frame, renderer(fast).render(scene, camera))


def test_shaders_and_an_earlier_frame_work_in_parts(fast):
    code = "__device__ void vertex(Vertex& v) { v.position.y += lift; }"
    shader = gp.Shader(code, {"lift": 1.0})
    scene = scene_of(gp.Mesh(*hills(30)), (gp.shapes.sphere(20), gp.Lambert("red", shader=shader)))
    behind = renderer(fast).render(scene_of(quad(gp.Unlit("blue"), z=1, scale=2)), ABOVE)
    made = in_parts(renderer(fast, background=behind), scene, 1 << 16)
    for shader["lift"] in (1.0, 3.0):
        expected = renderer(fast, background=behind).render(scene, ABOVE)
        assert_identical(made.render(scene, ABOVE), expected)


def test_by_default_the_limit_is_what_is_free(fast, monkeypatch):
    scene, made = scene_of(gp.Mesh(*hills(300))), renderer(fast)
    memory = made._engine.device.memory
    monkeypatch.setattr(memory, "_free_bytes", lambda: 4e6 - memory.held - memory.outputs)
    frame = made.render(scene, ABOVE)
    assert frame.stats["parts"] > 1 and frame.stats["device_bytes"] < 4e6
    assert_identical(frame, renderer(fast).render(scene, ABOVE))
    assert "parts" not in made.render(scene_of(quad()), AHEAD).stats
    assert free_host_bytes() > 1e6


def test_an_image_that_cannot_fit_is_refused_with_the_sizes_and_the_next_one_works(kernels):
    scene, made = scene_of(quad()), renderer(kernels, (640, 480), "color", memory_limit="2 MB")
    with pytest.raises(gp.OutOfMemoryError, match=r"2\.5 MB .* 1\.2 MB in use.*limit is 2\.0 MB"):
        made.render(scene, AHEAD)
    assert made.with_options(size=(64, 48)).render(scene, AHEAD).color.any()


@pytest.mark.parametrize("limit", [0, -1, "lots", "5 parsecs", np.nan, (1, 2)])
def test_a_bad_limit_is_refused(limit):
    with pytest.raises(gp.ArgumentError, match="memory_limit"):
        gp.Renderer(memory_limit=limit)


def test_the_reference_refuses_a_limit():
    with pytest.raises(gp.BackendError, match="memory_limit"):
        gp.Renderer(backend="numpy", memory_limit="1GB")
