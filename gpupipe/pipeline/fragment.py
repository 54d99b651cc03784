"""The Fragment stage: deferred shading. The kernels are in kernels/fragment/."""

from gpupipe.devices.base import Work
from gpupipe.pipeline.plan import Plan

SHADING_FEATURES = ("LAYERS", "MANY_IDS", "PAINTED", "COARSE_SHADING")


def by_pixel(plan: Plan) -> Work:
    """A thread for each pixel."""
    return Work(plan.fields["pitch"] * plan.fields["height"], "thread")


def shade_pixels(plan: Plan) -> None:
    """Shade each pixel's nearest opaque triangle."""
    module = plan.module("fragment/fragment.cu", *SHADING_FEATURES)
    plan.add("fragment", module, "shade_pixels", by_pixel(plan))


def shade_layers(plan: Plan, stage: str) -> None:
    """Shade the masked and blended fragments."""
    module = plan.module("fragment/fragment.cu", *SHADING_FEATURES)
    plan.add(stage, module, "shade_layers", Work(plan.fields["layers_capacity"], "thread"))


def describe(plan: Plan, stage: str) -> None:
    """Write the outputs other than colour."""
    module = plan.module("fragment/describe.cu", "LAYERS", "MANY_IDS")
    plan.add(stage, module, "describe_pixels", by_pixel(plan))
