"""What holds for every format: round trips, damaged files, and the options of `load`."""

import copy
import random
import subprocess
import sys
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gpupipe as gp
from gpupipe.formats import load
from gpupipe.formats.text import words
from tests.formats import files
from tests.formats.files import SQUARE, Gltf, image_bytes, ply_bytes, ply_mesh, world_corners


def gltf(positions, triangles):
    file = Gltf()
    return file.show(
        file.accessor(positions, gap=4), indices=file.accessor(triangles.ravel(), "u2")
    )


def ply(form):
    return lambda p, t: ply_bytes(form, ply_mesh(p, t, "f8"))


# Each file's writer, and the type in which it holds coordinates.
WRITERS = {
    "a.obj": (files.obj_text, np.float64),
    "text.ply": (ply("ascii"), np.float64),
    "little.ply": (ply("binary_little_endian"), np.float64),
    "big.ply": (ply("binary_big_endian"), np.float64),
    "text.stl": (lambda p, t: files.stl_text(p[t]), np.float64),
    "binary.stl": (lambda p, t: files.stl_binary(p[t]), np.float32),
    "a.gltf": (lambda p, t: gltf(p, t).text(), np.float32),
    "a.glb": (lambda p, t: gltf(p, t).glb(), np.float32),
}
HALVES = np.array([[0, 1, 2], [0, 2, 3]])


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=20)
@given(
    seed=st.integers(0, 2**32),
    offset=st.sampled_from([0, 5e6]),
    decimals=st.integers(0, 17),
    block_size=st.integers(50, 2000),
)
def test_random_meshes_come_back_exactly(
    read, monkeypatch, name, seed, offset, decimals, block_size
):
    monkeypatch.setattr(words, "BLOCK_SIZE", block_size)
    (writer, dtype), generator = WRITERS[name], np.random.default_rng(seed)
    positions = generator.normal(offset, 10, (generator.integers(1, 20), 3))
    positions = positions.round(decimals).astype(dtype)
    triangles = generator.integers(len(positions), size=(generator.integers(1, 20), 3))
    assert (world_corners(read(name, writer(positions, triangles))) == positions[triangles]).all()


@settings(max_examples=20)
@given(seed=st.integers(0, 2**32), count=st.integers(1, 12))
def test_random_trees_of_nodes_come_back(read, seed, count):
    file, generator = Gltf(), np.random.default_rng(seed)
    worlds, corners = [], {}
    for number in range(count):
        triangle = generator.normal(size=(3, 3)).astype(np.float32)
        world = gp.transform(*generator.normal(size=(3, 3)) * [[5], [90], [1]])
        name = f"node {number}"
        file.add("nodes", name=name, mesh=file.mesh(triangle), matrix=world.T.ravel().tolist())
        if (parent := generator.integers(-1, number)) >= 0:
            file.json["nodes"][parent].setdefault("children", []).append(number)
            world = worlds[parent] @ world
        worlds.append(world)
        corners[name] = triangle @ world[:3, :3].T + world[:3, 3]
    scene = read("a.glb", file.glb())
    assert len(scene.nodes) == count
    assert np.allclose(world_corners(scene), [corners[node.name] for node in scene.nodes])


def rich_gltf():
    file = Gltf()
    info = {"index": file.texture(image_bytes(), sampler=file.add("samplers", wrapS=33071))}
    info["extensions"] = {"KHR_texture_transform": {"scale": [2, 2], "rotation": 1}}
    pbr = {"baseColorTexture": info, "roughnessFactor": 0.5, "baseColorFactor": [1, 1, 1, 1]}
    file.add("materials", pbrMetallicRoughness=pbr, alphaMode="MASK", emissiveFactor=[0, 0, 0])
    where = {"bufferView": file.view(bytes(1)), "componentType": 5121}
    sparse = {"count": 1, "indices": where, "values": {"bufferView": file.view(bytes(12))}}
    vectors = file.accessor(SQUARE, gap=4, sparse=sparse)
    attributes = {"NORMAL": vectors, "COLOR_0": vectors, "TEXCOORD_0": file.accessor(SQUARE[:, :2])}
    attributes["JOINTS_0"] = file.accessor(np.zeros((4, 4)), "u1")
    attributes["WEIGHTS_0"] = file.accessor(np.eye(4) * 255, "u1", normalized=True)
    indices, targets = file.accessor([0, 1, 2, 3], "u1"), [{"POSITION": vectors}]
    file.mesh(vectors, attributes, indices=indices, mode=6, material=0, targets=targets)
    extensions = {
        "EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": vectors}},
        "KHR_lights_punctual": {"light": 0},
    }
    file.add("nodes", mesh=0, children=[1], translation=[0, 0, 1], extensions=extensions)
    file.add("nodes", mesh=0, skin=0, camera=0, weights=[0.5], rotation=[0, 0, 0, 1])
    file.add("skins", joints=[0], inverseBindMatrices=file.accessor([np.eye(4)]))
    spot = {"type": "spot", "range": 9, "spot": {"innerConeAngle": 0.1, "outerConeAngle": 1}}
    file.json["extensions"] = {"KHR_lights_punctual": {"lights": [spot]}}
    file.add("cameras", type="perspective", perspective={"yfov": 1, "znear": 1, "zfar": 2})
    glossy = {"KHR_materials_pbrSpecularGlossiness": {"diffuseTexture": {"index": 0}}}
    file.add("materials", extensions=glossy, normalTexture={"index": 0, "scale": 1})
    file.json["meshes"][0]["primitives"].append(
        {"attributes": attributes, "mode": 2, "material": 1}
    )
    times = file.accessor([0, 1, 2, 3])
    file.animate(0, "translation", times, vectors, "STEP").animate(1, "weights", times, times)
    file.json |= {"scene": 0, "scenes": [{"nodes": [0]}]}
    return file


def rich_ply(form):
    vertex = {name: ("u1", [1, 2, 3, 4]) for name in ("red", "green", "blue")}
    face = {"texcoord": ("f4", [[0.5] * 8, [0.25] * 6]), "texnumber": ("i4", [0, 1])}
    elements = ply_mesh(SQUARE, [[0, 1, 2, 3], [0, 1, 2]], vertex=vertex, face=face)
    return ply_bytes(form, elements, "TextureFile a.png\ncomment TextureFile a.png")


MTL = b"newmtl m\nKd 1 0.5 0\nKs 1 1 1\nNs 20\nd 0.5\nmap_Kd -s 2 2 -o 1 a.png\nmap_d a.png\n"
MTL += b"map_Ke a.png\nbump -bm 2 a.png\n"
SAMPLES = {
    "a.obj": b"mtllib a.mtl\nv 0 0 0 1 0 0\nv 2 0 0\nv 2 2 0\nv 1 0.5 0\nv 0 2e0 0\nvt 0 1\n"
    b"vn 0 0 1\no a\nusemtl m\ns 1\nf 1/1/1 2/1/1 3/1/1 4/1/1 5/1/1\ng b\ns off\nf -1 -2 \\\n -3\n"
    b"l 1 2 -1\np 2\n",
    "text.ply": rich_ply("ascii"),
    "mixed.ply": rich_ply("binary_big_endian"),
    "even.ply": ply_bytes("binary_little_endian", ply_mesh(SQUARE, HALVES)),
    "text.stl": files.stl_text(SQUARE[HALVES]).encode(),
    "binary.stl": files.stl_binary(SQUARE[HALVES], b"solid COLOR=abcd", [1, 2]),
    "a.glb": rich_gltf().glb(),
}
DAMAGES = 150


@pytest.fixture
def attempt(write, read):
    """The triangle count, or None after an error that names the file. Anything else fails."""
    write("a.png", image_bytes())
    write("a.mtl", MTL)

    def attempt(name, content):
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            warnings.simplefilter("ignore", gp.Warning)
            try:
                return read(name, content).triangle_count
            except gp.FileError as error:
                assert name in str(error) and "\n" not in str(error)
                return None

    return attempt


def altered(content, generator):
    at = generator.randrange(len(content))
    noise = [generator.randbytes(1), b"", b"-", b"0", b" ", b"\n", b"9" * 12, b"e99", b"\xff" * 4]
    new = generator.choice(noise)
    return content[:at] + new + content[at + generator.choice([0, 1, len(new)]) :]


@pytest.mark.parametrize("name", SAMPLES)
def test_a_truncated_file_never_gives_half_a_model(attempt, name):
    content = SAMPLES[name]
    whole = attempt(name, content)
    assert whole
    ends = range(0, len(content), 1 + len(content) // 400)
    counts = {attempt(name, content[:end]) for end in ends}
    # OBJ has no counts and no end mark, so a cut between two lines cannot be told.
    assert None in counts if name == "a.obj" else counts <= {None, whole}


@pytest.mark.parametrize("name", SAMPLES)
def test_an_altered_file_loads_or_raises(attempt, name):
    generator = random.Random(name)
    counts = {attempt(name, altered(SAMPLES[name], generator)) for _ in range(DAMAGES)}
    assert None in counts and len(counts) > 1


def test_an_altered_mtl_still_gives_the_model(write, attempt):
    generator = random.Random(0)
    for _ in range(DAMAGES):
        write("a.mtl", altered(MTL, generator))
        assert attempt("a.obj", SAMPLES["a.obj"]) == 4


def slots(value):
    """Every (container, key) within a JSON value."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from slots(value[key])


def test_any_value_anywhere_in_a_gltf_loads_or_raises(attempt):
    generator, file, counts = random.Random(0), rich_gltf(), set()
    strange = [None, -1, 0, 1, 3, 0.5, 2**40, 10**400, 1e308, np.nan, "a", True, [], [[]], {}]
    for container, key in list(slots(file.json)):
        kept = container[key]
        for value in generator.sample(strange, DAMAGES // 50):
            container[key] = copy.deepcopy(value)
            counts.add(attempt("a.glb", file.glb()))
        container[key] = kept
    assert {None, 10} <= counts


@pytest.mark.parametrize("name", WRITERS)
def test_z_up_and_progress(read, name):
    shares = []
    scene = read(name, WRITERS[name][0](SQUARE, HALVES), up="z", progress=shares.append)
    assert scene.bounds.tolist() == [[0, 0, -1], [1, 0, 0]]
    assert shares == sorted(shares) and shares[-1] == 1


def test_bad_paths_and_options(write, tmp_path):
    for path, problem in [
        (tmp_path / "gone.obj", "no such file"),
        (tmp_path, "is not a file"),
        (write("empty.obj", ""), "is empty"),
        (write("page.obj", "<html>Not found</html>"), "not an OBJ"),
        (write("a.blend", "a"), r"reads \.glb"),
    ]:
        with pytest.raises(gp.FileError, match=problem):
            load(path)
    path = write("a.obj", files.obj_text(SQUARE, HALVES))
    for options in ({"up": "x"}, {"lights": True}, {"root": path}, {"root": 3}):
        with pytest.raises(gp.ArgumentError, match=next(iter(options))):
            load(path, **options)


def test_readers_are_imported_only_when_used():
    code = "import sys, gpupipe.formats; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"gpupipe.formats.gltf", "gpupipe.formats.obj", "mapbox_earcut"} & {*modules}
