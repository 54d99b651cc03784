"""Shadows, mirrors and glass, against what geometry says."""

import numpy as np
import pytest

import gpupipe as gp
from tests.support import AHEAD, pixel_camera, quad, scene_of

DOWN = gp.Camera.orthographic((0, 0, 5), (0, 0, 0), height=8)  # At 32×32, 4 pixels to a unit.
MIRROR = gp.PBR("white", metallic=1, roughness=0)
DARK = gp.AmbientLight(intensity=0)
RED = gp.Unlit("red")


def trace(backend, scene, camera=DOWN, size=(32, 32), **options):
    return gp.RayTracer(size, backend, outputs=("color", "linear"), **options).render(scene, camera)


def gallery():
    """Each material, texture slot and alpha mode, and each kind of light."""
    rng = np.random.default_rng(0)
    image = rng.integers(0, 256, (8, 8, 4), dtype=np.uint8)
    ball = gp.shapes.sphere(6)
    tinted = gp.Mesh(ball.positions, ball.triangles, colors=rng.random((ball.vertex_count, 3)))
    materials = [
        gp.Unlit(texture=image),
        gp.Lambert("gold", emissive="#204", emissive_texture=image, occlusion_texture=image),
        gp.BlinnPhong("teal", normal_texture=image),
        gp.BlinnPhong("tan", bump_texture=image, bump_height=0.05),
        gp.PBR(metallic=1, roughness=1, metallic_roughness_texture=image),
        gp.PBR("skyblue", roughness=0.1, transmission=0.9, ior=1.5),
        gp.Lambert(texture=image, alpha_mode="mask"),
        gp.Lambert(texture=image, alpha_mode="blend"),
        gp.Unlit("#40100080", blend="add"),
        gp.Unlit("orange", blend="multiply"),
        gp.Lambert((1, 0, 0, 0.5), alpha_mode="dither"),
    ]
    scene = scene_of(
        (tinted, gp.Lambert(), gp.transform((3, 2, 0), scale=0.9)),
        quad(gp.Lambert(texture=image), z=-1.5, scale=3, rotate=(-10, 5, 3)),
        gp.PointLight((2, 3, 4), intensity=20),
        gp.SpotLight((-3, 0, 4), (0.5, 0, -1), 10, 30, intensity=30, range=9),
        gp.DirectionalLight((1, -1, -1)),
        gp.EnvironmentLight(intensity=0.3),
    )
    for i, material in enumerate(materials):
        scene.add(
            ball, material, gp.transform((i % 4 * 2 - 3, i // 4 * 2 - 2, 0), (20, 30, 0), 0.9)
        )
    return scene, gp.Camera.perspective((0.3, 0.4, 8), (0, 0, 0))


def close_share(one, other):
    return (abs(one.color.astype(int) - other.color).max(axis=-1) <= 2).mean()


@pytest.mark.parametrize(
    "options",
    [{}, {"background": "navy", "exposure": 2, "tone_mapping": "neutral"}],
    ids=["plain", "graded"],
)
def test_with_no_secondary_rays_it_paints_the_rasterizers_picture(kernels, options):
    scene, camera = gallery()
    traced = trace(kernels, scene, camera, (90, 66), bounces=0, shadows=False, **options)
    assert (
        close_share(traced, gp.render(scene, camera, size=(90, 66), backend="numpy", **options))
        > 0.99
    )
    assert traced.stats["camera_rays"] == 90 * 66
    assert not any(traced.stats[f"{kind}_rays"] for kind in ("shadow", "reflected", "refracted"))


def test_packets_and_lone_rays_give_one_picture(kernels):
    scene, camera = gallery()
    other = "simt" if kernels == "cpu" else "cpu"
    frames = [trace(backend, scene, camera, (45, 33), samples=2) for backend in (kernels, other)]
    assert close_share(*frames) > 0.99
    assert frames[0].stats == pytest.approx(frames[1].stats, rel=0.01)


def shadow_of(backend, material, asks=False, **options):
    """The light on a floor, under a square from -1 to 1 in a sun that throws it 2 to the right."""
    sun = gp.DirectionalLight((1, 0, -1), intensity=np.pi * 2**0.5, shadows=asks, shadow_size=16)
    scene = scene_of(quad(gp.Lambert(), z=0, scale=4), quad(material, z=2), sun)
    return trace(backend, scene, **options).linear[..., :3]


def test_a_shadow_falls_exactly_where_it_should(kernels):
    expected = np.ones((32, 32, 3))
    expected[12:20, 20:28] = 0
    np.testing.assert_allclose(shadow_of(kernels, gp.Lambert()), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("material", "options", "light"),
    [
        (gp.Lambert(double_sided=False), {}, 0),
        (gp.Lambert(casts_shadow=False), {}, 1),
        (gp.Lambert(), {"shadows": False}, 1),
        (gp.Lambert(), {"shadows": None}, 1),
        (gp.Lambert(), {"shadows": None, "asks": True}, 0),
        (gp.Lambert((1, 1, 1, 0.25)), {}, 0.75),
        (gp.Lambert((1, 1, 1, 0.25), alpha_mode="mask"), {}, 1),
        (gp.Lambert((1, 1, 1, 0.75), alpha_mode="mask"), {}, 0),
        (gp.PBR("red", transmission=1), {}, (0.958, 0, 0)),
    ],
)
def test_what_casts_shadows(kernels, material, options, light):
    shadow = shadow_of(kernels, material, **options)[12:20, 20:28]
    np.testing.assert_allclose(shadow, np.broadcast_to(light, shadow.shape), atol=2e-3)


def test_what_lies_beyond_a_lamp_casts_no_shadow(kernels):
    scene = scene_of(quad(gp.Lambert(), z=0, scale=4), quad(z=7, scale=9), gp.PointLight((0, 0, 6)))
    assert trace(kernels, scene).linear[..., :3].min() > 0


def test_a_coarse_ball_does_not_shadow_its_own_lit_side(kernels):
    scene = scene_of((gp.shapes.sphere(8), gp.Lambert()), gp.DirectionalLight((-1, -0.3, -0.2)))
    camera = gp.Camera.perspective((0, 0, 3), (0, 0, 0))
    shadowed, plain = (trace(kernels, scene, camera, shadows=on) for on in (True, False))
    assert abs(shadowed.linear - plain.linear).max() < 0.02


def test_a_mirror_shows_what_is_beside_it(kernels):
    mirror = quad(MIRROR, z=0, scale=3, rotate=(0, 45, 0))
    card = quad(RED, z=0, at=(20, 1), rotate=(0, 90, 0))
    frame = trace(kernels, scene_of(mirror, card, DARK))
    expected = np.zeros((32, 32), bool)
    expected[8:16, 12:20] = True
    np.testing.assert_array_equal(frame.linear[..., 0] > 0.95, expected)
    assert not trace(kernels, scene_of(mirror, card, DARK), bounces=0).linear[..., :3].any()


@pytest.mark.parametrize("double_sided", [False, True])
@pytest.mark.parametrize("ior", [1, 1.5, 2.4])
def test_a_slab_of_glass_shifts_the_view_as_snell_says(kernels, ior, double_sided):
    glass = gp.PBR(roughness=1, transmission=1, ior=ior, double_sided=double_sided)
    slab = gp.shapes.box(), glass, gp.transform(rotate=(0, 45, 0), scale=(5, 5, 1))
    half = quad(RED, z=-9, scale=4, at=(4, 0))
    camera = gp.Camera.orthographic((0, 0, 9), (0, 0, 0), height=2 / 128)
    frame = trace(kernels, scene_of(slab, half, DARK), camera, (256, 1))
    inside = np.arcsin(np.sin(np.pi / 4) / ior)
    shift = 2 * np.sin(np.pi / 4 - inside) / np.cos(inside)
    assert (frame.linear[0, :, 0] < 0.5).sum() == pytest.approx(128 + 64 * shift, abs=1)


def test_light_that_cannot_leave_glass_is_reflected_within(kernels):
    # A right-angled prism turns the view by 90°.
    ends = [(x, y, z) for y in (-3, 3) for x, z in ((-2, 2), (2, 2), (2, -2))]
    faces = np.array([(0, 1, 4), (0, 4, 3), (1, 2, 5), (1, 5, 4), (2, 0, 3), (2, 3, 5)])
    prism = gp.Mesh(np.array(ends, float)[faces].reshape(-1, 3), np.arange(18).reshape(-1, 3))
    card = quad(RED, z=0, scale=3, at=(9, 0), rotate=(0, 90, 0))
    for ior, sees_card in ((1.5, True), (1.3, False)):
        scene = scene_of((prism, gp.PBR(roughness=1, transmission=1, ior=ior)), card, DARK)
        assert (trace(kernels, scene).linear[15, 14, 0] > 0.8) == sees_card


def test_rays_stop_when_the_energy_or_the_bounces_are_spent(kernels):
    half = gp.PBR(np.full(3, 0.5), metallic=1, roughness=0)
    scene = scene_of(quad(half, z=0, scale=9), quad(half, z=6, scale=9), DARK)

    def reflections(**options):
        return trace(kernels, scene, **options).stats["reflected_rays"] / 32**2

    assert reflections(bounces=16, min_energy=0.1) == 3  # 1/2, 1/4 and 1/8.
    assert reflections(bounces=16, min_energy=0.01) == 6
    assert reflections(bounces=2, min_energy=0.01) == 2
    assert reflections(bounces=16, min_energy=0) == 16


def test_any_number_of_layers_blend_once_each(kernels):
    # Two lie in each plane, and their diagonals pass through pixel centres.
    panes = [quad(gp.Unlit((1, 1, 1, 0.02)), z=-(i // 2), scale=9) for i in range(40)]
    frame = trace(kernels, scene_of(*panes), bounces=0)
    np.testing.assert_allclose(frame.linear[..., 3], 1 - 0.98**40, rtol=1e-4)


def test_samples_smooth_an_edge_over_a_background_image(kernels):
    scene = scene_of(quad(gp.Unlit("white"), z=-1, scale=4.5, at=(0, -4)))
    image = np.zeros((8, 8, 3), np.uint8)
    image[..., 2] = 255
    frame = trace(kernels, scene, pixel_camera((8, 8)), (8, 8), samples=4, background=image)
    np.testing.assert_allclose(frame.linear[2, 3:6], [(1, 1, 1, 1), (0.5, 0.5, 1, 1), (0, 0, 1, 1)])


@pytest.mark.slow
def test_users_shaders_run_at_each_hit(kernels):
    shader = gp.Shader(
        """
        void vertex(Vertex& v) { v.position.x *= 0.5f; v.height = v.position.y; }
        void fragment(Fragment& f) { f.color = {f.height * gain, f.uv.x, f.position.x, 1}; }
        """,
        uniforms={"gain": 0.7},
        varyings={"height": "float"},
    )
    scene = scene_of((gp.shapes.sphere(6), gp.Lambert(shader=shader), gp.transform(scale=3)))
    drawn = gp.render(scene, DOWN, size=(32, 32), backend=kernels)
    assert close_share(trace(kernels, scene, shadows=False), drawn) > 0.99


@pytest.mark.parametrize(
    ("item", "words"),
    [
        (gp.Points(np.eye(3)), "points or lines"),
        (quad(gp.Unlit(wireframe="red")), "wireframe"),
    ],
)
def test_what_it_cannot_draw_is_refused_and_does_no_harm(kernels, item, words):
    tracer = gp.RayTracer((8, 8), kernels, outputs="color")
    for _ in range(2):
        with pytest.raises(gp.ArgumentError, match=words):
            tracer.render(scene_of(item), AHEAD)
    assert tracer.render(scene_of(quad(RED)), AHEAD).color[4, 4].tolist() == [255, 0, 0, 255]


@pytest.mark.parametrize(
    "options",
    [
        {"bounces": -1},
        {"bounces": 17},
        {"bounces": 1.5},
        {"shadows": "yes"},
        {"min_energy": 2},
        {"threads": 0},
    ],
    ids=str,
)
def test_bad_options_are_named(options):
    with pytest.raises(gp.ArgumentError, match=next(iter(options))):
        gp.RayTracer(**options)


def test_numpy_and_a_frame_as_background_are_refused():
    with pytest.raises(gp.BackendError, match="cuda, cpu or simt"):
        gp.RayTracer(backend="numpy")
    earlier = gp.render(scene_of(quad()), AHEAD, size=(8, 8), backend="numpy")
    with pytest.raises(gp.ArgumentError, match=r"frame\.color"):
        gp.RayTracer((8, 8), background=earlier)
