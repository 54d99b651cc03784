import numpy as np
import pytest

import gpupipe as gp
from tests.support import draw, quad, renderer, scene_of

DOWN = gp.Camera.orthographic(
    (0, 0, 0.5), (0, 0, 0), height=8
)  # Under the blocker; 8 pixels a unit.
SIZE = (64, 64)
FLOOR = quad(gp.Lambert(), z=0, scale=4)
LIGHTS = {
    "sun": lambda **options: gp.DirectionalLight((0.5, 0, -1), **options),
    "spot": lambda **options: gp.SpotLight(
        (-1, 0, 4), (0.2, 0, -1), 50, 55, intensity=30, **options
    ),
    "point": lambda **options: gp.PointLight((-1, 0, 4), intensity=30, **options),
}


def light_share(backend, make_light, *items, camera=DOWN, size=SIZE, shadow_size=256):
    lit, shadowed = (
        draw(
            backend, scene_of(*items, make_light(shadows=on, shadow_size=shadow_size)), camera, size
        ).linear[..., 0]
        for on in (False, True)
    )
    return np.where(lit > 1e-3, shadowed / np.maximum(lit, 1e-3), np.nan)


@pytest.mark.parametrize("kind", LIGHTS)
def test_a_square_casts_its_shadow_where_geometry_says(backend, kind):
    share = light_share(
        backend, LIGHTS[kind], FLOOR, quad(gp.Lambert(double_sided=False), z=2, rotate=(0, 180, 0))
    )
    y, x = (np.mgrid[:64, :64] - 31.5) / 8
    outside_by = np.maximum(abs(x - 1), abs(y)) - (1 if kind == "sun" else 2)
    assert (share[outside_by < -0.2] == 0).all()
    np.testing.assert_allclose(share[(outside_by > 0.2) & np.isfinite(share)], 1, atol=1e-5)


@pytest.mark.parametrize("kind", LIGHTS)
def test_shadow_edges_are_filtered(backend, kind):
    share = light_share(backend, LIGHTS[kind], FLOOR, quad(z=2), shadow_size=64)
    assert ((share > 0.05) & (share < 0.95)).sum() > 50


@pytest.mark.parametrize("kind", LIGHTS)
@pytest.mark.parametrize("slant", [0, 30, 45, -65])
def test_no_acne_at_any_slant(backend, kind, slant):
    camera = gp.Camera.perspective((-2, -1, 6), (0, 0, 0))
    share = light_share(
        backend,
        LIGHTS[kind],
        quad(gp.Lambert(), z=0, scale=2, rotate=(0, -abs(slant), slant)),
        camera=camera,
    )
    assert np.isfinite(share).sum() > 500 and np.nanmin(share) > 0.999


def test_no_acne_with_default_settings_inside_a_room_or_on_a_ball(fast):
    def bulb(shadows, **_):
        return gp.PointLight((0.3, 0.4, -0.2), shadows=shadows)

    for target in np.r_[np.eye(3), -np.eye(3)] + 0.3:
        camera = gp.Camera.perspective((0, 0, 0), target, fov_y=110)
        assert np.nanmin(light_share(fast, bulb, gp.shapes.box(), camera=camera)) > 0.999
    ball = gp.shapes.sphere(64), gp.Lambert(), gp.transform((0, -1, -1), scale=0.5)
    assert np.nanmin(light_share(fast, bulb, ball, camera=None, size=(200, 200))) > 0.99


@pytest.mark.parametrize(
    "material, expected",
    [
        (gp.Lambert(casts_shadow=False), 1),
        (gp.PBR(transmission=1), 1),
        (gp.Lambert((1, 1, 1, 0.3), alpha_mode="mask"), 1),
        (gp.Lambert((1, 1, 1, 0.7), alpha_mode="mask"), 0),
        (gp.Lambert((1, 1, 1, 0.7), casts_shadow=True), 0),
    ],
)
def test_what_casts_a_shadow(backend, material, expected):
    assert light_share(backend, LIGHTS["sun"], FLOOR, quad(material, z=2))[32, 40] == pytest.approx(
        expected
    )


def test_shadow_maps_are_drawn_again_only_when_something_moves(backend):
    scene, made = (
        scene_of(FLOOR, quad(z=2), LIGHTS["sun"](shadows=True, shadow_size=64)),
        renderer(backend, SIZE),
    )
    _, blocker, sun = scene.nodes
    assert made.render(scene, DOWN).linear[32, 40, 0] == 0
    assert "shadows" not in made.render(scene, DOWN).timings
    blocker.transform = gp.transform((-3, 0, 2))
    assert made.render(scene, DOWN).linear[32, [40, 16], 0].astype(bool).tolist() == [True, False]
    sun.transform = gp.transform(rotate=(0, 0, 90))
    assert made.render(scene, DOWN).linear[[32, 24], [20, 8], 0].astype(bool).tolist() == [
        True,
        False,
    ]
