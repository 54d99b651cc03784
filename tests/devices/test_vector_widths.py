"""The CPU's schedule is the same code for vectors of 4, 8 and 16 floats."""

import platform
import subprocess
import sys

import pytest

from gpupipe.devices.sources import KERNELS
from tests.pipeline.test_backends_agree import check_against_reference

pytestmark = pytest.mark.slow


@pytest.mark.skipif(platform.machine() != "x86_64", reason="these are x86's instructions")
@pytest.mark.parametrize("without", ["avx512f", "avx"])
def test_narrower_vectors_draw_the_same(monkeypatch, without):
    monkeypatch.setenv("CXX", f"g++ -mno-{without}")
    for seed in (0, *range(1, 60, 2)):
        check_against_reference("cpu", seed, plain=seed % 2)


@pytest.mark.parametrize("file", ["raster.cpp", "tiles.cpp", "layers.cpp"])
@pytest.mark.parametrize("features", ["", "LAYERS MULTISAMPLE TEXTURED FULL_SHADING"])
def test_it_compiles_for_arm(file, features, tmp_path):
    compiler = [sys.executable, "-m", "ziglang", "cc", "-target", "aarch64-linux-gnu", "-w"]
    options = ["-std=c++17", f"-I{KERNELS}", *(f"-D{name}" for name in features.split())]
    made = tmp_path / "kernels.o"
    source = tmp_path / "unit.cpp"
    kernel = {
        "raster.cpp": "vertex_raster",
        "tiles.cpp": "draw_tiles",
        "layers.cpp": "shade_layers",
    }
    source.write_text(f'#include "cpu/{file}"\nEXPORT_KERNEL({kernel[file]})\n')
    subprocess.run([*compiler, *options, "-c", source, "-o", made], check=True)
    assert made.read_bytes()[18] == 183  # ELF's number for AArch64.
