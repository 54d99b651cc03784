"""Materials, lights and textures, against values worked out from their formulas."""

import numpy as np
import pytest

import gpupipe as gp
from gpupipe.common.color import linear_to_srgb, srgb_to_linear
from tests.support import AHEAD, assert_same_frame, draw, pixel_camera, quad, scene_of, soup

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


def gltf_brdf(base, metallic, roughness, n, v, to_light):
    """Appendix B of the glTF 2.0 specification, term by term."""
    h = (v + to_light) / np.linalg.norm(v + to_light, axis=-1, keepdims=True)
    n_l, n_v, n_h, v_h = (
        (a * b).sum(-1, keepdims=True) for a, b in ((n, to_light), (n, v), (n, h), (v, h))
    )
    a2 = roughness**4
    distribution = a2 / (np.pi * (n_h**2 * (a2 - 1) + 1) ** 2)
    visibility = (
        1 / (n_l + np.sqrt(a2 + (1 - a2) * n_l**2)) / (n_v + np.sqrt(a2 + (1 - a2) * n_v**2))
    )
    specular, fresnel = visibility * distribution, 0.04 + 0.96 * (1 - v_h) ** 5
    dielectric = (1 - fresnel) * base / np.pi + fresnel * specular
    metal = specular * (base + (1 - base) * (1 - v_h) ** 5)
    return (1 - metallic) * dielectric + metallic * metal


def wall_points():
    """What AHEAD sees of the plane z = −2, at SIZE."""
    y, x = np.mgrid[:40, :40]
    return np.stack([(x - 19.5) / 10, (19.5 - y) / 10, np.full(x.shape, -2)], axis=-1)


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


@pytest.mark.parametrize("metallic, roughness", [(0, 0.8), (1, 0.3), (0.4, 0.15)])
def test_pbr_under_a_spot_light(backend, metallic, roughness):
    base, points, up = np.array([0.9, 0.5, 0.2]), wall_points(), np.array([0, 0, 1])
    spot = gp.SpotLight(LAMP, (0, -0.5, -1), 15, 50, range=4, intensity=6)
    material = gp.PBR(
        base, metallic=metallic, roughness=roughness, emissive=np.full(3, 0.1), emissive_strength=2
    )
    scene = scene_of(quad(material, scale=3), spot, gp.AmbientLight(intensity=0))
    to_light, distance = unit(LAMP - points), np.linalg.norm(LAMP - points, axis=-1, keepdims=True)
    inner, outer = np.cos(np.radians([15, 50]))
    cone = ((to_light @ unit(np.array([0, 0.5, 1])) - outer) / (inner - outer)).clip(0, 1)[
        ..., None
    ] ** 2
    received = 6 / distance**2 * (1 - (distance / 4) ** 4).clip(0, 1) * cone * to_light[..., 2:]
    expected = gltf_brdf(base, metallic, roughness, up, unit(-points), to_light) * received + 0.2
    frame = draw(backend, scene, AHEAD, SIZE, exposure=0.5)
    np.testing.assert_allclose(frame.linear[..., :3], expected / 2, rtol=3e-4)


def test_pbr_maps_scale_their_factors(backend):
    def picture(ambient, **options):
        lights = gp.PointLight(LAMP, intensity=6), gp.AmbientLight(intensity=ambient)
        return draw(backend, scene_of(quad(gp.PBR("peru", **options), scale=3), *lights)).linear

    data, glow = np.uint8([[(51, 102, 153)]]), np.uint8([[(128, 0, 255)]])
    mapped = picture(
        0.5,
        metallic=0.5,
        roughness=1,
        metallic_roughness_texture=data,
        occlusion_texture=data,
        occlusion_strength=0.5,
        emissive="white",
        emissive_texture=glow,
    )
    np.testing.assert_allclose(
        mapped, picture(0.3, metallic=0.3, roughness=0.4, emissive=glow[0, 0]), rtol=2e-4
    )


@pytest.mark.parametrize("kind", ["derived tangents", "given tangents", "bump"])
@pytest.mark.parametrize("mirror", [1, -1])
def test_normal_and_bump_maps_tilt_the_surface(backend, kind, mirror):
    tilted, flat = unit(np.array([-0.3, 0.4, 1])), gp.shapes.plane()
    options = {"normal_texture": (tilted / 2 + 0.5)[None, None]}
    if kind == "bump":  # The quad is 8 across. It rises 0.3 a unit to the right, and 0.4 downwards.
        v, u = (np.mgrid[:64, :64] + 0.5) / 64
        options = {"bump_texture": gp.Texture(0.3 * u + 0.4 * v, "clamp"), "bump_height": 8}
    tangents = np.tile((1, 0, 0, 1), (4, 1)) if kind == "given tangents" else None
    mesh = gp.Mesh(flat.positions, flat.triangles, uvs=flat.uvs, tangents=tangents)
    wall = mesh, gp.Lambert(**options), gp.transform((0, 0, -2), scale=(4 * mirror, 4, 4))
    to_sun = unit(np.array([1, 2, 3]))
    frame = draw(
        backend, scene_of(wall, gp.DirectionalLight(-to_sun, intensity=np.pi)), AHEAD, SIZE
    )
    np.testing.assert_allclose(frame.linear[..., 0], (tilted * (mirror, 1, 1)) @ to_sun, atol=2e-3)


def test_an_even_panorama_is_an_ambient_light(backend):
    ball = gp.shapes.sphere(8), gp.PBR("tan", metallic=0.5, roughness=0.3)
    lights = (
        gp.EnvironmentLight(np.full((8, 16, 3), 3.0), intensity=0.2),
        gp.AmbientLight(intensity=0.6),
    )
    under_panorama, under_ambient = (
        draw(backend, scene_of(ball, one), None).linear for one in lights
    )
    np.testing.assert_allclose(under_panorama, under_ambient, atol=2e-3)


def test_a_mirror_shows_the_panorama_and_a_wall_its_irradiance(backend):
    image = np.zeros((32, 64, 3))
    image[:16, :, 0], image[:, 32:, 1] = 1, 1  # Red above, and green towards +x.
    mirror = gp.PBR(metallic=1, roughness=0)
    seen = draw(backend, scene_of(quad(mirror, scale=9), gp.EnvironmentLight(image))).linear[
        ..., :3
    ]
    np.testing.assert_allclose(
        seen[[4, 4, 28, 28], [8, 40, 8, 40]],
        [(1, 0, 0), (1, 1, 0), (0, 0, 0), (0, 1, 0)],
        atol=0.02,
    )
    wall = quad(gp.Lambert(), scale=9, rotate=(-30, 0, 0))
    lit = draw(backend, scene_of(wall, gp.EnvironmentLight(image))).linear[16, 24, :3]
    np.testing.assert_allclose(lit, (0.75, 0.5, 0), atol=0.01)


@pytest.mark.parametrize("lights", [[], [gp.PointLight((0, 0, 9))]])
def test_metal_is_never_black(backend, lights):
    frame = draw(
        backend, scene_of((gp.shapes.sphere(8), gp.PBR(metallic=1, roughness=0.1)), *lights), None
    )
    assert frame.color[frame.depth > 0, :3].min() > 50


def test_neutral_tone_mapping_follows_its_specification(backend):
    # (0.5, 0.3, 0.2) only loses 0.04. (2.14, 1.14, 0.14) is left with the peak 2.1, which rolls off
    # to 1 − 0.24² / 1.58 = 0.96354, and goes 1 − 1 / (1 + 0.15 · 1.13646) of the way to white.
    for color, mapped in (
        ((0.5, 0.3, 0.2), (0.46, 0.26, 0.16)),
        ((2.14, 1.14, 0.14), (0.96354, 0.57153, 0.17953)),
    ):
        frame = draw(
            backend,
            scene_of(quad(gp.Unlit(np.array(color)))),
            tone_mapping="neutral",
            background="gray",
        )
        np.testing.assert_array_equal(
            frame.color[16, 24, :3], np.rint(255 * linear_to_srgb(np.array(mapped)))
        )
        np.testing.assert_allclose(frame.linear[16, 24, :3], color)
        assert frame.color[0, 0].tolist() == [128, 128, 128, 255]


def test_anisotropic_filtering_keeps_stripes_that_trilinear_blurs(backend):
    stripes = np.tile(np.repeat([0.0, 1.0], 8), (128, 8))
    spans = []
    for name in ("trilinear", "anisotropic"):
        paint = gp.Unlit(texture=gp.Texture(stripes, filter=name))
        frame = draw(
            backend,
            scene_of(quad(paint, scale=(64, 4, 1), at=(64, -4))),
            pixel_camera((128, 8)),
            (128, 8),
        )
        spans.append(np.ptp(frame.linear[..., 0]))
    assert spans[0] < 0.01 and spans[1] > 0.99


def test_a_second_uv_set_and_a_texture_transform(backend):
    flat, image = gp.shapes.plane(), np.arange(16).reshape(4, 4) / 15
    mesh = gp.Mesh(flat.positions, flat.triangles, uvs=0 * flat.uvs, uvs2=flat.uvs)
    texture = gp.Texture(image, filter="nearest", uv_set=1, transform=[(0, 1, 0.25), (1, 0, 0)])
    scene = scene_of((mesh, gp.Unlit(texture=texture), gp.transform((2, -2, -1), scale=2)))
    frame = draw(backend, scene, pixel_camera((4, 4)), (4, 4))
    np.testing.assert_allclose(frame.linear[..., 0], np.roll(image, -1, axis=1).T, atol=1e-5)


def field_of_lamps(material):
    rng = np.random.default_rng(0)
    places = rng.uniform((-2, -2, -2), (2, 2, -1.6), (150, 3))
    lamps = [gp.PointLight(at, intensity=0.05, range=rng.uniform(0.3, 0.9)) for at in places]
    spot = gp.SpotLight((0, 0, -1), (0, 0, -1), range=3, shadows=True, shadow_size=64)
    return scene_of(
        quad(material, scale=2), *lamps[:70], spot, gp.DirectionalLight(intensity=0.1), *lamps[70:]
    )


def test_lights_that_are_skipped_for_their_range_change_nothing(kernels):
    scene = field_of_lamps(gp.BlinnPhong())
    frame = draw(kernels, scene, AHEAD, (64, 64), outputs=("color", "linear"))
    assert_same_frame(frame, draw("numpy", scene, AHEAD, (64, 64), outputs=("color", "linear")))
    assert frame.linear[..., 0].std() > 0.01


def test_a_shader_sees_every_light_and_nothing_else(fast):
    counting = gp.Shader("float3 light(const Fragment& f, Beam beam) { return splat(1); }")
    frame = draw(
        fast, field_of_lamps(gp.Lambert(shader=counting)), AHEAD, (8, 8), outputs=("linear",)
    )
    assert frame.linear[4, 4, 0] == 152
