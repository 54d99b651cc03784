import numpy as np
import pytest

import gpupipe as gp
from tests.formats.files import (
    SQUARE,
    area_vectors,
    drawn,
    first_texel,
    image_bytes,
    only,
    ply_bytes,
    ply_mesh,
    world_corners,
)

HALVES = [[0, 1, 2], [0, 2, 3]]

pytestmark = pytest.mark.parametrize("form", ["ascii", "binary_little_endian", "binary_big_endian"])


def colors(kind, rows):
    names = ("red", "green", "blue", "alpha")
    return {name: (kind, column) for name, column in zip(names, np.transpose(rows), strict=False)}


@pytest.mark.parametrize(("kind", "full"), [("u1", 255), ("i4", 255), ("f4", 1)])
def test_vertex_attributes(read, form, kind, full):
    vertex = {"confidence": ("f8", [9] * 4)} | colors(kind, [[full, 0, full]] * 4)
    for name, value in {"nx": 1, "ny": 0, "nz": 0, "s": 0.5, "t": 0.25}.items():
        vertex[name] = ("f4", [value] * 4)
    mesh = only(read("a.ply", ply_bytes(form, ply_mesh(SQUARE, HALVES, vertex=vertex)))).mesh
    assert np.allclose(mesh.colors, [1, 0, 1, 1])
    assert (mesh.normals == [1, 0, 0]).all()
    assert (mesh.uvs == [0.5, 0.75]).all()


@pytest.mark.parametrize(("alpha", "mode"), [(255, "opaque"), (128, "blend"), (0, "opaque")])
def test_alpha(read, form, alpha, mode):
    elements = ply_mesh(SQUARE, HALVES, vertex=colors("u1", [[9, 9, 9, alpha]] * 4))
    assert only(read("a.ply", ply_bytes(form, elements))).material.effective_alpha_mode == mode


def test_face_colours_of_mixed_polygons(read, form):
    face = colors("u1", [[255, 0, 0], [0, 255, 0]])
    elements = ply_mesh(SQUARE, [[0, 1, 2, 3], [0, 1, 2]], face=face)
    mesh = only(read("a.ply", ply_bytes(form, elements))).mesh
    assert mesh.colors[mesh.triangles][..., 0].tolist() == [[1] * 3, [1] * 3, [0] * 3]


def test_a_texture_and_uvs_for_each_face(write, read, form):
    write("red one.png", image_bytes("red"))
    write("blue.png", image_bytes("blue"))
    face = {"texcoord": ("f4", [[0, 0, 1, 0, 1, 1], [0.5] * 6]), "texnumber": ("i4", [0, 1])}
    comment = "TextureFile red one.png\ncomment TextureFile blue.png"
    red, blue = drawn(read("a.ply", ply_bytes(form, ply_mesh(SQUARE, HALVES, face=face), comment)))
    assert (first_texel(red.material), first_texel(blue.material)) == ([1, 0, 0, 1], [0, 0, 1, 1])
    assert red.mesh.uvs[red.mesh.triangles[0]].tolist() == [[0, 1], [1, 1], [1, 0]]
    assert (blue.mesh.uvs == 0.5).all()


def test_elements_in_any_order_and_unknown_ones(read, form):
    elements = ply_mesh(SQUARE, HALVES)
    elements = {"face": elements["face"], "other": {"a": ("f4", [[1, 2], []])}} | elements
    assert (world_corners(read("a.ply", ply_bytes(form, elements))) == SQUARE[HALVES]).all()


def test_strips_all_face_one_way(read, form):
    strips = {"vertex_indices": ("i4", [[0, 1, 3, 2, -1, 0, 1, 3, 2], [0, 1, 2]])}
    elements = {"vertex": ply_mesh(SQUARE, [])["vertex"], "tristrips": strips}
    corners = world_corners(read("a.ply", ply_bytes(form, elements)))
    assert area_vectors(corners).tolist() == [[0, 0, 0.5]] * 5


def test_a_point_cloud(read, form):
    vertex = ply_mesh(SQUARE, [], vertex=colors("u1", [[0, 255, 0]] * 4))["vertex"]
    cloud = only(read("a.ply", ply_bytes(form, {"vertex": vertex}))).mesh
    assert isinstance(cloud, gp.Points)
    assert (cloud.positions == SQUARE).all() and (cloud.colors == [0, 1, 0, 1]).all()


def test_coloured_edges(read, form):
    edge = {"vertex1": ("i4", [0, 2]), "vertex2": ("i4", [2, 3])} | colors("u1", 255 * np.eye(2, 3))
    elements = ply_mesh(SQUARE, HALVES) | {"edge": edge}
    lines = drawn(read("a.ply", ply_bytes(form, elements)))[1].mesh
    assert (lines.positions[lines.triangles[:, :2]] == SQUARE[[[0, 2], [2, 3]]]).all()
    assert lines.colors[lines.triangles[:, :2], 0].tolist() == [[1, 1], [0, 0]]
    edge["vertex2"] = ("i4", [2, 4])
    with pytest.raises(gp.FileError, match="edge 1: it uses vertex 4"):
        read("a.ply", ply_bytes(form, elements))


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        (b"face 2", b"face 999999999999999999999", "cut short|too short"),
        (b"face 2", b"face 1", "more .* than the header counts"),
        (b"float y", b"real y", "line 6: cannot make sense"),
        (b"float y", b"float w", "no vertices with x, y and z"),
        (b"ply", b"plx", "not a PLY"),
    ],
)
def test_a_header_that_does_not_fit(read, form, old, new, problem):
    with pytest.raises(gp.FileError, match=problem):
        read("a.ply", ply_bytes(form, ply_mesh(SQUARE, HALVES)).replace(old, new))


@pytest.mark.parametrize("index", [4, -1])
def test_an_index_out_of_range(read, form, index):
    with pytest.raises(gp.FileError, match=f"face 1: it uses vertex {index}"):
        read("a.ply", ply_bytes(form, ply_mesh(SQUARE, [[0, 1, 2], [index, 2, 3]])))
