import numpy as np
import pytest

import gpupipe as gp
from gpupipe.formats import creases
from gpupipe.scene.normals import vertex_normals
from tests.formats.files import area_vectors, obj_text, only, ply_bytes, ply_mesh

WRITERS = {"a.obj": obj_text, "a.ply": lambda p, f: ply_bytes("ascii", ply_mesh(p, f))}


def prism(sides):
    angles = np.arange(sides) * 2 * np.pi / sides
    positions = np.array([(np.cos(a), np.sin(a), z) for z in (0, 1) for a in angles])
    walls = [[i, (i + 1) % sides, (i + 1) % sides + sides, i + sides] for i in range(sides)]
    return positions, [*walls, list(range(sides))[::-1], list(range(sides, 2 * sides))]


def normals(mesh):
    own = vertex_normals(mesh.positions, mesh.triangles) if mesh.normals is None else mesh.normals
    return own[mesh.triangles]


@pytest.mark.parametrize("name", WRITERS)
def test_a_cube_has_flat_faces(read, name):
    mesh = only(read(name, WRITERS[name](*prism(4)))).mesh
    faces = area_vectors(mesh.positions[mesh.triangles])
    faces /= np.linalg.norm(faces, axis=1, keepdims=True)
    assert mesh.vertex_count == 24
    assert np.allclose(normals(mesh), faces[:, None], atol=1e-6)


@pytest.mark.parametrize("name", WRITERS)
def test_a_cylinder_is_round_with_flat_ends(read, name):
    mesh = only(read(name, WRITERS[name](*prism(24)))).mesh
    assert mesh.vertex_count == 4 * 24
    assert np.allclose(normals(mesh)[:48, :, 2], 0) and np.allclose(normals(mesh)[48:, :, :2], 0)


def test_smooth_meshes_and_scans_are_left_alone(monkeypatch):
    sphere = gp.shapes.sphere(8)
    assert creases.split_creases(sphere.positions, sphere.triangles) is None
    corner = np.eye(4, 3), np.array([[0, 1, 2], [1, 0, 3]])
    assert len(creases.split_creases(*corner)[1]) == 6
    monkeypatch.setattr(creases, "MAX_CREASED_TRIANGLES", 1)
    assert creases.split_creases(*corner) is None
