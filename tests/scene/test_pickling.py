import copy
import pickle

import numpy as np
import pytest

import gpupipe as gp
from gpupipe.dataset.fingerprint import fingerprint
from tests.random_scenes import random_camera, random_scene
from tests.support import assert_identical, draw, quad, scene_of

WAVE = "__device__ void vertex(Vertex& v) { v.position.x += shift; }"


def pickled(value):
    return pickle.loads(pickle.dumps(value))


@pytest.mark.parametrize("clone", [pickled, copy.deepcopy])
@pytest.mark.parametrize("seed", range(4))
def test_a_copy_renders_the_same(clone, seed):
    rng = np.random.default_rng(seed)
    scene, camera = random_scene(rng), random_camera(rng)
    frame = draw("numpy", scene, camera)
    assert_identical(draw("numpy", twin := clone(scene), clone(camera)), frame)
    assert fingerprint(twin) == fingerprint(scene)


def test_a_deep_tree_can_be_entered_at_any_node():
    node = scene = gp.Scene()
    for _ in range(3000):
        node = node.add(transform=gp.transform((1, 0, 0)))
    twin = pickled(node.add(gp.shapes.box()))
    assert twin.world_transforms()[0, 0, 3] == 3000
    assert twin.scene.nodes[0].subtree() == list(twin.scene.nodes)
    assert len(pickled(scene).nodes[1500].subtree()) == 1501


def test_arrays_stay_read_only():
    (node,) = pickled(scene_of(quad(gp.Unlit("red")))).nodes
    for array in (node.transform, node.mesh.positions, node.mesh.triangles):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0


def test_what_rendering_has_cached_is_left_behind():
    scene = scene_of(quad(gp.PBR(texture=np.full((64, 64, 3), 99, np.uint8))))
    scene.add(gp.EnvironmentLight(np.ones((4, 8, 3))))
    size, mark = len(pickle.dumps(scene)), fingerprint(scene)
    draw("numpy", scene)
    assert len(pickle.dumps(scene)) < size + 500 and fingerprint(scene) == mark


def test_a_copys_animation_moves_only_the_copy():
    scene, plane = gp.Scene(), gp.shapes.plane()
    bent = gp.PosedMesh(plane, np.zeros((plane.vertex_count, 1)), np.ones((plane.vertex_count, 1)))
    node, joint = scene.add(bent, transform=gp.transform((0, 0, -4))), scene.add()
    scene.skins.append(gp.Skin(node, [joint]))
    scene.animations.append(gp.Clip([gp.Track(joint, "translation", [0, 1], np.eye(3)[:2])]))
    scene.animate(0)
    before, twin = draw("numpy", scene), pickled(scene)
    twin.animate(0.7)
    assert_identical(draw("numpy", scene), before)
    assert fingerprint(twin) != fingerprint(scene)
    scene.animate(0.7)
    assert_identical(draw("numpy", twin), after := draw("numpy", scene))
    assert (after.depth != before.depth).any()


def test_a_shader_comes_along(fast):
    scene = scene_of(quad(gp.Unlit(shader=gp.Shader(WAVE, {"shift": 0.5}))))
    frame, twin = draw(fast, scene), pickled(scene)
    assert_identical(draw(fast, twin), frame)
    twin.nodes[0].material.shader["shift"] = -0.5
    assert (draw(fast, twin).depth != frame.depth).any()
    assert fingerprint(twin) != fingerprint(scene)
