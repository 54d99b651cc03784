"""The Fragment stage: deferred shading. The kernels are in kernels/fragment/."""

from gpupipe.common.arrays import Array
from gpupipe.devices import layouts
from gpupipe.devices.base import Work
from gpupipe.pipeline.passes.base import Pass, Resources


def fragment_struct(r: Resources) -> Array:
    """The FragmentPass."""
    step = r.settings.texture_step
    return layouts.struct("FragmentPass", scene=r.scene, lighting=r.lighting, texture_step=step)


def shade_pixels(r: Resources) -> Pass:
    """Shade each pixel's nearest opaque triangles."""
    kernel = "shade_pixels"
    module = r.module("fragment/fragment.cu", "MANY_IDS", "MULTISAMPLE", only=kernel, shades=True)
    return Pass(
        r.stage("fragment"), module, kernel, r.by_pixel, [r.unfused_frame, fragment_struct(r)]
    )


def shade_layers(r: Resources) -> Pass:
    """Shade the see-through fragments."""
    file = "cpu/layers.cpp" if r.tuning.by_tiles else "fragment/fragment.cu"
    module = r.module(file, "MULTISAMPLE", only="shade_layers", shades=True)
    work = Work(r.workspace.capacities["layers"], "thread")
    return Pass(r.stage("fragment"), module, "shade_layers", work, [r.frame, fragment_struct(r)])


def describe(r: Resources, is_last: bool) -> Pass:
    """Write the outputs other than colour."""
    module = r.module(
        "fragment/describe.cu", "LAYERS", "MANY_IDS", "MULTISAMPLE", "LENS", "FULL_SHADING"
    )
    return Pass(
        r.stage("fragment"), module, "describe_pixels", r.by_pixel, [r.frame, r.scene, is_last]
    )
