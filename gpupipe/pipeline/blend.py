"""The Blend stage: sorting, compositing and encoding. The kernels are in kernels/blend/."""

from gpupipe.devices.base import Work
from gpupipe.devices.sources import Module
from gpupipe.pipeline.fragment import SHADING_FEATURES, by_pixel
from gpupipe.pipeline.plan import Plan


def link_layers(plan: Plan) -> None:
    """Chain a plain list of layers by pixel, as the rasterizer would have."""
    plan.add("blend", _module(plan), "link_layers", Work(plan.fields["layers_capacity"], "thread"))


def sort_layers(plan: Plan, stage: str) -> None:
    """Order each pixel's layers, nearest first."""
    plan.add(stage, _module(plan), "sort_layers", by_pixel(plan))


def blend_pixels(plan: Plan) -> None:
    """Finish the pixels that the Fragment stage has shaded."""
    plan.add("blend", _module(plan), "blend_pixels", by_pixel(plan))


def shade_and_blend(plan: Plan) -> None:
    """Fragment and Blend, fused."""
    module = plan.module("blend/fused.cu", *SHADING_FEATURES)
    plan.add("fragment+blend", module, "fragment_blend", by_pixel(plan))


def _module(plan: Plan) -> Module:
    return plan.module("blend/blend.cu", "LAYERS", "MANY_IDS")
