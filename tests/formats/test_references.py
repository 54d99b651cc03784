import os

import pytest

import gpupipe as gp
from tests.formats.files import Gltf, first_texel, image_bytes, only

OBJ = "mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nusemtl m\nf 1/1 2/1 3/1\n"


@pytest.fixture
def textured(write, read):
    def textured(name, **options):
        write("a.mtl", f"newmtl m\nmap_Kd {name}\n")
        return only(read("a.obj", OBJ, **options)).material

    return textured


@pytest.fixture
def with_buffer(write, read):
    def with_buffer(uri, stored_at, **options):
        file = Gltf().show()
        write(stored_at, file.data)
        file.json["buffers"] = [{"byteLength": len(file.data), "uri": uri}]
        return read("a.gltf", file.text(), **options)

    return with_buffer


@pytest.mark.parametrize(
    ("written", "stored"),
    [
        ("../textures/a.png", "../textures/a.png"),
        ("Maps\\WOOD.PNG", "maps/wood.png"),
        ("C:\\Users\\kim\\Desktop\\a.png", "a.png"),
        ("/home/kim/a.png", "Textures/a.png"),
        ("D:/work/wood/a.png", "wood/a.png"),
        ("a.png", "../textures/a.png"),
        ('"a b.png"', "a b.png"),
        ("caf\u00e9.png", "cafe\u0301.png"),
    ],
)
def test_images_near_the_model_are_found(write, textured, written, stored):
    write(stored, image_bytes())
    assert first_texel(textured(written)) == [1, 0, 0, 1]


@pytest.mark.parametrize("how", ["relative", "absolute", "link"])
def test_an_image_further_away_needs_a_root(write, textured, tmp_path, how):
    far = write("../../far.png", image_bytes()).resolve()
    (tmp_path / "project/model/link.png").symlink_to(far)
    name = {"relative": "../../far.png", "absolute": far, "link": "link.png"}[how]
    with pytest.warns(gp.Warning, match="outside the model's folder.*--root"):
        assert textured(name).texture is None
    assert textured(name, root=tmp_path).texture is not None


def test_other_files_must_lie_in_the_models_folder(with_buffer, tmp_path):
    assert with_buffer("data/a%20b.bin", "data/a b.bin").triangle_count == 1
    with pytest.raises(gp.FileError, match=r"buffers\[0\].*--root"):
        with_buffer("../a.bin", "../a.bin")
    assert with_buffer("../a.bin", "../a.bin", root=tmp_path).triangle_count == 1


def test_a_url_is_only_ever_a_name(with_buffer):
    with pytest.raises(gp.FileError, match="not fetched from the network"):
        with_buffer("https://models.invalid/a.bin", "other.bin")
    assert with_buffer("https://models.invalid/a.bin", "a.bin").triangle_count == 1


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes")
def test_a_pipe_is_not_opened(write, textured):
    os.mkfifo(write("other", "").with_name("pipe.png"))
    with pytest.warns(gp.Warning, match="pipe.png"):
        assert textured("pipe.png").texture is None


def test_a_missing_file_gives_one_warning_that_names_it(read, textured):
    with pytest.warns(gp.Warning, match="'a.mtl' was not found") as first:
        assert read("a.obj", OBJ).triangle_count == 1
    with pytest.warns(gp.Warning, match="'gone.png' was not found") as second:
        textured("gone.png\nmap_d gone.png")
    assert len(first) == len(second) == 1
