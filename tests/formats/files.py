"""Writers of small model files, and ways to look at what was loaded."""

import base64
import io
import json
import struct

import numpy as np
from PIL import Image

TRIANGLE = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0]], np.float32)
SQUARE = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]], np.float32)

_COMPONENTS = {"i1": 5120, "u1": 5121, "i2": 5122, "u2": 5123, "u4": 5125, "f4": 5126}
_TYPES = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4", 16: "MAT4"}
_PLY_TYPES = {"u1": "uchar", "i4": "int", "f4": "float", "f8": "double"}


def drawn(scene):
    return [node for node in scene.nodes if node.mesh]


def only(scene):
    (node,) = drawn(scene)
    return node


def world_corners(scene):
    """(T,3,3): every instance's triangles, in order."""
    return np.concatenate(
        [
            node.mesh.positions[node.mesh.triangles] @ world[:, :3].T + world[:, 3]
            for node in drawn(scene)
            for world in node.world_transforms()
        ]
    )


def area_vectors(corners):
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2


def image_bytes(color="red", kind="PNG", mode="RGB"):
    file = io.BytesIO()
    Image.new(mode, (2, 2), color).save(file, kind, lossless=True)
    return file.getvalue()


def first_texel(material, slot="texture"):
    return (getattr(material, slot).mipmap(True).levels[0][0, 0] / 65535).round(2).tolist()


def obj_text(positions, faces):
    lines = ["v " + " ".join(map(repr, row)) for row in np.asarray(positions).tolist()]
    return "\n".join(lines + ["f " + " ".join(str(i + 1) for i in face) for face in faces]) + "\n"


def ply_bytes(form, elements, comment="none"):
    """`elements` maps names to {property: (type, rows)}. A row that is a list makes a list."""
    header, body = ["ply", f"format {form} 1.0", f"comment {comment}"], []
    order = ">" if "big" in form else "<"
    for name, columns in elements.items():
        rows = list(zip(*(values for _, values in columns.values()), strict=True))
        header.append(f"element {name} {len(rows)}")
        for column, (kind, values) in columns.items():
            listed = "list uchar " if np.ndim(values[0]) else ""
            header.append(f"property {listed}{_PLY_TYPES[kind]} {column}")
        for row in rows:
            cells = []
            for (kind, _), value in zip(columns.values(), row, strict=True):
                cells += [np.array([len(value)], "u1")] if np.ndim(value) else []
                cells.append(np.array(value, order + kind).ravel())
            text = " ".join(repr(x) for cell in cells for x in cell.tolist()) + "\n"
            body += [text.encode()] if form == "ascii" else [cell.tobytes() for cell in cells]
    return "\n".join([*header, "end_header\n"]).encode() + b"".join(body)


def ply_mesh(positions, faces, kind="f4", vertex=(), face=()):
    columns = {axis: (kind, column) for axis, column in zip("xyz", positions.T, strict=True)}
    return {
        "vertex": columns | dict(vertex),
        "face": {"vertex_indices": ("i4", faces)} | dict(face),
    }


def stl_binary(corners, header=b"", attributes=0):
    facets = np.zeros(len(corners), [("n", "<f4", 3), ("v", "<f4", (3, 3)), ("a", "<u2")])
    facets["v"], facets["a"] = corners, attributes
    return header.ljust(80) + struct.pack("<I", len(corners)) + facets.tobytes()


def stl_text(corners, name="part"):
    lines = [f"solid {name}"]
    for triangle in np.asarray(corners).tolist():
        vertices = ["  vertex " + " ".join(map(repr, corner)) for corner in triangle]
        lines += ["facet normal 0 0 0", " outer loop", *vertices, " endloop", "endfacet"]
    return "\n".join([*lines, f"endsolid {name}\n"])


class Gltf:
    """A glTF file in the making. `json` is open to any edit."""

    def __init__(self):
        self.json = {"asset": {"version": "2.0"}}
        self.data = b""

    def add(self, table, **entry):
        self.json.setdefault(table, []).append(entry)
        return len(self.json[table]) - 1

    def view(self, data, **more):
        start = len(self.data)
        self.data += data + bytes(-len(data) % 4)
        return self.add("bufferViews", buffer=0, byteOffset=start, byteLength=len(data), **more)

    def accessor(self, values, dtype="f4", gap=0, **more):
        """`gap` puts that many bytes of something else between one item and the next."""
        values = np.asarray(values, dtype).reshape(len(values), -1)
        data = b"".join(row.tobytes() + b"\xff" * gap for row in values)
        view = self.view(data, **({"byteStride": values[0].nbytes + gap} if gap else {}))
        layout = {"componentType": _COMPONENTS[dtype], "type": _TYPES[values.shape[1]]}
        return self.add("accessors", bufferView=view, count=len(values), **layout, **more)

    def mesh(self, positions=TRIANGLE, attributes=(), **primitive):
        position = positions if isinstance(positions, int) else self.accessor(positions)
        primitive["attributes"] = {"POSITION": position} | dict(attributes)
        return self.add("meshes", primitives=[primitive])

    def show(self, *arguments, **options):
        self.add("nodes", mesh=self.mesh(*arguments, **options))
        return self

    def animate(self, node, path, times, values, interpolation="LINEAR"):
        """Add a channel to the first animation. `times` and `values` may be accessors."""
        clip = self.json.setdefault("animations", [{"channels": [], "samplers": []}])[0]
        times, values = (a if isinstance(a, int) else self.accessor(a) for a in (times, values))
        target = {"node": node, "path": path}
        clip["channels"].append({"sampler": len(clip["samplers"]), "target": target})
        clip["samplers"].append({"input": times, "output": values, "interpolation": interpolation})
        return self

    def texture(self, image, **more):
        return self.add("textures", source=self.add("images", bufferView=self.view(image)), **more)

    def text(self):
        uri = "data:application/octet-stream;base64," + base64.b64encode(self.data).decode()
        return json.dumps({"buffers": [{"byteLength": len(self.data), "uri": uri}]} | self.json)

    def glb(self):
        text = json.dumps({"buffers": [{"byteLength": len(self.data)}]} | self.json).encode()
        text += b" " * (-len(text) % 4)
        chunks = struct.pack("<I4s", len(text), b"JSON") + text
        chunks += struct.pack("<I4s", len(self.data), b"BIN\0") + self.data
        return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks
