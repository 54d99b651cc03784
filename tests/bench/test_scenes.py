import numpy as np
import pytest

import gpupipe as gp
from gpupipe.bench.workloads import scenes, terrain
from gpupipe.bench.workloads.solids import bumpy_body, irregular_sphere, lathe
from gpupipe.maths.normals import area_normals, vertex_normals

ON_A_TURNTABLE = ("scan", "moving", "pbr", "msaa", "shadows", "points", "everything")


def meshes_of(workload):
    return [node.mesh for node in workload.scene.nodes if node.mesh]


def assert_closed_and_outward(points, triangles):
    edges = np.concatenate([triangles[:, [i, (i + 1) % 3]] for i in range(3)]).tolist()
    assert len({(a, b) for a, b in edges}) == len(edges)
    assert {(a, b) for a, b in edges} == {(b, a) for a, b in edges}
    corners = points[triangles].transpose(1, 2, 0)
    assert ((area_normals(*corners) * corners[0]).sum(axis=0) > 0).all()


@pytest.mark.parametrize("name", scenes.SCENES)
def test_a_scene_has_about_the_triangles_asked_for_and_follows_its_seed(name):
    first, again, other = (scenes.make(name, 120_000, seed) for seed in (1, 1, 2))
    assert first.primitive_count == pytest.approx(120_000, rel=0.15)

    def fingerprint(workload):
        return b"".join(mesh.positions.tobytes() for mesh in meshes_of(workload))

    assert fingerprint(first) == fingerprint(again) != fingerprint(other)


@pytest.mark.parametrize("name", scenes.SCENES)
def test_the_least_size_works(name):
    assert scenes.make(name, 1).primitive_count > 0


@pytest.mark.parametrize("name", scenes.SCENES)
def test_the_camera_moves_a_little_and_geometry_fills_its_view(name):
    workload = scenes.make(name, 20_000)
    renderer = gp.Renderer(size=(96, 54), outputs=("depth",))
    for frame in range(0, 601, 100):
        camera = workload.camera(frame)
        depth = renderer.render(workload.scene, camera).depth
        assert (depth > 0).mean() > (0.6 if name in ON_A_TURNTABLE else 0.99)
        step = np.linalg.norm(workload.camera(frame + 1).eye - camera.eye)
        assert 0 < step < 0.02 * np.median(depth[depth > 0])


def test_the_scan_is_closed_irregular_and_has_true_normals():
    sphere, triangles = irregular_sphere(20_000, seed=3)
    assert_closed_and_outward(sphere, triangles)
    assert set(np.bincount(triangles.ravel())) >= {4, 5, 6, 7, 8}

    sphere, triangles = irregular_sphere(300_000, seed=3)
    body = bumpy_body(sphere, seed=3, stretch=(1.5, 1, 0.8))
    assert body.positions.dtype == body.normals.dtype == np.float32
    assert (body.normals * vertex_normals(body.positions, triangles)).sum(axis=1).mean() > 0.998


def test_a_turned_solid_is_closed():
    points, triangles = lathe(np.ones((10, 10)), np.linspace(-1, 1, 10))
    assert len(triangles) == 200
    assert_closed_and_outward(points, triangles)


def test_terrain_tiles_meet_exactly(monkeypatch):
    (whole,) = meshes_of(scenes.make("terrain", 2 * 60**2))
    monkeypatch.setattr(terrain, "MAX_TILE_CELLS", 20)
    tiles = meshes_of(scenes.make("terrain", 2 * 60**2))
    assert len(tiles) == 9

    def vertices(meshes):
        return np.unique(np.vstack([np.hstack([m.positions, m.normals]) for m in meshes]), axis=0)

    np.testing.assert_array_equal(vertices(tiles), vertices([whole]))


def test_every_frame_of_moving_moves_the_mesh():
    workload = scenes.make("moving", 2000)
    (mesh,) = meshes_of(workload)
    for frame in range(1, 9):
        before = mesh.positions, mesh.normals
        workload.move(frame)
        assert (mesh.positions != before[0]).any(axis=1).mean() > 0.99
        assert (mesh.normals != before[1]).any()


def test_each_layer_fills_the_view_and_they_come_shuffled():
    workload = scenes.make("layers", 2000)
    renderer, distances = gp.Renderer(size=(96, 54), outputs=("depth",)), []
    for mesh in meshes_of(workload):
        alone = gp.Scene()
        alone.add(mesh)
        for frame in range(0, 601, 100):
            depth = renderer.render(alone, workload.camera(frame)).depth
            assert depth.all()
        distances.append(depth.mean())
    assert len(distances) == 16
    assert sorted(distances) not in (distances, distances[::-1])
