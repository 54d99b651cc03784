"""Living with gpupipe: bare machines, long runs, Ctrl-C and full disks.

Threads, forks and timing reports are in test_renderer.py; caches and compilers in devices/.
"""

import gc
import itertools
import os
import pwd
import resource
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import gpupipe as gp
from gpupipe.devices import cache
from tests.support import AHEAD, assert_identical, draw, quad, renderer, scene_of, wrap_compiler

ROOT = Path(__file__).parents[1]
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


@pytest.mark.slow
def test_it_compiles_and_renders_with_no_display_opengl_or_environment(tmp_path):
    program = f"""
import platformdirs, gpupipe as gp
platformdirs.user_cache_dir = lambda name: {str(tmp_path)!r}
scene = gp.Scene()
scene.add(gp.shapes.box())
frame = gp.render(scene, size=(32, 32))
print(frame.backend, frame.color[16, 16, 3], "libGL" in open("/proc/self/maps").read())
"""
    command = [sys.executable, "-c", program]
    done = subprocess.run(command, env={}, cwd=ROOT, capture_output=True, text=True)
    assert done.stdout in ("cpu 255 False\n", "cuda 255 False\n"), done.stderr


def test_a_user_with_no_home_gets_no_cache_in_the_working_folder(tmp_path, monkeypatch):
    for name in ("HOME", "XDG_CACHE_HOME", "GPUPIPE_CACHE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(pwd, "getpwuid", {}.__getitem__)
    monkeypatch.chdir(tmp_path)
    assert cache.cached("it", [], ".bin", lambda: b"whole").read_bytes() == b"whole"
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("status, cause", [(35, "InsufficientDriver"), (100, "NoDevice")])
def test_an_old_driver_or_no_gpu_names_the_remedy(monkeypatch, status, cause):
    cuda = pytest.importorskip("cupy").cuda

    def refuse(*_):
        raise cuda.runtime.CUDARuntimeError(status)

    monkeypatch.setattr(cuda, "Device", refuse)
    with pytest.raises(gp.BackendError, match=rf"{cause}.*nvidia-smi.*\[cuda12\].*backend='cpu'"):
        gp.Renderer(backend="cuda")


def furnished():
    lamp = gp.DirectionalLight((0, -1, -1), shadows=True, shadow_size=32)
    return scene_of(quad(gp.Lambert(texture=np.ones((16, 16, 3))), z=-3, scale=3), quad(), lamp)


@linux_only
@pytest.mark.slow
def test_memory_files_and_threads_are_flat_over_1000_renderers(fast):
    def held_after(rounds):
        for _ in range(rounds):
            assert draw(fast, scene_of(quad()), size=(96, 64)).color.any()
        gc.collect()
        resident = int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()
        return np.array([resident, len(gc.get_objects()), len([*Path("/proc/self/fd").iterdir()])])

    warm = held_after(200)
    resident, objects, files = held_after(1000) - warm
    # One renderer with its frame holds about 1 MB, and hundreds of objects.
    assert resident < 4e6 and objects < 200 and files <= 0


def test_dropping_a_renderer_frees_its_buffers_without_the_garbage_collector(kernels):
    made, scene = renderer(kernels), furnished()
    gc.disable()
    try:
        frame = made.render(scene, AHEAD)
        memory = made._engine.device.memory
        before = memory.held
        del made
        assert memory.held < before / 100
    finally:
        gc.enable()
    assert frame.color.any()


@contextmanager
def interrupt_at_call(number):
    """Raise KeyboardInterrupt as gpupipe enters its n-th function, as Python does for Ctrl-C."""
    calls = itertools.count()

    def trace(frame, *_):
        is_ours = frame.f_globals.get("__name__", "").startswith("gpupipe")
        if is_ours and frame.f_code.co_name != "<genexpr>" and next(calls) == number:
            raise KeyboardInterrupt

    sys.settrace(trace)
    try:
        yield
    finally:
        sys.settrace(None)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_after_ctrl_c_anywhere_in_a_frame_the_next_one_is_right(fast):
    made, scene = renderer(fast), furnished()
    node, interrupted = scene.nodes[1], 0
    shapes = [node.mesh.positions * scale for scale in (0.5, 1)]
    expected = made.render(scene, AHEAD)
    for number in itertools.count(0, 2):
        node.mesh.positions = shapes[0]
        made.render(scene, AHEAD)
        node.mesh.positions = shapes[1]
        try:
            with interrupt_at_call(number):
                made.render(scene, AHEAD)
            break
        except KeyboardInterrupt:
            interrupted += 1
        assert_identical(made.render(scene, AHEAD), expected)
    assert interrupted > 10


@contextmanager
def job(*arguments):
    """Python in a process group of its own, which Ctrl-C reaches as it does from a terminal."""
    with subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        cwd=ROOT,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        process_group=0,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # Ignored under `&`.
    ) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


def test_ctrl_c_during_a_compile_ends_quietly_and_leaves_nothing(tmp_path, monkeypatch):
    wrap_compiler(tmp_path, monkeypatch, f'echo half > "$output"; > "{tmp_path}/busy"; sleep 999')
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    with job("-m", "gpupipe", "demo", "--backend", "cpu", "-o", scratch / "a.png") as process:
        while not (tmp_path / "busy").exists() and process.poll() is None:
            time.sleep(0.05)
        time.sleep(1)  # So that every compiler has started.
        os.killpg(process.pid, signal.SIGINT)
        said = process.communicate(timeout=60)[1]
    assert process.returncode == 130 and "Traceback" not in said
    assert not list(scratch.iterdir()) and not list(tmp_path.glob("cache/*/*"))


LONG_FRAME = """
import numpy as np, gpupipe as gp
code = '''__device__ void fragment(Fragment& f) {
    for (int i = 0; i < steps; i++) f.color.x = cosf(f.color.x + f.pixel.x);
}'''
slow, scene = gp.Shader(code, {"steps": 1}), gp.Scene()
scene.add(gp.shapes.plane(), gp.Unlit(shader=slow))
camera = gp.Camera.orthographic((0, 0, 1), (0, 0, 0), height=1)
renderer = gp.Renderer((1024, 1024), "cpu", threads=2)
before = renderer.render(scene, camera)
try:
    slow["steps"] = 20_000
    print("drawing", flush=True)
    renderer.render(scene, camera)
except KeyboardInterrupt:
    slow["steps"] = 1
    print(np.array_equal(renderer.render(scene, camera).color, before.color))
"""


@pytest.mark.slow
def test_ctrl_c_stops_a_long_cpu_frame_and_the_renderer_goes_on():
    with job("-c", LONG_FRAME) as process:
        assert process.stdout.readline() == "drawing\n"
        time.sleep(1)
        os.killpg(process.pid, signal.SIGINT)
        said, complaints = process.communicate(timeout=60)  # The frame would take minutes.
    assert said == "True\n"
    assert all("building kernels" in line for line in complaints.splitlines())  # On a cold cache.


@contextmanager
def room_for(nbytes):
    """A write that passes this size is cut short, and the next one fails, as on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (nbytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("suffix", ["png", "jpg", "webp", "bmp", "tiff", "tga", "npy"])
def test_saving_to_a_full_disk_is_an_error_and_keeps_the_old_file(tmp_path, suffix):
    frame, path = draw("numpy", furnished()), tmp_path / f"frame.{suffix}"
    frame.save(path)
    size = path.stat().st_size
    path.write_bytes(b"old")
    for room in (0, size // 2, size - 1):
        with pytest.raises(gp.FileError, match=f"cannot write.*frame.{suffix}"), room_for(room):
            frame.save(path)
        assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == b"old"


def test_saving_over_a_private_file_keeps_it_private(tmp_path):
    (path := tmp_path / "frame.png").touch(0o600)
    draw("numpy", furnished()).save(path)
    assert path.stat().st_mode & 0o777 == 0o600 and Image.open(path).size == (48, 32)


def test_a_full_disk_leaves_no_half_of_an_exercise_in_the_way(tmp_path):
    with pytest.raises(gp.FileError, match="cannot write"), room_for(100):
        gp.lab.start("rasterize", tmp_path)
    assert gp.lab.start("rasterize", tmp_path).stat().st_size > 100
