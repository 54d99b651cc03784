import json
import shutil
from functools import partial

import pytest

import gpupipe as gp
from gpupipe.devices.sources import KERNELS, Module
from gpupipe.lab import ladder
from tests.cli.test_commands import gpupipe


def test_every_rung_draws_the_references_keys(kernels, monkeypatch):
    monkeypatch.setattr(ladder, "_MOST_RUNS", 1)
    result = gp.lab.climb(kernels, (131, 75), 600)
    assert {(step.rung, step.scene) for step in result.steps} == {
        (rung, scene) for rung in range(1, 8) for scene in ("large", "small", "mixed")
    }
    assert [step for step in result.steps if step.wrong_pixels] == []
    assert str(result).count("exact") == 7


@pytest.mark.slow
def test_a_broken_rung_is_reported(fast, tmp_path, monkeypatch):
    root = shutil.copytree(KERNELS, tmp_path / "kernels")
    path = root / "ladder" / "3_triangles.cu"
    path.write_text(path.read_text().replace("x < box.x1", "x < box.x1 - 1"))
    monkeypatch.setattr(ladder, "Module", partial(Module, root=root))
    result = gp.lab.climb(fast, (64, 48), 200)
    assert {step.rung for step in result.steps if step.wrong_pixels} == {3}
    assert "WRONG" in str(result)


@pytest.mark.slow
def test_the_command(fast):
    done = gpupipe("lab", "ladder", "--backend", fast, "--json")
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert result["size"] == [1280, 720] and len(result["steps"]) == 21


def test_numpy_has_no_ladder():
    with pytest.raises(gp.Error, match="use cuda, cpu or simt"):
        gp.lab.climb("numpy")
