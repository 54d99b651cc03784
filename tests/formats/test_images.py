"""Images of every depth and kind, wherever an image is taken."""

import io
import sys

import numpy as np
import pytest
from PIL import Image

import gpupipe as gp
from gpupipe.common.images import read_image
from tests.formats.files import first_texel, only
from tests.support import draw, quad, scene_of

GREYS = np.array([[0, 64], [128, 255]])
LIGHT = np.tile(np.array([8, 0.25, 0.0625], np.float32), (8, 16, 1))
OBJ = "mtllib a.mtl\nusemtl m\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nf 1/1 2/1 3/1\n"


def saved(array, kind, **options):
    Image.fromarray(array).save(file := io.BytesIO(), kind, **options)
    return io.BytesIO(file.getvalue())


def write_floats(path, pixels):
    library = pytest.importorskip("OpenImageIO")
    assert library.ImageBuf(pixels).write(str(path))
    return path


@pytest.mark.parametrize(
    "file",
    [
        lambda: io.BytesIO(b"P5 2 2 65535\n" + (GREYS * 257).astype(">u2").tobytes()),
        lambda: io.BytesIO(b"P5 2 2 1020\n" + (GREYS * 4).astype(">u2").tobytes()),
        lambda: saved((GREYS * 257).astype("u2"), "PNG"),
        lambda: saved((GREYS * 257).astype("u2"), "TIFF"),
        lambda: saved((GREYS * 257).astype("i4"), "TIFF"),
        lambda: saved(GREYS.astype("f4"), "TIFF"),
    ],
)
def test_deep_greys_keep_their_value(file):
    assert read_image(file())[..., 1].tolist() == GREYS.tolist()


def test_sixteen_bit_grey_keeps_its_transparency():
    file = saved((GREYS * 257).astype("u2"), "PNG", transparency=64 * 257)
    assert read_image(file)[..., 3].tolist() == [[255, 0], [255, 255]]


def test_a_tiff_of_floats_is_linear():
    material = gp.Unlit(texture=saved(np.full((2, 2), 0.25, np.float32), "TIFF"))
    assert first_texel(material) == [0.25, 0.25, 0.25, 1]


@pytest.mark.parametrize("kind", ["hdr", "exr", "tif", "pfm"])
def test_files_of_floats_serve_everywhere(write, read, kind):
    path = write_floats(write(f"a.{kind}", b""), LIGHT)
    lit = draw("numpy", scene_of(quad(gp.Lambert()), gp.EnvironmentLight(image=path)))
    np.testing.assert_allclose(lit.linear[16, 24, :3], LIGHT[0, 0], 0.01)
    assert first_texel(gp.Unlit(texture=path)) == [1, 0.25, 0.06, 1]
    behind = draw("numpy", scene_of(quad(scale=0.1)), background=path)
    assert behind.color[0, 0].tolist() == [255, 137, 71, 255]
    write("a.mtl", f"newmtl m\nmap_Kd a.{kind}")
    assert first_texel(only(read("a.obj", OBJ)).material) == [1, 0.25, 0.06, 1]
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(gp.FileError, match="cannot read the image"):
        gp.Texture(path)


def test_a_model_names_the_extra_that_its_texture_needs(write, read, monkeypatch):
    write_floats(write("a.exr", b""), LIGHT)
    write("a.mtl", "newmtl m\nmap_Kd a.exr")
    monkeypatch.setitem(sys.modules, "OpenImageIO", None)
    with pytest.raises(gp.FileError, match=r"a\.obj.*needs OpenImageIO: pip install"):
        read("a.obj", OBJ)


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
def test_an_atlas_of_the_largest_size_is_read():
    guard, file = Image.MAX_IMAGE_PIXELS, io.BytesIO()
    Image.new("1", (16384, 16384), 1).save(file, "PNG")
    assert read_image(io.BytesIO(file.getvalue())).shape == (16384, 16384, 4)
    assert guard == Image.MAX_IMAGE_PIXELS


def test_ktx2_gives_the_picture_that_png_does(models):
    pytest.importorskip("opengl_basisu")
    names = (
        f"StainedGlassLamp/{kind}/StainedGlassLamp.gltf" for kind in ("glTF-KTX-BasisU", "glTF")
    )
    paths = [models / name for name in names]
    if not all(path.exists() for path in paths):
        pytest.skip("no StainedGlassLamp")
    packed, plain = (gp.render(gp.load(p), size=(96, 96)).color.astype(int) for p in paths)
    assert abs(packed - plain).mean() < 1


def test_a_damaged_ktx2_is_an_error():
    pytest.importorskip("opengl_basisu")
    with pytest.raises(gp.FileError, match="cannot read the image"):
        gp.Texture(io.BytesIO(b"\xabKTX 20\xbb\r\n\x1a\n" + bytes(80)))


@pytest.mark.parametrize("row", [0, 3, 100, 200])
@pytest.mark.parametrize("normal", [(0, 1, 0), (0.6, 0.8, 0)])
def test_a_panorama_lights_by_solid_angle(backend, row, normal):
    image = np.zeros((512, 1024, 3), np.float32)
    image[row] = 1000
    down, around = (row + 0.5) * np.pi / 512, np.linspace(0, 2 * np.pi, 999, endpoint=False)
    cosines = (normal[0] * np.sin(down) * np.sin(around) + normal[1] * np.cos(down)).clip(0)
    expected = 1000 * cosines.mean() * 2 * np.sin(down) * np.pi / 512
    scene = scene_of((gp.shapes.sphere(64), gp.Lambert()), gp.EnvironmentLight(image=image))
    camera = gp.Camera.orthographic(np.multiply(normal, 3), (0, 0, 0), up=(0, 0, 1))
    seen = draw(backend, scene, camera, (3, 3), outputs="linear").linear[1, 1, 0]
    assert seen == pytest.approx(expected, 0.02)


def test_vertex_colours_of_floats_up_to_255_are_srgb():
    colors = np.array([(255, 128, 0), (10, 20, 30), (0, 0, 0)])
    floats, same = (gp.Points(np.eye(3), colors=colors.astype(t)) for t in ("f4", "u1"))
    np.testing.assert_allclose(floats.colors, same.colors, atol=1e-6)
    assert gp.Points(np.eye(3), colors=np.full((3, 3), 4.0)).colors[0, 0] == 4
    with pytest.raises(gp.ArgumentError, match="from 0 to 255"):
        gp.Points(np.eye(3), colors=colors * 257.0)
