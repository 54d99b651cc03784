"""The host devices, their compilers and the cache."""

import dataclasses
import shutil
import subprocess
import sys

import numpy as np
import pytest

import gpupipe as gp
from gpupipe.devices import cxx, sources
from gpupipe.devices.base import Launch, Work
from gpupipe.devices.simt.device import SimtDevice
from gpupipe.devices.sources import KERNELS, Module
from tests.random_scenes import random_camera, random_scene
from tests.support import AHEAD, assert_same_frame, draw, quad, renderer, scene_of


@pytest.fixture
def copy_of_kernels(tmp_path):
    return shutil.copytree(KERNELS, tmp_path / "kernels")


def run_on_simt(root, body):
    source = f'#include "common/layouts.cuh"\nKERNEL void probe(u32* out) {{ {body} }}'
    (root / "probe.cu").write_text(source)
    device = SimtDevice()
    out = device.allocate(4 * 64)
    device.run([Launch(Module("probe.cu", root=root), "probe", [out], Work(1, "block"), 64)])
    return device.read(out, np.uint32, 64).tolist()


def test_simt_poisons_memory_and_has_32_lane_warps(copy_of_kernels):
    body = """u32 sum = warp_sum(threadIdx.x);
              if (threadIdx.x % 32 == 0) out[threadIdx.x / 32] = sum;"""
    assert run_on_simt(copy_of_kernels, body)[:4] == [496, 1520, 0xA5A5A5A5, 0xA5A5A5A5]


@pytest.mark.parametrize(
    "body, kind",
    [
        ("if (threadIdx.x < 9) __syncthreads();", "skipped barrier"),
        ("if (threadIdx.x < 9) __syncwarp(); __syncthreads();", "split warp"),
        ("out[threadIdx.x + 1] = 0;", "out of bounds"),
        ("out[0] = threadIdx.x;", "race"),
        ("out[threadIdx.x] = dynamic_shared<u32>()[0];", "bad index"),
    ],
)
def test_simt_checks_the_renderers_kernels_too(copy_of_kernels, body, kind):
    with pytest.raises(gp.LaunchError, match=f"(?s){kind} in probe.*probe.cu:2"):
        run_on_simt(copy_of_kernels, body)
    assert draw("simt", scene_of(quad())).depth.any()


def test_a_compile_error_shows_the_compilers_words(copy_of_kernels):
    with pytest.raises(gp.CompileError, match=r"(?s)probe\.cu\(2\).*nonsense"):
        run_on_simt(copy_of_kernels, "nonsense;")


def test_launches_keep_to_a_gpus_limits():
    module, work, buffer = Module("common/frame.cu"), Work(1, "block"), SimtDevice().allocate(16)
    for arguments, options in (
        ([buffer, buffer, 1], {"threads": 2048}),
        ([buffer, buffer, 1], {"shared_per_warp": 16384}),
        ([buffer, np.zeros(4), 1], {}),
        ([buffer, buffer], {}),
    ):
        with pytest.raises(gp.LaunchError):
            Launch(module, "copy_memory", arguments, work, **options)


def test_the_cache_follows_headers_and_features(copy_of_kernels, tmp_path, monkeypatch):
    monkeypatch.setenv("GPUPIPE_CACHE", str(tmp_path / "cache"))
    library, module = cxx.find_compiler().library, Module("common/frame.cu", root=copy_of_kernels)
    paths = [library(module)]
    paths.append(library(dataclasses.replace(module, features=("LAYERS",))))
    assert library(module) == paths[0]
    with (copy_of_kernels / "common" / "vector.cuh").open("a") as header:
        header.write("// edited\n")
    sources.read.cache_clear()
    assert len({*paths, library(module)}) == 3


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["cpu", "simt"])
def test_the_ziglang_wheel_stands_in_for_a_compiler(monkeypatch, backend):
    pytest.importorskip("ziglang")
    monkeypatch.delenv("CXX", raising=False)
    monkeypatch.setattr(shutil, "which", lambda name: None)
    assert cxx.find_compiler().command[0] == sys.executable
    rng = np.random.default_rng(5)
    scene, camera = random_scene(rng), random_camera(rng)
    assert_same_frame(draw(backend, scene, camera), draw("numpy", scene, camera))


def test_the_number_of_threads_changes_nothing():
    scene = scene_of((gp.shapes.sphere(90), None, gp.transform((0, 0, -2))))
    one, many = (renderer("cpu", (300, 200), threads=n).render(scene, AHEAD) for n in (1, 7))
    assert_same_frame(many, one)


def test_a_thread_with_a_small_stack_can_draw():
    code = (
        "import threading, gpupipe as gp; threading.stack_size(256 << 10); scene = gp.Scene(); "
        "scene.add(gp.shapes.box()); made = gp.Renderer((64, 64), 'cpu', samples=4); "
        "one = threading.Thread(target=lambda: print(made.render(scene).color[32, 32, 3])); "
        "one.start(); one.join()"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "255\n"
