import pytest

import gpupipe as gp
from tests.formats.files import SQUARE, drawn, only, stl_binary, stl_text, world_corners

CORNERS = SQUARE[[[0, 1, 2], [0, 2, 3]]]
TEXT, BINARY = stl_text(CORNERS), stl_binary(CORNERS)


@pytest.mark.parametrize(
    "content",
    [
        BINARY,
        stl_binary(CORNERS, b"solid facet"),
        stl_binary(CORNERS, b"solid facet") + b"\n",
        BINARY[:80] + bytes(4) + BINARY[84:],
        TEXT.upper(),
        TEXT.replace("\n", "\r\n\r\n").replace(" ", "\t"),
        TEXT.replace("part", "月").encode("gbk"),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
    ],
)
def test_both_forms_give_triangles_that_share_no_vertex(read, content):
    scene = read("a.stl", content)
    assert (world_corners(scene) == CORNERS).all()
    assert only(scene).mesh.vertex_count == 6


def test_each_solid_is_a_node(read):
    scene = read("a.stl", stl_text(CORNERS, "left arm") + stl_text(CORNERS[:1], "leg"))
    assert [(n.name, n.mesh.triangle_count) for n in drawn(scene)] == [("left arm", 2), ("leg", 1)]


@pytest.mark.parametrize(
    ("header", "attributes"),
    [(b"", [0x8000 | 31 << 10, 0x8000 | 31]), (b"COLOR=\0\0\xff\xff", [31, 0x8000])],
)
def test_facet_colours(read, header, attributes):
    mesh = only(read("a.stl", stl_binary(CORNERS, header, attributes))).mesh
    assert mesh.colors[::3].tolist() == [[1, 0, 0, 1], [0, 0, 1, 1]]


def test_a_colour_for_the_whole_model(read):
    node = only(read("a.stl", stl_binary(CORNERS, b"COLOR=\0\xff\0\xff")))
    assert node.material.linear_color.tolist() == [0, 1, 0, 1]


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (BINARY[:-1], "byte 80: the header counts 2 triangles, but the file holds 1"),
        (BINARY + bytes(50), "counts 2 triangles, but the file holds 3"),
        (TEXT[: TEXT.index("endsolid")], "line 15: the file is cut short"),
        (TEXT.replace("  vertex 1.0 0.0 0.0\n", ""), "line 6: a facet needs three vertices"),
        (TEXT.replace("vertex 1.0 0.0", "vertex 1.0"), "line 5: a vertex needs three numbers"),
        (TEXT.replace("outer", "inner"), "line 3: expected a keyword"),
    ],
)
def test_errors_name_the_place(read, content, problem):
    with pytest.raises(gp.FileError, match=problem):
        read("a.stl", content)
