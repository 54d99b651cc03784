import sys

import numpy as np
import pytest
from PIL import Image

import gpupipe as gp
from tests.formats.files import SQUARE, drawn, first_texel, image_bytes, only

trimesh = pytest.importorskip("trimesh")

HALVES = [[0, 1, 2], [0, 2, 3]]
DAE = """<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
<library_images><image id="i"><init_from>IMAGE</init_from></image></library_images>
<library_effects><effect id="e"><profile_COMMON>
 <newparam sid="f"><surface type="2D"><init_from>i</init_from></surface></newparam>
 <newparam sid="s"><sampler2D><source>f</source></sampler2D></newparam>
 <technique sid="t"><lambert><diffuse><texture texture="s" texcoord="uv"/></diffuse></lambert>
 </technique></profile_COMMON></effect></library_effects>
<library_materials><material id="m"><instance_effect url="#e"/></material></library_materials>
<library_geometries><geometry id="g"><mesh>
 <source id="p"><float_array id="pa" count="9">0 0 0 1 0 0 0 1 0</float_array><technique_common>
  <accessor source="#pa" count="3" stride="3"><param name="X"/><param name="Y"/><param name="Z"/>
  </accessor></technique_common></source>
 <source id="u"><float_array id="ua" count="6">0 0 1 0 0 1</float_array><technique_common>
  <accessor source="#ua" count="3" stride="2"><param name="S"/><param name="T"/>
  </accessor></technique_common></source>
 <vertices id="v"><input semantic="POSITION" source="#p"/></vertices>
 <triangles count="1" material="m"><input semantic="VERTEX" source="#v" offset="0"/>
  <input semantic="TEXCOORD" source="#u" offset="0"/><p>0 1 2</p></triangles>
</mesh></geometry></library_geometries>
<library_visual_scenes><visual_scene id="w"><node id="n"><instance_geometry url="#g">
 <bind_material><technique_common><instance_material symbol="m" target="#m"/></technique_common>
 </bind_material></instance_geometry></node></visual_scene></library_visual_scenes>
<scene><instance_visual_scene url="#w"/></scene></COLLADA>"""


@pytest.mark.parametrize("kind", ["off", "dae", "3mf"])
def test_the_rarer_formats(read, kind):
    content = trimesh.creation.box((2, 4, 6)).export(file_type=kind)
    scene = read(f"a.{kind}", content)
    assert scene.triangle_count == 12
    assert scene.bounds.tolist() == [[-1, -2, -3], [1, 2, 3]]
    with pytest.raises(gp.FileError, match=f"a.{kind}"):
        read(f"a.{kind}", content[: len(content) // 2])


def test_textures_obey_the_path_rules(write, read):
    write("near.png", image_bytes())
    write("../../far.png", image_bytes())
    assert first_texel(only(read("a.dae", DAE.replace("IMAGE", "near.png"))).material)[:2] == [1, 0]
    with pytest.warns(gp.Warning, match="--root"):
        assert only(read("a.dae", DAE.replace("IMAGE", "../../far.png"))).material.texture is None


def test_without_trimesh_the_remedy_is_named(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "trimesh", None)
    with pytest.raises(gp.FileError, match=r"needs trimesh: pip install .*\[formats\]"):
        read("a.off", "OFF")


def test_a_scene_keeps_its_placements_and_shares_meshes():
    scene = trimesh.Scene()
    scene.add_geometry(trimesh.Trimesh(SQUARE, HALVES), geom_name="square")
    moved = trimesh.transformations.translation_matrix((5, 0, 0))
    scene.graph.update("copy", matrix=moved, geometry="square")
    scene.add_geometry(trimesh.PointCloud(SQUARE))
    scene.add_geometry(trimesh.load_path(SQUARE))
    converted = gp.Scene.from_trimesh(scene)
    first, second = (node for node in drawn(converted) if node.mesh.is_surface)
    others = {
        type(n.mesh): n.mesh.triangle_count for n in drawn(converted) if not n.mesh.is_surface
    }
    assert others == {gp.Points: 4, gp.Lines: 3}
    assert first.mesh is second.mesh
    assert converted.bounds.tolist() == [[0, 0, 0], [6, 1, 0]]


def test_colours_and_textures():
    faces = trimesh.Trimesh(SQUARE, HALVES, face_colors=[[255, 0, 0], [0, 255, 0]])
    assert only(gp.Scene.from_trimesh(faces)).mesh.colors[:, 0].tolist() == [1, 1, 1, 0, 0, 0]
    vertices = trimesh.Trimesh(SQUARE, HALVES, vertex_colors=[[0, 0, 255]] * 4)
    assert (only(gp.Scene.from_trimesh(vertices)).mesh.colors == [0, 0, 1, 1]).all()
    visual = trimesh.visual.TextureVisuals(SQUARE[:, :2], image=Image.new("RGB", (1, 1), "red"))
    node = only(gp.Scene.from_trimesh(trimesh.Trimesh(SQUARE, HALVES, visual=visual)))
    assert first_texel(node.material) == [1, 0, 0, 1]
    assert np.array_equal(node.mesh.uvs[:, 1], 1 - SQUARE[:, 1])


def test_a_box_keeps_its_edges_sharp():
    assert only(gp.Scene.from_trimesh(trimesh.creation.box())).mesh.vertex_count == 24


def test_something_else_is_refused():
    with pytest.raises(gp.ArgumentError, match="not str"):
        gp.Scene.from_trimesh("a.obj")
