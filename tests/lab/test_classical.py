import itertools

import numpy as np
import pytest

import gpupipe as gp
from gpupipe.lab import classical, inside
from tests.support import draw, quad, scene_of

STAR = np.array([(np.sin(a), np.cos(a)) for a in -np.arange(5) * 0.8 * np.pi])
NOTCHED = [(0, 0), (4, 0), (4, 4), (2, 2), (0, 4)]


def test_the_painter_is_right_where_depths_do_not_overlap(backend):
    scene = scene_of(
        quad(gp.Unlit((1, 0, 0, 0.5)), z=-1.5, at=(0.5, 0)),
        quad(gp.Lambert("gold")),
        quad(gp.Unlit("red")),
        quad(gp.Unlit((0, 0, 0, 0), alpha_mode="mask"), z=-1),
        quad(gp.Unlit("teal"), z=-4, scale=3),
    )
    frame = draw(backend, scene, background="navy")
    painting = classical.paint(frame)
    assert abs(painting.color.astype(int) - frame.color).max() <= 1
    np.testing.assert_array_equal(painting.object_id, frame.object_id)
    np.testing.assert_array_equal(painting.triangle_id, frame.triangle_id)


def test_no_order_paints_the_cycle():
    frame = draw("numpy", *classical.cycle(), (64, 64))
    for order in [None, *itertools.permutations(range(3))]:
        assert (classical.paint(frame, order).object_id != frame.object_id).sum() > 10


def test_stops_part_of_the_way():
    frame = draw("numpy", scene_of(quad(), quad(z=-3)))
    assert classical.paint(frame, stop=0).color.max() == 0
    assert set(classical.paint(frame, stop=2).object_id.flat) == {-1, 1}


@pytest.mark.parametrize("order", [[0, 0], [2], [-1], [0.5], [[0]]])
def test_refuses_a_bad_order(order):
    with pytest.raises(gp.ArgumentError, match="at most once"):
        classical.paint(draw("numpy", scene_of(quad())), order)


def test_a_concave_polygon_with_rays_through_its_corners():
    points = [(1, 2), (3, 2), (2, 3), (-1, 2), (-1, 4), (-1, 0), (2, 1)]
    expected = [True, True, False, False, False, False, True]
    assert inside.in_polygon(points, NOTCHED).tolist() == expected
    assert inside.winding_number(points, NOTCHED[::-1]).tolist() == [-n for n in expected]


def test_the_two_rules_differ_in_a_star():
    points = [(0, 0), (0, 0.8), (1, 1)]
    assert inside.winding_number(points, STAR).tolist() == [2, 1, 0]
    assert inside.in_polygon(points, STAR).tolist() == [False, True, False]
    assert inside.in_polygon(points, STAR, "nonzero").tolist() == [True, True, False]


def test_a_point_on_a_shared_edge_has_one_owner():
    a, b = np.array([(0.1, 0.2), (0.9, 1.3)])
    points = a + (b - a) * np.linspace(0.1, 0.9, 200)[:, None]
    left, right = (inside.in_polygon(points, one) for one in ([a, b, (-3, 1)], [b, a, (3, 0)]))
    assert (left != right).all()


def test_meshes_with_rays_through_edges_and_corners():
    steps = np.arange(-4, 5) / 2
    points = np.stack(np.meshgrid(steps, steps, steps + 0.25), axis=-1)
    in_box = ((points >= -1) & (points < 1)).all(axis=-1)
    np.testing.assert_array_equal(inside.in_mesh(points, gp.shapes.box()), in_box)
    in_ball, ball = np.linalg.norm(points, axis=-1) < 1, gp.shapes.sphere(8)
    np.testing.assert_array_equal(inside.in_mesh(points, ball), in_ball)
    np.testing.assert_allclose(inside.solid_winding_number(points, ball), in_ball, atol=1e-9)


def test_a_hole_breaks_parity_but_only_dents_the_winding_number():
    box = gp.shapes.box()
    lidless = gp.Mesh(box.positions, box.triangles[2:])
    assert not inside.in_mesh((0, 0, 0), lidless)
    assert inside.solid_winding_number((0, 0, 0), lidless) == pytest.approx(5 / 6)


def test_no_points_and_bad_arguments():
    assert inside.in_mesh(np.zeros((0, 3)), gp.shapes.box()).shape == (0,)
    for call in (
        lambda: inside.in_polygon((0, 0, 0), NOTCHED),
        lambda: inside.in_polygon((0, np.nan), NOTCHED),
        lambda: inside.in_polygon((0, 0), NOTCHED[:2]),
        lambda: inside.in_polygon((0, 0), NOTCHED, "odd"),
        lambda: inside.in_mesh((0, 0, 0), gp.Scene()),
    ):
        with pytest.raises(gp.ArgumentError):
            call()
