import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

import gpupipe as gp
from gpupipe.bench import rays
from gpupipe.bench.peers import embree
from gpupipe.bench.workloads import scenes
from gpupipe.cli.main import app


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output


def test_render_can_trace_rays(tmp_path, fast):
    (model := tmp_path / "m.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    command = "render", model, "-o", tmp_path / "m.png", "--size", "64x48", "--backend", fast
    assert {"hierarchy", "trace"} <= set(run(*command, "--method", "raytrace").split())
    assert 0.1 < (np.asarray(Image.open(tmp_path / "m.png"))[..., 3] > 0).mean() < 0.6
    with pytest.raises(gp.ArgumentError, match="raytrace"):
        run(*command, "--method", "radiosity")
    with pytest.raises(gp.ArgumentError, match="--method raytrace"):
        run(*command, "--bounces", 2)


def test_the_benchmark_runs_without_embree(fast):
    options = "--size", "160x90", "--rounds", 1, "--backend", fast, "--no-embree"
    output = run("bench-rays", "--scenes", "interior:5k", *options)
    assert "Mrays/s" in output and "rasterizer" in output and "Embree" not in output


@pytest.mark.parametrize("most_copied", [0, 10**6], ids=["instanced", "copied"])
def test_embree_hits_the_same_triangles(fast, monkeypatch, most_copied):
    pytest.importorskip("embreex")
    monkeypatch.setattr(embree, "_MOST_COPIED", most_copied)
    workload = scenes.make("instances", 20_000)
    result = rays.compare(workload, (150, 90), fast, threads=1, rounds=1, with_embree=True)
    assert result.agrees_with_embree > 0.999 and len(result.embree.frame_ms) == 1
    peer = embree.Embree(workload.scene, 1, "medium")
    one, *packets = (peer.trace(workload.camera(0), (150, 90), n) for n in embree.PACKET_SIZES)
    assert len(np.unique(one["object_id"])) > 20
    for other in packets:
        assert (other["triangle_id"] == one["triangle_id"]).mean() > 0.999
