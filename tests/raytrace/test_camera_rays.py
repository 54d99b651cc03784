"""With no secondary rays, the ray tracer must see what the rasterizer sees."""

import dataclasses

import numpy as np
import pytest

import gpupipe as gp
from gpupipe.bench.rays import agreement
from gpupipe.bench.workloads import scenes
from gpupipe.lab.trees import camera_rays
from tests.support import AHEAD, ALL, EXACT, quad, quietly, scene_of, soup

SIZE = 150, 101  # Neither is a whole number of packets.
ASKEW = gp.Camera.perspective((1.3, 2.1, 6.2), (0, 0, 0))
CAMERAS = {
    "perspective": ASKEW,
    "orthographic": gp.Camera.orthographic((3, 2, 5), (0, 0, 0), height=5),
    "cut": gp.Camera.perspective((1.3, 2.1, 6.2), (0, 0, 0), near=6, far=7.5),
    "within": gp.Camera.perspective((0.1, 0.2, 0.3), (1, 0, -1), fov_y=130),
    "opencv": gp.Camera.from_opencv(
        [[120, 3, 60], [0, 130, 55], [0, 0, 1]], np.eye(3), (0.1, 0.2, 6), SIZE
    ),
}


def both(backend, scene, camera=ASKEW, size=SIZE, outputs=EXACT):
    rasterizer = gp.Renderer(size, "cpu" if backend == "simt" else backend, outputs=outputs)
    tracer = gp.RayTracer(size, backend, outputs=outputs, bounces=0, shadows=False)
    return tracer.render(scene, camera), rasterizer.render(scene, camera)


def assert_agree(traced, drawn):
    assert (drawn.object_id >= 0).mean() > 0.02
    assert agreement(traced, drawn) >= 0.999
    same = (traced.object_id == drawn.object_id) & (traced.triangle_id == drawn.triangle_id)
    assert np.isclose(traced.depth, drawn.depth, rtol=1e-3)[same].mean() > 0.999
    return same


def clutter(shift=(0, 0, 0)):
    """Instances that are turned, stretched and mirrored, with one side and with two."""
    rng, scene = np.random.default_rng(1), gp.Scene()
    for mesh in (gp.shapes.sphere(5), gp.shapes.box(), gp.shapes.plane(3)):
        for double_sided in (False, True):
            scale = rng.uniform(0.2, 0.7, (6, 3)) * rng.choice([-1, 1], (6, 3))
            places = gp.transform(
                rng.normal(shift, 1.3, (6, 3)), rng.uniform(0, 360, (6, 3)), scale
            )
            scene.add(mesh, gp.Lambert(double_sided=double_sided), places)
    return scene


@pytest.mark.parametrize("camera", CAMERAS)
def test_every_kind_of_camera(kernels, camera):
    assert_agree(*both(kernels, clutter(), CAMERAS[camera]))


def test_normals_barycentrics_and_masks(kernels):
    scene, holes = clutter(), np.full((8, 8, 4), 255, np.uint8)
    holes[::2, ::2, 3] = 0
    scene.add(*quad(gp.Unlit(texture=holes, alpha_mode="mask"), z=2.5, rotate=(10, 20, 30)))
    scene.add(*quad(gp.Unlit((1, 1, 1, 0.4), alpha_mode="dither"), z=2, at=(-1.5, 1)))
    traced, drawn = both(kernels, scene, outputs=ALL[2:])
    same = assert_agree(traced, drawn)
    np.testing.assert_allclose(traced.normal[same], drawn.normal[same], atol=2e-3)
    np.testing.assert_allclose(traced.barycentric[same], drawn.barycentric[same], atol=2e-3)


def test_survey_coordinates(kernels):
    far = np.array([5e6, -3e6, 7e6])
    camera = gp.Camera.perspective(far + ASKEW.eye, far)
    assert_agree(*both(kernels, clutter(far), camera))
    ball = gp.shapes.sphere(6)
    assert_agree(*both(kernels, scene_of(gp.Mesh(ball.positions + far, ball.triangles)), camera))


def test_meshes_that_share_a_transform_beside_one_that_does_not(kernels):
    shared = gp.transform((0.5, 0, 0), (20, 30, 40), (1, -1.5, 1))
    parts = (gp.shapes.sphere(7), None, shared), (gp.shapes.plane(4), None, shared)
    assert_agree(*both(kernels, scene_of(*parts, quad(z=0.5, at=(-1, 0)))))


def test_flattened_empty_and_spoiled_meshes(kernels):
    ball = gp.shapes.sphere(6)
    spoiled = np.array(ball.positions)
    spoiled[::11], spoiled[5] = np.nan, np.inf
    scene = scene_of(
        (gp.shapes.plane(3), None, gp.transform((2, 0, 0), (10, 20, 30), (1, 1, 0))),
        (ball, None, gp.transform(scale=0)),
        gp.Mesh(np.zeros((0, 3)), np.zeros((0, 3), int)),
        gp.Mesh(spoiled, ball.triangles),
    )
    traced, drawn = both(kernels, scene)
    assert_agree(traced, drawn)
    assert set(np.unique(traced.object_id)) == {-1, 0, 3}


def test_ties_go_to_the_first_added(kernels):
    copies = soup(*[[(-9, -9, -2), (9, -9, -2), (0, 9, -2)]] * 100)
    frame, _ = both(kernels, scene_of(*[copies] * 20), AHEAD, (16, 16))
    assert not frame.object_id.any() and not frame.triangle_id.any()


def test_no_ray_slips_between_triangles(kernels):
    # Every ray runs through a vertex of this grid.
    camera = gp.Camera.orthographic((0, 0, 1), (0, 0, 0), height=2)
    assert not both(kernels, scene_of(gp.shapes.plane(64)), camera, (32, 32))[0].object_id.any()
    inside = both(kernels, scene_of(gp.shapes.sphere(40)), AHEAD, (101, 101))[0]
    assert not inside.object_id.any()


def test_triangles_of_every_size_do_not_make_the_tree_too_deep(kernels):
    sizes = 0.8 ** np.arange(120)[:, None, None]
    spiral = soup(np.array([(1, 0.1, 0.3), (2, 0.3, 0), (1.5, 1, 0.1)]) * sizes)
    assert_agree(*both(kernels, scene_of(spiral), gp.Camera.perspective((1, 0.4, 2), (1, 0.4, 0))))


def test_edits_show_in_the_next_frame(kernels):
    mesh, scene = gp.shapes.sphere(6), gp.Scene()
    node = scene.add(mesh)
    tracer = gp.RayTracer(SIZE, kernels, outputs=EXACT)
    first = tracer.render(scene, ASKEW)
    kept = first.depth.copy()
    edits = [
        lambda: setattr(node, "transform", gp.transform((1, 0, 0), scale=1.5)),
        lambda: setattr(mesh, "positions", mesh.positions * (1, 0.5, 1)),
        lambda: setattr(mesh, "positions", mesh.positions * (-1, 2, 1)),
        lambda: setattr(node, "material", gp.Unlit(double_sided=False)),
        lambda: scene.add(*quad(z=0, at=(-1, 0))),
    ]
    for edit in edits:
        edit()
        assert_agree(tracer.render(scene, ASKEW), both(kernels, scene)[1])
    assert "hierarchy" not in tracer.render(scene, ASKEW).timings
    np.testing.assert_array_equal(first.depth, kept)


def test_an_empty_scene_warns(kernels):
    tracer = gp.RayTracer((20, 10), kernels, outputs=EXACT)
    with pytest.warns(gp.Warning, match="nothing shows"):
        assert (tracer.render(gp.Scene(), AHEAD).object_id == -1).all()
    assert not quietly(tracer, scene_of(quad(z=2)), AHEAD).depth.any()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "triangles"),
    [("interior", 5000), ("hall", 250_000), ("scan", 10**6), ("terrain", 10**6), ("meshes", 10**6)],
)
def test_the_benchmarks_scenes(fast, name, triangles):
    workload = scenes.make(name, triangles)
    assert_agree(*both(fast, workload.scene, workload.camera(0), (1920, 1080)))


@pytest.mark.slow
def test_where_triangles_are_tiny_only_rays_that_graze_an_edge_disagree(fast):
    """The rasterizer moves each vertex by up to 1/512 of a pixel, and rays see it where it is."""
    mesh, size = gp.shapes.sphere(300), (300, 200)
    traced, drawn = both(fast, scene_of(mesh), size=size)
    differ = (traced.triangle_id != drawn.triangle_id) & (drawn.triangle_id >= 0)
    assert differ.sum() > 10
    corners = mesh.positions[mesh.triangles[drawn.triangle_id[differ]]] - ASKEW.eye
    sides = np.cross(corners, np.roll(corners, 1, axis=1))
    sides /= np.linalg.norm(sides, axis=-1, keepdims=True)
    angles = abs(np.vecdot(sides, camera_rays(ASKEW, size)[1][differ][:, None])).min(axis=1)
    assert (angles * ASKEW.intrinsics(size).fx).max() < 1 / 256


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        "showcase/bun_zipper.ply",
        "showcase/utah_teapot.stl",
        "showcase/ToyCar/ToyCar.gltf",
        "showcase/SheenChair/SheenChair.gltf",
        "showcase/GlassVaseFlowers.glb",
        "gltf/AlphaBlendModeTest.glb",
        "gltf/NormalTangentTest.glb",
    ],
)
@pytest.mark.filterwarnings("ignore::gpupipe.Warning")
def test_real_models(fast, load_model, name):
    scene = load_model(name)
    for node in scene.nodes:
        if getattr(node.material, "shading", "phong") != "phong":
            node.material = dataclasses.replace(node.material, shading="phong")
    traced, drawn = both(fast, scene, None, (1280, 720), ("color", *EXACT))
    assert_agree(traced, drawn)
    assert (abs(traced.color.astype(int) - drawn.color).max(axis=-1) <= 2).mean() > 0.99


def test_small_triangles_in_one_mesh_with_a_huge_one(fast):
    ball = gp.shapes.sphere(100)
    wall = np.array([(-1, -1, 0), (1, -1, 0), (0, 1, 0)]) * 1e5 - (0, 0, 9)
    triangles = np.vstack([ball.triangles, len(ball.positions) + np.arange(3)])
    scene = scene_of(gp.Mesh(np.vstack([ball.positions, wall]), triangles))
    camera = gp.Camera.perspective((1.3, 2.1, 6.2), (0, 0, 0), fov_y=20, near=1)
    alone = both(fast, scene_of(gp.Mesh(ball.positions, ball.triangles)), camera)[0].triangle_id
    assert 0.2 < (alone >= 0).mean() < 0.9
    expected = np.where(alone >= 0, alone, len(ball.triangles))
    np.testing.assert_array_equal(both(fast, scene, camera)[0].triangle_id, expected)
