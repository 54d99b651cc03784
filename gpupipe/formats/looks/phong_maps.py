"""The texture maps of classic materials."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from gpupipe.common.arrays import Array
from gpupipe.formats.source import Source
from gpupipe.scene.texture import Texture

# What stands for a tile's number in a file's name: Mari's forms, and Mudbox's and ZBrush's.
_TILE = re.compile(r"<udim>|%\(udim\)d|<uvtile>|<u>|<v>", re.IGNORECASE)
_CLEAR, _SOLID = 25, 230  # Alphas beyond these are as good as 0 and 255.
_ALPHA_IS_OPACITY = (".png", ".webp", ".gif")  # In TGA and DDS it is as often gloss.
_BUMP_HEIGHT = 0.005  # Heights have no unit. White stands this share of the image's side high.


@dataclass(frozen=True)
class Map:
    """An image, and how it lies on the uvs, whose v runs up."""

    name: str
    folder: Path | None = None
    scale: tuple[float, float] = (1, 1)
    offset: tuple[float, float] = (0, 0)
    wrap: str = "repeat"
    strength: float = 1  # Of relief.

    @property
    def is_tiled(self) -> bool:
        """Whether it names a set of UDIM tiles: an image for each unit square of the uvs."""
        return bool(_TILE.search(self.name))

    def tile(self, u: int, v: int) -> "Map":
        """The map for the square whose least corner is (u, v)."""
        if not self.is_tiled:
            return self
        udim = 1001 + u + 10 * v
        forms = {"<uvtile>": f"u{u + 1}_v{v + 1}", "<u>": u, "<v>": v, "<U>": u + 1, "<V>": v + 1}
        name = _TILE.sub(lambda m: str(forms.get(m[0], forms.get(m[0].lower(), udim))), self.name)
        return replace(self, name=name, scale=(1, 1), offset=(-u, -v), wrap="clamp")

    def texture(self, image: Texture) -> Texture:
        """The image as this map places it. Our v runs down."""
        (su, sv), (ou, ov) = np.clip([self.scale, self.offset], -1e6, 1e6)
        return Texture(image, self.wrap, transform=[[su, 0, ou], [0, sv, 1 - sv - ov]])


class _Image(NamedTuple):
    texture: Texture
    verdict: str  # For a colour its alpha mode, and for a relief its slot.
    alpha: Array | None = None  # If nothing but the image itself says that it is clear.


class Maps:
    """Turns maps into a material's options. Each image is decoded and kept once."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._images: dict[object, _Image | None] = {}

    def options(self, maps: dict[str, Map]) -> dict[str, Any]:
        """The textures and their settings. A `bump_height` is per unit of the mesh's uvs."""
        options: dict[str, Any] = {}
        color, opacity = maps.get("color"), maps.get("opacity")
        if (main := color or opacity) and (found := self._image("color", color, opacity)):
            options |= {"texture": main.texture(found.texture), "alpha_mode": found.verdict}
        if (glow := maps.get("glow")) and (found := self._image("color", glow)):
            options["emissive_texture"] = glow.texture(found.texture)
        if (relief := maps.get("relief")) and (found := self._image("relief", relief)):
            strength = np.clip(relief.strength, -1e6, 1e6)
            repeats = np.abs(relief.scale).mean() or 1
            options[found.verdict] = relief.texture(found.texture)
            options |= {"normal_scale": strength, "bump_height": strength * _BUMP_HEIGHT / repeats}
        return options

    def shows_only_solid(self, maps: dict[str, Map], corner_uvs: Array) -> bool:
        """Whether the colour map is clear only between these (T,3,2) triangles, as an atlas is."""
        color = maps.get("color")
        found = color and self._image("color", color, maps.get("opacity"))
        if not color or not found or found.alpha is None:
            return False
        count = len(corner_uvs)
        weights = np.random.default_rng(0).dirichlet((1, 1, 1), (count, 1 + 4096 // count))
        uvs = np.nan_to_num(weights @ corner_uvs * color.scale + color.offset, posinf=0, neginf=0)
        u, v = (uvs.clip(0, 1) if color.wrap == "clamp" else uvs % 1).T
        height, width = found.alpha.shape
        rows, columns = ((1 - v) * (height - 0.01)).astype(int), (u * (width - 0.01)).astype(int)
        return bool((found.alpha[rows, columns] < _SOLID).mean() < 0.002)

    def _image(self, kind: str, main: Map | None, opacity: Map | None = None) -> _Image | None:
        key = (kind, *(one and (one.name, one.folder) for one in (main, opacity)))
        if key not in self._images:
            pixels = self._source.image(main.name, main.folder, kind == "color") if main else None
            clear = self._source.image(opacity.name, opacity.folder) if opacity else None
            if clear is not None:
                self._images[key] = _with_opacity(pixels, clear)
            elif main is None or pixels is None:
                self._images[key] = None
            elif kind == "relief":
                slot = "normal_texture" if _holds_normals(pixels) else "bump_texture"
                self._images[key] = _Image(Texture(pixels), slot)
            else:
                self._images[key] = _with_own_alpha(pixels, main.name)
        return self._images[key]


def _holds_normals(pixels: Array) -> bool:
    """Exporters name heights and normal maps alike, but only the latter are lavender."""
    red, green, blue, _ = pixels[::4, ::4].mean(axis=(0, 1))
    return bool(blue > max(red, green) + 32)


def _with_own_alpha(color: Array, name: str) -> _Image:
    alpha = color[..., 3]
    if alpha.min() == 255:
        return _Image(Texture(color), "opaque")
    mode = _alpha_mode(alpha)
    if alpha.max() > _CLEAR and (mode == "mask" or name.lower().endswith(_ALPHA_IS_OPACITY)):
        return _Image(Texture(color), mode, alpha.copy())
    return _Image(Texture(color | np.array([0, 0, 0, 255], np.uint8)), "opaque")


def _with_opacity(color: Array | None, opacity: Array) -> _Image:
    if opacity[..., 3].min() < 255:
        alpha = opacity[..., 3]
    elif color is not None and np.array_equal(color, opacity):
        return _Image(Texture(color), "opaque")  # The colour map again, for an alpha that it lacks.
    else:
        alpha = opacity[..., 0]
    pixels = np.full_like(opacity, 255) if color is None else color.copy()
    pixels[..., 3] = Image.fromarray(alpha).resize((pixels.shape[1], pixels.shape[0]))
    return _Image(Texture(pixels), _alpha_mode(alpha))


def _alpha_mode(alpha: Array) -> str:
    """Leaves and fences are soft only along their edges, and masking costs less than blending."""
    return "mask" if ((alpha > _CLEAR) & (alpha < _SOLID)).mean() < 0.1 else "blend"
