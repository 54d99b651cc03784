"""Scenes that other rasterizers get wrong, each with its known right result."""

import numpy as np
import pytest

import gpupipe as gp
from tests.support import (
    AHEAD,
    ALL,
    assert_identical,
    assert_same_frame,
    draw,
    pixel_camera,
    quad,
    renderer,
    scene_of,
    soup,
)


def hits(backend, points, triangles, size=(16, 16)):
    """How many triangles cover each pixel: each halves the light that gets through."""
    mesh = gp.Mesh(np.c_[np.multiply(points, (1, -1)), -1 - np.arange(len(points))], triangles)
    frame = draw(backend, scene_of((mesh, gp.Unlit((0, 0, 0, 0.5)))), pixel_camera(size), size)
    return -np.log2(1 - frame.linear[..., 3])


def test_a_diagonal_through_pixel_centres_is_hit_once(backend):
    expected = np.zeros((16, 16))
    expected[2:12, 2:12] = 1  # The top and left edges own their centres.
    corners = [(2.5, 2.5), (12.5, 2.5), (12.5, 12.5), (2.5, 12.5)]
    for triangles in ([(0, 1, 2), (0, 2, 3)], [(1, 0, 3), (1, 2, 3)]):
        np.testing.assert_array_equal(hits(backend, corners, triangles), expected)


def test_a_fan_around_a_pixel_centre_is_hit_once(backend):
    rim = np.array([(1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1)])
    triangles = [(8, i, (i + 1) % 8) for i in range(8)]
    expected = np.zeros((16, 16))
    expected[3:13, 3:13] = 1
    np.testing.assert_array_equal(
        hits(backend, np.r_[5 * rim, [(0, 0)]] + 8.5, triangles), expected
    )


def rays(camera, size):
    """World directions through the pixel centres, one unit deep."""
    fx, fy, cx, cy, _ = camera.intrinsics(size)
    x, y = np.meshgrid(np.arange(size[0]) + 0.5, np.arange(size[1]) + 0.5)
    return np.stack([(x - cx) / fx, (y - cy) / fy, np.ones_like(x)], axis=-1) @ camera.rotation


def test_from_inside_a_cube_every_pixel_is_at_the_analytic_depth(backend):
    camera = gp.Camera.perspective((0.3, -0.2, 0.1), (1, 0.4, -0.8), fov_y=100)
    direction = rays(camera, (200, 150))
    expected = ((np.sign(direction) - camera.eye) / direction).min(axis=-1)
    frame = draw(backend, scene_of(gp.shapes.box()), camera, (200, 150))
    np.testing.assert_allclose(frame.depth, expected, rtol=1e-4)


@pytest.mark.parametrize("make", [gp.Camera.perspective, gp.Camera.orthographic])
def test_a_quad_two_units_away_has_depth_two(backend, make):
    frame = draw(backend, scene_of(quad(scale=9)), make((0, 0, 0), (0, 0, -1)))
    np.testing.assert_allclose(frame.depth, 2, atol=1e-5)


def test_a_tilted_plane_between_distant_planes_keeps_its_precision(backend):
    camera = gp.Camera.perspective((0, 1, 0), (0.2, 0.3, -1), near=1e-4, far=1e6)
    frame = draw(backend, scene_of(quad(z=0, scale=40, rotate=(-90, 0, 0))), camera, (160, 120))
    inverse_depth = -rays(camera, (160, 120))[..., 1]
    per_pixel = abs(np.gradient(inverse_depth, axis=0)) + abs(np.gradient(inverse_depth, axis=1))
    assert (abs(1 / frame.depth - inverse_depth) <= per_pixel / 256).all()


def test_an_opencv_camera_puts_pixel_centres_on_whole_numbers(backend):
    fx, fy, cx, cy = 310.0, 270.0, 17.3, 6.9
    camera = gp.Camera.from_opencv(
        [[fx, 0, cx], [0, fy, cy], [0, 0, 1]], np.eye(3), (0, 0, 0), (40, 24)
    )
    corners = [
        ((u - cx) / fx * 3, (v - cy) / fy * 3, 3) for v in (9.75, 10.25) for u in (9.75, 10.25)
    ]
    frame = gp.render(scene_of(gp.Mesh(corners, [(0, 1, 2), (1, 3, 2)])), camera, backend=backend)
    assert frame.depth.shape == (24, 40)
    assert np.argwhere(frame.depth).tolist() == [[10, 10]]


@pytest.mark.slow
def test_a_million_triangles_in_one_tile(kernels):
    rng = np.random.default_rng(0)
    corners = rng.uniform(2, 14, (10**6, 1, 3)) + rng.uniform(-2, 2, (10**6, 3, 3))
    corners[..., 1] *= -1
    corners[..., 2] = np.linspace(-9, -1, 10**6)[:, None]
    scene, camera = scene_of(soup(corners)), pixel_camera((64, 64))
    frame = draw(kernels, scene, camera, (64, 64))
    assert frame.triangle_id[4:12, 4:12].min() > 990_000
    assert_same_frame(frame, draw("numpy", scene, camera, (64, 64)))


@pytest.mark.slow
@pytest.mark.parametrize("size", [(4096, 4096), (8191, 33), (1, 1)])
def test_a_dense_grid_covers_an_image_of_any_shape(backend, size):
    scene = scene_of(
        (
            gp.shapes.plane(500),
            gp.Unlit(),
            gp.transform((0, 0, -2), scale=(2 * size[0] / size[1], 2, 1)),
        )
    )
    assert draw(backend, scene, AHEAD, size, outputs="depth").depth.all()


@pytest.mark.slow
def test_an_id_past_float32s_whole_numbers_is_exact(backend):
    triangles = np.zeros((2**24 + 3, 3), np.int32)
    triangles[2**24 + 1] = 0, 1, 2
    mesh = gp.Mesh(np.float32([(-9, -9, -1), (9, -9, -1), (0, 9, -1)]), triangles)
    if backend == "simt":
        pytest.skip("simulating the preparation of 16M triangles takes minutes")
    frame = draw(backend, scene_of(mesh), outputs="triangle_id")
    assert (frame.triangle_id == 2**24 + 1).all()


def test_degenerate_triangles_change_nothing(backend):
    ball = gp.shapes.sphere(6)
    count = ball.vertex_count
    extra = [(np.nan, 0, 0), (np.inf, 1, 1), (50, 50, 50), (-70, 0, 9)]
    spoiled = [
        (3, 3, 40),
        (20, 30, count),
        (count + 1, 25, 26),
        (count + 2, count + 2, 30),
        (count, count + 2, count + 3),
    ]
    clean = scene_of(gp.Mesh(ball.positions, ball.triangles))
    dirty = scene_of(gp.Mesh(np.r_[ball.positions, extra], np.r_[ball.triangles, spoiled]))
    assert_identical(draw(backend, dirty, None), draw(backend, clean, None))

    dirty.add(soup((0, -9, 1), (0, 9, 1), (0, 0, 2.5)))  # Edge-on from here.
    camera = gp.Camera.perspective((0, 0, 3), (0, 0, 0))
    frame = draw(backend, dirty, camera, (49, 33))
    assert_identical(frame, draw(backend, clean, camera, (49, 33)))
    assert all(np.isfinite(frame[name]).all() for name in ALL)


@pytest.mark.parametrize("offset", [(0, 0, 0), (5e5, 5e6, 300)])
def test_a_grid_in_many_meshes_has_no_seams(backend, offset):
    rng = np.random.default_rng(1)
    grid = gp.shapes.plane(80)
    points = (grid.positions * 40 + rng.normal(0, 0.1, grid.positions.shape) + offset).reshape(
        81, 81, 3
    )
    scene = gp.Scene()
    for row, column in np.ndindex(40, 40):
        tile = points[2 * row : 2 * row + 3, 2 * column : 2 * column + 3]
        scene.add(gp.Mesh(tile.reshape(-1, 3), gp.shapes.grid_triangles(2, 2)))
    made = renderer(backend, (300, 200), "depth")
    for eye in ((33, 30, 6), (0, 0, 35)):
        target = np.add(offset, eye) - (0.1, 0.2, 1)
        assert made.render(scene, gp.Camera.perspective(np.add(offset, eye), target)).depth.all()


def test_survey_coordinates_render_as_the_origin_does(backend):
    ball, masks = gp.shapes.sphere(16), []
    for at in np.array([(0, 0, 0), (5e5, 5e6, 0)]):
        scene = scene_of(gp.Mesh(ball.positions * 0.15 + at, ball.triangles))
        camera = gp.Camera.perspective(np.add(at, (0.2, 0.1, 0.45)), at)
        masks.append(draw(backend, scene, camera, (200, 200), outputs="depth").depth > 0)
    assert masks[0].mean() > 0.3
    assert (masks[0] & masks[1]).sum() / (masks[0] | masks[1]).sum() > 0.999


def test_coplanar_triangles_give_the_same_bytes_and_the_first_wins(backend):
    a, b, c = (-3, -2, -2), (3, -2, -3), (0, 2.5, -5)
    level = np.random.default_rng(2).uniform(-1, 1, (300, 3, 3)) * (1, 1, 0) - (0, 0, 1.7)
    level[0] = (-1, -1, -1.7), (1, -1, -1.7), (0, 1, -1.7)
    scene = scene_of(soup(a, b, c, b, c, a, c, b, a), soup(a, b, c), soup(level))
    made = renderer(backend, (40, 30))
    first = made.render(scene, AHEAD)
    assert set(first.object_id.flat) == {-1, 0, 2}
    assert (first.triangle_id[first.object_id == 0] == 0).all()
    alone = draw(backend, scene_of(soup(level[0])), AHEAD, (40, 30)).depth > 0
    assert (first.object_id[alone] == 2).all() and (first.triangle_id[alone] == 0).all()
    for _ in range(100 if backend in ("cpu", "cuda") else 10):
        assert_identical(made.render(scene, AHEAD), first)


def test_an_opengl_pose_given_as_opencv_says_why_it_is_empty(backend):
    camera = gp.Camera.from_opencv(
        [[50, 0, 16], [0, 50, 12], [0, 0, 1]], np.eye(3), (0, 0, 0), (32, 24)
    )
    with pytest.warns(gp.Warning, match="behind the camera.*OpenGL"):
        frame = gp.render(scene_of(quad()), camera, backend=backend)
    assert not frame.depth.any()


TWO_TRIANGLES = scene_of(
    soup((-2, 0, -2), (2, 0, -2), (0, 2, -2)), soup((-1, 0.5, -20), (2.5, 1, -20), (3, -1.5, -20))
)


def test_two_triangles_in_perspective_by_hand(backend):
    # At 90° and 200 pixels, a point lands on (100 + 100 x/d, 100 − 100 y/d). The near triangle is
    # (0,100) (200,100) (100,0), and the far one is (95,97.5) (112.5,95) (115,107.5).
    frame = draw(backend, TWO_TRIANGLES, AHEAD, (200, 200))
    # Row r of the near one runs from 99.5 − r, which it owns, to 100.5 + r, which it does not.
    y, x = np.mgrid[:200, :200]
    np.testing.assert_array_equal(frame.object_id == 0, (y < 100) & (x >= 99 - y) & (x < 100 + y))
    # The far one shows below row 100: from x = 2y − 100 to x = y/5 + 93.5, at y = r + 0.5.
    far = (y >= 100) & (x + 0.5 >= 2 * y - 99) & (x + 0.5 < (y + 0.5) / 5 + 93.5)
    np.testing.assert_array_equal(frame.object_id == 1, far)
    assert far.sum() == 13 + 11 + 9 + 7 + 5 + 4 + 2
    np.testing.assert_allclose(frame.depth, 2 * (frame.object_id == 0) + 20 * far, rtol=1e-6)
    # Pixel (149, 74) sees (0.99, 0.51, −2): the apex weighs 0.51/2; the others differ by 0.99/2.
    np.testing.assert_allclose(frame.barycentric[74, 149], (0.125, 0.62, 0.255), atol=1e-6)
    np.testing.assert_allclose(frame.normal[[74, 101], [149, 110]], [(0, 0, 1)] * 2, atol=1e-6)


def test_two_triangles_in_parallel_projection_by_hand(backend):
    # At 10 pixels a unit, a point lands on (40 + 10 x, 40 − 10 y). So the near triangle is
    # (20,40) (60,40) (40,20), and the far one is (30,35) (65,30) (70,55).
    camera = gp.Camera.orthographic((0, 0, 0), (0, 0, -1), height=8)
    frame = draw(backend, TWO_TRIANGLES, camera, (80, 80))
    y, x = np.mgrid[:80, :80] + 0.5
    near = (y < 40) & (x >= 60 - y) & (x < 20 + y)
    far = (x + 7 * y >= 275) & (x >= 2 * y - 40) & (5 * x < y + 295) & ~near
    np.testing.assert_array_equal(frame.object_id, -1 + near + 2 * far)
    np.testing.assert_allclose(frame.depth, 2 * near + 20 * far, rtol=1e-6)
    # The weights that mix those three corners into the centre of pixel (60, 40).
    expected = np.linalg.solve([(30, 65, 70), (35, 30, 55), (1, 1, 1)], (60.5, 40.5, 1))
    np.testing.assert_allclose(frame.barycentric[40, 60], expected, atol=1e-6)


def test_mirroring_keeps_the_front_and_single_sides_hide_the_back(backend):
    paint = gp.Unlit(double_sided=False)
    for scale, turn, shows in (
        (1, 0, True),
        ((-1, 1, 1), 0, True),
        (1, 180, False),
        ((1, 1, -1), 0, False),
    ):
        frame = draw(backend, scene_of(quad(paint, scale=scale, rotate=(0, turn, 0))))
        assert frame.depth.any() == shows


def test_near_and_far_cut_and_their_defaults_do_not(backend):
    scene = scene_of(quad(z=-1e-3, scale=2e-4), quad(z=-5, scale=3), quad(z=-1e5, scale=1e6))
    for near, far, objects in (
        (None, None, {0, 1, 2}),
        (1, None, {1, 2}),
        (None, 5, {-1, 0, 1}),
        (6, 9, {-1}),
    ):
        camera = gp.Camera.perspective((0, 0, 0), (0, 0, -1), fov_y=90, near=near, far=far)
        assert set(draw(backend, scene, camera).object_id.flat) == objects
