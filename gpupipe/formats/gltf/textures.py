"""glTF images, samplers and texture transforms."""

import io
from urllib.parse import unquote

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.formats.gltf.document import Entry, embedded_bytes
from gpupipe.scene.properties import texture_matrix
from gpupipe.scene.texture import Texture

_TRANSFORM = "KHR_texture_transform"
_KTX2 = "KHR_texture_basisu"
_REPEAT, _NEAREST, _LINEAR = 10497, 9728, 9729
_WRAPS = {_REPEAT: "repeat", 33071: "clamp", 33648: "mirror"}


class Textures:
    """Decodes each image once, and only if it is used. `info` is a material's link to a texture."""

    def __init__(self) -> None:
        self._images: dict[str, Array | None] = {}
        self._shared: dict[int, Texture] = {}

    def texture(self, info: Entry, uv_set: int) -> Texture | None:
        """The texture with its sampler and transform, or None if there is none to be had."""
        if (pixels := self.pixels(info)) is None:
            return None
        if id(pixels) not in self._shared:
            self._shared[id(pixels)] = Texture(pixels)
        return sampled_like(info, self._shared[id(pixels)], uv_set)

    def mean(self, info: Entry) -> Array:
        """The mean of each of the four channels as stored, from 0 to 1. Ones with no texture."""
        pixels = self.pixels(info)
        if pixels is None:
            return np.ones(4)
        step = 1 + min(pixels.shape[:2]) // 64
        return np.asarray(pixels[::step, ::step].mean(axis=(0, 1)) / 255)

    def pixels(self, info: Entry) -> Array | None:
        """(H,W,4) uint8, or None if there is no image."""
        if not info:
            return None
        texture = info.link("index", "textures")
        # KTX2 is lossy and needs a library, so a plain copy comes first.
        owners = texture.extension("EXT_texture_webp"), texture, texture.extension(_KTX2)
        owner = next((one for one in owners if "source" in one), texture)
        if "source" not in owner:
            info.document.source.warn(
                f"{texture.place} is left out: it has no PNG, JPEG, WebP or KTX2"
            )
            return None
        image = owner.link("source", "images")
        if image.place not in self._images:
            self._images[image.place] = _decode(image)
        return self._images[image.place]


def protect_images(top: Entry) -> None:
    """Keep outputs off all of the file's images, also those that are not drawn."""
    for image in top.items("images"):
        uri = image.get("uri") if isinstance(image, dict) else None
        if isinstance(uri, str) and not uri.startswith("data:"):
            top.document.source.protect(unquote(uri))


def uv_name(info: Entry) -> str:
    """The attribute by which a texture is placed."""
    return f"TEXCOORD_{info.extension(_TRANSFORM).integer('texCoord', info.integer('texCoord', 0))}"


def sampled_like(info: Entry, image: Array | Texture, uv_set: int) -> Texture:
    """An image under the sampler and the transform that `info` has."""
    entry = info.link("index", "textures")
    sampler = entry.link("sampler", "samplers") if "sampler" in entry else entry.child("sampler")
    wrap = [_WRAPS.get(sampler.integer(key, _REPEAT), "repeat") for key in ("wrapS", "wrapT")]
    # A texture has one filter. Blocky texels up close are the choice that shows most.
    if sampler.integer("magFilter", _LINEAR) == _NEAREST:
        mixing = "nearest"
    else:
        has_mipmaps = sampler.integer("minFilter", 0) not in (_NEAREST, _LINEAR)
        mixing = "trilinear" if has_mipmaps else "bilinear"
    transform = info.extension(_TRANSFORM)
    scale, offset = transform.numbers("scale", (1, 1)), transform.numbers("offset", (0, 0))
    matrix = texture_matrix(offset, transform.number("rotation", 0), scale)
    return Texture(image, wrap, mixing, transform=matrix, uv_set=uv_set)


def _decode(image: Entry) -> Array | None:
    document = image.document
    data: bytes | memoryview | None
    if "bufferView" in image:
        data = document.view(image.link("bufferView", "bufferViews"))
    elif (data := embedded_bytes(image)) is None:
        return document.source.image(unquote(image.text("uri")))
    return document.source.decode_image(io.BytesIO(data), image.place)
