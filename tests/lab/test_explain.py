import numpy as np
import pytest

import gpupipe as gp
from gpupipe.common import journal
from tests.random_scenes import random_camera, random_scene
from tests.support import AHEAD, draw, pixel_camera, quad, scene_of, soup

SPOT = 22, 13  # Off the diagonal that a quad's two triangles share.


def fates(explanation):
    return [(one.object_id, one.fate) for one in explanation.fragments]


def assert_explains(frame, x, y):
    told = frame.explain(x, y)
    assert abs(np.subtract(told.color, frame.color[y, x], dtype=int)).max() <= 1
    np.testing.assert_allclose(told.linear, frame.linear[y, x], 1e-4, 1e-5)
    one = told.nearest
    found = (one.object_id, one.triangle_id, one.depth) if one else (-1, -1, 0)
    assert found == (frame.object_id[y, x], frame.triangle_id[y, x], frame.depth[y, x])


@pytest.mark.parametrize(
    "seed, options", [(0, {}), (2, {}), (6, {"samples": 4}), (8, {"samples": 2, "supersample": 1})]
)
def test_agrees_with_the_frame(backend, seed, options):
    rng = np.random.default_rng(seed)
    frame = draw(backend, random_scene(rng), random_camera(rng), (24, 16), **options)
    covered = np.argwhere(frame.object_id >= 0)
    for y, x in [(0, 0), *rng.choice(covered, 4)]:
        assert_explains(frame, x, y)


def test_names_every_fate(backend):
    scene = scene_of(
        quad(gp.Unlit("red"), z=-0.5),
        quad(gp.Unlit("red", double_sided=False), z=-1.5, rotate=(0, 180, 0)),
        quad(gp.Unlit((1, 0, 0, 0.2), alpha_mode="mask"), z=-2),
        quad(gp.Unlit((1, 0, 0, 0), alpha_mode="dither"), z=-2.5),
        quad(gp.Unlit((0, 1, 0, 0.25)), z=-3),
        quad(gp.Unlit("blue"), z=-4, scale=3),
        quad(gp.Unlit("red"), z=-4, scale=3),
        quad(gp.Unlit("red"), z=-5, scale=3),
        quad(gp.Unlit("red"), z=-7, scale=3),
        quad(gp.Unlit("red"), z=-2, at=(2, 0)),
    )
    frame = draw(backend, scene, gp.Camera.perspective((0, 0, 0), (0, 0, -1), (0, 1, 0), 90, 1, 6))
    told = frame.explain(*SPOT)
    expected = "near plane,back-facing,masked,dithered,blended,won,tie,hidden,far plane"
    assert fates(told) == list(enumerate(expected.split(",")))
    depths = [one.depth for one in told.fragments]
    assert depths == pytest.approx([0.5, 1.5, 2, 2.5, 3, 4, 4, 5, 7])
    assert [one.weight for one in told.fragments] == [0, 0, 0, 0, 1, 0.75, 0, 0, 0]
    assert "1 behind object 5" in told.fragments[7].reason
    assert_explains(frame, *SPOT)


def test_the_fill_rule_and_what_is_behind_an_orthographic_eye():
    left = (0, 0, -1), (2.5, 0, -1), (2.5, -9, -1)
    right = (5, 0, -1), (2.5, 0, -1), (2.5, -9, -1)
    scene = scene_of(soup(left, right), quad(z=3, scale=20))
    told = draw("numpy", scene, pixel_camera((8, 8)), (8, 8)).explain(2, 1)
    assert fates(told) == [(1, "near plane"), (0, "fill rule"), (0, "won")]
    assert told.fragments[0].depth == pytest.approx(-3)
    assert told.nearest.triangle_id == 1


def test_an_earlier_frame_hides_what_is_behind_it():
    wall = draw("numpy", scene_of(quad(gp.Unlit("teal"))))
    frame = draw("numpy", scene_of(quad(z=-3)), background=wall)
    told = frame.explain(*SPOT)
    assert fates(told) == [(0, "background")]
    assert told.color == (0, 128, 128, 255) and told.background_share == 1


def test_tells_the_samples_of_an_edge_apart():
    scene = scene_of((soup((2.5, 9, -1), (2.5, -9, -1), (-9, 0, -1)), gp.Unlit()))
    told = draw("numpy", scene, pixel_camera((4, 4)), (4, 4), samples=4).explain(2, 1)
    assert [len(sample.fragments) for sample in told.samples] == [1, 0, 1, 0]
    assert told.nearest is None and told.background_share == 0.5
    assert "0 2" in repr(told) and "50% of the background" in repr(told)


def test_runs_shaders(fast):
    code = """
        __device__ void vertex(Vertex& v) { v.position.x += 2; }
        __device__ void fragment(Fragment& f) { f.color = make_float4(0, 1, 0, f.uv.x); }
    """
    frame = draw(fast, scene_of(quad(gp.Unlit(shader=gp.Shader(code), alpha_mode="mask"))))
    found = [fates(frame.explain(x, 13)) for x in (24, 34, 44)]
    assert found == [[], [(0, "masked")], [(0, "won")]]
    assert_explains(frame, 44, 13)


def test_passes_over_billions_of_triangles_elsewhere(fast):
    places = np.stack([np.arange(200_000) * -10.0, np.zeros(200_000), np.full(200_000, -4)], 1)
    scene = scene_of((gp.shapes.sphere(160), None, gp.transform(places[::-1])))
    assert scene.triangle_count > 1 << 34
    assert_explains(frame := draw(fast, scene), *SPOT)
    assert fates(frame.explain(*SPOT)) == [(199_999, "won"), (199_999, "hidden")]


def test_needs_no_particular_output():
    frame = draw("numpy", scene_of(quad(gp.Unlit("gold"))), outputs="normal")
    assert frame.explain(*SPOT).color == (255, 215, 0, 255)


@pytest.mark.parametrize(
    "edit",
    [
        lambda scene, node: setattr(node, "transform", np.eye(4)),
        lambda scene, node: setattr(node, "material", gp.Unlit()),
        lambda scene, node: setattr(node.mesh, "positions", node.mesh.positions * 2),
        lambda scene, node: scene.add(gp.AmbientLight()),
        lambda scene, node: scene.remove(node),
    ],
)
def test_refuses_an_edited_scene(edit):
    scene, other = scene_of(quad()), scene_of(quad())
    frame = draw("numpy", scene)
    edit(other, other.nodes[0])
    assert fates(frame.explain(*SPOT)) == [(0, "won")]
    edit(scene, scene.nodes[0])
    with pytest.raises(gp.OutputError, match=r"edited since.*render it again"):
        frame.explain(*SPOT)


def test_refuses_when_the_edits_are_no_longer_on_record(monkeypatch):
    frame = draw("numpy", scene_of(quad()))
    monkeypatch.setattr(journal, "clock", journal.clock + 10**6)
    with pytest.raises(gp.OutputError, match="too many edits old"):
        frame.explain(*SPOT)


@pytest.mark.parametrize("x, y", [(-1, 0), (48, 0), (0, 32), (1.5, 2), ("1", 2)])
def test_refuses_a_pixel_that_is_not_there(x, y):
    with pytest.raises(gp.ArgumentError, match=r"no pixel|whole numbers"):
        draw("numpy", scene_of(quad())).explain(x, y)


def test_refuses_a_ray_traced_frame(fast):
    frame = gp.RayTracer((48, 32), fast).render(scene_of(quad()), AHEAD)
    with pytest.raises(gp.OutputError, match="ray-traced"):
        frame.explain(*SPOT)


def test_an_empty_scene(backend):
    assert "No triangle covers it" in repr(draw(backend, gp.Scene(), AHEAD).explain(0, 0))


def test_names_stay_text_and_long_tables_keep_the_winner():
    mesh, _, place = quad()
    back = gp.transform((0, 0, -1), np.tile((0, 180, 0), (50, 1)))
    scene = scene_of((mesh, gp.Unlit(double_sided=False), back), (mesh, None, place, "<b>&"))
    told = draw("numpy", scene).explain(*SPOT)
    assert len(told.fragments) == 51
    assert "'<b>&'" in repr(told) and "11 more rows" in repr(told)
    assert "&lt;b&gt;&amp;" in told._repr_html_() and "<b>&" not in told._repr_html_()
