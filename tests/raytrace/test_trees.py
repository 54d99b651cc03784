import numpy as np
import pytest

import gpupipe as gp
from gpupipe.lab import trees
from tests.support import scene_of

BALL = gp.shapes.sphere(12)
CAMERA = gp.Camera.perspective((1.1, 1.7, 2.9), (0, 0, 0))


def assert_finds_the_same_with_fewer_tests(tree):
    rng = np.random.default_rng(0)
    rays = rng.normal(0, 0.8, (300, 3)), rng.normal(size=(300, 3))
    plain, quick = trees.cast(trees.no_tree(BALL), BALL, *rays), trees.cast(tree, BALL, *rays)
    assert 0.3 < (plain.triangle >= 0).mean() < 0.9
    np.testing.assert_array_equal(quick.triangle, plain.triangle)
    np.testing.assert_allclose(quick.t, plain.t)
    assert (quick.box_tests + quick.triangle_tests).sum() < plain.triangle_tests.sum() / 5


@pytest.mark.parametrize("build", [trees.octree, trees.kd_tree])
def test_trees_of_space(build):
    assert_finds_the_same_with_fewer_tests(build(BALL))


def test_the_hierarchy_holds_each_triangle_once_within_its_boxes(kernels):
    tree = trees.hierarchy(BALL, kernels)
    assert_finds_the_same_with_fewer_tests(tree)
    held = np.concatenate([node.triangles for node, _ in tree.walk()])
    assert sorted(held) == list(range(BALL.triangle_count))
    for node, _ in tree.walk():
        points = BALL.positions[
            BALL.triangles[np.concatenate([n.triangles for n, _ in node.walk()])]
        ]
        np.testing.assert_allclose(node.box, [points.min((0, 1)), points.max((0, 1))], atol=1e-6)


def test_the_counts_are_exact():
    square = gp.shapes.plane()
    found = trees.cast(trees.no_tree(square), square, [(0.5, 0, 2), (3, 0, 2)], [(0, 0, -1)] * 2)
    assert found.box_tests.tolist() == [1, 1] and found.triangle_tests.tolist() == [2, 0]
    assert found.t.tolist() == [2, np.inf]


@pytest.mark.parametrize("camera", [CAMERA, gp.Camera.orthographic((1, 2, 3), (0, 0, 0), height=3)])
def test_numpy_rays_hit_what_the_kernels_rays_do(kernels, camera):
    tracer = gp.RayTracer((40, 30), kernels, outputs=("depth", "object_id", "triangle_id"))
    frame = tracer.render(scene_of(BALL), camera)
    found = trees.cast(trees.kd_tree(BALL), BALL, *trees.camera_rays(camera, (40, 30)))
    np.testing.assert_array_equal(found.triangle, frame.triangle_id)
    np.testing.assert_allclose(np.where(found.triangle < 0, 0, found.t), frame.depth, rtol=1e-5)


def test_bad_arguments():
    with pytest.raises(gp.ArgumentError, match="with triangles"):
        trees.octree(gp.Points(np.eye(3)))
    with pytest.raises(gp.ArgumentError, match="one shape"):
        trees.cast(trees.no_tree(BALL), BALL, np.zeros((4, 3)), np.ones((5, 3)))
