"""The Blend stage: sorting, compositing and encoding. The kernels are in kernels/blend/."""

from gpupipe.common.arrays import Array
from gpupipe.devices import layouts
from gpupipe.devices.base import Buffer, Work
from gpupipe.devices.sources import Module
from gpupipe.pipeline.passes.base import Pass, Resources
from gpupipe.pipeline.passes.fragment import fragment_struct

_FEATURES = ("LAYERS", "MANY_IDS", "MULTISAMPLE")


def blend_struct(r: Resources) -> Array:
    """The BlendPass."""
    background, buffers = r.settings.background, r.workspace.buffers
    return layouts.struct(
        "BlendPass",
        background=None if background.is_image else background.linear,
        background_bytes=None if background.is_image else background.color.view("u4"),
        background_image=buffers.get("background_image"),
        background_byte_image=buffers.get("background_byte_image"),
        tone_mapping=r.settings.tone_mapping is not None,
        has_glints=r.tables.has_glints,
    )


def restore_layers(r: Resources, loose: Buffer, count: int) -> Pass:
    """Link a plain array of LooseLayer into the samples' lists, as Raster would have."""
    work = Work(count, "thread")
    return Pass("merge", Module("parts/merge.cu"), "restore_layers", work, [r.frame, loose, count])


def sort_layers(r: Resources) -> Pass:
    """Order each sample's layers, nearest first, and add them up."""
    module = r.module("blend/sort.cu", "MANY_IDS", "MULTISAMPLE")
    return Pass(r.stage("blend"), module, "sort_layers", r.by_pixel, [r.frame])


def blend_pixels(r: Resources) -> Pass:
    """Finish the pixels that the Fragment stage has shaded."""
    module = r.module("blend/blend.cu", *_FEATURES, "FULL_SHADING", only="blend_pixels")
    return Pass(
        r.stage("blend"), module, "blend_pixels", r.by_pixel, [r.unfused_frame, blend_struct(r)]
    )


def shade_and_blend(r: Resources) -> Pass:
    """Fragment and Blend, fused."""
    module = r.module("blend/blend.cu", *_FEATURES, only="fragment_blend", shades=True)
    arguments = [r.frame, fragment_struct(r), blend_struct(r)]
    return Pass("fragment+blend", module, "fragment_blend", r.by_pixel, arguments)
