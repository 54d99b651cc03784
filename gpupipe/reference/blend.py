"""The Blend stage. The twin of kernels/blend/."""

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.common.color import linear_to_srgb
from gpupipe.drawing.settings import Settings
from gpupipe.reference.raster import ID_MASK
from gpupipe.reference.texture import clamp, mix


def sort_layers(pixel: Array, key: Array, colors: Array) -> list[Array]:
    """The fragments that come first in their pixels, then those that come second, and so on."""
    order = np.lexsort((key, pixel))
    order = order[colors[order, 1, 0] >= 0]
    # The pieces of a clipped triangle can overlap by a sliver after snapping. It counts once.
    opens_pixel = np.diff(pixel[order], prepend=-1) != 0
    counts = opens_pixel | (np.diff((key[order] & ID_MASK).astype(np.int64), prepend=-1) != 0)
    order, opens_pixel = order[counts], opens_pixel[counts]
    place = np.arange(len(order))
    rank = place - np.maximum.accumulate(np.where(opens_pixel, place, 0))
    return np.split(order[np.argsort(rank, kind="stable")], np.cumsum(np.bincount(rank))[:-1])


def under(front: Array, back: Array) -> Array:
    """(N,2,3): what `back` gives and lets through, both dimmed by `front`, plus front's light."""
    both: Array = back * front[:, 1:]
    both[:, 0] += front[:, 0]
    return both


def composite(pixels: int, pixel: Array, colors: Array, layers: list[Array]) -> Array:
    """(pixels,2,3): the light that the fragments add up to, and what they all let through."""
    image = np.zeros((pixels, 2, 3), np.float32)
    image[:, 1] = 1
    for layer in layers:
        image[pixel[layer]] = under(image[pixel[layer]], colors[layer])
    return image


def tone_map(color: Array) -> Array:
    """Khronos PBR Neutral, for (N,3) colours."""
    start, least = 0.76, color.min(axis=1, keepdims=True)
    color = color - np.where(least < 0.08, least - 6.25 * least * least, 0.04)
    peak = np.maximum(color.max(axis=1, keepdims=True), start)
    new_peak = 1 - (1 - start) ** 2 / (peak + 1 - 2 * start)
    return mix(color * new_peak / peak, new_peak, 1 - 1 / (0.15 * (peak - new_peak) + 1))


def finish(settings: Settings, image: Array, has_glints: bool) -> tuple[dict[str, Array], int]:
    """The `linear` and `color` outputs, and how many pixels show something."""
    light, through = image[:, 0], image[:, 1]
    alpha = 1 - (through[:, :1] + through[:, 1:2] + through[:, 2:]) / 3
    if has_glints:  # Alpha makes room for light that hides nothing.
        alpha = np.maximum(alpha, light.max(axis=1, keepdims=True))
    alpha, behind = clamp(alpha, 0, 1), settings.background.linear.reshape(-1, 4)

    def over_background(light: Array) -> Array:
        return np.concatenate(
            [light + through * behind[:, :3], alpha + (1 - alpha) * behind[:, 3:]], axis=1
        )

    outputs, shows = {"linear": over_background(light)}, alpha[:, 0] > 0
    if "color" in settings.outputs:
        seen = outputs["linear"]
        if settings.tone_mapping:
            seen = over_background(tone_map(light / np.maximum(alpha, 1e-30)) * alpha)
        seen = seen[shows]
        seen[:, :3] = linear_to_srgb(clamp(seen[:, :3] / seen[:, 3:], 0, 1))
        outputs["color"] = np.broadcast_to(
            settings.background.color.reshape(-1, 4), (len(image), 4)
        ).copy()
        outputs["color"][shows] = np.minimum(seen, 1) * 255 + 0.5
    return outputs, int(shows.sum())
