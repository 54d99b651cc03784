"""Materials. They never change: give a node a new one, such as `dataclasses.replace(old, ...)`."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from gpupipe.scene.arrays import Array, choice, number
from gpupipe.scene.color import Color, parse_color
from gpupipe.scene.texture import Texture

ALPHA_MODES = ("opaque", "mask", "blend")
SHADINGS = ("flat", "gouraud", "phong")


@dataclass(frozen=True, eq=False)
class Material:
    """What all materials share. The base colour is `color` × `texture` × the vertex colours.

    `alpha_mode` says what the base colour's alpha does: nothing ("opaque"), cut holes where it is
    under `alpha_cutoff` ("mask"), or let what lies behind show through ("blend"). Left out, it is
    "blend" if `color` has an alpha under 1, and "opaque" otherwise.
    """

    color: Color = "white"
    _: KW_ONLY
    texture: Any = None
    double_sided: bool = True
    alpha_mode: str | None = None
    alpha_cutoff: float = 0.5
    linear_color: Array = field(init=False, repr=False)

    def __post_init__(self) -> None:
        self._set("linear_color", parse_color(self.color))
        self._set("alpha_cutoff", number(self.alpha_cutoff, "alpha_cutoff"))
        if self.texture is not None and not isinstance(self.texture, Texture):
            self._set("texture", Texture(self.texture))
        if self.alpha_mode is not None:
            choice(self.alpha_mode, "alpha_mode", ALPHA_MODES)

    @property
    def effective_alpha_mode(self) -> str:
        """`alpha_mode`, or the one that `color` implies."""
        return self.alpha_mode or ("blend" if self.linear_color[3] < 1 else "opaque")

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)


@dataclass(frozen=True, eq=False)
class Unlit(Material):
    """The base colour as it is, whatever the lights."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Lambert(Material):
    """A matt surface: base × (ambient + Σ E · n·l / π), where E is a light's illuminance.

    `shading` says how often light is worked out: once per triangle ("flat"), at its corners
    ("gouraud") or at every pixel ("phong").
    """

    shading: str = "phong"

    def __post_init__(self) -> None:
        super().__post_init__()
        choice(self.shading, "shading", SHADINGS)


@dataclass(frozen=True, eq=False, kw_only=True)
class BlinnPhong(Lambert):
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
        self._set("shininess", number(self.shininess, "shininess", 1, 4096))


DEFAULT_MATERIAL = BlinnPhong("#c8c8c8")
DEFAULT_VERTEX_COLOR_MATERIAL = BlinnPhong("white")
