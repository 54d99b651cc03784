"""`make soak` checks what it says, and names the seeds that fail."""

import os

import pytest

from tests import soak


@pytest.fixture(autouse=True)
def own_environment(monkeypatch):
    for name in soak.WORKER_ENVIRONMENT:
        monkeypatch.setenv(name, os.environ.get(name, "1"))


@pytest.mark.slow
def test_a_short_run_passes(capsys):
    assert soak.main(["--first", "7", "--count", "4", "--backend", "cpu", "--workers", "2"]) == 0
    assert "4 of 4 scenes from seed 7 agree" in capsys.readouterr().out


def test_failing_seeds_are_listed_for_replay(monkeypatch, capsys):
    monkeypatch.setenv("CXX", "false")
    assert soak.main(["--first", "7", "--count", "2", "--backend", "cpu", "--workers", "1"]) == 1
    said = capsys.readouterr().out
    assert "Failed: 7 8" in said and "--backend cpu --replay 7" in said
