"""Runs every kernel on small scenes, for compute-sanitizer: python -m tests.small_scenes cuda"""

import sys

import numpy as np

import gpupipe as gp
from tests.random_scenes import random_camera, random_lens, random_scene
from tests.support import assert_identical, assert_same_frame, draw, quietly, renderer
from tests.test_parts import in_parts

backend = sys.argv[1]
if backend == "cuda":
    import cupy

    cupy.cuda.set_allocator(None)  # Inside a pool, a stray access would land in valid memory.
for seed, fuse in enumerate((True, False)):
    rng = np.random.default_rng(seed)
    scene, camera = random_scene(rng), random_camera(rng)
    scene.add(gp.shapes.sphere(33), transform=gp.transform([(0, 0, 0), (1, 0, 0)]))
    tuning = {"occlusion_meshlets": 0, "first_capacity": 16, "medium_pixels": 256, "id_bits": 13}
    made = renderer(backend, (70, 45), tuning=tuning, fuse=fuse)
    for _ in range(2):
        assert_same_frame(quietly(made, scene, camera), draw("numpy", scene, camera, (70, 45)))
    cameras = [random_camera(rng), random_camera(rng), random_lens(rng, (70, 45))]
    frames = quietly(made, scene, cameras)
    assert_identical(quietly(in_parts(made, scene, 1 << 15), scene, cameras), frames)
