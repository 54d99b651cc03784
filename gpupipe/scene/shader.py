"""A user's own CUDA code for the Vertex and Fragment stages. See docs/shaders.md."""

import itertools
import re
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from gpupipe.common import journal
from gpupipe.common.arrays import Array, choice, finite, numeric
from gpupipe.common.color import parse_color
from gpupipe.errors import ArgumentError
from gpupipe.scene.mesh import Mesh
from gpupipe.scene.texture import Texture

MAX_VARYINGS = 4
_TYPES = {(): "float", (2,): "float2", (3,): "float3", (4,): "float4"}
# A uniform or a varying of one of these names would hide it: see kernels/shaders/interface.cuh.
_HOOKS = ("vertex", "fragment", "light", "ambient")
_FIELDS = (
    *("position", "normal", "to_eye", "color", "emissive", "metallic", "roughness", "occlusion"),
    *("transmission", "specular", "shininess", "uv", "uv_across", "uv_down", "pixel"),
    *("resolution", "facing", "index", "load", "store", "first", "stride", "slots"),
)
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)


class Shader:
    """`code` with the CUDA functions `vertex`, `fragment`, `light` and `ambient`, or some of them.

    `uniforms` are numbers, vectors, colour names or textures, which the code reads by name. To
    change one, assign to it: `shader["time"] = 2.5`. `varyings` maps names to types, from "float"
    to "float4". Normals are derived from the moved triangles, unless `sets_normals`. `name` stands
    in compile errors.
    """

    def __init__(
        self,
        code: str,
        uniforms: Mapping[str, Any] | None = None,
        varyings: Mapping[str, str] | None = None,
        *,
        sets_normals: bool = False,
        name: str = "shader",
    ) -> None:
        if not isinstance(code, str):
            raise ArgumentError(f"a shader's code must be a string, not {type(code).__name__}")
        hooks = set(re.findall(r"\b(?:void|float3)\s+(\w+)\s*\(", _COMMENT.sub("", code)))
        if hooks.isdisjoint(_HOOKS):
            raise ArgumentError(
                "the shader defines none of the functions vertex, fragment, light and ambient: "
                "write, for instance, `__device__ void fragment(Fragment& f) { ... }`"
            )
        self._code, self.name = code, str(name)
        self.moves_vertices, self.sets_normals = "vertex" in hooks, bool(sets_normals)
        self._uniforms = {
            _identifier(k, _HOOKS): _uniform(k, v) for k, v in (uniforms or {}).items()
        }
        self._varyings = {
            _identifier(k, _FIELDS): choice(v, "type of varying", _TYPES.values())
            for k, v in (varyings or {}).items()
        }
        if len(self._varyings) > MAX_VARYINGS:
            raise ArgumentError(
                f"a shader has at most {MAX_VARYINGS} varyings: pack them in float4s"
            )
        if self._varyings and not self.moves_vertices:
            raise ArgumentError("the shader has varyings, but no `vertex` function to set them")
        self.shades = bool(hooks & {"fragment", "light", "ambient"})
        self.lights = bool(hooks & {"light", "ambient"})
        self.fingerprint = f"{zlib.crc32(code.encode()):08x}"
        self.version = 0

    @property
    def code(self) -> str:
        """The source. It cannot change: make a new shader instead."""
        return self._code

    @property
    def uniform_types(self) -> dict[str, str]:
        """Each uniform's type in the code."""
        return {name: _type_of(value) for name, value in self._uniforms.items()}

    @property
    def varying_types(self) -> dict[str, str]:
        """Each varying's type in the code."""
        return dict(self._varyings)

    def __getitem__(self, name: str) -> Array | Texture:
        return self._uniforms[choice(name, "uniform", self._uniforms)]

    def __setitem__(self, name: str, value: Any) -> None:
        old, new = self[name], _uniform(name, value)
        if _type_of(new) != _type_of(old):
            raise ArgumentError(f"the uniform {name} is a {_type_of(old)}, not a {_type_of(new)}")
        with journal.lock:
            self._uniforms[name] = new
            self.version += 1
            journal.record(self, "uniform")

    def __repr__(self) -> str:
        return f"Shader({self.name!r})"


class ShadedMesh(Mesh):
    """A mesh under a vertex shader. Only a device knows where its vertices end up."""

    def __init__(self, base: Mesh, shader: Shader) -> None:
        self.base, self.shader = base, shader
        self.known_bounds = None

    def solid_positions(self) -> Array:
        """The corners of the box that a device last measured stand in for the vertices."""
        if self.known_bounds is None:
            return self.base.solid_positions()
        return np.array(list(itertools.product(*self.known_bounds.T)))

    def __getattr__(self, name: str) -> Any:
        if name == "shape_version":
            return self.base.shape_version + self.shader.version
        return getattr(object.__getattribute__(self, "base"), name)


def _identifier(name: str, taken: tuple[str, ...]) -> str:
    if name in taken:
        raise ArgumentError(f"{name!r} already means something in a shader: choose another name")
    if not (isinstance(name, str) and name.isascii() and name.isidentifier()):
        raise ArgumentError(f"{name!r} cannot name a uniform or varying: it is no C identifier")
    return name


def _uniform(name: str, value: Any) -> Array | Texture:
    if isinstance(value, Texture):
        return value
    if isinstance(value, str):
        return parse_color(value, name)[:3]
    array = numeric(float(value) if isinstance(value, bool | np.bool_) else value, name)
    if array.shape not in _TYPES:
        raise ArgumentError(f"the uniform {name} must be 1 to 4 numbers, a colour or a gp.Texture")
    return finite(array, name, array.shape)


def _type_of(value: Array | Texture) -> str:
    return "Image" if isinstance(value, Texture) else _TYPES[value.shape]
