"""Masked and dithered surfaces are decided in Raster, and hide what lies behind them."""

import numpy as np
import pytest

import gpupipe as gp
from gpupipe.bench.workloads import scenes
from tests.support import AHEAD, assert_same_frame, draw, quad, renderer, scene_of

HOLES = np.tile(
    np.array([[[255] * 4, [255, 255, 255, 0]], [[255, 0, 0, 0], [255, 0, 0, 255]]], "u1"), (4, 4, 1)
)


@pytest.mark.parametrize("mode", ["mask", "dither"])
def test_cutouts_need_no_lists(kernels, mode):
    cards = [
        quad(gp.Lambert(texture=HOLES, alpha_mode=mode), -2 - k / 8, 1.5, (0, 0, 20 * k))
        for k in range(12)
    ]
    frame = draw(kernels, scene_of(*cards), AHEAD, (96, 64))
    assert frame.stats["blended_fragments"] == 0
    assert len(np.unique(frame.object_id)) > 6
    assert_same_frame(frame, draw("numpy", scene_of(*cards), AHEAD, (96, 64)))


@pytest.mark.parametrize(
    "options", [{}, {"samples": 4}, {"samples": 2, "supersample": True}], ids=str
)
def test_a_deep_forest_is_as_the_reference_has_it(fast, options):
    """Enough leaves in each tile for a CPU to sort them, and to drop those that are hidden."""
    forest = scenes.make("forest", 36_000)
    camera, size = gp.Camera.perspective((0, 3, 7), (0, 3, 0), fov_y=20), (150, 100)
    made = renderer(fast, size, tuning={"occlusion_meshlets": 0}, **options)
    expected = draw("numpy", forest.scene, camera, size, **options)
    for _ in range(2):
        assert_same_frame(made.render(forest.scene, camera), expected)


def test_cutouts_hide_meshlets_behind_them(kernels):
    solid = gp.Lambert(texture=np.full((2, 2, 4), 255, "u1"), alpha_mode="mask")
    ball = gp.shapes.sphere(64), solid, gp.transform((0, 0, -6))
    made, scene = (
        renderer(kernels, (64, 48), tuning={"occlusion_meshlets": 0}),
        scene_of(quad(solid, scale=9), ball),
    )
    made.render(scene, AHEAD)
    assert made.render(scene, AHEAD).stats["triangles_after_culling"] == 2
