import sys

import numpy as np
import pytest

import gpupipe as gp
from tests.formats.files import SQUARE, Gltf, only

meshopt = pytest.importorskip("meshopt")
INDICES = np.array([0, 1, 2, 0, 2, 3], "u2")
NORMALS = np.tile(np.float32([0.6, 0, 0.8, 0]), (4, 1))


def compressed(extension="EXT_meshopt_compression", index_mode="TRIANGLES", **changes):
    """A square whose views all lie in a fallback buffer that has no data."""
    file = Gltf()

    def accessor(values, mode, count, stride, layout, **more):
        view = file.view(meshopt.encode_gltf_buffer(values, mode))
        packed = file.json["bufferViews"][view] | {"mode": mode, "count": count}
        packed |= {"byteStride": stride} | more | changes
        plain = {"buffer": 1, "byteLength": count * stride, "extensions": {extension: packed}}
        file.json["bufferViews"][view] = plain
        if mode == "ATTRIBUTES":
            plain["byteStride"] = stride
        return file.add("accessors", bufferView=view, count=count, **layout)

    folded = meshopt.encode_filter_oct(NORMALS, 8, 12)
    shorts = {"componentType": 5122, "type": "VEC3", "normalized": True}
    file.show(
        accessor(SQUARE, "ATTRIBUTES", 4, 12, {"componentType": 5126, "type": "VEC3"}),
        {"NORMAL": accessor(folded, "ATTRIBUTES", 4, 8, shorts, filter="OCTAHEDRAL")},
        indices=accessor(INDICES, index_mode, 6, 2, {"componentType": 5123, "type": "SCALAR"}),
    )
    file.json["buffers"] = [{"byteLength": len(file.data)}, {"byteLength": 48}]
    file.json["extensionsRequired"] = [extension]
    return file.glb()


@pytest.mark.parametrize(
    "extension, index_mode",
    [("EXT_meshopt_compression", "TRIANGLES"), ("KHR_meshopt_compression", "INDICES")],
)
def test_vertices_indices_and_filters_are_unpacked(read, extension, index_mode):
    mesh = only(read("a.glb", compressed(extension, index_mode))).mesh
    np.testing.assert_array_equal(mesh.positions, SQUARE)
    np.testing.assert_array_equal(mesh.triangles.ravel(), INDICES)
    np.testing.assert_allclose(mesh.normals, NORMALS[:, :3], atol=1e-3)


@pytest.mark.parametrize(
    "changes, cause",
    [
        ({"byteLength": 9}, "cannot be unpacked"),
        ({"byteLength": 0}, "cannot be unpacked"),
        ({"byteOffset": 10**6}, "it ends at byte"),
        ({"count": 2**40}, "do not make 48 bytes"),
        ({"count": 8, "byteStride": 6}, "cannot be unpacked"),
        ({"mode": "QUADS"}, "cannot be unpacked"),
        ({"filter": "QUATERNION"}, "cannot be unpacked"),
    ],
)
def test_damaged_data_is_named(read, changes, cause):
    with pytest.raises(gp.FileError, match=rf"bufferViews\[0\].extensions.*{cause}"):
        read("a.glb", compressed(**changes))


def test_the_decoder_is_named_if_missing_and_not_needed_for_a_plain_copy(read, monkeypatch):
    packed, plain = compressed(), Gltf().show()
    plain.json["bufferViews"][0]["extensions"] = {"EXT_meshopt_compression": {"count": 3}}
    monkeypatch.setitem(sys.modules, "meshopt", None)
    with pytest.raises(gp.FileError, match=r"pip install.*\[formats\]"):
        read("a.glb", packed)
    assert read("b.glb", plain.glb()).triangle_count == 1
