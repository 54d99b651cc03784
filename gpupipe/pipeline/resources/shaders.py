"""Users' shaders: wraps their code in the structs of kernels/shaders/, and holds their uniforms."""

import re
import weakref
from collections.abc import Iterable

import numpy as np

from gpupipe.devices.base import Buffer, Device
from gpupipe.errors import CompileError
from gpupipe.pipeline.resources.textures import TextureStore
from gpupipe.scene.shader import Shader
from gpupipe.scene.texture import Texture

_SLOT = 16  # Bytes for each uniform.


def definition(shader: Shader, model: str, struct: str) -> str:
    """The text that makes the shader a struct named `struct`, derived from a built-in `model`."""
    uniforms = (f"X({kind}, {name})" for name, kind in shader.uniform_types.items())
    varyings = (
        f"X({kind}, {name}, {i})" for i, (name, kind) in enumerate(shader.varying_types.items())
    )
    macros = {
        "SHADER": struct,
        "MODEL": model,
        "NORMAL": "float3" if shader.sets_normals else "const float3",
        "UNIFORMS(X)": " ".join(uniforms),
        "VARYINGS(X)": " ".join(varyings),
    }
    return "\n".join(
        [
            *(f"#define {name} {value}" for name, value in macros.items()),
            '#include "shaders/open.cuh"',
            f'#line 1 "{_label(shader)}"',
            shader.code,
            '\n#line 1 "gpupipe"\n#include "shaders/close.cuh"\n',
        ]
    )


def explained(error: CompileError, shaders: Iterable[Shader]) -> CompileError:
    """The error, led by the user's own line if the compiler named one."""
    for shader in shaders:
        label, lines = re.escape(_label(shader)), shader.code.split("\n")
        found = re.search(
            rf"^{label}[:(](\d+)[\d:)]*:? (?:\w+ )?error[^:]*: (.*)", str(error), re.M
        )
        if found and int(found[1]) <= len(lines):
            line = lines[int(found[1]) - 1].strip()
            sets_normal = not shader.sets_normals and re.search(r"\.normal\S*\s*[-+*/]?=", line)
            hint = "\nTo set a vertex's normal, give the shader sets_normals=True." * bool(
                sets_normal
            )
            return CompileError(f"{shader.name}, line {found[1]}: {found[2]}\n    {line}{hint}")
    return error


def _label(shader: Shader) -> str:
    """A name that is safe inside a #line, and tells two shaders of one name apart."""
    return f"{re.sub(r'[^A-Za-z0-9_.]', '_', shader.name)}-{shader.fingerprint}"


class UniformStore:
    """Each shader's uniforms, laid out as its struct, at an address that never changes."""

    def __init__(self, device: Device, textures: TextureStore) -> None:
        self._device, self._textures = device, textures
        self._held: weakref.WeakKeyDictionary[Shader, tuple[Buffer, int]] = (
            weakref.WeakKeyDictionary()
        )

    def buffer(self, shader: Shader) -> Buffer:
        """The uniforms as they are now."""
        names = list(shader.uniform_types)
        buffer, version = self._held.get(shader) or (
            self._device.allocate(_SLOT * max(len(names), 1)),
            -1,
        )
        if version != shader.version:
            self._held[shader] = buffer, shader.version
            slots = np.zeros((len(names), _SLOT // 4), np.float32)
            for slot, value in zip(slots, map(shader.__getitem__, names), strict=True):
                if isinstance(value, Texture):
                    slot.view(np.uint64)[0] = self._textures.address(value, holds_color=True)
                else:
                    slot[: value.size] = value
            self._device.write(buffer, slots)
        return buffer
