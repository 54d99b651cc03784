import sys

import numpy as np
import pytest

import gpupipe as gp
from gpupipe.formats.gltf import meshes as gltf_meshes
from tests.formats.files import SQUARE, TRIANGLE, Gltf, area_vectors, only, world_corners

QUARTER_TURN = [0, 0, 0.5**0.5, 0.5**0.5]  # About Z.


@pytest.fixture
def corners(read):
    return lambda file: world_corners(read("a.glb", file.glb()))


@pytest.mark.parametrize(
    ("dtype", "lowest"), [("i1", -1), ("u1", 0), ("i2", -1), ("u2", 0)], ids=str
)
def test_normalised_interleaved_positions(corners, dtype, lowest):
    file, limits = Gltf(), np.iinfo(dtype)
    values = np.where(TRIANGLE, limits.max, limits.min)
    file.show(file.accessor(values, dtype, gap=6, normalized=True))
    assert (corners(file) == np.where(TRIANGLE, 1, lowest)).all()


@pytest.mark.parametrize("has_base", [True, False])
def test_sparse(corners, has_base):
    file = Gltf()
    indices = {"bufferView": file.view(bytes([2])), "componentType": 5121}
    values = {"bufferView": file.view(np.float32([7, 8, 9]).tobytes())}
    file.show(file.accessor(TRIANGLE, sparse={"count": 1, "indices": indices, "values": values}))
    if not has_base:
        del file.json["accessors"][0]["bufferView"]
    assert corners(file)[0].tolist() == [[0, 0, 0], [has_base, 0, 0], [7, 8, 9]]


@pytest.mark.parametrize(("mode", "order"), [(5, [0, 1, 3, 2]), (6, [0, 1, 2, 3])])
def test_strips_and_fans_face_front(corners, mode, order):
    assert (
        area_vectors(corners(Gltf().show(SQUARE[order], mode=mode))).tolist() == [[0, 0, 0.5]] * 2
    )


@pytest.mark.parametrize(("has_normals", "vertex_count"), [(True, 4), (False, 6)])
def test_without_normals_faces_share_no_vertices(read, has_normals, vertex_count):
    file = Gltf()
    normals = {"NORMAL": file.accessor([[0, 0, 1]] * 4)} if has_normals else {}
    file.show(SQUARE, normals, indices=file.accessor([0, 1, 2, 0, 2, 3], "u1"))
    assert only(read("a.glb", file.glb())).mesh.vertex_count == vertex_count


def test_nodes_nest_and_share_meshes(read):
    file = Gltf()
    mesh = file.mesh()
    moved = [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 5e6 + 0.001, 0, 0, 1]
    file.add("nodes", name="hand", mesh=mesh, rotation=QUARTER_TURN, scale=[2, 3, 1])
    file.add("nodes", name="arm", mesh=mesh, matrix=moved, children=[0])
    file.add("nodes", name="elsewhere", mesh=mesh)
    file.json |= {"scenes": [{"nodes": [2]}, {"nodes": [1]}], "scene": 1}
    scene = read("a.gltf", file.text())
    arm, hand = scene.nodes
    assert (arm.name, hand.name, hand.parent, hand.mesh) == ("arm", "hand", arm, arm.mesh)
    assert np.allclose(world_corners(scene)[1] - moved[12:15], [[0, 0, 0], [0, 2, 0], [-3, 0, 0]])


def test_instances_go_under_the_nodes_transform_and_spare_its_children(corners):
    file = Gltf()
    attributes = {
        "TRANSLATION": file.accessor([[1, 0, 0], [2, 0, 0]]),
        "ROTATION": file.accessor([[0, 0, 0, 1], QUARTER_TURN]),
    }
    extensions = {"EXT_mesh_gpu_instancing": {"attributes": attributes}}
    file.add("nodes", mesh=file.mesh(), scale=[10] * 3, extensions=extensions, children=[1])
    file.show()
    assert np.allclose(corners(file)[:, 1], [[20, 0, 0], [20, 10, 0], [10, 0, 0]], atol=1e-5)


def test_a_nodes_morph_weights_beat_the_meshs(corners):
    file = Gltf()
    file.show(targets=[{"POSITION": file.accessor([[0, 0, 4]] * 3)}])
    file.json["meshes"][0]["weights"] = [0.5]
    file.add("nodes", mesh=0, weights=[0.25])
    assert corners(file)[:, 0, 2].tolist() == [2, 1]


def test_a_skin_follows_its_joints_and_not_its_node(read):
    file = Gltf()
    attributes = {
        "NORMAL": file.accessor([[1, 0, 0]] * 3),
        "JOINTS_0": file.accessor([[0, 1, 0, 0]] * 3, "u1"),
        "WEIGHTS_0": file.accessor([[1, 0, 0, 0], [0, 1, 0, 0], [0.5, 0.5, 0, 0]]),
    }
    file.add("nodes", translation=[0, 0, 5], children=[1])
    file.add("nodes", rotation=QUARTER_TURN)
    file.add("nodes", mesh=file.mesh(attributes=attributes), skin=0, translation=[99, 0, 0])
    unbind = np.stack([np.eye(4)] * 2)
    unbind[1, 3, 2] = -2
    file.add("skins", joints=[0, 1], inverseBindMatrices=file.accessor(unbind))
    scene = read("a.glb", file.glb())
    assert np.allclose(world_corners(scene), [[0, 0, 5], [0, 1, 3], [-0.5, 0.5, 4]])
    assert np.allclose(only(scene).mesh.normals[:2], [[1, 0, 0], [0, 1, 0]])


def draco_file(data):
    file = Gltf()
    position = file.add("accessors", count=4, componentType=5126, type="VEC3")
    packed = {"bufferView": file.view(data), "attributes": {"POSITION": 0}}
    return file.show(position, extensions={"KHR_draco_mesh_compression": packed})


def test_draco(corners):
    draco = pytest.importorskip("DracoPy")
    data = draco.encode(SQUARE, np.array([[0, 1, 2], [0, 2, 3]]))
    assert np.allclose(area_vectors(corners(draco_file(data))), [[0, 0, 0.5]] * 2, atol=1e-3)
    with pytest.raises(gp.FileError, match="cannot be unpacked"):
        corners(draco_file(data[:20]))


def test_draco_without_its_decoder_names_the_remedy(corners, monkeypatch):
    monkeypatch.setitem(sys.modules, "DracoPy", None)
    with pytest.raises(gp.FileError, match=r"pip install .*\[formats\]"):
        corners(draco_file(b"DRACO"))


@pytest.mark.parametrize(
    ("mode", "kind", "order"),
    [
        (0, gp.Points, [[3], [1], [2], [0]]),
        (1, gp.Lines, [[3, 1], [2, 0]]),
        (2, gp.Lines, [[3, 1], [1, 2], [2, 0], [0, 3]]),
        (3, gp.Lines, [[3, 1], [1, 2], [2, 0]]),
    ],
)
def test_points_and_lines(read, mode, kind, order):
    file = Gltf()
    colors, indices = {"COLOR_0": file.accessor(SQUARE)}, file.accessor([3, 1, 2, 0], "u1")
    scene = read("a.glb", file.show(SQUARE, colors, indices=indices, mode=mode).glb())
    mesh = only(scene).mesh
    corners = mesh.triangles[:, : len(order[0])]
    assert (type(mesh), scene.triangle_count) == (kind, 0)
    assert (mesh.positions[corners] == SQUARE[order]).all()
    assert (mesh.colors[corners, :3] == SQUARE[order]).all()


@pytest.mark.parametrize(("roughness", "shading", "count"), [(1, "flat", 4), (0.2, "phong", 6)])
def test_a_dense_matt_mesh_is_flat_without_copied_vertices(
    read, monkeypatch, roughness, shading, count
):
    monkeypatch.setattr(gltf_meshes, "_DENSE", 2)
    file = Gltf()
    material = file.add("materials", pbrMetallicRoughness={"roughnessFactor": roughness})
    file.show(SQUARE, indices=file.accessor([0, 1, 2, 0, 2, 3], "u1"), material=material)
    node = only(read("a.glb", file.glb()))
    assert (node.material.shading, node.mesh.vertex_count) == (shading, count)


def test_a_mesh_outlives_its_file(write):
    file = Gltf()
    file.show(SQUARE, {"NORMAL": file.accessor(SQUARE)}, indices=file.accessor([0, 1, 2] * 2, "u4"))
    path = write("a.glb", file.glb())
    mesh = only(gp.load(path)).mesh
    path.write_bytes(bytes(path.stat().st_size))
    assert (mesh.positions == SQUARE).all() and (mesh.normals == SQUARE).all()


def test_cameras_follow_their_nodes_but_not_their_scale(read):
    file = Gltf().show()
    file.add("cameras", type="perspective", perspective={"yfov": np.pi / 2, "znear": 0.5})
    lens = {"xmag": 9, "ymag": 2, "znear": 0, "zfar": 7}
    file.add("cameras", type="orthographic", orthographic=lens, name="plan")
    file.add("nodes", name="side", camera=0, translation=[1, 2, 3], rotation=QUARTER_TURN)
    file.add("nodes", camera=1, scale=[5, 5, 5])
    cameras = read("a.glb", file.glb(), up="z").cameras
    side, plan = cameras["side"], cameras["plan"]
    assert side.eye.tolist() == [1, 3, -2]
    assert np.allclose(side.rotation, [[0, 0, -1], [1, 0, 0], [0, -1, 0]])
    assert (side.focal_per_height, side.near, side.far) == (pytest.approx(0.5), 0.5, None)
    assert (plan.is_perspective, plan.focal_per_height, plan.far) == (False, 0.25, 7)


def test_an_impossible_camera_costs_only_a_warning(read):
    file = Gltf().show()
    file.add("nodes", camera=file.add("cameras", type="perspective", perspective={"yfov": 0}))
    with pytest.warns(gp.Warning, match=r"cameras\[0\] is left out"):
        assert not read("a.glb", file.glb()).cameras


CHAIN = [{"children": [i + 1]} for i in range(5000)] + [{}]
ZEROS = {"count": 3 << 40, "componentType": 5126, "type": "VEC3"}


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"asset": {"version": "1.0"}}, "glTF 1.0: export it as glTF 2.0"),
        ({"extensionsRequired": ["ACME_fur"]}, "requires ACME_fur"),
        ({"nodes": [{"children": [1]}, {"children": [0]}]}, r"nodes\[0\]: .*cycle"),
        ({"nodes": [{"children": [1, 1]}, {}]}, r"nodes\[1\]: it has two parents"),
        ({"nodes": CHAIN}, "deeper than the limit"),
        ({"nodes": [{"mesh": 3}]}, r"nodes\[0\]: mesh is 3, but the file has 1 meshes"),
        ({"nodes": [{"scale": [1, 1]}]}, "scale must be 3 finite numbers"),
        ({"accessors": [ZEROS]}, r"accessors\[0\]: .*more than the limit"),
        ({"accessors": [ZEROS | {"bufferView": 0}]}, r"bufferViews\[0\] has 36"),
        ({"buffers": [{"byteLength": 99}]}, r"buffers\[0\]: it is cut short"),
    ],
)
def test_errors_name_the_place(corners, change, problem):
    file = Gltf().show()
    file.json |= change
    with pytest.raises(gp.FileError, match=rf"a\.glb.*{problem}"):
        corners(file)


def test_an_index_out_of_range(corners):
    file = Gltf()
    with pytest.raises(gp.FileError, match=r"meshes\[0\].primitives\[0\]: it uses vertex 3"):
        corners(file.show(indices=file.accessor([0, 1, 3], "u2")))


def test_a_hidden_node_hides_the_meshes_and_lights_below_it_but_no_camera(read):
    file = Gltf().show().show().show()
    file.json["extensions"] = {"KHR_lights_punctual": {"lights": [{"type": "point"}]}}
    hidden, below, shown = file.json["nodes"]
    hidden |= {"children": [1], "extensions": {"KHR_node_visibility": {"visible": False}}}
    below["camera"] = file.add("cameras", type="perspective", perspective={"yfov": 1})
    below["extensions"] = {"KHR_lights_punctual": {"light": 0}, "KHR_node_visibility": {}}
    shown |= {"name": "shown", "extensions": {"KHR_node_visibility": {}}}
    scene = read("a.glb", file.glb(), lights="file")
    assert only(scene).name == "shown" and len(scene.cameras) == 1
    assert not any(node.light for node in scene.nodes)
