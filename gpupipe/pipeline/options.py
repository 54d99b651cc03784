"""A renderer's settings, as the kernels take them."""

from typing import Any

import numpy as np

from gpupipe.devices import layouts
from gpupipe.devices.base import Device
from gpupipe.devices.layouts import CONSTANTS
from gpupipe.drawing.settings import Settings
from gpupipe.maths.subpixels import SUBPIXELS
from gpupipe.pipeline.tuning import Tuning


def features_of(settings: Settings) -> frozenset[str]:
    """What they need compiled in."""
    is_rich = settings.background.is_image or settings.tone_mapping or settings.exposure != 1
    return frozenset(["MULTISAMPLE"] * (settings.samples > 1) + ["RICH", "PAINTED"] * bool(is_rich))


def fields_of(settings: Settings, tuning: Tuning, device: Device) -> dict[str, Any]:
    """Their fields of the Pipeline struct."""
    (width, height), background = settings.size, settings.background
    rows, pitch = (layouts.round_up(side, CONSTANTS["KEY_ALIGNMENT"]) for side in (height, width))
    xs, ys = zip(*settings.offsets[:16], strict=True)
    fields = {
        "width": width,
        "height": height,
        "pitch": pitch,
        "plane_size": rows * pitch,
        "plane_count": len(settings.offsets),
        "sample_count": settings.samples,
        "sample_xs": _nibbles(xs),
        "sample_ys": _nibbles(ys),
        "sample_reach": max(map(abs, xs + ys)) * SUBPIXELS // 16,
        "supersample": settings.supersample,
        "texture_step": settings.texture_step,
        "exposure": settings.exposure,
        "tone_mapping": settings.tone_mapping is not None,
        "is_shadow": settings.is_shadow,
        "culling": settings.culling,
        "ray_samples": tuning.ray_samples,
        "small_pixels": tuning.small_pixels,
        "medium_pixels": tuning.medium_limit(rows * pitch),
    }
    if background.is_image:
        fields["background_image"] = device.upload(background.linear)
        fields["background_byte_image"] = device.upload(background.color)
    else:
        fields["background"] = background.linear
        fields["background_bytes"] = background.color.view("u4")
    if background.depth is not None:
        padding = (0, rows - height), (0, pitch - width)
        fields["background_depth"] = device.upload(np.pad(background.depth, padding))
    if settings.is_shadow:  # Masks are still shaded, for their alpha, but need no light.
        fields |= {"light_count": 0, "panorama": None}
    return fields


def _nibbles(values: tuple[int, ...]) -> int:
    return sum((value & 15) << 4 * place for place, value in enumerate(values))
