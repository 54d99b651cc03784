import numpy as np
import pytest

import gpupipe as gp
from tests.formats.files import SQUARE, Gltf, drawn, only, world_corners

STILL, QUARTER_TURN = [0, 0, 0, 1], [0, 0, 0.5**0.5, 0.5**0.5]


@pytest.mark.parametrize(
    ("interpolation", "xs", "expected"),
    [("STEP", [0, 8], 0), ("LINEAR", [0, 8], 2), ("CUBICSPLINE", [99, 0, 0, 0, 8, 99], 1.25)],
)
def test_samplers(read, interpolation, xs, expected):
    file = Gltf().show().animate(0, "translation", [1, 5], np.outer(xs, [1, 0, 0]), interpolation)
    scene = read("a.glb", file.glb())
    scene.animate(2)
    assert (scene.animations[0].duration, scene.bounds[0, 0]) == (5, expected)


def test_parts_that_are_not_animated_keep_the_files_values(read):
    file = Gltf().show()
    file.json["nodes"][0] |= {"scale": [1, -2, 1], "translation": [0, 0, 3]}
    turns = file.accessor(np.multiply([STILL, QUARTER_TURN], 32767), "i2", normalized=True)
    scene = read("a.glb", file.animate(0, "rotation", [0, 1], turns).glb())
    scene.animate(1)
    assert np.allclose(world_corners(scene), [[0, 0, 3], [0, 1, 3], [2, 0, 3]])


def test_morph_weights_move_only_their_own_node(read):
    file = Gltf()
    targets = [{"POSITION": file.accessor([shift] * 4)} for shift in ([0, 0, 4], [8, 0, 0])]
    file.show(SQUARE, indices=file.accessor([0, 1, 2, 0, 2, 3], "u1"), targets=targets)
    file.add("nodes", mesh=0)
    scene = read("a.glb", file.animate(1, "weights", [0, 1], [0, 0, 1, 0.5]).glb())
    scene.animate(0.5)
    still, moved = drawn(scene)
    assert (moved.mesh.positions - still.mesh.positions == [2, 0, 2]).all()


@pytest.mark.parametrize("roots", [[0, 1], [0]], ids=["in the scene", "left out of it"])
def test_a_skin_follows_an_animated_joint(read, roots):
    file = Gltf()
    attributes = {"JOINTS_0": file.accessor([[0, 7, 7, 7]] * 3, "u1")}
    attributes["WEIGHTS_0"] = file.accessor([[254, 0, 0, 0]] * 3, "u1", normalized=True)
    file.add("nodes", mesh=file.mesh(attributes=attributes), skin=file.add("skins", joints=[2]))
    file.add("nodes", translation=[5, 0, 0], children=[2])
    file.add("nodes")
    file.add("scenes", nodes=roots)
    scene = read("a.glb", file.animate(2, "rotation", [0, 1], [STILL, QUARTER_TURN]).glb(), up="z")
    scene.animate(1)
    assert isinstance(only(scene).mesh, gp.PosedMesh)
    assert np.allclose(world_corners(scene), [[5, 0, 0], [5, 0, -1], [4, 0, 0]], atol=1e-6)


@pytest.mark.parametrize(
    ("times", "values", "problem"),
    [
        ([1, 0], np.eye(2, 3), "rising order"),
        ([0, 1], np.eye(3), "need 2 rows"),
        ([0, np.nan], np.eye(2, 3), "finite"),
    ],
)
def test_errors_name_the_sampler(read, times, values, problem):
    with pytest.raises(gp.FileError, match=rf"animations\[0\].samplers\[0\]: .*{problem}"):
        read("a.glb", Gltf().show().animate(0, "scale", times, values).glb())
