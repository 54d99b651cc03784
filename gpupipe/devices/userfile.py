"""A user's own .cu file: its kernels, their parameters, and the text that a compiler gets."""

import re
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gpupipe.devices.sources import KERNELS
from gpupipe.errors import ArgumentError, CompileError, FileError

_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_KERNEL = re.compile(
    r'(extern\s+"C"\s+)?__global__\s+(?:void\s+|__launch_bounds__\s*\([^)]*\)\s*)+(\w+)\s*\(([^)]*)\)'
)
_INCLUDE = re.compile(r'^[ \t]*#\s*include\s*"(.+)"', re.MULTILINE)
# kernels/lab/prelude.cuh stands in for these.
_STANDARD_HEADER = re.compile(
    r"^[ \t]*#\s*include\s*<(?:c?(?:stdint|stdio|math|float|limits)|cuda|cuda_runtime)(?:\.h)?>",
    re.MULTILINE,
)
_SCALARS = {
    **dict.fromkeys(["int", "int32_t"], "i4"),
    **dict.fromkeys(["unsigned", "unsigned int", "uint32_t"], "u4"),
    **dict.fromkeys(["long long", "int64_t"], "i8"),
    **dict.fromkeys(["unsigned long long", "uint64_t", "size_t"], "u8"),
    **{"float": "f4", "double": "f8", "bool": "?"},
}


class Parameter(NamedTuple):
    """One parameter of a kernel. `type` is that of a pointer's elements, or of a number."""

    name: str
    type: str
    is_pointer: bool
    is_const: bool

    @property
    def dtype(self) -> np.dtype[Any] | None:
        """The dtype of a plain number, and None for any other type."""
        return np.dtype(_SCALARS[self.type]) if self.type in _SCALARS else None

    def number(self, value: Any) -> Any:
        """A value as the NumPy number that this parameter takes."""
        if self.dtype is None:
            raise ArgumentError(
                f"`{self.type} {self.name}` cannot be passed by value: take a pointer, or one of "
                f"{', '.join(_SCALARS)}"
            )
        try:
            return np.array(value).astype(self.dtype).reshape(())[()]
        except (TypeError, ValueError):
            raise ArgumentError(f"{self.name} takes one number, not {value!r:.60}") from None


class UserFile:
    """The file as it was when this was made. It may include its neighbours, and "lab.cuh"."""

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path)
        self.source = _read(self.path)
        self.code = _COMMENT.sub(" ", self.source)
        self.folders = [self.path.parent.absolute(), KERNELS / "lab", KERNELS]
        found = _KERNEL.findall(self.code)
        self.kernels = {name: _parameters(listed) for _, name, listed in found}
        self._mangled = {name for is_plain, name, _ in found if not is_plain}

    def parameters(self, kernel: str) -> list[Parameter]:
        """A kernel's parameters, or an error that says why it cannot be launched."""
        if kernel not in self.kernels:
            others = f", only {', '.join(self.kernels)}" if self.kernels else ""
            raise CompileError(
                f"{self.path.name} has no kernel {kernel}{others}: "
                f'declare `extern "C" __global__ void {kernel}(...)`'
            )
        if kernel in self._mangled and not re.search(r'extern\s+"C"\s*\{', self.code):
            raise CompileError(
                f'put `extern "C"` before `__global__ void {kernel}` in {self.path.name}: '
                "without it C++ changes the name, and the kernel cannot be found"
            )
        return self.kernels[kernel]

    @property
    def text(self) -> str:
        """The translation unit. A compiler's messages give the lines of the user's own file."""
        name = re.sub(r'["\\\n]', "_", self.path.name)
        body = _STANDARD_HEADER.sub("", self.source)
        return f'#include "lab/prelude.cuh"\n#line 1 "{name}"\n{body}\n'

    def headers(self) -> list[str]:
        """The text of every file that it includes, read afresh."""
        texts, seen = [self.text], set()
        for text in texts:
            for name in _INCLUDE.findall(text):
                path = next((f / name for f in self.folders if (f / name).is_file()), None)
                if path and path.resolve() not in seen:
                    seen.add(path.resolve())
                    texts.append(_read(path))
        return texts[1:]


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise FileError(f"cannot read {path}: {error.strerror}") from None


def _parameters(listed: str) -> list[Parameter]:
    parameters = []
    for one in listed.split(","):
        words = re.findall(r"\w+", re.sub(r"\[.*?\]", "", one))
        plain = [word for word in words if word not in ("const", "volatile", "__restrict__")]
        if len(plain) > 1:
            is_const = "const" in one.split("*")[0].split()
            is_pointer = "*" in one or "[" in one
            parameters.append(Parameter(plain[-1], " ".join(plain[:-1]), is_pointer, is_const))
    return parameters
