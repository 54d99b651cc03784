"""A kernel cache that is damaged, full or otherwise of no use only costs time."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from gpupipe.devices import cache

# Two renderers' worth of loading, and how often that compiled.
LOAD_TWICE = """
import logging
from gpupipe.devices import open_device
from gpupipe.devices.sources import Module
logging.basicConfig(level=logging.INFO)
for _ in range(2):
    open_device("cpu").load([Module("common/frame.cu"), Module("cpu/runtime.cpp")])
"""
LOAD_TWO = """
from gpupipe.devices import open_device
from gpupipe.devices.sources import Module
open_device("cpu").load([Module("common/frame.cu"), Module("cpu/runtime.cpp")])
"""


def fetch(build=lambda: b"whole", name="input"):
    return cache.cached("it", [name], ".bin", build)


def replace_with_folder(path):
    path.unlink()
    (path / "inside").mkdir(parents=True)


def replace_folder_with_file(path):
    shutil.rmtree(path.parent)
    path.parent.touch()


def replace_with_loop(path):
    path.unlink()
    path.symlink_to(path)


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(b"wh"),
        lambda path: path.write_bytes(b"whale"),
        lambda path: shutil.rmtree(cache.folder()),
        replace_with_folder,
        replace_folder_with_file,
        replace_with_loop,
    ],
    ids=["cut short", "altered", "deleted", "a folder", "in a file", "a looping link"],
)
def test_a_damaged_entry_is_built_again_once(tmp_path, monkeypatch, damage):
    monkeypatch.setenv("GPUPIPE_CACHE", str(tmp_path / "cache"))
    path = fetch(name=str(tmp_path))
    assert fetch(None, str(tmp_path)) == path
    damage(path)
    assert fetch(name=str(tmp_path)).read_bytes() == b"whole"
    assert fetch(None, str(tmp_path)).read_bytes() == b"whole"


def test_a_cache_that_cannot_be_made_is_reported_once(tmp_path, monkeypatch, caplog):
    (tmp_path / "file").touch()
    monkeypatch.setenv("GPUPIPE_CACHE", str(tmp_path / "file" / "cache"))
    for number in range(3):
        assert fetch(name=f"{tmp_path} {number}").read_bytes() == b"whole"
    assert caplog.text.count("set GPUPIPE_CACHE") == 1


def load_twice(disk, options, **variables):
    """Run on a real file system with these options, which bind root too. Only the child sees it."""
    mount = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount += [f'mount -t tmpfs -o {options} none "$0" && exec "$@"', disk]
    if not shutil.which("unshare") or subprocess.run([*mount, "true"]).returncode:
        pytest.skip("this machine allows no private mounts")
    return subprocess.run(
        [*mount, sys.executable, "-c", LOAD_TWICE],
        env=os.environ | {"GPUPIPE_CACHE": str(disk)} | variables,
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize(
    "options, cause",
    [("ro", "Read-only"), ("size=4k", "No space left"), ("noexec", "cannot be run from there")],
)
def test_a_read_only_full_or_noexec_disk_compiles_once_and_warns_once(tmp_path, options, cause):
    done = load_twice(tmp_path, options)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("compiling") == 2
    assert done.stderr.count("WARNING") == 1 and cause in done.stderr


@pytest.mark.parametrize(
    "options, cause", [("size=4k", "No space left"), ("noexec", "cannot be run from there")]
)
def test_with_no_usable_temporary_folder_either_the_error_says_so(tmp_path, options, cause):
    error = load_twice(tmp_path, options, TMPDIR=str(tmp_path)).stderr.rpartition("gpupipe.errors")
    assert cause in error[2] and "TMPDIR" in error[2] and error[1]


def test_a_script_with_no_log_is_told_once_that_kernels_are_being_built(tmp_path):
    def run():
        command, variables = [sys.executable, "-c", LOAD_TWO], {"GPUPIPE_CACHE": str(tmp_path)}
        done = subprocess.run(
            command, env=os.environ | variables, cwd=Path(__file__).parents[2], capture_output=True
        )
        assert done.returncode == 0, done.stderr
        return done.stderr

    assert run().count(b"building kernels") == 1
    assert run() == b""
