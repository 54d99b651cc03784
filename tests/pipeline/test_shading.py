"""Materials, lights and textures, against values worked out from their formulas."""

import itertools

import numpy as np
import pytest

import gpupipe as gp
from gpupipe.scene.color import srgb_to_linear
from tests.support import AHEAD, draw, pixel_camera, quad, scene_of, soup

LAMP = np.array([0.5, 1.0, -0.5])
SIZE = (40, 40)


def blinn_phong(point, base, specular, shininess, normal=(0, 0, 1)):
    """Under LAMP at 6 candela, and an ambient light of 0.1."""
    offset = LAMP - point
    distance = np.linalg.norm(offset, axis=-1, keepdims=True)
    half = offset / distance - point / np.linalg.norm(point, axis=-1, keepdims=True)
    half /= np.linalg.norm(half, axis=-1, keepdims=True)
    received = 6 / distance**2 * (offset / distance @ normal)[..., None]
    highlight = specular * (shininess + 8) / (8 * np.pi) * (half @ normal)[..., None] ** shininess
    return 0.1 * base + received * (base / np.pi + highlight)


@pytest.mark.parametrize("shading", ["phong", "gouraud", "flat"])
def test_blinn_phong_at_each_frequency(backend, shading):
    base, corners = np.array([0.6, 0.3, 0.1]), np.array([(-2, -2, -2), (2, -2, -2), (0, 2, -2.0)])
    material = gp.BlinnPhong(base, specular=np.full(3, 0.2), shininess=30, shading=shading)
    lights = gp.PointLight(LAMP, intensity=6), gp.AmbientLight(intensity=0.1)
    frame = draw(backend, scene_of((soup(corners), material), *lights), AHEAD, SIZE)
    inside = frame.depth > 0
    y, x = np.nonzero(inside)
    points = np.stack([(x - 19.5) / 10, (19.5 - y) / 10, np.full(len(x), -2)], axis=-1)
    weights = np.linalg.solve(corners.T, points.T).T
    expected = {
        "phong": blinn_phong(points, base, 0.2, 30),
        "gouraud": weights @ blinn_phong(corners, base, 0.2, 30),
        "flat": blinn_phong(corners.mean(axis=0), base, 0.2, 30) + 0 * points,
    }
    np.testing.assert_allclose(frame.linear[inside, :3], expected[shading], rtol=2e-4)


def test_lambert_under_a_sun_is_the_same_on_both_sides(backend):
    sun = gp.DirectionalLight((0, -np.sqrt(3), -1), intensity=np.pi)  # 60° off the normal.
    for turn in (0, 180):
        frame = draw(backend, scene_of(quad(gp.Lambert(), scale=9, rotate=(0, turn, 0)), sun))
        np.testing.assert_allclose(frame.linear[..., :3], 0.5, rtol=1e-5)
        np.testing.assert_allclose(frame.normal - (0, 0, 1), 0, atol=1e-6)


def test_vertex_normals_are_weighted_by_area(backend):
    # Twice the area faces +z with 4, and +x with 2. The camera looks at the corner that they share.
    mesh = gp.Mesh([(0, 0, 0), (-2, 0, 0), (0, -2, 0), (0, 0, -1)], [(0, 1, 2), (0, 2, 3)])
    camera = gp.Camera.orthographic((0, -1e-5, 5), (0, -1e-5, 0), height=1e-3)
    normal = draw(backend, scene_of(mesh), camera, (8, 8)).normal[7, 0]
    np.testing.assert_allclose(normal, np.array([1, 0, 2]) / np.sqrt(5), atol=1e-3)


def test_normals_follow_an_uneven_scale(backend):
    slope = soup((-1, -1, 1), (1, -1, -1), (0, 1, 0))  # Its normal is (1, 0, 1).
    frame = draw(backend, scene_of((slope, None, gp.transform((0, 0, -4), scale=(3, 1, 1)))))
    np.testing.assert_allclose(frame.normal[16, 24], np.array([1, 0, 3]) / np.sqrt(10), atol=1e-6)


def test_unlit_bytes_round_trip_as_vertex_colors_and_as_a_texture(backend):
    values = np.arange(256, dtype=np.uint8).reshape(16, 16)
    image, size = np.stack([values, 255 - values, values.T], axis=-1), (16, 16)
    y, x = np.mgrid[:16, :16].reshape(2, -1, 1)
    points = np.stack(
        [x + np.array([0, 1, 0, 1]), -y - np.array([0, 0, 1, 1]), -1 + 0 * x.repeat(4, 1)], -1
    )
    triangles = 4 * np.arange(256)[:, None] + (0, 2, 3, 0, 3, 1)
    quads = gp.Mesh(
        points.reshape(-1, 3), triangles.reshape(-1, 3), colors=image.reshape(-1, 3).repeat(4, 0)
    )
    for item in ((quads, gp.Unlit()), quad(gp.Unlit(texture=image), scale=8, at=(8, -8))):
        frame = draw(backend, scene_of(item), pixel_camera(size), size)
        np.testing.assert_array_equal(frame.color[..., :3], image)


def test_a_fine_texture_averages_in_linear_light(backend):
    checks = np.indices((256, 256)).sum(axis=0) % 2 * np.uint8(255)
    frame = draw(
        backend,
        scene_of(quad(gp.Unlit(texture=checks.astype(np.uint8)), scale=4, rotate=(0, 0, 9))),
    )
    np.testing.assert_allclose(frame.linear[frame.depth > 0, :3], 0.5, atol=1e-4)


@pytest.mark.parametrize(
    "wrap, expected",
    [("repeat", [0, 1, 0, 1, 0, 1]), ("clamp", [0, 0, 0, 1, 1, 1]), ("mirror", [1, 0, 0, 1, 1, 0])],
)
def test_wrapping(backend, wrap, expected):
    mesh, material, place = quad(
        gp.Unlit(texture=gp.Texture(np.array([[0.0, 1.0]]), wrap, "nearest")),
        scale=(3, 1, 1),
        at=(3, -0.5),
    )
    mesh.uvs = mesh.uvs * 3 - 1
    frame = draw(backend, scene_of((mesh, material, place)), pixel_camera((6, 1)), (6, 1))
    assert frame.linear[0, :, 0].tolist() == expected


def test_a_model_with_no_lights_is_lit_and_a_cube_has_flat_faces(backend):
    frame = draw(backend, scene_of((gp.shapes.box(), gp.Lambert())), None)
    shades = np.unique(frame.color[frame.depth > 0, 0])
    assert len(shades) == 3 and shades.min() > 60


def test_the_background_fills_what_is_empty(backend):
    frame = draw(backend, scene_of(quad()), background="#33669980")
    empty = frame.object_id == -1
    assert (frame.color[empty] == (0x33, 0x66, 0x99, 0x80)).all()
    linear = np.append(srgb_to_linear(np.array([0.2, 0.4, 0.6])), 1) * 128 / 255
    np.testing.assert_allclose(frame.linear[empty] - linear, 0, atol=1e-6)
    assert (frame.triangle_id[empty] == -1).all()
    assert not any(frame[name][empty].any() for name in ("depth", "normal", "barycentric"))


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
