"""Materials. They never change: give a node a new one, such as `dataclasses.replace(old, ...)`."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from gpupipe.common.arrays import Array, choice, number
from gpupipe.common.color import Color, parse_color
from gpupipe.errors import ArgumentError
from gpupipe.scene.shader import Shader
from gpupipe.scene.texture import Texture

ALPHA_MODES = ("opaque", "mask", "dither", "blend")
BLEND_MODES = ("over", "add", "multiply")
SHADINGS = ("flat", "gouraud", "phong")
# Each slot for a texture, and whether bytes in it are sRGB. The order is that of layouts/scene.cuh.
TEXTURE_SLOTS = {
    "texture": True,
    "emissive_texture": True,
    "normal_texture": False,
    "bump_texture": False,
    "occlusion_texture": False,
    "metallic_roughness_texture": False,
    "transmission_texture": False,
}


@dataclass(frozen=True, eq=False)
class Material:
    """What all materials share. The base colour is `color` × `texture` × the vertex colours.

    `alpha_mode` says what the base colour's alpha does: nothing ("opaque"), cut holes where it is
    under `alpha_cutoff` ("mask"), cut that share of the pixels ("dither"), or mix with what lies
    behind ("blend"), by the rule `blend`. Left out, it is "blend" if `color` has an alpha under 1
    or `blend` is not "over", and "opaque" otherwise. Back faces show only if `double_sided`.
    `wireframe` is a colour for the triangles' edges, `wire_width` pixels wide. Left out,
    `casts_shadow` is true unless things show through. `shader` adds your own code.
    """

    color: Color = "white"
    _: KW_ONLY
    texture: Any = None
    double_sided: bool = True
    alpha_mode: str | None = None
    alpha_cutoff: float = 0.5
    blend: str = "over"
    wireframe: Color | None = None
    wire_width: float = 1.0
    casts_shadow: bool | None = None
    shader: Shader | None = None
    linear_color: Array = field(init=False, repr=False)
    linear_wireframe: Array = field(init=False, repr=False)

    def __post_init__(self) -> None:
        self._set("linear_color", parse_color(self.color))
        wire = (0, 0, 0, 0) if self.wireframe is None else self.wireframe
        self._set("linear_wireframe", parse_color(wire, "wireframe"))
        self._check(alpha_cutoff=(0, 1e30), wire_width=(0, 1e4))
        for slot in TEXTURE_SLOTS:
            if not isinstance(image := getattr(self, slot, None), Texture | None):
                self._set(slot, Texture(image))
        if self.alpha_mode is not None:
            choice(self.alpha_mode, "alpha_mode", ALPHA_MODES)
        if (
            choice(self.blend, "blend", BLEND_MODES) != "over"
            and self.effective_alpha_mode != "blend"
        ):
            raise ArgumentError(f"blend={self.blend!r} needs alpha_mode='blend', or none")
        if not isinstance(self.shader, Shader | None):
            raise ArgumentError(f"shader must be a gp.Shader, not {type(self.shader).__name__}")

    @property
    def effective_alpha_mode(self) -> str:
        """`alpha_mode`, or the one that `color` and `blend` imply."""
        is_blended = self.linear_color[3] < 1 or self.blend != "over"
        return self.alpha_mode or ("blend" if is_blended else "opaque")

    @property
    def is_see_through(self) -> bool:
        """Whether what lies behind a fragment adds to its pixel."""
        return self.effective_alpha_mode == "blend" or getattr(self, "transmission", 0) > 0

    @property
    def has_glints(self) -> bool:
        """Whether it can add more light to a pixel than it hides."""
        return self.blend == "add" or getattr(self, "transmission", 0) > 0

    @property
    def is_layered(self) -> bool:
        """Whether a fragment must be shaded before it is known to hide what lies behind."""
        return self.is_see_through or self.effective_alpha_mode != "opaque"

    @property
    def is_cutout(self) -> bool:
        """Whether a fragment is either opaque or absent, and its texture and colours say which."""
        has_shader = self.shader and self.shader.shades
        return self.is_layered and not self.is_see_through and not has_shader

    @property
    def blocks_light(self) -> bool:
        """`casts_shadow`, or its default."""
        return not self.is_see_through if self.casts_shadow is None else bool(self.casts_shadow)

    @property
    def textures(self) -> dict[str, Texture]:
        """The slots that hold a texture."""
        return {slot: one for slot in TEXTURE_SLOTS if (one := getattr(self, slot, None))}

    def _check(self, **ranges: tuple[float, float]) -> None:
        for name, (low, high) in ranges.items():
            self._set(name, number(getattr(self, name), name, low, high))

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)


@dataclass(frozen=True, eq=False)
class Unlit(Material):
    """The base colour as it is, whatever the lights and the exposure."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.shader and self.shader.lights:
            raise ArgumentError("the shader has `light` or `ambient`, which need a lit material")


@dataclass(frozen=True, eq=False, kw_only=True)
class Lit(Material):
    """What all lit materials share.

    `shading` says how often light is worked out: once per triangle ("flat"), at its corners
    ("gouraud") or at every pixel ("phong"). `normal_texture` and `occlusion_texture` are glTF's,
    and `normal_scale` and `occlusion_strength` weigh them. `bump_texture` is a height in its red
    channel, where 1 stands for `bump_height` scene units. The surface glows with `emissive` ×
    `emissive_texture` × `emissive_strength`.
    """

    shading: str = "phong"
    emissive: Color = "black"
    emissive_strength: float = 1.0
    emissive_texture: Any = None
    normal_texture: Any = None
    normal_scale: float = 1.0
    bump_texture: Any = None
    bump_height: float = 0.01
    occlusion_texture: Any = None
    occlusion_strength: float = 1.0
    linear_emissive: Array = field(init=False, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        choice(self.shading, "shading", SHADINGS)
        self._check(
            emissive_strength=(0, 1e30),
            normal_scale=(-1e6, 1e6),
            bump_height=(-1e30, 1e30),
            occlusion_strength=(0, 1),
        )
        self._set(
            "linear_emissive", parse_color(self.emissive, "emissive")[:3] * self.emissive_strength
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Lambert(Lit):
    """A matt surface: base × (ambient + Σ E · n·l / π), where E is a light's illuminance."""


@dataclass(frozen=True, eq=False, kw_only=True)
class BlinnPhong(Lit):
    """Lambert plus a highlight: specular × Σ E · n·l · (s + 8) / 8π · (n·h)^s, s = `shininess`.

    The factor keeps the highlight's energy about constant as it narrows. The default `specular`
    reflects 4%, as plastic and paint do.
    """

    specular: Color = (0.22, 0.22, 0.22)
    shininess: float = 48.0
    linear_specular: Array = field(init=False, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set("linear_specular", parse_color(self.specular, "specular")[:3])
        self._check(shininess=(1, 4096))


@dataclass(frozen=True, eq=False, kw_only=True)
class PBR(Lit):
    """glTF 2.0's metallic-roughness material.

    `metallic_roughness_texture` scales `roughness` by its green channel and `metallic` by its blue.
    `transmission` is the share of light that passes through, tinted, as through thin glass;
    `transmission_texture` scales it by its red channel.
    With an `ior` over 1, the index of refraction, the ray tracer takes the mesh as solid glass.
    """

    metallic: float = 0.0
    roughness: float = 0.5
    metallic_roughness_texture: Any = None
    transmission: float = 0.0
    transmission_texture: Any = None
    ior: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(metallic=(0, 1), roughness=(0, 1), transmission=(0, 1), ior=(1, 10))


# By whether the mesh has vertex colours.
DEFAULT_MATERIALS = {False: BlinnPhong("#c8c8c8"), True: BlinnPhong("white")}
