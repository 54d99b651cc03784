"""The default view shows what there is to see."""

import numpy as np
import pytest

import gpupipe as gp
from gpupipe.drawing.framing import framed_bounds
from tests.support import scene_of

STRAYS = np.array([(900, 0, 0), (0, -4000, 30), (-70, 80, 500)])


def ball(count):
    points = np.random.default_rng(0).normal(size=(count, 3))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


@pytest.mark.parametrize("count", [100, 100_000])
def test_stray_points_are_left_out_of_the_view_but_not_of_the_bounds(count):
    place = gp.transform((5, 6, 7), (10, 20, 30), 3)
    clean = scene_of((gp.Points(ball(count)), None, place))
    scene = scene_of((gp.Points(np.vstack([ball(count), STRAYS])), None, place))
    np.testing.assert_allclose(framed_bounds(scene), clean.bounds)
    assert np.ptp(scene.bounds) > 4000


@pytest.mark.parametrize(
    "stray",
    [
        (gp.shapes.box(), None, gp.transform((1e4, 0, 0), scale=0)),
        (gp.shapes.box(), None, gp.transform((1e4, 0, 0), scale=1e-5)),
        (gp.Points(STRAYS), None, None),
    ],
)
def test_strays_beside_a_mesh(stray):
    box = gp.shapes.box()
    seen, expected = (
        gp.render(scene, size=(32, 24), backend="numpy").depth
        for scene in (scene_of(box, stray), scene_of(box))
    )
    assert (seen[expected > 0] > 0).all() and (seen > 0).sum() < (expected > 0).sum() + 9


@pytest.mark.parametrize(
    "things",
    [
        [gp.Points(np.random.default_rng(0).normal(size=(50_000, 3)))],
        [gp.Points(np.vstack([ball(900), ball(100) + 50]))],
        [gp.Points(STRAYS)],
        [gp.Points(np.zeros((1, 3)))],
        [gp.shapes.box(), (gp.shapes.box(), None, gp.transform((100, 0, 0), scale=0.1))],
        [gp.shapes.box(), gp.Points(ball(100) * 30)],
        [gp.Points(np.zeros((0, 3)))],
    ],
)
def test_all_else_is_framed_whole(things):
    scene = scene_of(*things)
    np.testing.assert_array_equal(framed_bounds(scene), scene.bounds)
