"""MTL, the materials of an OBJ file."""

import re
from pathlib import Path

from gpupipe.errors import FileError
from gpupipe.formats.looks.phong import PhongDefinition
from gpupipe.formats.looks.phong_maps import Map
from gpupipe.formats.source import Source, open_text
from gpupipe.formats.text.words import parse_number

_NUMERIC = ("kd", "ks", "ke", "ns", "d", "tr", "illum")
_NUMBER = r"[-+]?(?:\d+,\d+|\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
# What each statement's map holds.
_MAP_KINDS = {
    "map_kd": "color",
    "map_d": "opacity",
    "map_ke": "glow",
    **dict.fromkeys(("bump", "map_bump", "norm", "map_kn"), "relief"),
}
_OPTION = re.compile(
    rf"-(o|s|t|mm)((?:\s+{_NUMBER}(?=\s)){{1,3}})\s+|-(bm)\s+({_NUMBER})\s+"
    r"|-(blendu|blendv|boost|cc|clamp|colorspace|imfchan|texres|type)\s+(\S+)\s+"
)


def without_comment(text: str) -> str:
    """A name without what follows a lone #. 3ds Max's "Material #25" is all name."""
    return re.split(r"(?:^|\s)#(?:\s|$)", text, maxsplit=1)[0].strip()


class Library:
    """The materials of all the MTL files that an OBJ names."""

    def __init__(self, source: Source, statements: list[str]) -> None:
        self._source = source
        self._definitions: dict[str, PhongDefinition] = {}
        self._is_complete = bool(statements)
        for statement in statements:
            for path in self._find(statement):
                self._read(path)

    def definition(self, name: str) -> PhongDefinition | None:
        """The material of this name, or None for the default."""
        is_named = name not in ("", "(null)", "None")  # Blender writes two of these for none.
        if self._is_complete and is_named and name not in self._definitions:
            self._source.warn(f"no MTL file defines '{name}': the default material is used")
        return self._definitions.get(name)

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
        definition = PhongDefinition()
        with open_text(path) as file:
            for number, line in enumerate(file, 1):
                key, rest = [*line.split(maxsplit=1), "", ""][:2]
                key, rest = key.lower(), without_comment(rest)
                if key == "newmtl":
                    definition = PhongDefinition()
                    self._definitions.setdefault(rest, definition)  # The first one counts.
                elif rest and (key in _MAP_KINDS or key.startswith(("map_", "disp", "refl"))):
                    found = _parse_map(rest, path.parent)
                    self._source.protect(found.name, found.folder)
                    if key in _MAP_KINDS:
                        definition.maps[_MAP_KINDS[key]] = found
                elif key in _NUMERIC:
                    values = rest.partition("#")[0].removeprefix("-halo").split()
                    if values and all(re.fullmatch(_NUMBER, value) for value in values):
                        definition.numbers[key] = list(map(parse_number, values))
                    else:
                        self._source.warn(
                            f"{path.name}, line {number}: expected plain numbers, "
                            f"so {line.strip()!r:.60} is ignored"
                        )


def _parse_map(text: str, folder: Path) -> Map:
    """From what follows the first word of a statement such as `map_Kd -s 2 2 wood.png`."""
    options, at = {}, 0
    while match := _OPTION.match(text, at):
        option, values = filter(None, match.groups())
        options[option], at = values.split(), match.end()

    def pair(option: str, default: float) -> tuple[float, float]:
        first, second, *_ = *map(parse_number, options.get(option, ())), default, default
        return first, second

    wrap = "clamp" if options.get("clamp") == ["on"] else "repeat"
    return Map(text[at:].strip('"'), folder, pair("s", 1), pair("o", 0), wrap, pair("bm", 1)[0])
