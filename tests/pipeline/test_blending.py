"""Transparency, antialiasing and backgrounds."""

import itertools

import numpy as np
import pytest
from PIL import ExifTags, Image

import gpupipe as gp
from gpupipe.common.color import LINEAR_OF_BYTE
from gpupipe.drawing.settings import SAMPLE_PATTERNS
from tests.random_scenes import random_camera, random_scene
from tests.support import AHEAD, EXACT, draw, pixel_camera, quad, scene_of, soup


def test_three_intersecting_quads_blend_alike_in_all_six_orders(backend):
    colors, turns = np.c_[np.eye(3), [0.5] * 3], (-40, 5, 50)
    quads = [
        quad(gp.Unlit(c), z=-3, scale=3, rotate=(0, t, 0))
        for c, t in zip(colors, turns, strict=True)
    ]
    camera = gp.Camera.orthographic((0, 0, 0), (0, 0, -1))
    expected = np.empty((8, 8, 4))
    expected[:, :4], expected[:, 4:] = (1 / 8, 1 / 4, 1 / 2, 7 / 8), (1 / 2, 1 / 4, 1 / 8, 7 / 8)
    for order in itertools.permutations(quads):
        np.testing.assert_array_equal(
            draw(backend, scene_of(*order), camera, (8, 8)).linear, expected
        )


def test_500_layers_match_compositing_in_float64(backend):
    rng = np.random.default_rng(3)
    colors, depths = rng.random((500, 4)) * (1, 1, 1, 0.02), rng.permutation(500)
    layers = [
        quad(gp.Unlit(c), z=-1 - d / 500, scale=9) for c, d in zip(colors, depths, strict=True)
    ]
    expected = np.zeros(4)
    for r, g, b, alpha in colors[np.argsort(-depths)]:
        expected = alpha * np.array([r, g, b, 1]) + (1 - alpha) * expected
    frame = draw(backend, scene_of(*layers), AHEAD, (6, 5))
    np.testing.assert_allclose(frame.linear - expected, 0, atol=1e-5)
    assert (frame.object_id == depths.argmin()).all()


def test_a_mask_cuts_holes_in_every_output(backend):
    holes = gp.Texture(np.array([[(1, 0, 0, 0.4), (1, 0, 0, 0.6)]]), filter="nearest")
    front, back = (
        quad(gp.Unlit(texture=holes, alpha_mode="mask"), scale=3),
        quad(gp.Unlit("blue"), z=-3, scale=9),
    )
    frame = draw(backend, scene_of(front, back))
    assert (frame.object_id[:, :24] == 1).all() and (frame.object_id[:, 24:] == 0).all()
    assert frame.color[0, [0, -1]].tolist() == [[0, 0, 255, 255], [255, 0, 0, 255]]
    np.testing.assert_allclose(frame.depth[0, [0, -1]], (3, 2), rtol=1e-6)


def test_adding_and_multiplying_take_their_turn_by_depth(backend):
    add = gp.Unlit(np.array([0.2, 0, 0.4, 0.5]), blend="add")
    multiply = gp.Unlit(np.array([0.5, 1, 0.25]), blend="multiply")
    wall = quad(gp.Unlit(np.full(3, 0.4)), z=-4, scale=9)
    for front, back, expected in (
        (add, multiply, (0.3, 0.4, 0.3)),
        (multiply, add, (0.25, 0.4, 0.15)),
    ):
        frame = draw(backend, scene_of(quad(front, scale=9), wall, quad(back, z=-3, scale=9)))
        np.testing.assert_allclose(frame.linear - (*expected, 1), 0, atol=1e-6)


def test_added_light_shows_on_a_clear_background(backend):
    frame = draw(backend, scene_of(quad(gp.Unlit(np.array([0.5, 0, 0]), blend="add"), scale=9)))
    assert frame.color[0, 0].tolist() == [255, 0, 0, 128]


@pytest.mark.parametrize("alpha", [0, 0.25, 0.625, 1])
def test_a_screen_door_shows_an_even_share_of_what_lies_behind(backend, alpha):
    door = quad(gp.Unlit((1, 1, 1, alpha), alpha_mode="dither"), scale=9)
    is_door = draw(backend, scene_of(door, quad(z=-3, scale=9))).object_id == 0
    assert (is_door.reshape(8, 4, 12, 4).mean(axis=(1, 3)) == alpha).all()


def test_glass_tints_what_lies_behind_and_does_not_hide_it(backend):
    glass = quad(gp.PBR(np.array([1, 0.5, 0.25]), transmission=1, roughness=0), scale=9)
    scene = scene_of(glass, quad(gp.Unlit(), z=-3, scale=9), gp.AmbientLight(intensity=0))
    frame = draw(backend, scene, gp.Camera.orthographic((0, 0, 0), (0, 0, -1)))
    np.testing.assert_allclose(frame.linear - (0.96, 0.48, 0.24, 1), 0, atol=1e-6)


def test_a_texture_says_where_glass_is_clear(backend):
    halves = gp.Texture(np.array([[0, 255]], np.uint8), filter="nearest")
    glass = quad(gp.PBR("white", transmission=1, transmission_texture=halves), scale=9)
    scene = scene_of(glass, quad(gp.Unlit(), z=-3, scale=9), gp.AmbientLight(intensity=0))
    red = draw(backend, scene, gp.Camera.orthographic((0, 0, 0), (0, 0, -1))).linear[..., 0]
    np.testing.assert_allclose(red, np.broadcast_to(np.repeat([0, 0.96], 24), red.shape), atol=1e-6)


@pytest.mark.parametrize("samples", [2, 4, 8, 16])
@pytest.mark.parametrize("alpha", [1, 0.5])
def test_coverage_is_the_share_of_the_standard_positions(backend, samples, alpha):
    scene = scene_of(
        (soup((0, -3.3, -1), (40, -20.3, -1), (0, -40, -1)), gp.Unlit((1, 1, 1, alpha)))
    )
    frame = draw(backend, scene, pixel_camera((24, 16)), (24, 16), samples=samples)
    y, x = np.mgrid[:16, :24] + 0.5
    top = round(3.3 * 256) / 256
    below = [y + dy / 16 >= top + (x + dx / 16) * 17 / 40 for dx, dy in SAMPLE_PATTERNS[samples]]
    np.testing.assert_array_equal(frame.linear[..., 3], alpha * np.mean(below, axis=0))


def test_the_standard_positions_share_no_row_or_column():
    for count, pattern in SAMPLE_PATTERNS.items():
        assert len({x for x, _ in pattern}) == len({y for _, y in pattern}) == count


def test_a_white_triangle_over_white_has_no_dark_rim(backend):
    scene = scene_of((soup((-1, -1, -2), (1.5, -0.7, -2), (0.1, 1.3, -2)), gp.Unlit()))
    color = draw(backend, scene, samples=4).color
    assert set(color[..., 3].flat) == {0, 64, 128, 191, 255}
    over_white = Image.alpha_composite(Image.new("RGBA", (48, 32), "white"), Image.fromarray(color))
    assert (np.asarray(over_white) == 255).all()


@pytest.mark.parametrize("seed", range(4))
def test_samples_change_neither_depth_nor_ids(backend, seed):
    rng = np.random.default_rng(seed)
    scene, camera = random_scene(rng), random_camera(rng)
    one, four = (
        draw(backend, scene, camera, samples=n, supersample=n > 1 and seed % 2) for n in (1, 4)
    )
    for name in EXACT:
        np.testing.assert_array_equal(one[name], four[name])


def test_multisampling_shades_at_the_centre_and_supersampling_at_each_sample(backend):
    halves = gp.Texture(np.tile([0.0, 1, 1, 1], 8)[None], filter="nearest")  # One period a pixel.
    scene = scene_of(quad(gp.Unlit(texture=halves), scale=4, at=(4, -4)))
    for supersample, expected in ((False, 1), (True, 0.75)):
        frame = draw(
            backend, scene, pixel_camera((8, 8)), (8, 8), samples=4, supersample=supersample
        )
        np.testing.assert_allclose(frame.linear[..., 0], expected, atol=1e-6)


def test_intersecting_glass_is_sorted_at_each_sample(backend):
    panes = [
        quad(
            gp.Unlit((float(t > 0), float(t < 0), 0, 0.5)),
            z=-30,
            scale=20,
            rotate=(0, t, 0),
            at=(4.5, -4),
        )
        for t in (30, -30)
    ]
    linear = draw(backend, scene_of(*panes), pixel_camera((8, 8)), (8, 8), samples=4).linear
    assert linear[0, 3:6, 0].tolist() == [0.5, 0.375, 0.25]


def test_an_image_as_background(backend, tmp_path):
    image = np.random.default_rng(0).integers(0, 256, (32, 48, 3), np.uint8)
    Image.fromarray(image).save(tmp_path / "sky.png")
    for background in (image, tmp_path / "sky.png", str(tmp_path / "sky.png")):
        frame = draw(backend, scene_of(quad(gp.Unlit((0, 0, 0, 0.5)))), background=background)
        empty = frame.object_id < 0
        np.testing.assert_array_equal(frame.color[empty, :3], image[empty])
        np.testing.assert_allclose(
            frame.linear[~empty, :3], LINEAR_OF_BYTE[image[~empty]] / 2, atol=1e-6
        )
    with pytest.raises(gp.Error, match="background is 48x32, but frames are 9x9"):
        gp.Renderer((9, 9), backend, background=image)


@pytest.mark.parametrize("outputs", [("color", "depth"), ("color", "depth", "linear")])
def test_drawing_into_an_earlier_frame_equals_drawing_all_at_once(backend, outputs):
    fixed = [quad(gp.Lambert("teal"), z=-3, scale=2, rotate=(0, 50, 0))]
    moving = [
        (gp.shapes.sphere(9), None, gp.transform((0.5, 0, -3))),
        quad(gp.Unlit("#f808"), at=(-1, 0), z=-2.6),
    ]
    whole = draw(backend, scene_of(*moving, *fixed), background="navy")
    earlier = draw(backend, scene_of(*fixed), background="navy", outputs=outputs)
    frame = draw(backend, scene_of(*moving), background=earlier)
    assert abs(frame.color.astype(int) - whole.color).max() <= 1
    np.testing.assert_array_equal(frame.depth, whole.depth)
    np.testing.assert_array_equal(
        frame.object_id, np.where(whole.object_id == 2, -1, whole.object_id)
    )


def test_a_thin_triangle_is_shaded_beside_the_pixel_and_not_far_along_itself(backend):
    x, y = np.meshgrid((0, 32), np.linspace(0, -16, 41))
    ramp = np.repeat(x.reshape(-1, 1) / 32, 3, axis=1)
    strips = gp.Mesh(
        np.stack([x, y, 0 * x - 1], -1).reshape(-1, 3), gp.shapes.grid_triangles(40, 1), colors=ramp
    )
    frame = draw(
        backend, scene_of((strips, gp.Unlit())), pixel_camera((32, 16)), (32, 16), samples=4
    )
    np.testing.assert_allclose(32 * frame.linear[..., 0] - np.arange(32), 0.5, atol=0.1)


def test_a_photo_as_background_stands_as_its_exif_says(tmp_path):
    stored, exif = np.zeros((4, 8, 3), np.uint8), Image.Exif()
    stored[:, :4], exif[ExifTags.Base.Orientation] = 255, 6  # Its left side is the top.
    Image.fromarray(stored).save(tmp_path / "photo.png", exif=exif)
    frame = draw("numpy", gp.Scene(), size=(4, 8), background=tmp_path / "photo.png")
    np.testing.assert_array_equal(frame.color[..., :3], np.rot90(stored, -1))
