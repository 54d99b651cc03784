import numpy as np
import pytest

import gpupipe as gp
from gpupipe.formats.text import words
from gpupipe.maths.normals import vertex_normals
from tests.formats.files import SQUARE, drawn, first_texel, image_bytes, only, world_corners

VERTICES = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\n"
# Faces 1 2 3 and 1 4 2 meet at 20°, and faces 1 2 3 and 1 5 2 at a right angle.
FOLD = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 -0.9396926 0.3420201\nv 0 0 1\n"
SMOOTH, BENT = ([0, np.sin(angle), np.cos(angle)] for angle in np.radians([10, 20]))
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
        ("f 1 2 3\nf 1 5 2", [[0, 0, 1], [0, 1, 0]]),
        ("s 1\nf 1 2 3\nf 1 5 2", [[0, 0.5**0.5, 0.5**0.5]] * 2),
        ("s 1\nf 1 2 3\ns 2\nf 1 4 2", [[0, 0, 1], BENT]),
        ("s off\nf 1 2 3\nf 1 4 2", [[0, 0, 1], BENT]),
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
        ("l 1 5", "uses v 5"),
        ("p 1x", "expected a vertex number"),
        ("f 1 2 -5", "before the first v"),
        ("f 0 1 2", "vertex number from 1"),
        ("f 1 2 3x", "expected a corner"),
        ("f 1 2", "cut short"),
        ("v 1 2", "three numbers"),
        ("v 1, 2, 3", "only spaces between"),
    ],
)
@pytest.mark.parametrize("block_size", [1, 1000])
def test_errors_name_the_line(read, monkeypatch, line, problem, block_size):
    monkeypatch.setattr(words, "BLOCK_SIZE", block_size)
    with pytest.raises(gp.FileError, match=rf"a\.obj, line 7: .*{problem}"):
        read("a.obj", VERTICES + "f 1 \\\n 2 3\n" + line)


@pytest.mark.parametrize("block_size", [1, 1000])
def test_lines_and_points(read, monkeypatch, block_size):
    monkeypatch.setattr(words, "BLOCK_SIZE", block_size)
    scene = read("a.obj", PLAIN + "o a\nl 1/1 2/1 3/1\nl 1\no b\nl -1 1\np 4 2\nv 9 9 9")
    _, path, segment, points = drawn(scene)
    assert [n.name for n in (path, segment, points)] == ["a", "b", "b"]
    assert (path.mesh.positions[path.mesh.triangles[:, :2]] == SQUARE[[[0, 1], [1, 2]]]).all()
    assert (segment.mesh.positions[segment.mesh.triangles[0, :2]] == SQUARE[[3, 0]]).all()
    assert (points.mesh.positions == SQUARE[[3, 1]]).all()
    assert (scene.triangle_count, scene.bounds.max()) == (2, 1)


def test_vertices_alone_are_a_point_cloud(read):
    cloud = only(read("a.obj", "v 1 2 3 1 0 0\nvn 0 0 1")).mesh
    assert isinstance(cloud, gp.Points)
    assert (cloud.colors.tolist(), cloud.normals.tolist()) == ([[1, 0, 0, 1]], [[0, 0, 1]])


def test_one_warning_for_all_that_is_left_out(read):
    with pytest.warns(gp.Warning, match="curves, free-form") as caught:
        assert read("a.obj", PLAIN + "curv 0 1 1 2\nsurf 0 1 0 1 1 2").triangle_count == 2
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
    assert (node.material.texture.transform @ [*node.mesh.uvs[0], 1]).tolist() == [0.75, 0.625]
    assert node.material.texture.wrap == ("clamp", "clamp")
    assert node.material.linear_color.tolist() == [1, 1, 1, 1]


@pytest.mark.parametrize(("grey", "mode"), [(0, "mask"), (102, "blend")])
def test_an_opacity_map_becomes_the_textures_alpha(write, material, grey, mode):
    write("a.png", image_bytes())
    write("d.png", image_bytes(grey, mode="L"))
    made = material("map_Kd a.png\nmap_d d.png").material
    assert (first_texel(made), made.alpha_mode) == ([1, 0, 0, grey / 255], mode)


def test_emission(write, material):
    write("a.png", image_bytes())
    assert material("Ke 0 17 0").material.linear_emissive.tolist() == [0, 1, 0]
    made = material("Ke 0 0 0\nmap_Ke a.png").material
    assert (made.linear_emissive.min(), first_texel(made, "emissive_texture")) == (1, [1, 0, 0, 1])


@pytest.mark.parametrize("word", ["bump", "map_Bump", "norm"])
def test_a_normal_map_is_known_by_its_colour(write, material, word):
    write("2 a.png", image_bytes((128, 128, 255)))
    made = material(f"{word} -bm 0.5 2 a.png").material
    assert (list(made.textures), made.normal_scale) == (["normal_texture"], 0.5)


@pytest.mark.parametrize("side", [1, 1000])
def test_bumps_grow_with_the_model(write, read, side):
    write("a.png", image_bytes(90, mode="L"))
    write("a.mtl", "newmtl m\nbump -bm 2 a.png")
    text = f"mtllib a.mtl\nv 0 0 0\nv {side} 0 0\nv 0 {side} 0\nvt 0 0\nvt 1 0\nvt 0 1\n"
    made = only(read("a.obj", text + "usemtl m\nf 1/1 2/2 3/3")).material
    assert made.bump_texture and made.bump_height == pytest.approx(0.01 * side)


def test_a_bad_line_of_an_mtl_is_named(material):
    with pytest.warns(gp.Warning, match=r"a\.mtl, line 2.*half"):
        material("Kd half half half")
