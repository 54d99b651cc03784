"""The kernels' source files, and the text that is handed to a compiler."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

# A wheel has the kernels inside the package, and a checkout beside it.
_PACKAGE = Path(__file__).parents[1]
KERNELS = _PACKAGE / "kernels" if (_PACKAGE / "kernels").is_dir() else _PACKAGE.parent / "kernels"

_INCLUDE = re.compile(r'^#include "(.+)"', re.MULTILINE)
_KERNEL = re.compile(
    r"^KERNEL void\s+(?:__launch_bounds__\([^)]*\)\s+)?(\w+)\(([^)]*)\)", re.MULTILINE
)


@dataclass(frozen=True)
class Module:
    """One .cu file, with the features (kernels/common/features.cuh) to compile into it."""

    file: str
    features: tuple[str, ...] = ()
    root: Path = KERNELS
    prelude: str = ""  # Users' shaders.
    only: str = ""  # The one kernel that is wanted, if the others would take long to compile.

    def __str__(self) -> str:
        return " ".join([self.file, *self.features, *["with shaders"] * bool(self.prelude)])

    @property
    def kernels(self) -> dict[str, list[str]]:
        """Each kernel's name, and the C types of its parameters."""
        every = _signatures(self.root, self.file)
        return {self.only: every[self.only]} if self.only else every

    @property
    def text(self) -> str:
        """The translation unit: the features, and then the file."""
        lines = [f"#define {feature} 1" for feature in self.features]
        return "\n".join([*lines, self.prelude, f'#include "{self.file}"', ""])

    def sources(self) -> list[str]:
        """The text of every file that goes into it."""
        shaders = ["shaders/open.cuh", "shaders/close.cuh"] * bool(self.prelude)
        return [read(path) for path in _with_includes(self.root, self.file, *shaders)]


@cache
def read(path: Path) -> str:
    """A source file."""
    return path.read_text(encoding="utf-8")


@cache
def _with_includes(root: Path, *files: str) -> list[Path]:
    names = list(files)
    for name in names:
        names.extend(new for new in _included(read(root / name)) if new not in names)
    return [root / name for name in names]


@cache
def _included(text: str) -> list[str]:
    return _INCLUDE.findall(text)


@cache
def _signatures(root: Path, file: str) -> dict[str, list[str]]:
    return {
        name: ["*" if "*" in one else one.split()[-2] for one in parameters.split(",") if one]
        for name, parameters in _KERNEL.findall(read(root / file))
    }


def all_modules() -> list[Module]:
    """Every .cu file but the exercises: with no features, and then with all that it uses."""
    features = re.findall(r"#ifndef (\w+)", read(KERNELS / "common" / "features.cuh"))
    modules = []
    for path in sorted(set(KERNELS.glob("*/*.cu")) - set(KERNELS.glob("lab/*.cu"))):
        plain = Module(path.relative_to(KERNELS).as_posix())
        code = "".join(text for text in plain.sources() if "Python sets these" not in text)
        used = tuple(name for name in features if re.search(rf"\b{name}\b", code))
        modules.append(plain)
        # A lens replaces some code, and no pass draws both layers and cutouts.
        for left_out in ({"CUTOUTS", "LENS"}, {"CUTOUTS"}, *[{"LAYERS"}] * ("CUTOUTS" in used)):
            modules.append(Module(plain.file, tuple(name for name in used if name not in left_out)))
    return list(dict.fromkeys(modules))
