"""One bumpy square of any size, written in each format that gpupipe reads."""

import io
import json
import math
import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.errors import import_extra
from gpupipe.formats.meshes.vertices import used_vertices
from gpupipe.scene.shapes import grid_triangles

_ROWS_AT_ONCE = 1 << 16
_FACES_IN_3DS = 20_000  # Its counts have 16 bits.
_MESHOPT = "EXT_meshopt_compression"


class Grid(NamedTuple):
    """A bumpy square. Coordinates count millionths, so that text holds them exactly."""

    millionths: Array
    triangles: Array

    @staticmethod
    def of(triangle_count: int) -> "Grid":
        """One with about this many triangles."""
        cells = max(1, round(math.sqrt(triangle_count / 2)))
        x, z = np.meshgrid(*[np.linspace(0, 9, cells + 1)] * 2)
        points = np.stack([x, 1 + np.sin(x) * np.cos(z) / 2, z], axis=-1).reshape(-1, 3)
        return Grid((points * 1e6).astype(np.int32), grid_triangles(cells, cells))

    @property
    def positions(self) -> Array:
        """(V,3) float32."""
        return (self.millionths / 1e6).astype("<f4")


def _lines(template: str, numbers: Array) -> Iterator[bytes]:
    """A text for each row. In `template`, # stands for a whole number and % for millionths."""
    for first in range(0, len(numbers), _ROWS_AT_ONCE):
        rows = numbers[first : first + _ROWS_AT_ONCE]
        values, columns = iter(rows.reshape(len(rows), -1).T), []
        for letter in template:
            if letter not in "#%":
                columns.append(np.full(len(rows), ord(letter), np.uint8))
                continue
            value = next(values)
            for power in range(6 if letter == "%" else 8, -1, -1):
                leading = value // 10**power
                digits = (leading % 10 + ord("0")).astype(np.uint8)
                columns.append(digits * ((leading > 0) | (letter == "%") | (power == 0)))
                if letter == "%" and power == 6:
                    columns.append(np.full(len(rows), ord("."), np.uint8))
        yield np.array(columns).T.tobytes().replace(b"\0", b"")  # Those were leading zeros.


def _obj(grid: Grid) -> Iterator[bytes]:
    yield from _lines("v % % %\n", grid.millionths)
    yield from _lines("f # # #\n", grid.triangles + 1)


def _ply_header(grid: Grid, form: str) -> bytes:
    axes = "".join(f"property float {axis}\n" for axis in "xyz")
    return (
        f"ply\nformat {form} 1.0\nelement vertex {len(grid.millionths)}\n{axes}"
        f"element face {len(grid.triangles)}\nproperty list uchar int vertex_indices\nend_header\n"
    ).encode()


def _text_ply(grid: Grid) -> Iterator[bytes]:
    yield _ply_header(grid, "ascii")
    yield from _lines("% % %\n", grid.millionths)
    yield from _lines("3 # # #\n", grid.triangles)


def _binary_ply(grid: Grid) -> Iterator[bytes]:
    faces = np.empty(len(grid.triangles), [("size", "u1"), ("corners", "<i4", 3)])
    faces["size"], faces["corners"] = 3, grid.triangles
    yield _ply_header(grid, "binary_little_endian") + grid.positions.tobytes()
    yield faces.tobytes()


def _text_stl(grid: Grid) -> Iterator[bytes]:
    facet = "facet normal 0 1 0\nouter loop\n" + "vertex % % %\n" * 3 + "endloop\nendfacet\n"
    yield b"solid grid\n"
    yield from _lines(facet, grid.millionths[grid.triangles])
    yield b"endsolid grid\n"


def _binary_stl(grid: Grid) -> Iterator[bytes]:
    facets = np.zeros(len(grid.triangles), "V12, (3,3)<f4, <u2")
    facets["f1"] = grid.positions[grid.triangles]
    yield bytes(80) + struct.pack("<I", len(facets))
    yield facets.tobytes()


def _glb(grid: Grid, has_normals: bool = False, encoder: Any = None) -> Iterator[bytes]:
    positions = grid.positions
    arrays = [grid.triangles.astype("<u4").ravel(), positions]
    arrays += [np.tile(np.array([0, 1, 0], "<f4"), (len(positions), 1))] * has_normals
    views, accessors, pieces, size = [], [], [], 0
    for number, array in enumerate(arrays):
        mode = "ATTRIBUTES" if number else "TRIANGLES"
        data = encoder.encode_gltf_buffer(array, mode) if encoder else array.tobytes()
        view: dict[str, Any] = {"buffer": 0, "byteOffset": size, "byteLength": len(data)}
        if encoder:
            packed = view | {"mode": mode, "count": len(array), "byteStride": array[0].nbytes}
            view = {"buffer": 1, "byteLength": array.nbytes, "extensions": {_MESHOPT: packed}}
        views.append(view)
        pieces.append(data + bytes(-len(data) % 4))
        code, kind = (5126, "VEC3") if number else (5125, "SCALAR")
        accessors.append(
            {"bufferView": number, "componentType": code, "type": kind, "count": len(array)}
        )
        size += len(pieces[-1])
    accessors[1] |= {"min": positions.min(0).tolist(), "max": positions.max(0).tolist()}
    attributes = {"POSITION": 1} | ({"NORMAL": 2} if has_normals else {})
    top: dict[str, Any] = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [{"attributes": attributes, "indices": 0}]}],
        "accessors": accessors,
        "bufferViews": views,
        "buffers": [{"byteLength": size}],
    }
    if encoder:
        plain = {"byteLength": max(array.nbytes for array in arrays)}
        top |= {"buffers": [{"byteLength": size}, plain], "extensionsRequired": [_MESHOPT]}
    text = json.dumps(top).encode()
    text += b" " * (-len(text) % 4)
    yield struct.pack("<4sIII4s", b"glTF", 2, 28 + len(text) + size, len(text), b"JSON") + text
    yield struct.pack("<I4s", size, b"BIN\0")
    yield from pieces


def _meshopt_glb(grid: Grid) -> Iterator[bytes]:
    return _glb(grid, has_normals=True, encoder=import_extra("meshopt", "meshopt compression"))


def _off(grid: Grid) -> Iterator[bytes]:
    yield b"OFF\n%d %d 0\n" % (len(grid.millionths), len(grid.triangles))
    yield from _lines("% % %\n", grid.millionths)
    yield from _lines("3 # # #\n", grid.triangles)


def _three_mf(grid: Grid) -> Iterator[bytes]:
    schemas = "http://schemas.microsoft.com/3dmanufacturing"
    link = f'<Relationship Id="r" Target="/3D/3dmodel.model" Type="{schemas}/2013/01/3dmodel"/>'
    model = [
        f'<model unit="meter" xmlns="{schemas}/core/2015/02">'.encode(),
        b'<resources><object id="1"><mesh><vertices>',
        *_lines('<vertex x="%" y="%" z="%"/>\n', grid.millionths),
        b"</vertices><triangles>",
        *_lines('<triangle v1="#" v2="#" v3="#"/>\n', grid.triangles),
        b'</triangles></mesh></object></resources><build><item objectid="1"/></build></model>',
    ]
    with ZipFile(file := io.BytesIO(), "w", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("_rels/.rels", f"<Relationships>{link}</Relationships>")
        archive.writestr("3D/3dmodel.model", b"".join(model))
    yield file.getvalue()


def _dae(grid: Grid) -> Iterator[bytes]:
    count, axes = len(grid.millionths), "".join(f'<param name="{a}" type="float"/>' for a in "XYZ")
    yield (
        '<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">'
        '<library_geometries><geometry id="g"><mesh><source id="p">'
        f'<float_array id="a" count="{3 * count}">'
    ).encode()
    yield from _lines("% % % ", grid.millionths)
    yield (
        f'</float_array><technique_common><accessor source="#a" count="{count}" stride="3">{axes}'
        '</accessor></technique_common></source><vertices id="v">'
        '<input semantic="POSITION" source="#p"/></vertices>'
        f'<triangles count="{len(grid.triangles)}">'
        '<input semantic="VERTEX" source="#v" offset="0"/><p>'
    ).encode()
    yield from _lines("# # # ", grid.triangles)
    yield (
        b"</p></triangles></mesh></geometry></library_geometries><library_visual_scenes>"
        b'<visual_scene id="s"><node><instance_geometry url="#g"/></node></visual_scene>'
        b'</library_visual_scenes><scene><instance_visual_scene url="#s"/></scene></COLLADA>'
    )


def _text_fbx(grid: Grid) -> Iterator[bytes]:
    yield (
        b"; FBX 7.4.0 project file\nFBXHeaderExtension: {\n\tFBXVersion: 7400\n}\n"
        b"GlobalSettings: {\n\tProperties70: {\n"
        b'\t\tP: "UnitScaleFactor", "double", "Number", "",100\n'
        b'\t}\n}\nObjects: {\n\tGeometry: 1, "Geometry::", "Mesh" {\n'
    )
    positions = b"".join(_lines("%,%,%,", grid.millionths))
    yield b"\t\tVertices: *%d {\n\t\t\ta: %b\n\t\t}\n" % (grid.millionths.size, positions[:-1])
    corners = b"".join(_lines("#,#,-#,", np.add(grid.triangles, (0, 0, 1))))  # ~i ends a face.
    yield b"\t\tPolygonVertexIndex: *%d {\n\t\t\ta: %b\n" % (grid.triangles.size, corners[:-1])
    yield (
        b'\t\t}\n\t}\n\tModel: 2, "Model::grid", "Mesh" {\n\t\tVersion: 232\n\t}\n}\n'
        b'Connections: {\n\tC: "OO",2,0\n\tC: "OO",1,2\n}\n'
    )


def _three_ds(grid: Grid) -> Iterator[bytes]:
    def chunk(kind: int, *contents: bytes) -> bytes:
        return struct.pack("<HI", kind, 6 + sum(map(len, contents))) + b"".join(contents)

    objects, positions = [], grid.positions
    for first in range(0, len(grid.triangles), _FACES_IN_3DS):
        used, own = used_vertices(grid.triangles[first : first + _FACES_IN_3DS])
        faces = np.pad(own, ((0, 0), (0, 1))).astype("<u2")
        mesh = chunk(
            0x4100,
            chunk(0x4110, struct.pack("<H", len(used)), positions[used].tobytes()),
            chunk(0x4120, struct.pack("<H", len(own)), faces.tobytes()),
        )
        objects.append(chunk(0x4000, b"g%d\0" % first, mesh))
    yield chunk(0x4D4D, chunk(0x3D3D, *objects))


def _ifc(grid: Grid) -> Iterator[bytes]:
    points = b"".join(_lines("(%,%,%),", grid.millionths))[:-1]
    faces = b"".join(_lines("(#,#,#),", grid.triangles + 1))[:-1]
    yield (
        b"ISO-10303-21;\nHEADER;\nFILE_DESCRIPTION((''),'2;1');\n"
        b"FILE_NAME('','',(''),(''),'','','');\nFILE_SCHEMA(('IFC4'));\nENDSEC;\nDATA;\n"
        b"#1=IFCCARTESIANPOINT((0.,0.,0.));\n#2=IFCAXIS2PLACEMENT3D(#1,$,$);\n"
        b"#3=IFCGEOMETRICREPRESENTATIONCONTEXT($,'Model',3,1.E-05,#2,$);\n"
        b"#4=IFCSIUNIT(*,.LENGTHUNIT.,$,.METRE.);\n#5=IFCUNITASSIGNMENT((#4));\n"
        b"#6=IFCPROJECT('0000000000000000000001',$,'',$,$,$,$,(#3),#5);\n"
        b"#7=IFCCARTESIANPOINTLIST3D((%b));\n#8=IFCTRIANGULATEDFACESET(#7,$,.F.,(%b),$);\n"
        b"#9=IFCSHAPEREPRESENTATION(#3,'Body','Tessellation',(#8));\n"
        b"#10=IFCPRODUCTDEFINITIONSHAPE($,$,(#9));\n#11=IFCLOCALPLACEMENT($,#2);\n"
        b"#12=IFCBUILDINGELEMENTPROXY('0000000000000000000002',$,'grid',$,$,#11,#10,$,$);\n"
        b"ENDSEC;\nEND-ISO-10303-21;\n"
    ) % (points, faces)


def _las(grid: Grid, is_compressed: bool = False) -> Iterator[bytes]:
    """A coloured point for each triangle."""
    laspy = import_extra("laspy", "a LAS file")
    header = laspy.LasHeader(point_format=2)
    header.scales = np.full(3, 1e-6)
    cloud = laspy.LasData(header)
    cloud.X, cloud.Y, cloud.Z = middles = grid.millionths[grid.triangles].sum(axis=1).T // 3
    cloud.red, cloud.green, cloud.blue = (middles // 140).astype(np.uint16)
    cloud.write(file := io.BytesIO(), do_compress=is_compressed)
    yield file.getvalue()


# Each name ends in its file's extension.
FORMATS: dict[str, Callable[[Grid], Iterator[bytes]]] = {
    "obj": _obj,
    "text.ply": _text_ply,
    "text.stl": _text_stl,
    "binary.ply": _binary_ply,
    "binary.stl": _binary_stl,
    "glb": _glb,
    "normals.glb": lambda grid: _glb(grid, has_normals=True),
    "meshopt.glb": _meshopt_glb,
    "off": _off,
    "3mf": _three_mf,
    "dae": _dae,
    "text.fbx": _text_fbx,
    "3ds": _three_ds,
    "ifc": _ifc,
    "las": _las,
    "laz": lambda grid: _las(grid, is_compressed=True),
}


def write(grid: Grid, kind: str, stem: Path) -> Path:
    """Save the grid in one of `FORMATS`."""
    path = stem.with_name(f"{stem.name}.{kind}")
    with path.open("wb") as file:
        file.writelines(FORMATS[kind](grid))
    return path
