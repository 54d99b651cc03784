"""Points, lines and wireframes."""

import numpy as np
import pytest

import gpupipe as gp
from tests.support import AHEAD, draw, pixel_camera, quad, scene_of

SIZE = (24, 16)
FLAT = pixel_camera(SIZE)


@pytest.mark.parametrize("size", [1, 2, 5])
def test_a_point_is_a_square_of_its_size_at_any_distance(backend, size):
    points = gp.Points([(-0.51, 0.01, -1), (40.5, 0.5, -90), (0, 0, 5)], size, np.eye(3))
    frame = draw(backend, scene_of(points), AHEAD)
    assert np.bincount(frame.triangle_id[frame.depth > 0]).tolist() == [size**2] * 2
    assert (frame.color[frame.triangle_id == 1] == (0, 255, 0, 255)).all()
    np.testing.assert_allclose(frame.depth[frame.triangle_id == 1], 90, rtol=1e-6)


def test_a_point_just_off_screen_still_shows_its_part(backend):
    assert (draw(backend, scene_of(gp.Points([(-2, -8, -1)], 6)), FLAT, SIZE).depth > 0).sum() == 6


@pytest.mark.parametrize("width", [1, 3])
def test_a_line_is_as_wide_as_asked_and_blends_its_colors(backend, width):
    line = gp.Lines(
        [(2, -8.5, -1), (22, -8.5, -3)], width=width, colors=np.array([(0.0, 0, 0), (1, 1, 1)])
    )
    frame = draw(backend, scene_of(line), FLAT, SIZE)
    assert (frame.depth > 0).sum(axis=0).tolist() == [0, 0, *[width] * 20, 0, 0]
    along = (np.arange(20) + 0.5) / 20
    np.testing.assert_allclose(frame.linear[8, 2:22, 0], along, atol=1e-6)
    np.testing.assert_allclose(frame.depth[8, 2:22], 1 + 2 * along, rtol=1e-6)


def test_a_slanted_line_covers_its_area_once(backend):
    scene = scene_of((gp.Lines([(4, -3, -1), (20, -12, -1)], width=2), gp.Unlit((1, 1, 1, 0.5))))
    alpha = draw(backend, scene, FLAT, SIZE, samples=16).linear[..., 3]
    assert alpha.max() == 0.5 and 2 * alpha.sum() == pytest.approx(2 * np.hypot(16, 9), rel=0.02)


def test_a_line_that_passes_the_eye_is_clipped(backend):
    shown = draw(backend, scene_of(gp.Lines([(0.001, -1, -8), (0.001, -1, 5)], width=2))).depth > 0
    assert shown.sum(axis=1).tolist() == [0] * 18 + [2] * 14


def test_points_and_lines_have_bounds_but_are_no_triangles():
    scene = scene_of(gp.Points([(1, 2, 3)]), gp.Lines([(0, 0, 0), (-1, 5, 0)]))
    assert scene.triangle_count == 0 and scene.bounds.tolist() == [[-1, 0, 0], [1, 5, 3]]


def test_a_wireframe_lies_over_the_shading(backend):
    paint = gp.Unlit("white", wireframe="black", wire_width=2)
    frame = draw(backend, scene_of(quad(paint, scale=8, at=(8, -8))), FLAT, SIZE)
    # The left edge, the diagonal (pixels beside it lie 0.71 and 1.41 away), and the right edge.
    beside = [np.sqrt(2) - 0.5, np.sqrt(0.5) - 0.5]
    expected = [0, 1, 1, 1, 1, 1, *beside, 0, *beside[::-1], 1, 1, 1, 1, 0]
    np.testing.assert_allclose(frame.linear[8, :16, 0], expected, atol=1e-4)


def test_a_hidden_line_drawing_shows_nine_of_a_cubes_twelve_edges(backend):
    cube = gp.shapes.box()
    edges = gp.Lines.edges_of(cube, width=2)
    camera = gp.Camera.perspective((4, 3, 5), (0, 0, 0))
    frame = draw(
        backend, scene_of((edges, gp.Unlit("black")), (cube, gp.Unlit())), camera, (160, 160)
    )
    alone = draw(backend, scene_of(edges), camera, (160, 160))
    shown, whole = (
        np.bincount(f.triangle_id[f.object_id == 0], minlength=12) for f in (frame, alone)
    )
    assert edges.triangle_count == 12
    assert (shown > 0.95 * whole).sum() == 9 and (shown < 0.15 * whole).sum() == 3
