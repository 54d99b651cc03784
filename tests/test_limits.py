"""What is past a stated limit is refused by name, before any memory is spent on it."""

import struct
import tracemalloc
import zlib
from contextlib import contextmanager

import numpy as np
import pytest
from PIL import Image

import gpupipe as gp
from gpupipe.pipeline.resources import workspace
from tests.formats.files import TRIANGLE, Gltf, only, stl_binary
from tests.support import AHEAD, assert_identical, draw, quad, renderer, scene_of


@contextmanager
def in_little_memory():
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


def repeated(item, *counts):
    """An array of any size that takes no memory, as a memory map would not."""
    return np.broadcast_to(item, (*counts, *np.shape(item)))


def nested(content, *counts):
    scene = parent = gp.Scene()
    for count in counts:
        parent = parent.add(transform=repeated(np.eye(4), count))
    parent.add(content)
    return scene


BYTE, POINT, SUN = np.uint8(0), np.zeros(3, np.float32), gp.DirectionalLight(shadows=True)
PAST_A_LIMIT = {
    "width": (lambda: gp.Renderer((16385, 16384)), "16384"),
    "height": (lambda: gp.Renderer((1, 1 << 40)), "16384"),
    "rays": (lambda: gp.RayTracer((16385, 1)), "16384"),
    "stages": (lambda: gp.stages.Job(scene_of(quad()), AHEAD, size=(16385, 1)), "16384"),
    "samples": (lambda: gp.Renderer((16384, 16384), samples=8), "1,073,741,824 samples"),
    "texture": (lambda: gp.Texture(repeated(BYTE, 16385, 8000, 4)), "16384"),
    "grey texture": (lambda: gp.Texture(repeated(BYTE, 8000, 16385)), "16384"),
    "panorama": (lambda: gp.EnvironmentLight(repeated(POINT, 9000, 18000)), "16384"),
    "background": (lambda: gp.Renderer(background=repeated(POINT, 9000, 18000)), "16384"),
    "shadow map": (lambda: gp.PointLight(shadow_size=16385), "16384"),
    "triangles": (lambda: gp.Mesh(TRIANGLE, repeated((0, 1, 2), 2**30 + 1)), "1,073,741,824"),
    "points": (lambda: gp.Points(repeated(POINT, 2**30 + 1)), "1,073,741,824"),
    "path": (lambda: gp.Lines(repeated(POINT, 2**30 + 2)), "1,073,741,824"),
    "segments": (lambda: gp.Lines(TRIANGLE, repeated((0, 1), 2**30 + 1)), "1,073,741,824"),
    "plane": (lambda: gp.shapes.plane(23171), "1,073,741,824"),
    "sphere": (lambda: gp.shapes.sphere(16385), "1,073,741,824"),
    "surface": (lambda: gp.shapes.surface(repeated(POINT, 30000, 30000)), "1,073,741,824"),
    "transforms": (lambda: gp.transform(repeated(POINT, 2**28 + 1)), "268,435,456"),
    "instances": (lambda: nested(None, 2**28 + 1), "268,435,456"),
    "bounds": (lambda: nested(gp.shapes.box(), 1000, 1000, 1000).bounds, "268,435,456"),
    "point size": (lambda: gp.Points(TRIANGLE, size=257), "256"),
    "line width": (lambda: gp.Lines(TRIANGLE, width=257), "256"),
}


@pytest.mark.parametrize("call, limit", PAST_A_LIMIT.values(), ids=PAST_A_LIMIT)
def test_an_argument_past_a_limit(call, limit):
    with in_little_memory(), pytest.raises(gp.ArgumentError, match=limit):
        call()


@pytest.mark.parametrize(
    "content, counts, limit",
    [
        (gp.shapes.box(), (1000, 1000, 1000), "1,000,000,000 instances.*268,435,456"),
        (gp.PointLight(), (1000, 1000, 1000), "268,435,456"),
        (SUN, (65,), "64 lights"),
        (SUN, (1000, 1000), "64 lights"),
    ],
    ids=["instances", "lights", "shadows", "a million shadows"],
)
def test_a_scene_past_a_limit_leaves_the_renderer_working(backend, content, counts, limit):
    made, scene = renderer(backend), scene_of(quad())
    expected, too_large = made.render(scene, AHEAD), nested(content, *counts)
    with in_little_memory(), pytest.raises(gp.ArgumentError, match=limit):
        made.render(too_large, AHEAD)
    assert_identical(made.render(scene, AHEAD), expected)


def test_numpy_refuses_more_triangles_than_a_key_has_ids():
    scene = nested(gp.shapes.plane(512), 2**15 + 1)
    with in_little_memory(), pytest.raises(gp.ArgumentError, match=r"17,179,869,18\d.*cpu or cuda"):
        draw("numpy", scene)


def test_too_many_layers_are_refused_once_counted(kernels, monkeypatch):
    monkeypatch.setattr(workspace, "_MAX_CAPACITY", 10_000)  # In place of 2³¹.
    made = renderer(kernels, tuning={"first_capacity": 64})
    glass = quad(gp.Unlit((1, 0, 0, 0.5)), scale=9)
    with pytest.raises(gp.OutOfMemoryError, match=r"layers.*limit is 10,000"):
        made.render(scene_of(*[glass] * 20), AHEAD)
    assert_identical(made.render(scene_of(glass), AHEAD), draw(kernels, scene_of(glass)))


@pytest.mark.parametrize("size", [(16384, 1), (1, 16384)])
def test_the_limits_themselves_work(fast, size):
    paint = gp.Unlit(texture=np.full((*size, 3), (10, 200, 30), np.uint8))
    scene = scene_of(quad(paint, scale=1e5), gp.Points([(0, 0, -1)], size=256))
    frame = draw(fast, scene, size=size)
    assert (frame.object_id == 1).sum() == 256
    assert (frame.color[frame.object_id != 1] == (10, 200, 30, 255)).all()


def png_header(width, height):
    """A PNG of this size, with none of its pixels."""
    chunks = b"IHDR" + struct.pack(">II5B", width, height, 8, 6, 0, 0, 0), b"IDAT", b"IEND"
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )


@pytest.mark.parametrize(
    "size, limit", [((16385, 4000), "16384, not 16385x4000"), ((60000, 60000), "from 1 to 16384")]
)
def test_an_image_file_past_a_limit(tmp_path, size, limit):
    (tmp_path / "wide.png").write_bytes(png_header(*size))
    model = Gltf()
    texture = {"baseColorTexture": {"index": model.texture(png_header(*size))}}
    material = model.add("materials", pbrMetallicRoughness=texture)
    model.show(attributes={"TEXCOORD_0": model.accessor(TRIANGLE[:, :2])}, material=material)
    (tmp_path / "model.glb").write_bytes(model.glb())
    Image.init()
    with in_little_memory():
        with pytest.raises(gp.Error, match=limit):
            gp.Texture(tmp_path / "wide.png")
        with pytest.warns(gp.Warning, match=rf"images\[0\] is left out.*{limit}"):
            assert only(gp.load(tmp_path / "model.glb")).material.texture is None


def instanced_glb(count):
    model = Gltf().show()
    zeros = model.add("accessors", componentType=5126, type="VEC3", count=count)
    model.json["nodes"][0]["extensions"] = {
        "EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": zeros}}
    }
    return model.glb()


def ply_header(form, vertices, faces):
    return (
        f"ply\nformat {form} 1.0\nelement vertex {vertices}\n"
        "property float x\nproperty float y\nproperty float z\n"
        f"element face {faces}\nproperty list uchar int vertex_indices\nend_header\n0 0 0\n1 1 1\n"
    ).encode()


FILES = {
    "instances.glb": (instanced_glb(2**28 + 1), "limit"),
    "triangles.stl": (stl_binary([TRIANGLE])[:80] + b"\xff" * 54, "4,294,967,295 triangles"),
    "vertices.ply": (ply_header("binary_little_endian", 2**33, 1), "vertex"),
    "faces.ply": (ply_header("binary_little_endian", 1, 2**31), "face"),
    "text vertices.ply": (ply_header("ascii", 2**33, 1), "vertex"),
    "text faces.ply": (ply_header("ascii", 2, 2**31), "face"),
}


@pytest.mark.parametrize("name", FILES)
def test_a_count_in_a_file_is_not_taken_on_trust(tmp_path, name):
    content, cause = FILES[name]
    (tmp_path / name).write_bytes(content)
    with in_little_memory(), pytest.raises(gp.FileError, match=rf"{name}.*{cause}"):
        gp.load(tmp_path / name)
