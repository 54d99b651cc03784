"""One scene across the workers of a real local cluster."""

import gc
import os
import signal

import pytest

import gpupipe as gp
from gpupipe.parts.part import Part
from tests.dataset.jobs import contents
from tests.support import ALL, assert_identical, eventually
from tests.test_parts import hills, landscape

pytestmark = pytest.mark.slow
OPTIONS = {"size": (96, 64), "samples": 4, "outputs": ALL}
VIEWS = gp.Cameras.perspective([(x, 5, 9) for x in range(-3, 3)], (0, 0, 0))


def triangles_held(client):
    def count():
        return sum(one.triangle_count for one in gc.get_objects() if type(one) is Part)

    return list(client.run(count).values())


def test_a_split_scene_gives_the_same_frames_and_no_worker_holds_it_all(client, fast):
    scene, local = landscape(gp.Mesh(*hills(150))), gp.Renderer(backend=fast, **OPTIONS)
    with gp.ClusterRenderer(client, backend=fast, split="scene", **OPTIONS) as renderer:
        frames = renderer.render(scene, VIEWS)
        assert_identical(frames, local.render(scene, VIEWS))
        assert frames[0].stats["blended_fragments"] > 0
        held = triangles_held(client)
        assert sum(held) == scene.triangle_count and max(held) < 0.7 * sum(held)
        assert renderer.render(scene, VIEWS[0]).stats["parts_read"] == 0

        scene.nodes[2].transform = gp.transform((0, 2, 0))
        assert_identical(renderer.render(scene, VIEWS[1]), local.render(scene, VIEWS[1]))
        with pytest.warns(gp.Warning, match="behind the camera"):
            renderer.render(scene, gp.Camera.perspective((0, 0, 20), (0, 0, 30)))
    eventually(lambda: not any(triangles_held(client)))


def test_workers_draw_their_shares_in_parts_under_a_limit(client):
    scene, options = landscape(gp.Mesh(*hills(600))), OPTIONS | {"backend": "cpu", "samples": 1}
    with gp.ClusterRenderer(client, split="scene", memory_limit="8MB", **options) as renderer:
        frame = renderer.render(scene, VIEWS[0])
    assert_identical(frame, gp.render(scene, VIEWS[0], **options))
    assert frame.stats["device_bytes"] <= 8e6 < frame.stats["triangles"] * 20
    with pytest.raises(gp.OutOfMemoryError, match=r"memory_limit is 0\.1 MB"):
        gp.ClusterRenderer(client, split="scene", memory_limit=10**5, **options).render(scene)


def test_a_dataset_whose_worker_is_killed_midway_has_every_frame_right(client, tmp_path):
    scene, options = landscape(gp.Mesh(*hills(60))), OPTIONS | {"backend": "cpu"}
    views, victim = [*VIEWS] * 8, min(client.run(os.getpid).values())

    def kill(done, total):
        if done == 1:
            os.kill(victim, signal.SIGKILL)

    gp.render_dataset(
        scene, views, tmp_path / "split", client=client, split="scene", progress=kill, **options
    )
    gp.render_dataset(scene, views, tmp_path / "whole", **options)
    assert contents(tmp_path / "split") == contents(tmp_path / "whole")
    assert victim not in client.run(os.getpid).values()


def test_what_cannot_be_split_is_refused(client, tmp_path):
    for options in ({"kind": gp.RayTracer}, {"backend": "numpy"}):
        with pytest.raises(gp.ArgumentError, match="can split a scene"):
            gp.ClusterRenderer(client, split="scene", **options)
    with pytest.raises(gp.ArgumentError, match="give a client"):
        gp.render_dataset(gp.Scene(), VIEWS, tmp_path, size=(8, 8), split="scene")
