import numpy as np
import pytest

import gpupipe as gp
from gpupipe.formats import words
from gpupipe.scene.normals import vertex_normals
from tests.formats.files import SQUARE, drawn, first_texel, image_bytes, only, world_corners

VERTICES = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\n"
# Two faces that meet at a right angle along the edge from vertex 1 to 2.
FOLD = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\n"
SMOOTH = [0, 0.5**0.5, 0.5**0.5]
PLAIN = "# a square\n" + VERTICES + "f 1 2 3 4\n"


def corner_normals(scene):
    meshes = [node.mesh for node in drawn(scene)]
    return np.concatenate(
        [
            (vertex_normals(m.positions, m.triangles) if m.normals is None else m.normals)[
                m.triangles
            ]
            for m in meshes
        ]
    )


@pytest.fixture
def material(write, read):
    def material(definition):
        write("a.mtl", "newmtl m\n" + definition)
        return only(read("a.obj", f"mtllib a.mtl\n{VERTICES}vt 0.25 0.5\nusemtl m\nf 1/1 2/1 3/1"))

    return material


@pytest.mark.parametrize(
    "content",
    [
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace("\n", "  \n\n  "),
        PLAIN.replace("\n", " # примечание\n"),
        PLAIN.replace(" ", "\t"),
        PLAIN.replace("2 3", "2 \\\n 3\\\n"),
        PLAIN.replace("a square", "from C:\\models\\"),
        PLAIN.replace("1 2 3 4", "-4 -3 -2 -1") + "v 9 9 9",
        PLAIN.replace("1 2 3 4", "1/1/1 2/2/2 3/3/3 4/4/4"),
        PLAIN.replace("f 1", "f 1 2\nf 1"),
        "f 1 2 3 4\n" + VERTICES,
        (VERTICES + "f 1 2 3 4").encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        PLAIN.replace("a square", "四角").encode("shift_jis"),
    ],
)
@pytest.mark.parametrize("block_size", [1, 1000])
def test_spellings_of_one_square(read, monkeypatch, content, block_size):
    monkeypatch.setattr(words, "BLOCK_SIZE", block_size)
    assert (world_corners(read("A.OBJ", content)) == SQUARE[[[0, 1, 2], [0, 2, 3]]]).all()


def test_each_corner_keeps_its_own_uv_and_normal(read):
    text = VERTICES + "vt 0 0\nvt 0.5 0.25 0\nvt 1\nvn 0 0 1\nvn 1 0 0\n"
    mesh = only(read("a.obj", text + "f 1/1/1 2/2/1 3/3/1\nf 1/2/2 3/3/1 4/-3/-1")).mesh
    assert mesh.vertex_count == 5
    assert mesh.uvs[mesh.triangles].tolist() == [
        [[0, 1], [0.5, 0.75], [1, 1]],
        [[0.5, 0.75], [1, 1], [0, 1]],
    ]
    assert mesh.normals[mesh.triangles][..., 0].tolist() == [[0, 0, 0], [1, 0, 1]]


@pytest.mark.parametrize(
    ("faces", "expected"),
    [
        ("f 1 2 3\nf 1 4 2", [SMOOTH, SMOOTH]),
        ("vt 0 0\nvt 1 1\nf 1/1 2/1 3/1\nf 1/2 4/2 2/2", [SMOOTH, SMOOTH]),
        ("usemtl a\nf 1 2 3\nusemtl b\nf 1 4 2", [SMOOTH, SMOOTH]),
        ("s 1\nf 1 2 3\nf 1 4 2", [SMOOTH, SMOOTH]),
        ("s 1\nf 1 2 3\ns 2\nf 1 4 2", [[0, 0, 1], [0, 1, 0]]),
        ("s off\nf 1 2 3\nf 1 4 2", [[0, 0, 1], [0, 1, 0]]),
        ("vn 1 0 0\nf 1//1 2//1 3//1\nf 1 4 2", [[1, 0, 0], SMOOTH]),
        ("vn 0 0 0\nf 1//1 2//1 3//1\nf 1//1 4//1 2//1", [SMOOTH, SMOOTH]),
    ],
)
def test_normals_along_a_fold(read, faces, expected):
    assert np.allclose(corner_normals(read("a.obj", FOLD + faces))[:, 0], expected)


def test_one_mesh_per_object_and_material_with_faces_in_order(read):
    faces = "o a b\nusemtl x\nf 1 2 3\nusemtl y\nf 2 3 4\nusemtl x\nf 3 4 1\no c\nf 4 1 2"
    scene = read("a.obj", VERTICES + faces)
    assert [(n.name, n.mesh.triangle_count) for n in drawn(scene)] == [
        ("a b", 2),
        ("a b", 1),
        ("c", 1),
    ]
    assert (world_corners(scene)[:, 0] == SQUARE[[0, 2, 1, 3]]).all()


@pytest.mark.parametrize("color", ["1 0.5 0", "255 127.5 0"])
def test_vertex_colours_are_srgb(read, color):
    mesh = only(read("a.obj", f"v 0 0 0 {color}\nv 1 0 0\nv 0 1 0 0.5\nf 1 2 3")).mesh
    assert np.allclose(mesh.colors, [[1, 0.214, 0, 1], [1] * 4, [1] * 4], atol=1e-3)


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("f 1 2 5", "uses v 5, but the file has 4"),
        ("f 1 2 4294967297", "uses v 4294967297"),
        ("f 1 2 -5", "before the first v"),
        ("f 0 1 2", "vertex number from 1"),
        ("f 1 2 3x", "expected a corner"),
        ("f 1 2", "cut short"),
        ("v 1 2", "three numbers"),
        ("v 1,5 2 3", "with a point"),
    ],
)
@pytest.mark.parametrize("block_size", [1, 1000])
def test_errors_name_the_line(read, monkeypatch, line, problem, block_size):
    monkeypatch.setattr(words, "BLOCK_SIZE", block_size)
    with pytest.raises(gp.FileError, match=rf"a\.obj, line 7: .*{problem}"):
        read("a.obj", VERTICES + "f 1 \\\n 2 3\n" + line)


def test_one_warning_for_all_that_is_left_out(read):
    with pytest.warns(gp.Warning, match="points, lines") as caught:
        assert read("a.obj", PLAIN + "l 1 2\np 1\nl 2 3").triangle_count == 2
    assert len(caught) == 1


def test_material_names_and_libraries_with_spaces(write, read):
    write("one two.mtl", "newmtl Material #1\nKd 1 0 0\nnewmtl Material #2\nKd 0 1 0")
    write("three.mtl", "newmtl other\nKd 0 0 1")
    faces = "usemtl Material #2 # green\nf 1 2 3\nusemtl other\nf 1 3 4"
    scene = read("a.obj", f"mtllib one two.mtl three.mtl\n{VERTICES}{faces}")
    assert [n.material.linear_color[:3].tolist() for n in drawn(scene)] == [[0, 1, 0], [0, 0, 1]]


@pytest.mark.parametrize(
    ("definition", "kind", "color"),
    [
        ("Kd 0.5", gp.Lambert, [0.214, 0.214, 0.214, 1]),
        ("Kd 1 0 0\nKs 1 1 1\nNs 50", gp.BlinnPhong, [1, 0, 0, 1]),
        ("Kd 1 0 0\nKs 1 1 1\nillum 1", gp.Lambert, [1, 0, 0, 1]),
        ("Kd 0 0 0\nKe 0 17 0", gp.Unlit, [0, 1, 0, 1]),
        ("Kd 1 1 1\nd 0.75\nTr 0.5", gp.Lambert, [1, 1, 1, 0.75]),
        ("Kd 1 1 1\nTr 0.25", gp.Lambert, [1, 1, 1, 0.75]),
        ("Kd 1 1 1\nTr 1", gp.Lambert, [1, 1, 1, 1]),
    ],
)
def test_materials(material, definition, kind, color):
    made = material(definition).material
    assert type(made) is kind
    assert np.allclose(made.linear_color, color, atol=1e-3)
    assert made.effective_alpha_mode == ("blend" if color[3] < 1 else "opaque")


def test_texture_options(write, material):
    write("2 a.png", image_bytes())
    node = material("Kd 0 0 0\nmap_Kd -clamp on -o 0.25 0.125 -bm 1 -s 2 0.5 1 2 a.png")
    assert node.mesh.uvs[0].tolist() == [0.75, 0.625]
    assert node.material.texture.wrap == ("clamp", "clamp")
    assert node.material.linear_color.tolist() == [1, 1, 1, 1]


@pytest.mark.parametrize(("grey", "mode"), [(0, "mask"), (102, "blend")])
def test_an_opacity_map_becomes_the_textures_alpha(write, material, grey, mode):
    write("a.png", image_bytes())
    write("d.png", image_bytes(grey, mode="L"))
    made = material("map_Kd a.png\nmap_d d.png").material
    assert (first_texel(made), made.alpha_mode) == ([1, 0, 0, grey / 255], mode)


def test_a_bad_line_of_an_mtl_is_named(material):
    with pytest.warns(gp.Warning, match=r"a\.mtl, line 2.*0,5"):
        material("Kd 0,5 0,5 0,5")
