"""The Fragment stage: deferred shading. The kernels are in kernels/fragment/."""

from gpupipe.devices.base import Work
from gpupipe.pipeline.plan import Plan


def by_pixel(plan: Plan) -> Work:
    """A thread for each pixel."""
    return Work(plan.fields["plane_size"], "thread")


def shade_pixels(plan: Plan, stage: str) -> None:
    """Shade each pixel's nearest opaque triangles."""
    module = plan.shading_module("fragment/fragment.cu", "MANY_IDS", "MULTISAMPLE")
    plan.add(stage, module, "shade_pixels", by_pixel(plan))


def shade_layers(plan: Plan, stage: str) -> None:
    """Shade the masked and see-through fragments."""
    module = plan.shading_module("fragment/layers.cu", "MULTISAMPLE")
    plan.add(stage, module, "shade_layers", Work(plan.fields["layers_capacity"], "thread"))


def describe(plan: Plan, stage: str) -> None:
    """Write the outputs other than colour."""
    module = plan.module(
        "fragment/describe.cu", "LAYERS", "MANY_IDS", "MULTISAMPLE", "LENS", "RICH"
    )
    plan.add(stage, module, "describe_pixels", by_pixel(plan))
