"""Random scenes in a few fixed set-ups. Each set-up costs a compile, and each scene very little."""

import numpy as np
import pytest

import gpupipe as gp
from tests.random_scenes import random_camera, random_lens, random_scene, random_size
from tests.support import assert_same_frame, quietly, renderer
from tests.test_parts import in_parts

TIGHT = {"occlusion_meshlets": 0, "first_capacity": 1, "chunk_meshlets": 16}


@pytest.mark.parametrize(
    "plain, lens, views, tuning, options",
    [
        (True, False, 1, TIGHT, {}),
        (False, False, 1, TIGHT | {"id_bits": 13}, {"fuse": False}),
        (False, False, 3, TIGHT, {"samples": 4}),
        (False, True, 1, {"small_pixels": 0, "medium_pixels": 64}, {"samples": 2}),
    ],
    ids=["plain", "unfused, with ranges of ids", "many views", "a lens"],
)
def test_random_scenes(kernels, plain, lens, views, tuning, options):
    for seed in range(15):
        rng = np.random.default_rng([seed, plain, lens, views])
        scene, size = random_scene(rng, plain), random_size(rng)
        if "id_bits" in tuning:  # More triangles than one range has ids for.
            scene.add(gp.shapes.sphere(33), transform=gp.transform([(0, 0, 0), (1, 0, 0)]))
        cameras = [random_lens(rng, size) if lens else random_camera(rng) for _ in range(views)]
        made = renderer(kernels, size, tuning=tuning, **options)
        frames = quietly(made, scene, cameras) if views > 1 else [quietly(made, scene, *cameras)]
        expected = quietly(renderer("numpy", size, **options), scene, cameras[-1])
        assert_same_frame(frames[-1], expected)


def test_a_scene_in_parts(kernels):
    rng = np.random.default_rng(1)
    scene, camera = random_scene(rng), gp.Camera.perspective((0, 1, 5), (0, 0, 0))
    scene.add(gp.shapes.sphere(14))
    made = in_parts(renderer(kernels, (33, 20), tuning=TIGHT, samples=2), scene, 1 << 14)
    expected = quietly(renderer("numpy", (33, 20), samples=2), scene, camera)
    assert_same_frame(quietly(made, scene, camera), expected)
