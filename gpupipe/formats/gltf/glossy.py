"""KHR_materials_pbrSpecularGlossiness, converted to metalness and roughness."""

from typing import Any

import numpy as np
from PIL import Image

from gpupipe.common.arrays import Array
from gpupipe.common.color import linear_rgba, linear_to_srgb
from gpupipe.formats.gltf.document import Entry
from gpupipe.formats.gltf.textures import Textures, sampled_like

GLOSSY = "KHR_materials_pbrSpecularGlossiness"
GLOSSY_SLOTS: tuple[str, ...] = ("texture", "metallic_roughness_texture")
_PLASTIC = 0.04  # The share of light that glTF's non-metals reflect.
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_ROWS_AT_ONCE = 64


def convert_glossy(
    glossy: Entry, textures: Textures, maps: dict[str, tuple[Entry, int]]
) -> dict[str, Any]:
    """`PBR`'s options. `maps` has the link and the uv set of each texture that can be placed."""
    diffuse = glossy.numbers("diffuseFactor", (1, 1, 1, 1)).clip(0, 1).astype(np.float32)
    shine = np.append(
        glossy.numbers("specularFactor", (1, 1, 1)), glossy.number("glossinessFactor", 1)
    )
    shine = shine.clip(0, 1).astype(np.float32)
    found = {s: p for s, (info, _) in maps.items() if (p := textures.pixels(info)) is not None}
    if not found:
        color, (_, roughness, metallic) = _convert(diffuse, shine)
        return {"color": color, "roughness": roughness, "metallic": metallic}

    # Each new texel depends on both old ones, so the images are redrawn at one size.
    height, width = np.max([pixels.shape[:2] for pixels in found.values()], axis=0).tolist()
    glossy.document.spend(height * width, glossy)
    old = [_resized(found.get(slot), width, height) for slot in GLOSSY_SLOTS]
    new = [np.empty((height, width, channels), np.uint8) for channels in (4, 3)]
    for first in range(0, height, _ROWS_AT_ONCE):
        band = slice(first, first + _ROWS_AT_ONCE)
        diffuses, shines = (linear_rgba(pixels[band], "a texture") for pixels in old)
        color, surface = _convert(diffuses * diffuse, shines * shine)
        color[..., :3] = linear_to_srgb(color[..., :3])
        new[0][band], new[1][band] = np.rint(color * 255), np.rint(surface * 255)
    options: dict[str, Any] = {"color": "white", "roughness": 1, "metallic": 1}
    for slot, pixels in zip(GLOSSY_SLOTS, new, strict=True):
        info, uv_set = maps[slot if slot in found else next(iter(found))]
        options[slot] = sampled_like(info, pixels, uv_set)
    return options


def _resized(pixels: Array | None, width: int, height: int) -> Array:
    if pixels is None:
        return np.broadcast_to(np.uint8(255), (height, width, 4))
    # Channel by channel, or Pillow would weigh the colours by an alpha that may be glossiness.
    channels = Image.fromarray(pixels).split()
    return np.dstack([np.asarray(channel.resize((width, height))) for channel in channels])


def _convert(diffuse: Array, shine: Array) -> tuple[Array, Array]:
    """The base colour with alpha, and (1, roughness, metalness), that reflect about as much.

    With metalness m, a base colour c gives a diffuse part of c·(1 − 0.04)·(1 − m), and a specular
    one of 0.04·(1 − m) + c·m. Eliminating c from their brightnesses leaves a quadratic in m.
    """
    specular = shine[..., :3]
    matt = diffuse[..., :3] * (1 - specular.max(axis=-1, keepdims=True)) / (1 - _PLASTIC)
    d, s = (np.sqrt(color * color @ _LUMA)[..., None] for color in (matt, specular))
    b, c = d + s - 2 * _PLASTIC, _PLASTIC - s
    root = (np.sqrt((b * b - 4 * _PLASTIC * c).clip(0)) - b) / (2 * _PLASTIC)
    metallic = np.where(s > _PLASTIC, root, 0).clip(0, 1)
    if_plastic = matt / (1 - metallic).clip(1e-4)
    if_metal = (specular - _PLASTIC * (1 - metallic)) / metallic.clip(1e-4)
    base = (if_plastic + (if_metal - if_plastic) * metallic**2).clip(0, 1)
    surface = np.concatenate([np.ones_like(metallic), 1 - shine[..., 3:], metallic], axis=-1)
    return np.concatenate([base, diffuse[..., 3:]], axis=-1), surface
