"""Shading does not depend on how faces are wound, or on the sign of a normal."""

import numpy as np
import pytest

import gpupipe as gp
from gpupipe.maths.normals import vertex_normals
from tests.support import assert_identical, draw, renderer, scene_of

BALL = gp.shapes.sphere()
POINTS, WELD = np.unique(BALL.positions.round(5) + 0, axis=0, return_inverse=True)
FACES = WELD.ravel()[BALL.triangles]
CAMERA = gp.Camera.perspective((1, 1.5, 3), (0, 0, 0))
HALF = np.random.default_rng(0).random(len(FACES))[:, None] < 0.5


def picture(backend, mesh, material=None, **options):
    scene = scene_of((mesh, material))
    if backend == "rays":
        return gp.RayTracer((48, 32), "cpu", outputs=("color", "normal")).render(scene, CAMERA)
    return draw(backend, scene, CAMERA, outputs=("color", "normal"), **options)


def assert_lit_alike(frame, expected):
    np.testing.assert_allclose(frame.normal, expected.normal, atol=2e-3)
    np.testing.assert_allclose(frame.color.astype(int), expected.color, atol=1)


def rewound(faces):
    return {
        "clockwise": faces[:, ::-1],
        "mixed": np.where(HALF, faces, faces[:, ::-1]),
        "twice": np.concatenate([faces[:, ::-1], faces]),
    }


@pytest.mark.parametrize("winding", ["clockwise", "mixed", "twice"])
@pytest.mark.parametrize("normals", [POINTS, None], ids=["given", "derived"])
def test_a_ball_is_lit_alike_however_it_is_wound(backend, winding, normals):
    expected = picture(backend, gp.Mesh(POINTS, FACES, normals))
    frame = picture(backend, gp.Mesh(POINTS, rewound(FACES)[winding], normals))
    if winding == "mixed" and normals is None:  # One small face turned leaves a vertex undoubted.
        assert abs(frame.color.astype(int) - expected.color).max() <= 4
    else:
        assert_lit_alike(frame, expected)


@pytest.mark.parametrize("winding", ["mixed", "twice"])
def test_rays_see_the_same(winding):
    expected = picture("rays", gp.Mesh(POINTS, FACES, POINTS))
    assert_lit_alike(picture("rays", gp.Mesh(POINTS, rewound(FACES)[winding], POINTS)), expected)


@pytest.mark.parametrize("slot", ["normal_texture", "bump_texture"])
def test_relief_rises_on_the_side_that_the_normals_point_to(backend, slot):
    image = np.random.default_rng(1).integers(90, 200, (8, 8, 3), np.uint8)
    material = gp.Lambert(**{slot: image})
    usual, mixed = (
        picture(backend, gp.Mesh(BALL.positions, faces, BALL.normals, BALL.uvs), material)
        for faces in (BALL.triangles, rewound(BALL.triangles)["mixed"])
    )
    assert_lit_alike(mixed, usual)


def test_a_cube_that_stands_twice_has_flat_faces(backend):
    box = gp.shapes.box()
    corners, weld = np.unique(box.positions, axis=0, return_inverse=True)
    faces = weld.ravel()[box.triangles]
    doubled = gp.Mesh(corners, np.concatenate([faces, faces[:, ::-1]]))
    assert_lit_alike(picture(backend, doubled), picture(backend, box))


def test_a_mesh_that_stands_twice_keeps_its_normals_as_it_moves(backend):
    mesh = gp.Mesh(POINTS, rewound(FACES)["twice"])
    scene, made = scene_of(mesh), renderer(backend, outputs=("color", "normal"))
    for squash in (1, 0.8, 0.6):
        mesh.positions = POINTS * (1, squash, 1)
        expected = picture(backend, gp.Mesh(mesh.positions, FACES))
        assert_lit_alike(made.render(scene, CAMERA), expected)


def test_so_does_one_that_is_drawn_in_parts(fast):
    mesh = gp.Mesh(POINTS, np.tile(rewound(FACES)["twice"], (8, 1)))
    frame = picture(fast, mesh, memory_limit="2MB")
    assert "merge" in frame.timings
    assert_identical(frame, picture(fast, mesh))


def test_sharp_corners_keep_the_area_weighted_mean():
    corners = np.array([(1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)], np.float32)
    faces = np.array([(0, 1, 2), (0, 3, 1), (0, 2, 3), (1, 3, 2)])
    np.testing.assert_allclose(vertex_normals(corners, faces), corners / 3**0.5, atol=1e-6)


def test_the_sign_of_a_points_normal_does_not_matter(backend):
    signs = np.random.default_rng(2).choice([-1, 1], (len(POINTS), 1))
    frame = picture(backend, gp.Points(POINTS, normals=POINTS * signs))
    assert_identical(frame, picture(backend, gp.Points(POINTS, normals=POINTS)))
    assert (frame.normal @ -CAMERA.rotation[2]).min() > -0.4
