"""MTL, the materials of an OBJ file, as the nearest of gpupipe's materials."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image

from gpupipe.errors import FileError
from gpupipe.formats.source import Source, open_text
from gpupipe.scene.arrays import Array
from gpupipe.scene.color import srgb_to_linear
from gpupipe.scene.materials import BlinnPhong, Lambert, Material, Unlit
from gpupipe.scene.texture import Texture

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_MAP_OPTION = re.compile(
    rf"-(o|s|t|mm)((?:\s+{_NUMBER}(?=\s)){{1,3}})\s+"
    r"|-(blendu|blendv|bm|boost|cc|clamp|colorspace|imfchan|texres|type)\s+(\S+)\s+"
)
_NUMERIC = ("kd", "ks", "ke", "ns", "d", "tr", "illum")
_MAX_SPECULAR = 0.15  # Exporters write Ks 1 by default, which would wash the colour out.


def without_comment(text: str) -> str:
    """A name without what follows a lone #. 3ds Max's "Material #25" is all name."""
    return re.split(r"(?:^|\s)#(?:\s|$)", text, maxsplit=1)[0].strip()


@dataclass
class _Map:
    """A statement such as `map_Kd -s 2 2 wood.png`."""

    name: str
    folder: Path
    options: dict[str, list[str]]

    def pair(self, option: str, default: float) -> Array:
        return np.array([*self.options.get(option, ()), default, default][:2], np.float32)


@dataclass
class _Definition:
    numbers: dict[str, list[float]] = field(default_factory=dict)
    maps: dict[str, _Map] = field(default_factory=dict)

    def number(self, key: str, default: float) -> float:
        return self.numbers.get(key, [default])[0]

    def color(self, key: str, default: float) -> Array:
        """Linear RGB. One number stands for a grey."""
        values = self.numbers.get(key, [default])
        return srgb_to_linear(np.clip(values[:3] if len(values) > 2 else values[:1] * 3, 0, 1))

    @property
    def main_map(self) -> _Map | None:
        return self.maps.get("map_kd") or self.maps.get("map_d")


class Library:
    """The materials of all the MTL files that an OBJ names. Only those in use are built."""

    def __init__(self, source: Source, statements: list[str]) -> None:
        self._source = source
        self._definitions: dict[str, _Definition] = {}
        self._materials: dict[tuple[str, bool], Material] = {}
        self._textures: dict[object, tuple[Texture, str] | None] = {}
        self._is_complete = bool(statements)
        for statement in statements:
            for path in self._find(statement):
                self._read(path)

    def material(self, name: str, has_uvs: bool) -> Material | None:
        """The material of this name, or None for the default."""
        if name not in self._definitions:
            # Blender writes these two for a face that has no material.
            if self._is_complete and name not in ("", "(null)", "None"):
                self._source.warn(f"no MTL file defines '{name}': the default material is used")
            return None
        if (name, has_uvs) not in self._materials:
            self._materials[name, has_uvs] = self._convert(self._definitions[name], has_uvs)
        return self._materials[name, has_uvs]

    def place_uvs(self, name: str, uvs: Array) -> Array:
        """The file's uvs under the texture's scale and offset, with v turned to run downward."""
        if main := self._definitions.get(name, _Definition()).main_map:
            uvs = uvs * main.pair("s", 1) + main.pair("o", 0)
        return np.stack([uvs[:, 0], 1 - uvs[:, 1]], axis=1)

    def _find(self, statement: str) -> list[Path]:
        """A statement may hold several names, or one with spaces, which may be escaped."""
        paths, problems = [], []
        for name in re.split(r"(?<=\.mtl)\s+", statement, flags=re.IGNORECASE):
            try:
                paths.append(self._source.references.find(name.replace("\\ ", " ").strip('"')))
            except FileError as error:
                problems.append(str(error))
        if problems:
            self._is_complete = False
            self._source.warn(f"materials are left out: {'; '.join(problems)}")
        return paths

    def _read(self, path: Path) -> None:
        definition = _Definition()
        with open_text(path) as file:
            for number, line in enumerate(file, 1):
                key, rest = [*line.split(maxsplit=1), "", ""][:2]
                key, rest = key.lower(), without_comment(rest)
                if key == "newmtl":
                    definition = _Definition()
                    self._definitions.setdefault(rest, definition)  # The first one counts.
                elif key in ("map_kd", "map_d") and rest:
                    definition.maps[key] = _parse_map(rest, path.parent)
                elif key in _NUMERIC:
                    values = rest.partition("#")[0].removeprefix("-halo").split()
                    if values and all(re.fullmatch(_NUMBER, value) for value in values):
                        definition.numbers[key] = [float(value) for value in values]
                    else:
                        self._source.warn(
                            f"{path.name}, line {number}: expected plain numbers, "
                            f"so {line.strip()!r:.60} is ignored"
                        )

    def _convert(self, definition: _Definition, has_uvs: bool) -> Material:
        color, glow = definition.color("kd", 0.8), definition.color("ke", 0)
        texture, alpha_mode = (has_uvs and self._texture(definition)) or (None, "opaque")
        # Beside a texture, a grey Kd is an exporter's placeholder (Maya's is black), not a tint.
        if texture and "map_kd" in definition.maps and color.min() == color.max():
            color = np.ones(3)
        alpha = definition.number("d", 1 - definition.number("tr", 0))
        if 0 < alpha < 1:  # Exporters disagree on which way d and Tr run: none means "invisible".
            alpha_mode = "blend"
        else:
            alpha = 1
        if texture is None and glow.max() >= max(color.max(), 0.01):
            return Unlit(np.append(glow, alpha), alpha_mode=alpha_mode)
        color, shininess = np.append(color, alpha), min(definition.number("ns", 32), 4096)
        specular = definition.color("ks", 0)
        if definition.number("illum", 2) < 2 or shininess < 1 or not specular.any():
            return Lambert(color, texture=texture, alpha_mode=alpha_mode)
        # Ks is the height of the highlight, and BlinnPhong's `specular` is its energy.
        specular *= min(8 / (shininess + 8), _MAX_SPECULAR / specular.max())
        return BlinnPhong(
            color, texture=texture, alpha_mode=alpha_mode, specular=specular, shininess=shininess
        )

    def _texture(self, definition: _Definition) -> tuple[Texture, str] | None:
        """`map_Kd` with `map_d` as its alpha, and the alpha mode that suits it."""
        if (main := definition.main_map) is None:
            return None
        wrap = "clamp" if main.options.get("clamp") == ["on"] else "repeat"
        key = (wrap, *((kind, m.name, m.folder) for kind, m in definition.maps.items()))
        if key not in self._textures:
            images = {k: self._source.image(m.name, m.folder) for k, m in definition.maps.items()}
            pixels, alpha_mode = _with_opacity(images.get("map_kd"), images.get("map_d"))
            self._textures[key] = None if pixels is None else (Texture(pixels, wrap), alpha_mode)
        return self._textures[key]


def _parse_map(text: str, folder: Path) -> _Map:
    options, at = {}, 0
    while match := _MAP_OPTION.match(text, at):
        options[match[1] or match[3]] = (match[2] or match[4]).split()
        at = match.end()
    return _Map(text[at:].strip('"'), folder, options)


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
