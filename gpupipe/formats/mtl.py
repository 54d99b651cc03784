"""MTL, the materials of an OBJ file, as the nearest of gpupipe's materials."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from gpupipe.errors import FileError
from gpupipe.formats.mtl_maps import MAP_KINDS, NUMBER, Map, Maps
from gpupipe.formats.source import Source, open_text
from gpupipe.scene.arrays import Array
from gpupipe.scene.color import srgb_to_linear
from gpupipe.scene.materials import BlinnPhong, Lambert, Material

_NUMERIC = ("kd", "ks", "ke", "ns", "d", "tr", "illum")
_MAX_SPECULAR = 0.15  # Exporters write Ks 1 by default, which would wash the colour out.


def without_comment(text: str) -> str:
    """A name without what follows a lone #. 3ds Max's "Material #25" is all name."""
    return re.split(r"(?:^|\s)#(?:\s|$)", text, maxsplit=1)[0].strip()


@dataclass
class _Definition:
    numbers: dict[str, list[float]] = field(default_factory=dict)
    maps: dict[str, Map] = field(default_factory=dict)

    def number(self, key: str, default: float) -> float:
        return self.numbers.get(key, [default])[0]

    def color(self, key: str, default: float) -> Array:
        """Linear RGB. One number stands for a grey."""
        values = self.numbers.get(key, [default])
        return srgb_to_linear(np.clip(values[:3] if len(values) > 2 else values[:1] * 3, 0, 1))


class Library:
    """The materials of all the MTL files that an OBJ names. Only those in use are built."""

    def __init__(self, source: Source, statements: list[str]) -> None:
        self._source = source
        self._definitions: dict[str, _Definition] = {}
        self._materials: dict[tuple[str, bool], Material] = {}
        self._maps = Maps(source)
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
                elif key in MAP_KINDS and rest:
                    definition.maps[MAP_KINDS[key]] = Map.parse(rest, path.parent)
                elif key in _NUMERIC:
                    values = rest.partition("#")[0].removeprefix("-halo").split()
                    if values and all(re.fullmatch(NUMBER, value) for value in values):
                        definition.numbers[key] = [float(value) for value in values]
                    else:
                        self._source.warn(
                            f"{path.name}, line {number}: expected plain numbers, "
                            f"so {line.strip()!r:.60} is ignored"
                        )

    def _convert(self, definition: _Definition, has_uvs: bool) -> Material:
        color, glow = definition.color("kd", 0.8), definition.color("ke", 0)
        options = self._maps.options(definition.maps if has_uvs else {})
        is_painted = "texture" in options and "color" in definition.maps
        # Beside a texture, a grey Kd is an exporter's placeholder (Maya's is black), not a tint.
        if is_painted and color.min() == color.max():
            color = np.ones(3)
        if "emissive_texture" in options:
            options["emissive"] = glow if glow.any() else "white"
        elif not is_painted and "glow" not in definition.maps:  # It would drown the picture.
            options["emissive"] = glow
        alpha = definition.number("d", 1 - definition.number("tr", 0))
        if 0 < alpha < 1:  # Exporters disagree on which way d and Tr run: none means "invisible".
            options["alpha_mode"] = "blend"
        else:
            alpha = 1
        color, shininess = np.append(color, alpha), min(definition.number("ns", 32), 4096)
        specular = definition.color("ks", 0)
        if definition.number("illum", 2) < 2 or shininess < 1 or not specular.any():
            return Lambert(color, **options)
        # Ks is the height of the highlight, and BlinnPhong's `specular` is its energy.
        specular *= min(8 / (shininess + 8), _MAX_SPECULAR / specular.max())
        return BlinnPhong(color, **options, specular=specular, shininess=shininess)
