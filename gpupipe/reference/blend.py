"""The Blend stage. The twin of kernels/blend/."""

import numpy as np

from gpupipe.reference.raster import ID_MASK
from gpupipe.scene.arrays import Array
from gpupipe.scene.color import linear_to_srgb
from gpupipe.scene.settings import Settings


def over(front: Array, back: Array) -> Array:
    """Porter and Duff's "over", for (N,4) premultiplied colours."""
    return np.asarray(front + back * (1 - front[:, 3:]))


def sort_layers(pixel: Array, key: Array, colors: Array) -> list[Array]:
    """The fragments that come first in their pixels, then those that come second, and so on."""
    order = np.lexsort((key, pixel))
    order = order[colors[order, 3] >= 0]
    # The pieces of a clipped triangle can overlap by a sliver after snapping. It counts once.
    opens_pixel = np.diff(pixel[order], prepend=-1) != 0
    counts = opens_pixel | (np.diff((key[order] & ID_MASK).astype(np.int64), prepend=-1) != 0)
    order, opens_pixel = order[counts], opens_pixel[counts]
    place = np.arange(len(order))
    rank = place - np.maximum.accumulate(np.where(opens_pixel, place, 0))
    return np.split(order[np.argsort(rank, kind="stable")], np.cumsum(np.bincount(rank))[:-1])


def composite(settings: Settings, pixel: Array, colors: Array, layers: list[Array]) -> Array:
    """(pixels,4): what the fragments add up to, front to back, with no background."""
    image = np.zeros((settings.size[0] * settings.size[1], 4), np.float32)
    for layer in layers:
        image[pixel[layer]] = over(image[pixel[layer]], colors[layer])
    return image


def finish(settings: Settings, image: Array) -> dict[str, Array]:
    """The `linear` output and, if it is wanted, `color`: sRGB bytes with straight alpha."""
    linear = over(image, settings.premultiplied_background)
    outputs = {"linear": linear}
    if "color" in settings.outputs:
        shows = image[:, 3] > 0
        seen = linear[shows]
        seen[:, :3] = linear_to_srgb(np.fmin(np.fmax(seen[:, :3] / seen[:, 3:], 0), 1))
        outputs["color"] = np.tile(settings.background_bytes, (len(image), 1))
        outputs["color"][shows] = np.minimum(seen, 1) * 255 + 0.5
    return outputs
