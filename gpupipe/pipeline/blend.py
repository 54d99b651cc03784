"""The Blend stage: sorting, compositing and encoding. The kernels are in kernels/blend/."""

from gpupipe.devices.base import Work
from gpupipe.devices.sources import Module
from gpupipe.pipeline.fragment import by_pixel
from gpupipe.pipeline.plan import Plan

_FEATURES = ("LAYERS", "MANY_IDS", "MULTISAMPLE")


def link_layers(plan: Plan) -> None:
    """Chain a plain list of layers by pixel, as the rasterizer would have."""
    plan.add(
        "blend",
        Module("blend/sort.cu"),
        "link_layers",
        Work(plan.fields["layers_capacity"], "thread"),
    )


def sort_layers(plan: Plan, stage: str) -> None:
    """Order each sample's layers, nearest first."""
    plan.add(
        stage,
        plan.module("blend/sort.cu", "MANY_IDS", "MULTISAMPLE"),
        "sort_layers",
        by_pixel(plan),
    )


def blend_pixels(plan: Plan, stage: str) -> None:
    """Finish the pixels that the Fragment stage has shaded."""
    plan.add(
        stage, plan.module("blend/blend.cu", *_FEATURES, "RICH"), "blend_pixels", by_pixel(plan)
    )


def shade_and_blend(plan: Plan) -> None:
    """Fragment and Blend, fused."""
    plan.add(
        "fragment+blend",
        plan.shading_module("blend/fused.cu", *_FEATURES),
        "fragment_blend",
        by_pixel(plan),
    )
