"""Every backend, and every way of drawing, gives the reference's frame."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gpupipe as gp
from tests.random_scenes import (
    random_camera,
    random_lens,
    random_scene,
    random_size,
    random_transforms,
)
from tests.support import assert_identical, assert_same_frame, draw, quietly, renderer

seeds = st.integers(0, 2**32)
OCCLUSION = {"occlusion_meshlets": 0}


def random_options(rng, plain):
    options = {"background": tuple(rng.random(4))}
    if not plain and rng.random() < 0.5:
        options |= {"samples": rng.choice([2, 4, 8, 16]), "supersample": rng.random() < 0.3}
    if not plain and rng.random() < 0.3:
        options |= {"exposure": rng.uniform(0.5, 2), "tone_mapping": "neutral"}
    return options


def check_against_reference(
    backend, seed, plain, threads=None, lenses=False, together=False, small=False
):
    rng = np.random.default_rng(seed)
    scene, size, options = random_scene(rng, plain), random_size(rng), random_options(rng, plain)
    if small:  # The reference's cost goes by samples, and most faults do not.
        size = tuple(min(side, side % 23 + 7) for side in size)
        options["samples"] = min(options.get("samples", 1), 2)
    made = renderer(backend, size, tuning=OCCLUSION, threads=threads, **options)
    reference = renderer("numpy", size, **options)
    cameras = [random_camera(rng), random_camera(rng)]
    if lenses and rng.random() < 0.25:
        cameras[1] = random_lens(rng, size)
    frames = [quietly(made, scene, camera) for camera in cameras]
    for frame, camera in [*zip(frames, cameras, strict=True)][small:]:
        assert_same_frame(frame, quietly(reference, scene, camera))
    if together:
        for frame, alone in zip(quietly(made, scene, cameras), frames, strict=True):
            assert_identical(frame, alone)


@settings(max_examples=40)
@given(seed=seeds, plain=st.booleans())
def test_random_scenes(kernels, seed, plain):
    check_against_reference(kernels, seed, plain)


FOUND_BY_SOAK = {
    3487: "the eye beside a huge triangle",
    4754: "bumps under a normal that lies in its triangle",
}


@pytest.mark.parametrize("seed", FOUND_BY_SOAK, ids=FOUND_BY_SOAK.values())
def test_scenes_that_make_soak_found(fast, seed):
    check_against_reference(fast, seed, plain=seed % 2)


@pytest.mark.slow
@pytest.mark.parametrize("first", range(0, 1000, 250))
def test_many_more_random_scenes(fast, first):
    for seed in range(first, first + 250):
        check_against_reference(fast, seed, plain=seed % 2)


@settings(max_examples=12)
@given(seed=seeds, plain=st.booleans())
def test_culling_and_fusing_change_nothing_through_cuts_and_motion(kernels, seed, plain):
    rng = np.random.default_rng(seed)
    scene, size, options = random_scene(rng, plain), random_size(rng), random_options(rng, plain)
    plainest = renderer(kernels, size, culling=False, **options)
    others = [
        renderer(kernels, size, tuning=OCCLUSION, **options),
        renderer(kernels, size, tuning={**OCCLUSION, "chunk_meshlets": 16}, fuse=False, **options),
    ]
    nodes = [node for node in scene.nodes if node.mesh]
    camera = random_camera(rng)
    for change in ("none", "none", "move", "bend", "bend", "cut"):
        node = nodes[rng.integers(len(nodes))] if change != "bend" else nodes[0]
        if change == "move":
            node.transform = random_transforms(rng, len(node.transform))
        elif change == "bend" and isinstance(node.mesh, gp.PosedMesh):
            node.mesh.pose(morph_weights=rng.random(2))
        elif change == "bend":
            node.mesh.positions = node.mesh.positions + 0.2 * np.roll(node.mesh.positions, 1, 1)
        elif change == "cut":
            camera = random_camera(rng)
        expected = quietly(plainest, scene, camera)
        for other in others:
            assert_identical(quietly(other, scene, camera), expected)
    assert_same_frame(expected, draw("numpy", scene, camera, size, **options))


@pytest.mark.parametrize(
    "tuning",
    [
        {"first_capacity": 1, **OCCLUSION},
        {"small_pixels": 0, "medium_pixels": 0},
        {"small_pixels": 0, "medium_pixels": 1 << 20},
        {"small_pixels": 1 << 20},
        {"id_bits": 13, **OCCLUSION},
        {"batch_triangles": 1},
    ],
    ids=["full queues", "all large", "all medium", "all small", "ranges of ids", "no batches"],
)
def test_tuning_changes_nothing(kernels, tuning):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        scene, camera = random_scene(rng), random_camera(rng)
        scene.add(gp.shapes.sphere(33), transform=np.tile(random_transforms(rng, 2), (2, 1, 1)))
        expected = draw(kernels, scene, camera, (70, 45))
        assert_identical(draw(kernels, scene, camera, (70, 45), tuning=tuning), expected)


@pytest.mark.parametrize("name", ["spot/spot.obj", "zdm2.glb", "ToyCar/ToyCar.gltf"])
def test_real_models_from_outside_and_inside(kernels, load_model, name):
    scene, size = load_model(f"showcase/{name}"), (241, 135)
    low, high = scene.bounds
    inside = gp.Camera.perspective(
        0.55 * low + 0.45 * high, high * (1, 0, 1) + low * (0, 1, 0), fov_y=80
    )
    made = renderer(kernels, size)
    for camera in (gp.Camera.framing((low, high)), inside):
        assert_same_frame(made.render(scene, camera), draw("numpy", scene, camera, size))
