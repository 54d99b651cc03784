"""Compiling kernels as C++, for the cpu and simt backends."""

import importlib.util
import os
import platform
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from gpupipe.devices.cache import cached
from gpupipe.devices.sources import Module
from gpupipe.errors import BackendError, CompileError, FileError

# With no contraction, `a * b + c` rounds as it does in NumPy. The two -fno flags change no result;
# they let the compiler vectorise square roots and comparisons.
_OPTIONS = (
    *("-std=c++17", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"),
    *("-fno-exceptions", "-fno-rtti", "-fno-strict-aliasing", "-fvisibility=hidden"),
    *("-shared", "-fPIC", "-pthread", "-w"),
)
_X86 = platform.machine().lower() in ("x86_64", "amd64")
_NATIVE = ("-march=native", "-mprefer-vector-width=512") if _X86 else ()
_TARGETS = {
    "cpu": ("-DGPUPIPE_CPU", "-O3", *_NATIVE),
    # A misaligned access is an error on a GPU, so simt stops at one too.
    "simt": ("-DGPUPIPE_SIMT", "-O1", "-fsanitize=alignment", "-fsanitize-undefined-trap-on-error"),
}

# These make the compiler call a function at each access to memory, each branch and each doubtful
# sum. kernels/host/checked.cpp supplies the functions, in place of the sanitizers' own libraries.
# What is left of "undefined" is bounds, alignment, overflow, division and shifts. Those are not
# named one by one, because ziglang only switches them on all together.
_UNCHECKED = (
    "null,pointer-overflow,shift-base,float-cast-overflow,bool,enum,return,unreachable,vla-bound,"
    "nonnull-attribute,returns-nonnull-attribute,builtin,vptr,object-size"
)
_CHECKED = (
    *("-std=c++17", "-gdwarf-4", "-ffp-contract=off", "-fno-exceptions", "-fno-rtti"),
    *("-fvisibility=hidden", "-fPIC", "-Werror=return-type", "-Wno-unknown-pragmas"),
    *("-fsanitize=thread,undefined", f"-fno-sanitize={_UNCHECKED}", "-fsanitize-coverage=trace-pc"),
)


@dataclass(frozen=True)
class Compiler:
    """A C++ compiler that is known to run."""

    command: tuple[str, ...]
    identity: str  # Its predefined macros, which name its version and this CPU's instructions.

    def library(self, module: Module, target: str, footer: str = "") -> Path:
        """The module, with `footer` after it, as a shared library. It is cached."""
        command = [*self.command, *_OPTIONS, *_TARGETS[target]]
        text = module.text + footer

        def build() -> bytes:
            with tempfile.TemporaryDirectory() as scratch:
                unit, output = Path(scratch, "unit.cpp"), Path(scratch, "unit.so")
                unit.write_text(text, encoding="utf-8")
                _run([*command, f"-I{module.root}", str(unit), "-o", str(output)], str(module))
                return output.read_bytes()

        inputs = [self.identity, *command, text, *module.sources()]
        try:
            return cached(f"{module} for {target}", inputs, ".so", build)
        except OSError as error:
            raise FileError(f"cannot compile {module}: {error}") from None

    def checked_library(
        self, text: str, label: str, folders: Sequence[Path], headers: Sequence[str]
    ) -> Path:
        """A translation unit as a library for simt's checked mode. It is cached."""
        # GCC does not report a struct that is passed to a call or returned from one, so there all
        # calls are inlined, which takes -Og. More optimising would merge or copy barriers.
        command = [*self.command, *_CHECKED, "-O0" if "__clang__" in self.identity else "-Og"]

        def build() -> bytes:
            with tempfile.TemporaryDirectory() as scratch:
                unit, code, output = (str(Path(scratch, f"unit.{e}")) for e in ("cpp", "o", "so"))
                Path(unit).write_text(text, encoding="utf-8")
                includes = [f"-I{folder}" for folder in folders]
                _run([*command, *includes, "-c", unit, "-o", code], label)
                # Linking apart keeps the sanitizers' libraries out.
                _run([*self.command, "-shared", "-g", "-O1", code, "-o", output, "-lm"], label)
                return Path(output).read_bytes()

        inputs = [self.identity, *command, text, *headers]
        return cached(f"{label} for simt", inputs, ".so", build)


def find_compiler() -> Compiler:
    """$CXX, else the system's compiler, else the one in the `ziglang` wheel."""
    if chosen := os.environ.get("CXX"):
        return _identify(tuple(shlex.split(chosen)))
    for name in ("g++", "clang++", "c++"):
        if path := shutil.which(name):
            return _identify((path,))
    if importlib.util.find_spec("ziglang"):
        # `cc` compiles C++ too, and does not first build a C++ library that no kernel calls.
        return _identify((sys.executable, "-m", "ziglang", "cc"))
    raise BackendError("no C++ compiler was found: install gpupipe's [cpu] extra, or set CXX")


@cache
def _identify(command: tuple[str, ...]) -> Compiler:
    try:
        macros = _run([*command, *_NATIVE, "-x", "c++", "-E", "-dM", "-"], "an empty file")
    except OSError as error:
        raise BackendError(
            f"the C++ compiler {shlex.join(command)} does not run ({error.strerror}): check CXX"
        ) from None
    return Compiler(command, macros)


def _run(command: list[str], what: str) -> str:
    done = subprocess.run(command, input="", capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise CompileError(
            f"{command[0]} cannot compile {what} (exit status {done.returncode}); "
            f"CXX chooses another compiler\n{done.stderr.strip()}"
        )
    return done.stdout
