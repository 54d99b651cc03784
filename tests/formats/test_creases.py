import numpy as np
import pytest

import gpupipe as gp
from gpupipe.bench.workloads.model_files import Grid
from gpupipe.formats.meshes import creases
from gpupipe.maths.normals import vertex_normals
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


def test_smooth_meshes_are_left_alone():
    sphere = gp.shapes.sphere(8)
    assert creases.split_creases(sphere.positions, sphere.triangles) is None
    corner = np.eye(4, 3), np.array([[0, 1, 2], [1, 0, 3]])
    assert len(creases.split_creases(*corner)[1]) == 6


@pytest.mark.parametrize("sides", [4, 24])
def test_creases_do_not_depend_on_the_rest_of_the_file(read, sides):
    alone = only(read("a.obj", obj_text(*prism(sides)))).mesh
    grid, (positions, faces) = Grid.of(260_000), prism(sides)
    rest = obj_text(grid.positions, grid.triangles + len(positions))
    mesh = only(read("b.obj", obj_text(positions, faces) + rest)).mesh
    np.testing.assert_array_equal(normals(mesh)[: alone.triangle_count], normals(alone))


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("others", ["twice", "mixed"])
def test_the_winding_changes_no_normal_but_for_its_sign(read, name, others):
    positions, faces = prism(24)
    usual = only(read(name, WRITERS[name](positions, faces))).mesh
    if others == "twice":
        faces += [face[::-1] for face in faces]
    else:
        faces[1::2] = [face[:1] + face[:0:-1] for face in faces[1::2]]
    mesh = only(read(name, WRITERS[name](positions, faces))).mesh
    walls = (normals(mesh)[:48] * mesh.positions[mesh.triangles[:48]]).sum(axis=2)
    assert abs(walls).min() > 0.998
    assert np.allclose(abs(normals(mesh)[48 : usual.triangle_count, :, 2]), 1)
