"""What the GPU compiler makes of the kernels. No GPU is needed."""

import re
from functools import cache

import pytest

import gpupipe as gp
from gpupipe.devices import nvrtc
from gpupipe.devices.sources import Module, all_modules

compiled = cache(nvrtc.compile)
INEXACT = re.compile(r"\b(?:fma|mad)\.[\w.]*f(?:32|64)|[\w.]*\.(?:approx|full|ftz)\b[\w.]*")
# Without a rounding mode, the assembler would be free to fuse these.
FUSABLE = re.compile(r"\b(?:add|sub|mul)\.f(?:32|64)")


@pytest.mark.parametrize(
    "arch", ["sm_90", *(pytest.param(arch, marks=pytest.mark.slow) for arch in ("sm_75", "sm_120"))]
)
@pytest.mark.parametrize("module", all_modules(), ids=str)
def test_every_kernel_compiles_and_raster_never_spills(module, arch):
    result = compiled(module, arch)
    assert result.cubin.startswith(b"\x7fELF")
    assert set(result.usage) == set(module.kernels)
    if module.file.startswith("raster/"):
        assert {use.spilled_bytes for use in result.usage.values()} == {0}


EXACT = ("vertex/vertex.cu", "raster/meshlets.cu", "raster/queued.cu", "raster/sprites.cu")


@pytest.mark.parametrize("module", [m for m in all_modules() if m.file in EXACT], ids=str)
def test_the_exact_path_has_no_fused_or_approximate_arithmetic(module):
    ptx = compiled(module, "sm_90").ptx
    assert "mul.rn.f32" in ptx
    assert not INEXACT.findall(ptx) and not FUSABLE.findall(ptx)


def test_that_search_would_find_such_arithmetic():
    assert {"fma.rn.f32", "rsqrt.approx.ftz.f32"} <= set(
        INEXACT.findall(compiled(Module("blend/blend.cu"), "sm_90").ptx)
    )


def test_an_unknown_architecture_is_an_error():
    with pytest.raises(gp.CompileError, match=r"(?s)sm_1.*\[cuda12\]"):
        nvrtc.compile(Module("common/frame.cu"), "sm_1")


def test_a_gpu_gets_the_nearest_code_that_it_can_run():
    assert nvrtc.arch_for(7, 5) == "sm_75"
    assert nvrtc.arch_for(9, 9) == "sm_90"
    with pytest.raises(gp.BackendError, match="sm_990: update the driver"):
        nvrtc.arch_for(99, 0)
    with pytest.raises(gp.BackendError, match="sm_35: it is too old"):
        nvrtc.arch_for(3, 5)


@pytest.mark.parametrize("capability", [(5, 2), (6, 1), (7, 0)])
def test_an_old_gpu_is_compiled_for_or_told_the_remedy(capability):
    if nvrtc.version() >= (13, 0):
        with pytest.raises(gp.BackendError, match=r"\[cuda12\] extra in place of"):
            nvrtc.arch_for(*capability)
        return
    for module in all_modules():
        assert nvrtc.compile(module, nvrtc.arch_for(*capability)).cubin
