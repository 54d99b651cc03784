"""glTF images, samplers and texture coordinates."""

import io
from urllib.parse import unquote

import numpy as np

from gpupipe.formats.gltf_accessors import Attributes
from gpupipe.formats.gltf_document import Entry, embedded_bytes
from gpupipe.scene.arrays import Array
from gpupipe.scene.texture import Texture

_REPEAT, _NEAREST, _LINEAR = 10497, 9728, 9729
_WRAPS = {_REPEAT: "repeat", 33071: "clamp", 33648: "mirror"}


class Textures:
    """Decodes each image once, and only if it is used. `info` is a material's link to a texture."""

    def __init__(self) -> None:
        self._images: dict[str, Array | None] = {}
        self._textures: dict[object, Texture] = {}

    def texture(self, info: Entry) -> Texture | None:
        """The texture with its sampler, or None if there is none to be had."""
        if (pixels := self._pixels(info)) is None:
            return None
        entry = info.link("index", "textures")
        sampler = (
            entry.link("sampler", "samplers") if "sampler" in entry else entry.child("sampler")
        )
        u, v = (_WRAPS.get(sampler.integer(key, _REPEAT), "repeat") for key in ("wrapS", "wrapT"))
        # A texture has one filter. Blocky texels up close are the choice that shows most.
        if sampler.integer("magFilter", _LINEAR) == _NEAREST:
            mixing = "nearest"
        else:
            has_mipmaps = sampler.integer("minFilter", 0) not in (_NEAREST, _LINEAR)
            mixing = "trilinear" if has_mipmaps else "bilinear"
        key = (id(pixels), u, v, mixing)
        if key not in self._textures:
            self._textures[key] = Texture(pixels, (u, v), mixing)
        return self._textures[key]

    def mean(self, info: Entry) -> Array:
        """The mean of each of the four channels as stored, from 0 to 1. Ones with no texture."""
        pixels = self._pixels(info)
        if pixels is None:
            return np.ones(4)
        step = 1 + min(pixels.shape[:2]) // 64
        return np.asarray(pixels[::step, ::step].mean(axis=(0, 1)) / 255)

    def _pixels(self, info: Entry) -> Array | None:
        if not info:
            return None
        texture = info.link("index", "textures")
        owner = texture.extension("EXT_texture_webp") or texture
        if "source" not in owner:
            info.document.source.warn(f"{texture.place} is left out: it has no PNG, JPEG or WebP")
            return None
        image = owner.link("source", "images")
        if image.place not in self._images:
            self._images[image.place] = _decode(image)
        return self._images[image.place]


def texture_uvs(info: Entry, attributes: Attributes) -> Array | None:
    """The uvs by which a texture is placed, with its KHR_texture_transform applied."""
    transform = info.extension("KHR_texture_transform")
    name = f"TEXCOORD_{transform.integer('texCoord', info.integer('texCoord', 0))}"
    if name not in attributes:
        return None
    uvs = attributes.floats(name, "VEC2")
    if not transform:
        return uvs
    angle = transform.number("rotation", 0)
    u, v = (uvs * transform.numbers("scale", (1, 1))).T
    # Anticlockwise with v downward, as Khronos's TextureTransformTest demands.
    cos, sin = np.cos(angle), np.sin(angle)
    turned = np.stack([cos * u + sin * v, cos * v - sin * u], axis=1)
    return np.asarray(turned + transform.numbers("offset", (0, 0)), np.float32)


def _decode(image: Entry) -> Array | None:
    document = image.document
    data: bytes | memoryview | None
    if "bufferView" in image:
        data = document.view(image.link("bufferView", "bufferViews"))
    elif (data := embedded_bytes(image)) is None:
        return document.source.image(unquote(image.text("uri")))
    return document.source.decode_image(io.BytesIO(data), image.place)
