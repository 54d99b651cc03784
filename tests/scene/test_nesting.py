"""Deep and wide trees of nodes cost in proportion to their size."""

import numpy as np

import gpupipe as gp
from gpupipe.drawing.draws import DrawList
from gpupipe.scene import node as nodes_module


def chain(length):
    scene, box = gp.Scene(), gp.shapes.box()
    nodes = [scene.add(box, transform=gp.transform((1, 0, 0)))]
    for number in range(1, length):
        step = None if number % 3 == 0 else gp.transform((1, 0, 0), (0, 7, 0))
        nodes.append(nodes[-1].add(box, transform=step))
    return scene, nodes


def test_each_link_of_a_chain_is_composed_about_once(monkeypatch):
    scene, nodes = chain(200)
    calls, compose = [], nodes_module._compose
    monkeypatch.setattr(nodes_module, "_compose", lambda *pair: calls.append(1) or compose(*pair))
    draws = DrawList(scene)
    assert len(calls) < 400
    for node in nodes:
        node.transform = gp.transform((0, 1, 0), (3, 0, 0))
    assert len(draws.catch_up(scene).moved) == 200 and len(calls) < 800
    assert np.array_equal(draws.transforms, [node.world_transforms()[0] for node in nodes])


def test_instance_counts_follow_an_ancestors_transform():
    scene, nodes = chain(4)
    nodes[2].transform = gp.transform(np.zeros((3, 3)))
    nodes[0].transform = gp.transform(np.zeros((2, 3)))
    assert [node.instance_count for node in nodes] == [2, 2, 6, 6]
    assert len(DrawList(scene).transforms) == 16
