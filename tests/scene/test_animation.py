import runpy
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageSequence

import gpupipe as gp


def about_z(degrees):
    return np.array([0, 0, np.sin(np.radians(degrees) / 2), np.cos(np.radians(degrees) / 2)])


def played(path, times, values, interpolation="linear", rest=None):
    scene = gp.Scene()
    node = scene.add(gp.shapes.box(), transform=rest)
    scene.animations.append(gp.Clip([gp.Track(node, path, times, values, interpolation)], "one"))
    return scene, node


@pytest.mark.parametrize(
    ("time", "loop", "x"), [(-5, False, 2), (1.5, False, 3), (9, False, 4), (3.5, True, 3)]
)
def test_a_clip_holds_still_beyond_its_ends_or_loops(time, loop, x):
    scene, node = played("translation", [1, 2], [[2, 0, 0], [4, 0, 0]])
    scene.animate(time, "one", loop)
    assert node.transform[0, 3] == x


def test_a_step_changes_at_its_key():
    scene, node = played("scale", [0, 1, 2], [[1] * 3, [2] * 3, [3] * 3], "step")
    for time, scale in [(0.999, 1), (1, 2), (1.999, 2), (2, 3)]:
        scene.animate(time)
        assert node.transform[0, 0] == scale


@pytest.mark.parametrize(("sign", "end"), [(1, 160), (-1, 160), (1, 0)])
def test_rotation_is_steady_and_takes_the_short_way(sign, end):
    scene, node = played("rotation", [0, 1], [about_z(0), sign * about_z(end)])
    scene.animate(0.25)
    assert np.allclose(node.transform, gp.transform(rotate=(0, 0, end / 4)))


def test_a_cubic_track_reproduces_a_cubic():
    keys = [[3 * t * t, t**3, 3 * t * t] for t in (1, 4)]
    scene, node = played("translation", [1, 4], np.multiply.outer(keys, [1, 0, 0]), "cubic")
    scene.animate(2)
    assert node.transform[0, 3] == pytest.approx(8)


def test_what_no_track_drives_stays():
    rest = gp.transform((1, 2, 3), (10, 20, 30), (2, -3, 4))
    scene, node = played("translation", [0], [[7, 8, 9]], rest=rest)
    scene.animate(0)
    assert np.allclose(node.transform, gp.transform((7, 8, 9), (10, 20, 30), (2, -3, 4)))


def test_another_clip_undoes_the_last():
    scene, node = played("translation", [0], [[7, 8, 9]])
    plane = gp.shapes.plane()
    mesh = gp.PosedMesh(plane, morph_positions=[plane.positions])
    scene.animations.append(gp.Clip([gp.Track(mesh, "weights", [0, 1], [[0], [1]])]))
    scene.animate(0)
    scene.animate(0.5, 1)
    assert (node.transform == np.eye(4)).all() and mesh.positions.max() == 1.5
    scene.animate(0, None)
    assert mesh.positions.max() == 1


def test_a_skin_is_bound_where_its_joints_stand_and_shows_in_the_next_frame():
    scene = gp.Scene()
    mesh = gp.PosedMesh(gp.shapes.plane(), joints=[[0]] * 4, weights=[[1]] * 4)
    node = scene.add(mesh, transform=gp.transform((-1, 0, 0), scale=0.5))
    joint = scene.add(transform=gp.transform((5, 0, 0)))
    scene.skins.append(gp.Skin(node, [joint]))
    renderer = gp.Renderer((8, 2), "numpy", outputs="depth")
    camera = gp.Camera.orthographic((0, 0, 1), (0, 0, 0), height=1)
    assert np.flatnonzero(renderer.render(scene, camera).depth[0]).tolist() == [1, 2]
    joint.transform = gp.transform((7, 0, 0))
    scene.animate(0, None)
    assert np.flatnonzero(renderer.render(scene, camera).depth[0]).tolist() == [5, 6]


def test_cameras_move_with_their_nodes_and_get_distinct_names():
    scene, node = played("translation", [0], [[7, 8, 9]])
    for _ in range(2):
        node.add(gp.Camera.perspective((0, 0, 1), (0, 0, 0)))
    scene.animate(0)
    assert list(scene.cameras) == ["camera", "camera 1"]
    assert scene.cameras["camera"].eye.tolist() == [7, 8, 10]


def test_mistakes_are_named():
    scene, node = played("scale", [0], [[1, 1, 1]])
    for mistake, problem in [
        (lambda: scene.animate(0, "two"), "no animation 'two': choose from 0 'one'"),
        (lambda: gp.Scene().animate(0), "the scene has none"),
        (lambda: scene.animate(np.nan), "time must be finite"),
        (lambda: gp.Track(node, "rotation", [0], [[0, 0, 90]]), "of 4 values"),
        (lambda: gp.Track(node, "weights", [0], [[1]]), "needs a gp.PosedMesh"),
        (lambda: gp.Track(node.mesh, "scale", [0], [[1] * 3]), "needs a node"),
        (lambda: gp.Skin(node, [node]), "holds a gp.PosedMesh"),
    ]:
        with pytest.raises(gp.ArgumentError, match=problem):
            mistake()


def test_the_example_moves_both_the_skin_and_the_rigid_parts(tmp_path):
    example = runpy.run_path(Path(__file__).parents[2] / "examples" / "animation.py")
    example["main"](tmp_path, frames=3, width=96, backend="numpy")
    with Image.open(tmp_path / "animation.gif") as gif:
        first, second, _ = (np.array(f.convert("L"), int) for f in ImageSequence.Iterator(gif))
    changed = abs(first - second) > 40
    assert changed[:, :48].sum() > 20 and changed[:, 48:].sum() > 20
