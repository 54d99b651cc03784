"""OFF, 3MF, COLLADA, FBX and IFC keep their colours, transparency, textures, units and shapes."""

import base64
import io
import struct
from zipfile import ZipFile

import numpy as np
import pytest
from PIL import Image

import gpupipe as gp
from gpupipe.bench.workloads.model_files import FORMATS, Grid
from tests.formats.files import SQUARE, drawn, first_texel, image_bytes, only, ply_bytes, ply_mesh

RED, BLUE = [255, 0, 0, 255], [0, 0, 255, 255]
U_SHAPE = "0 0 0 1 0 0 1 1 0 .75 1 0 .75 .25 0 .25 .25 0 .25 1 0 0 1 0"  # Five eighths of a square.


def flat(scene):
    """The unit square at 8×8, under light that leaves matt colours as they are."""
    scene.add(gp.AmbientLight())
    camera = gp.Camera.orthographic((0.5, 0.5, 5), (0.5, 0.5, 0), height=1)
    return gp.render(scene, camera, size=(8, 8), backend="numpy").color


def halves(scene):
    """The colours of the square's lower right and upper left triangles."""
    return flat(scene)[[6, 1], [6, 1]].tolist()


@pytest.mark.parametrize(
    ("start", "red", "blue"),
    [
        ("OFF\n4 2 0", "255 0 0", "0 0 255"),
        ("OFF4 2 0", "1.0 0.0 0.0 1.0", "0.0 0.0 1.0 1.0"),
        ("# Made by hand\nOFF\n\n4 2", "255 0 0 255", "0 0 255"),
    ],
)
def test_off_faces(read, start, red, blue):
    text = f"{start}\n0 0 0\n1 0 0\n1 1 0\n0 1 0\n3 0 1 2 {red}\n3 0 2 3 {blue}\n"
    assert halves(read("a.off", text)) == [RED, BLUE]


def test_off_vertices_with_alpha_and_a_concave_face(read):
    rows = [" ".join(row) + " 255 0 0 128" for row in np.reshape(U_SHAPE.split(), (-1, 3))]
    color = flat(read("a.off", "\n".join(["COFF 8 1 0", *rows, "8 0 1 2 3 4 5 6 7\n"])))
    assert color[color[..., 3] > 0].tolist() == [[255, 0, 0, 128]] * 40


def three_mf(resources, properties=("", ""), thing="", unit="meter", build="", **entries):
    vertices = "".join(f'<vertex x="{x}" y="{y}" z="{z}"/>' for x, y, z in SQUARE)
    model = f"""<model unit="{unit}" xmlns="c" xmlns:m="m" xmlns:p="p"><resources>{resources}
      <object id="1" {thing}><mesh><vertices>{vertices}</vertices><triangles>
      <triangle v1="0" v2="1" v3="2" {properties[0]}/>
      <triangle v1="0" v2="2" v3="3" {properties[1]}/>
      </triangles></mesh></object></resources>
      <build>{build or '<item objectid="1"/>'}</build></model>"""
    link = '<Relationship Target="/3D/a.model" Type="x/3dmodel"/>'
    with ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("_rels/.rels", f"<Relationships>{link}</Relationships>")
        for name, data in ({"3D/a.model": model, "3D/b.model": model} | entries).items():
            archive.writestr(name, data)
    return file.getvalue()


BASES = """<basematerials id="2"><base displaycolor="#FF0000"/><base displaycolor="#0000FFFF"/>
  </basematerials>"""
GROUP = '<m:colorgroup id="3"><m:color color="#0000FF"/><m:color color="#FF000080"/></m:colorgroup>'
TEXTURE = """<m:texture2d id="4" path="/blue"/>
  <m:texture2dgroup id="5" texid="4"><m:tex2coord u="0" v="0"/></m:texture2dgroup>"""


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        ('p1="1"', BLUE),
        ('pid="3" p1="0" p2="0" p3="0"', BLUE),
        ('pid="3" p1="1"', [255, 0, 0, 128]),
        ('pid="5" p1="0"', BLUE),
    ],
)
def test_3mf_properties(read, second, expected):
    image = image_bytes("blue")
    data = three_mf(BASES + GROUP + TEXTURE, ("", second), 'pid="2" pindex="0"', blue=image)
    assert halves(read("a.3mf", data, up="y")) == [RED, expected]


def test_3mf_components_units_and_axes(read):
    part = '<component objectid="1" p:path="/3D/b.model" transform="2 0 0 0 1 0 0 0 1 0 0 %d"/>'
    pair = f'<object id="7"><components>{part % 0}{part % 5}</components></object>'
    scene = read("a.3mf", three_mf(pair, unit="centimeter", build='<item objectid="7"/>'))
    np.testing.assert_allclose(scene.bounds, [(0, 0, -0.01), (0.02, 0.05, 0)])
    assert len({node.mesh for node in drawn(scene)}) == 1


@pytest.mark.parametrize(
    ("last", "problem"), [(1, "unpacks to more"), (10, "cycle"), (99, "missing")]
)
def test_3mf_components_that_run_away_are_refused(read, last, problem):
    objects = "".join(
        f'<object id="{n}"><components>'
        + f'<component objectid="{n + 1 if n < 50 else last}"/>' * 2
        + "</components></object>"
        for n in range(10, 51)
    )
    with pytest.raises(gp.FileError, match=problem):
        read("a.3mf", three_mf(objects, build='<item objectid="10"/>'))


def dae(effect, image="a.png", more=""):
    return f"""<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
<library_images><image id="i"><init_from>{image}</init_from></image></library_images>
<library_effects><effect id="e"><profile_COMMON>
 <newparam sid="f"><surface type="2D"><init_from>i</init_from></surface></newparam>
 <newparam sid="s"><sampler2D><source>f</source></sampler2D></newparam>
 <technique sid="t"><lambert>{effect}</lambert></technique></profile_COMMON></effect>
</library_effects>
<library_materials><material id="m"><instance_effect url="#e"/></material></library_materials>
<library_geometries><geometry id="g"><mesh>
 <source id="p"><float_array id="pa" count="24">{U_SHAPE}</float_array><technique_common>
  <accessor source="#pa" count="8" stride="3"><param name="X"/><param name="Y"/><param name="Z"/>
  </accessor></technique_common></source>
 <vertices id="v"><input semantic="POSITION" source="#p"/></vertices>{more}
 <polylist count="1" material="m"><input semantic="VERTEX" source="#v" offset="0"/>
  <input semantic="TEXCOORD" source="#p" offset="0"/><vcount>8</vcount><p>0 1 2 3 4 5 6 7</p>
 </polylist></mesh></geometry></library_geometries>
<library_visual_scenes><visual_scene id="w"><node id="n"><instance_geometry url="#g">
 <bind_material><technique_common><instance_material symbol="m" target="#m"/></technique_common>
 </bind_material></instance_geometry></node></visual_scene></library_visual_scenes>
<scene><instance_visual_scene url="#w"/></scene></COLLADA>"""


DIFFUSE = "<diffuse><color>1 0 0 1</color></diffuse>"
TEXTURED = '<diffuse><texture texture="s" texcoord="uv"/></diffuse>'


@pytest.mark.parametrize(
    ("mode", "color"), [("A_ONE", "1 1 1 0.25"), ("RGB_ZERO", ".75 .75 .75 1")]
)
def test_collada_transparency_and_a_concave_face(read, mode, color):
    clear = f'<transparent opaque="{mode}"><color>{color}</color></transparent>'
    seen = flat(
        read("a.dae", dae(DIFFUSE + clear + "<transparency><float>1</float></transparency>"))
    )
    assert seen[seen[..., 3] > 0].tolist() == [[255, 0, 0, 64]] * 40


def test_collada_lines_do_not_cost_the_faces(read):
    lines = '<lines count="1"><input semantic="VERTEX" source="#v" offset="0"/><p>0 1</p></lines>'
    with pytest.warns(gp.Warning, match="lines"):
        assert read("a.dae", dae(DIFFUSE, more=lines)).triangle_count == 6


def test_collada_textures_obey_the_path_rules(write, read):
    write("near by.png", image_bytes())
    write("../../far.png", image_bytes())
    assert first_texel(only(read("a.dae", dae(TEXTURED, "near%20by.png"))).material)[:2] == [1, 0]
    for name, problem in ("../../far.png", "--root"), ("http://localhost/a.png", "not fetched"):
        with pytest.warns(gp.Warning, match=problem):
            assert only(read("a.dae", dae(TEXTURED, name))).material.texture is None


def fbx_records(image):
    """A textured triangle in inches, as (name, values, children)."""
    uvs = [
        ("MappingInformationType", ["ByPolygonVertex"], []),
        ("ReferenceInformationType", ["Direct"], []),
        ("UV", [np.zeros(6)], []),
    ]
    layer = [("Type", ["LayerElementUV"], []), ("TypedIndex", [0], [])]
    paint = [
        ("MappingInformationType", ["AllSame"], []),
        ("ReferenceInformationType", ["IndexToDirect"], []),
        ("Materials", [np.zeros(1, "<i4")], []),
    ]
    painted = [("Type", ["LayerElementMaterial"], []), ("TypedIndex", [0], [])]
    geometry = [
        ("Vertices", [SQUARE[:3].astype(float).ravel()], []),
        ("PolygonVertexIndex", [np.array([0, 1, ~2], "<i4")], []),
        ("LayerElementUV", [0], uvs),
        ("LayerElementMaterial", [0], paint),
        ("Layer", [0], [("LayerElement", [], layer), ("LayerElement", [], painted)]),
    ]
    name, version = ("RelativeFilename", ["gone.png"], []), ("Version", [232], [])
    objects = [
        ("Geometry", [np.int64(1), "::Geometry", "Mesh"], geometry),
        ("Model", [np.int64(2), "::Model", "Mesh"], [version]),
        ("Material", [np.int64(3), "::Material", ""], [version]),
        ("Texture", [np.int64(4), "::Texture", ""], [name]),
        ("Video", [np.int64(5), "::Video", "Clip"], [name, ("Content", [image], [])]),
    ]
    links = [["OO", 2, 0], ["OO", 1, 2], ["OO", 3, 2], ["OP", 4, 3, "DiffuseColor"], ["OO", 5, 4]]
    links = [[np.int64(v) if isinstance(v, int) else v for v in link] for link in links]
    unit = ("P", ["UnitScaleFactor", "double", "Number", "", 2.54], [])
    return [
        ("FBXHeaderExtension", [], [("FBXVersion", [7400], [])]),
        ("GlobalSettings", [], [("Properties70", [], [unit])]),
        ("Objects", [], objects),
        ("Connections", [], [("C", link, []) for link in links]),
    ]


def binary_fbx(records, at=27):
    def value(one):
        if isinstance(one, np.ndarray):
            code = b"d" if one.dtype.kind == "f" else b"i"
            return code + struct.pack("<III", len(one), 0, one.nbytes) + one.tobytes()
        if isinstance(one, str | bytes):
            data = one if isinstance(one, bytes) else one.replace("::", "\0\1").encode()
            return (b"R" if data is one else b"S") + struct.pack("<I", len(data)) + data
        code, layout = {int: (b"I", "<i"), float: (b"D", "<d"), np.int64: (b"L", "<q")}[type(one)]
        return code + struct.pack(layout, one)

    data = b""
    for name, values, children in records:
        own = b"".join(map(value, values))
        start = at + len(data) + 13 + len(name) + len(own)
        below = binary_fbx(children, start) if children else b""
        data += struct.pack("<IIIB", start + len(below), len(values), len(own), len(name))
        data += name.encode() + own + below
    return data + bytes(13)


def text_fbx(records):
    def value(one):
        if isinstance(one, np.ndarray):
            return f"*{len(one)} {{\na: {','.join(map(str, one))}\n}}"
        if isinstance(one, bytes):
            return f'"{base64.b64encode(one).decode()}"'
        return f'"{one}"' if isinstance(one, str) else str(one)

    return "".join(
        f"{name}: {', '.join(map(value, values))}"
        + (f" {{\n{text_fbx(children)}}}\n" if children else "\n")
        for name, values, children in records
    )


@pytest.mark.parametrize("is_binary", [True, False])
def test_fbx_has_its_unit_and_its_embedded_texture(read, is_binary):
    records = fbx_records(image_bytes("blue"))
    start = b"Kaydara FBX Binary  \0\x1a\0" + struct.pack("<I", 7400)
    data = start + binary_fbx(records) + bytes(160) if is_binary else text_fbx(records).encode()
    scene = read("a.fbx", data)
    assert first_texel(only(scene).material) == [0, 0, 1, 1]
    np.testing.assert_allclose(scene.bounds[1], (0.0254, 0.0254, 0))
    for length in range(30, len(data) - 170, 97):
        with pytest.raises(gp.FileError):
            read("a.fbx", data[:length])


def test_ifc_has_its_unit_and_its_styles(read):
    style = b"""#20=IFCCOLOURRGB($,1.,0.,0.);\n#21=IFCSURFACESTYLESHADING(#20,0.5);
#22=IFCSURFACESTYLE($,.BOTH.,(#21));\n#23=IFCSTYLEDITEM(#8,(#22),$);\n#9="""
    data = b"".join(FORMATS["ifc"](Grid.of(8))).replace(b"#9=", style)
    scene = read("a.ifc", data.replace(b"$,.METRE.", b".MILLI.,.METRE."))
    assert only(scene).material.linear_color.tolist() == [1, 0, 0, 0.5]
    assert only(scene).name == "grid" and scene.bounds[1, 0] == pytest.approx(0.009)


def test_ply_faces_win_over_vertices_that_were_left_white(read):
    names = "red", "green", "blue"
    vertex = {name: ("u1", [255] * 4) for name in names}
    face = {name: ("u1", [RED[k], BLUE[k]]) for k, name in enumerate(names)}
    mesh = ply_mesh(SQUARE, [[0, 1, 2], [0, 2, 3]], vertex=vertex, face=face)
    assert halves(read("a.ply", ply_bytes("ascii", mesh))) == [RED, BLUE]


def test_splats_are_coloured_points(read):
    columns = dict.fromkeys(("x", "y", "z", "nx", "ny", "nz", "f_dc_2"), ("f4", [0]))
    columns |= {"f_dc_0": ("f4", [9]), "f_dc_1": ("f4", [-9])}
    with pytest.warns(gp.Warning, match="not splatted"):
        mesh = only(read("a.ply", ply_bytes("ascii", {"vertex": columns}))).mesh
    assert mesh.colors[0] == pytest.approx((1, 0, 0.214, 1), abs=1e-3)


def textured_obj(uvs):
    lines = [f"v {x} {y} {z}" for x, y, z in SQUARE] + [f"vt {u} {v}" for u, v in uvs]
    return "\n".join(["mtllib a.mtl", "usemtl m", *lines, "f 1/1 2/2 3/3", "f 1/4 3/5 4/6\n"])


@pytest.mark.parametrize(
    ("pattern", "first", "second"),
    [("<UDIM>", "1001", "1012"), ("<udim>", "1001", "1012"), ("<UVTILE>", "u1_v1", "u2_v2")],
)
def test_udim_tiles(write, read, pattern, first, second):
    write(f"t.{first}.png", image_bytes("red"))
    write(f"t.{second}.png", image_bytes("blue"))
    write("a.mtl", f"newmtl m\nmap_Kd t.{pattern}.png")
    uvs = [(0, 0), (1, 0), (1, 1), (1, 1), (2, 2), (1, 2)]
    assert halves(read("a.obj", textured_obj(uvs))) == [RED, BLUE]


@pytest.mark.parametrize(
    ("name", "alphas", "width", "mode"),
    [
        ("leaf.png", (255, 0), 1, "mask"),
        ("atlas.png", (255, 0), 0.4, "opaque"),
        ("glass.png", (90, 120), 1, "blend"),
        ("gloss.tga", (90, 120), 1, "opaque"),
        ("unset.png", (0, 0), 1, "opaque"),
    ],
)
def test_the_alpha_of_a_colour_map(write, read, name, alphas, width, mode):
    Image.fromarray(np.array([[(9, 9, 9, a) for a in alphas]], np.uint8)).save(write(name, b""))
    write("a.mtl", f"newmtl m\nmap_Kd {name}")
    scene = read("a.obj", textured_obj(SQUARE[[0, 1, 2, 0, 2, 3], :2] * (width, 1)))
    assert only(scene).material.effective_alpha_mode == mode


def test_decimal_commas_in_a_material(write, read):
    write("a.mtl", "newmtl m\nKd 0,8 0,2 0,2")
    assert halves(read("a.obj", textured_obj(np.zeros((6, 2)))))[0] == [204, 51, 51, 255]
