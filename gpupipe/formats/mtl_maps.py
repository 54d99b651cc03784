"""The texture maps of MTL materials."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from gpupipe.formats.source import Source
from gpupipe.scene.arrays import Array
from gpupipe.scene.texture import Texture

NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
# What each statement's map holds.
MAP_KINDS = {
    "map_kd": "color",
    "map_d": "opacity",
    "map_ke": "glow",
    **dict.fromkeys(("bump", "map_bump", "norm", "map_kn"), "relief"),
}
_OPTION = re.compile(
    rf"-(o|s|t|mm)((?:\s+{NUMBER}(?=\s)){{1,3}})\s+|-(bm)\s+({NUMBER})\s+"
    r"|-(blendu|blendv|boost|cc|clamp|colorspace|imfchan|texres|type)\s+(\S+)\s+"
)
_BUMP_HEIGHT = 0.005  # MTL gives heights no unit. White stands this share of the image's side high.


@dataclass
class Map:
    """A statement such as `map_Kd -s 2 2 wood.png`."""

    name: str
    folder: Path
    options: dict[str, list[str]]

    @staticmethod
    def parse(text: str, folder: Path) -> "Map":
        """From what follows the statement's first word."""
        options, at = {}, 0
        while match := _OPTION.match(text, at):
            option, values = filter(None, match.groups())
            options[option], at = values.split(), match.end()
        return Map(text[at:].strip('"'), folder, options)

    def pair(self, option: str, default: float) -> Array:
        """An option's first two numbers."""
        values = np.array([*self.options.get(option, ()), default, default][:2], float)
        return values.clip(-1e6, 1e6)

    def texture(self, image: Texture) -> Texture:
        """The image under this map's options. They assume a v that runs up, and ours runs down."""
        (su, sv), (ou, ov) = self.pair("s", 1), self.pair("o", 0)
        wrap = "clamp" if self.options.get("clamp") == ["on"] else "repeat"
        return Texture(image, wrap, transform=[[su, 0, ou], [0, sv, 1 - sv - ov]])


class Maps:
    """Turns maps into a material's options. Each image is decoded and kept once."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._images: dict[object, tuple[Texture, str] | None] = {}

    def options(self, maps: dict[str, Map]) -> dict[str, Any]:
        """The textures and their settings. A `bump_height` is per unit of the mesh's uvs."""
        options: dict[str, Any] = {}
        color, opacity = maps.get("color"), maps.get("opacity")
        if (main := color or opacity) and (found := self._image("color", color, opacity)):
            options |= {"texture": main.texture(found[0]), "alpha_mode": found[1]}
        if (glow := maps.get("glow")) and (found := self._image("color", glow)):
            options["emissive_texture"] = glow.texture(found[0])
        if (relief := maps.get("relief")) and (found := self._image("relief", relief)):
            strength, repeats = relief.pair("bm", 1)[0], abs(relief.pair("s", 1)).mean() or 1
            options[found[1]] = relief.texture(found[0])
            options |= {"normal_scale": strength, "bump_height": strength * _BUMP_HEIGHT / repeats}
        return options

    def _image(
        self, kind: str, main: Map | None, opacity: Map | None = None
    ) -> tuple[Texture, str] | None:
        """The image, and for a colour its alpha mode, or for a relief its slot."""
        key = (kind, *(one and (one.name, one.folder) for one in (main, opacity)))
        if key not in self._images:
            pixels, clear = (
                self._source.image(m.name, m.folder) if m else None for m in (main, opacity)
            )
            if kind == "relief" and pixels is not None:
                verdict = "normal_texture" if _holds_normals(pixels) else "bump_texture"
            else:
                pixels, verdict = _with_opacity(pixels, clear)
            self._images[key] = None if pixels is None else (Texture(pixels), verdict)
        return self._images[key]


def _holds_normals(pixels: Array) -> bool:
    """Exporters name heights and normal maps alike, but only the latter are lavender."""
    red, green, blue, _ = pixels[::4, ::4].mean(axis=(0, 1))
    return bool(blue > max(red, green) + 32)


def _with_opacity(color: Array | None, opacity: Array | None) -> tuple[Array | None, str]:
    if opacity is None:
        if color is not None and color[..., 3].min() < 255:  # Only map_d makes a map see-through.
            color = color | np.array([0, 0, 0, 255], np.uint8)
        return color, "opaque"
    if opacity[..., 3].min() < 255:
        alpha = opacity[..., 3]
    elif color is not None and np.array_equal(color, opacity):
        return color, "opaque"  # The colour map again, for an alpha channel that it lacks.
    else:
        alpha = opacity[..., 0]
    pixels = np.full_like(opacity, 255) if color is None else color.copy()
    pixels[..., 3] = Image.fromarray(alpha).resize((pixels.shape[1], pixels.shape[0]))
    # Leaves and fences are soft only along their edges, and masking is much cheaper than blending.
    is_cut_out = ((alpha > 25) & (alpha < 230)).mean() < 0.1
    return pixels, "mask" if is_cut_out else "blend"
