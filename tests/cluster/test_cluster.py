"""On a real local cluster, whose workers are processes of their own."""

import gc
import os
import pickle
import signal
import socket

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

import gpupipe as gp
from gpupipe.cli.main import app
from gpupipe.renderer import batching
from tests.dataset.jobs import OPTIONS, cameras, contents, job, scene
from tests.support import ALL, assert_identical, eventually

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.slow


def held(client):
    """For each worker, the scenes and renderers in its memory."""

    def look():
        return sorted(id(one) for one in gc.get_objects() if type(one) in (gp.Scene, gp.Renderer))

    return client.run(look)


def assert_right(frames, model, views, **options):
    local = gp.Renderer(**OPTIONS | options)
    for number, camera in enumerate(views):
        frame = local.render(model, camera)
        for name in frame.outputs:
            np.testing.assert_array_equal(frames[name][number], frame[name], name, strict=True)


def test_every_worker_gets_the_scene_once_and_stays_warm(client):
    model, views = scene(), cameras(24)
    renderer = gp.ClusterRenderer(client, **OPTIONS, samples=4)
    assert_right(renderer.render(model, views), model, views, samples=4)
    eventually(lambda: renderer.render(model, views) and all(held(client).values()))
    before, sent = held(client), set(client.cluster.scheduler.worker_plugins)
    scene().nodes[0].transform = None  # Another scene's edit is none of its business.
    renderer.render(model, views)
    assert held(client) == before and [len(ids) for ids in before.values()] == [2, 2]
    assert set(client.cluster.scheduler.worker_plugins) == sent


def test_frames_are_like_a_renderers(client, fast):
    model, options = scene(), {"backend": fast, "outputs": ALL, "samples": 4}
    views = gp.Cameras.perspective([(x, 0, 4) for x in range(9)], (0, 0, 0))
    with gp.ClusterRenderer(client, **OPTIONS | options) as renderer:
        frames, one = renderer.render(model, views), renderer.render(model, views[3])
    assert_right(frames, model, views, **options)
    assert_identical(one, frames[3])
    assert len(frames) == 9 and frames.backend == fast
    assert one.stats["covered_pixels"] == frames[3].stats["covered_pixels"] > 0
    assert frames.stats["triangles"] == 9 * model.triangle_count


def test_an_edit_shows_in_the_next_render(client):
    model, views = scene(), cameras(4)
    wall = model.nodes[0]
    with gp.ClusterRenderer(client, **OPTIONS) as renderer:
        for edit in (
            lambda: None,
            lambda: setattr(wall, "transform", gp.transform((0.5, 0, 0))),
            lambda: setattr(wall, "material", gp.Unlit("blue")),
            lambda: setattr(wall.mesh, "positions", wall.mesh.positions * 0.5),
            lambda: model.remove(wall),
        ):
            edit()
            assert_right(renderer.render(model, views), model, views)


@pytest.mark.parametrize("end", ["close", "drop", "disconnect"])
def test_the_workers_memory_is_freed(client, end):
    with distributed.Client(client.scheduler.address, set_as_default=False) as owner:
        renderer = gp.ClusterRenderer(owner, **OPTIONS)
        renderer.render(scene(), cameras())
        assert any(held(client).values())
        if end == "drop":
            del renderer
        else:
            (renderer if end == "close" else owner).close()
        eventually(lambda: not any(held(client).values()))


@pytest.mark.parametrize("victims", [1, 2])
def test_a_job_outlives_its_workers(client, tmp_path, monkeypatch, victims):
    monkeypatch.setattr(batching, "_BATCH_VIEWS", 2)
    pids = list(client.run(os.getpid).values())[:victims]

    def kill_midway(done, total):
        while done >= 5 and pids:
            os.kill(pids.pop(), signal.SIGKILL)

    job(tmp_path / "there", views=cameras(80), client=client, progress=kill_midway)
    job(tmp_path / "here", views=cameras(80))
    assert not pids and contents(tmp_path / "there") == contents(tmp_path / "here")


def test_a_worker_may_die_as_the_scene_arrives(client, tmp_path, monkeypatch):
    from gpupipe.cluster import warm

    victim = min(client.run(os.getpid).values())

    class Fatal(warm._Piece):
        def setup(self, worker):
            if os.getpid() == victim:
                os.kill(victim, signal.SIGKILL)

    monkeypatch.setattr(warm, "_Piece", Fatal)
    assert job(tmp_path, client=client).rendered == 5
    assert victim not in client.run(os.getpid).values()


def test_a_renderer_outlives_a_restart(client):
    model, views = scene(), cameras()
    with gp.ClusterRenderer(client, **OPTIONS) as renderer:
        renderer.render(model, views)
        client.restart()
        assert_right(renderer.render(model, views), model, views)


def test_workers_need_none_of_the_clients_files(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # The workers stay where they were started.
    Image.new("RGB", (4, 4), "teal").save("sky.png")
    job("there", client=client, background="sky.png")
    job("here", background="sky.png")
    assert contents(tmp_path / "there") == contents(tmp_path / "here")


def test_a_large_scene_travels_in_pieces(client, monkeypatch):
    model, views = scene(), cameras()
    monkeypatch.setattr("gpupipe.cluster.warm._PIECE_BYTES", len(pickle.dumps(model)) // 3)
    assert_right(gp.ClusterRenderer(client, **OPTIONS).render(model, views), model, views)


def test_errors_and_warnings_come_home(client):
    with pytest.raises(gp.ArgumentError, match="samples must be"):
        gp.ClusterRenderer(client, **OPTIONS, samples=3)
    with pytest.raises(gp.ArgumentError, match="must be a blocking"):
        gp.ClusterRenderer("tcp://127.0.0.1:1")
    with distributed.Client(client.scheduler.address, set_as_default=False) as gone:
        renderer = gp.ClusterRenderer(gone, **OPTIONS)
    with pytest.raises(gp.ArgumentError, match="is closed"):
        renderer.render(scene())
    away = [gp.Camera.perspective((0, 0, 4), (0, 0, 9))] * 3
    with pytest.warns(gp.Warning, match="behind the camera"):
        gp.ClusterRenderer(client, **OPTIONS).render(scene(), away)


def test_the_command_takes_an_address(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.obj").write_text("v 0 0 -2\nv 1 0 -2\nv 0 1 -2\nf 1 2 3\n")
    frames = f'[{{"transform_matrix": {np.eye(4).tolist()}}}]'
    (tmp_path / "t.json").write_text(f'{{"w": 16, "h": 16, "fl_x": 9, "frames": {frames}}}')

    def run(*more):
        command = ["render", "m.obj", "--cameras", "t.json", "--backend", "numpy", *more]
        CliRunner().invoke(app, command, catch_exceptions=False)

    run("-o", "there", "--scheduler", client.scheduler.address)
    run("-o", "here")
    assert "color/00000.png" in contents(tmp_path / "there")
    assert contents(tmp_path / "there") == contents(tmp_path / "here")
    quick = dask.config.set({"distributed.comm.timeouts.connect": "0.3s"})
    with socket.socket() as deaf, quick, pytest.raises(gp.BackendError, match="cannot reach"):
        deaf.bind(("127.0.0.1", 0))
        run("-o", "nowhere", "--scheduler", f"127.0.0.1:{deaf.getsockname()[1]}")
