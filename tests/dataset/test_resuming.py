"""Jobs that stop, start again, change their mind, or meet other files."""

import json
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import gpupipe as gp
from gpupipe.dataset import flow
from gpupipe.dataset.folder import Folder, claim
from gpupipe.dataset.record import Record
from gpupipe.renderer import batching
from tests.dataset.jobs import cameras, contents, job, scene

ROOT, SAMPLE = Path(__file__).parents[2], Path(__file__).with_name("version1")
# Says so and waits once it is under way, so that a test can stop it midway whatever its speed.
STALLING = """
import signal, sys, time
from tests.dataset.jobs import cameras, job
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts deaf to it.
def progress(done, total):
    if done == 3:
        print("midway", flush=True)
        time.sleep(100)
job(sys.argv[1], views=cameras(40), progress=progress)
"""


def python(code, *arguments):
    small_batches = "from gpupipe import dataset, renderer; renderer.batching._BATCH_VIEWS = 2\n"
    small_batches += "dataset.flow._BYTES_AHEAD = 0\n"
    command = [sys.executable, "-c", small_batches + code, *map(str, arguments)]
    return subprocess.Popen(command, cwd=ROOT, stdout=-1, stderr=-1, text=True)


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_job_started_again_gives_the_same_files(tmp_path, stop):
    job(tmp_path / "whole", views=cameras(40))
    with python(STALLING, out := tmp_path / "killed") as process:
        try:
            assert process.stdout.readline() == "midway\n", process.stderr.read()
            with pytest.raises(gp.FileError, match="another job is writing"):
                job(out, views=cameras(40))
        finally:
            process.send_signal(stop)
    (out / ".gpupipe-dataset/0.draft").write_bytes(b"half a file")
    assert 0 < job(out, views=cameras(40)).rendered <= 37
    assert contents(out) == contents(tmp_path / "whole")


def test_a_write_that_fails_halfway_leaves_no_part_of_a_file(tmp_path):
    job(tmp_path / "whole", size=(64, 64))
    limited = """
import resource, sys
from tests.dataset.jobs import job
resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))  # Room for a PNG, but not for depth.
job(sys.argv[1], size=(64, 64))
"""
    message = python(limited, out := tmp_path / "full").communicate()[1].splitlines()[-1]
    assert "FileError: cannot write" in message and "goes on from here" in message
    written = {name: data for name, data in contents(out).items() if "checksums" not in name}
    assert written.items() < contents(tmp_path / "whole").items()
    job(out, size=(64, 64))
    assert contents(out) == contents(tmp_path / "whole")


def test_only_what_is_missing_is_written(tmp_path):
    job(tmp_path)
    whole, kept = contents(tmp_path), (tmp_path / "color/00001.png").stat().st_ino
    (tmp_path / "depth/00001.npy").unlink()
    (tmp_path / "color/00003.png").write_bytes(b"")
    (tmp_path / "objects.json").unlink()
    assert job(tmp_path, culling=False, threads=1, exposure=np.float32(1)).rendered == 2
    assert contents(tmp_path) == whole and (tmp_path / "color/00001.png").stat().st_ino == kept
    assert job(tmp_path, outputs=("object_id", "color", "depth")).rendered == 0


def edited(edit):
    edit(made := scene())
    return made


@pytest.mark.parametrize(
    ("change", "name"),
    [
        ({"model": scene(texel=201)}, "scene"),
        ({"model": edited(lambda s: s.add(gp.AmbientLight()))}, "scene"),
        ({"model": edited(lambda s: setattr(s.nodes[1], "transform", None))}, "scene"),
        ({"model": edited(lambda s: setattr(s.nodes[2], "material", gp.Unlit("blue")))}, "scene"),
        ({"model": edited(lambda s: setattr(m := s.nodes[0].mesh, "uvs", m.uvs * 2))}, "scene"),
        ({"views": cameras()[::-1]}, "cameras"),
        ({"views": dict(zip("abcde", cameras(), strict=True))}, "views"),
        ({"size": (48, 32)}, "views"),
        ({"samples": 4}, "samples"),
        ({"background": "red"}, "background"),
        ({"outputs": "color"}, "outputs"),
    ],
)
def test_other_settings_are_refused_or_replace_every_frame(tmp_path, change, name):
    job(out := tmp_path / "out")
    (out / "color/notes.txt").write_bytes(b"mine")
    before = contents(out)
    with pytest.raises(gp.FileError, match=rf"other settings \(changed: {name}\).*--overwrite"):
        job(out, **change)
    assert contents(out) == before
    job(out, **change, overwrite=True)
    job(tmp_path / "fresh", **change)
    assert contents(out) == contents(tmp_path / "fresh") | {"color/notes.txt": b"mine"}


def test_a_background_file_counts_by_its_pixels(tmp_path):
    Image.new("RGB", (4, 4), "red").save(sky := tmp_path / "sky.png")
    job(tmp_path / "out", background=sky)
    Image.new("RGB", (4, 4), "blue").save(sky)
    with pytest.raises(gp.FileError, match="changed: background"):
        job(tmp_path / "out", background=sky)


def test_a_job_that_wrote_no_frame_does_not_hold_the_folder(tmp_path):
    with pytest.raises(ZeroDivisionError):
        job(tmp_path, progress=lambda done, total: 1 / 0)
    assert job(tmp_path, samples=4).rendered == 5


@pytest.mark.parametrize("name", ["color/00002.png", "objects.json", "dataset.json", "depth"])
def test_someone_elses_file_is_never_replaced(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_bytes(b"{}")
    with pytest.raises(gp.FileError, match=name):
        job(tmp_path, overwrite=True)
    assert contents(tmp_path) == {name: b"{}", ".gpupipe-dataset/lock": b""}


def test_a_refused_overwrite_deletes_nothing(tmp_path):
    job(tmp_path)
    (tmp_path / "color/00005.png").write_bytes(b"mine")
    before = contents(tmp_path)
    with pytest.raises(gp.FileError, match="did not write it"):
        job(tmp_path, views=cameras(6), overwrite=True)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ('"file": "00000"', '"file": "../../mine"', "damaged"),
        ('"color": "png"', '"..": "png"', "damaged"),
        ('"version": 1', '"version": 2', "has version 2"),
    ],
)
def test_a_record_is_not_taken_on_trust(tmp_path, old, new, problem):
    job(out := tmp_path / "out")
    (tmp_path / "mine.png").write_bytes(b"mine")
    (out / "dataset.json").write_text((out / "dataset.json").read_text().replace(old, new))
    before = contents(tmp_path)
    with pytest.raises(gp.FileError, match=problem):
        job(out, overwrite=True)
    assert contents(tmp_path) == before


def test_a_version_1_folder_is_understood(tmp_path):
    out = Path(shutil.copytree(SAMPLE, tmp_path / "out"))
    record = Record.read(out / "dataset.json")
    assert record.views == [("left/a.jpg", "left/a", (6, 4)), ("b.jpg", "b", (6, 4))]
    assert record.encode() == (out / "dataset.json").read_bytes()
    with claim(Path(shutil.copytree(SAMPLE, tmp_path / "resumed"))) as folder:
        assert folder.begin(record, b"", False, rehearse=None) == {"depth/b.npy"}
    assert contents(SAMPLE).items() < contents(tmp_path / "resumed").items()
    job(out, overwrite=True)
    job(tmp_path / "fresh")
    assert contents(out) == contents(tmp_path / "fresh") and not (out / "color/left").exists()
    for name, rows in [("dataset.json", "views"), ("objects.json", "objects")]:
        old, new = (json.loads((folder / name).read_text()) for folder in (SAMPLE, out))
        assert old.keys() == new.keys() and old[rows][0].keys() == new[rows][0].keys()


def test_rendering_runs_ahead_of_a_slow_disk_but_not_far(tmp_path, monkeypatch):
    monkeypatch.setattr(batching, "_BATCH_VIEWS", 1)
    monkeypatch.setattr(flow, "_BYTES_AHEAD", 0)
    render, write = batching.BatchRenderer.render, Folder.write
    rendered, leads, is_ahead = [], [], threading.Event()

    def counted(*arguments):
        rendered.append(1)
        if len(rendered) == 3:
            is_ahead.set()
        return render(*arguments)

    def held(folder, file, *arguments, **options):
        assert file.endswith(".json") or is_ahead.wait(60)
        write(folder, file, *arguments, **options)

    monkeypatch.setattr(batching.BatchRenderer, "render", counted)
    monkeypatch.setattr(Folder, "write", held)
    job(tmp_path, views=cameras(12), progress=lambda done, _: leads.append(len(rendered) - done))
    assert max(leads) == 2
