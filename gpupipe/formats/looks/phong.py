"""The classic materials of OBJ, COLLADA, FBX and 3DS, as the nearest of gpupipe's."""

from dataclasses import dataclass, field, replace

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.common.color import srgb_to_linear
from gpupipe.formats.looks.phong_maps import Map, Maps
from gpupipe.formats.meshes.surfaces import Surface
from gpupipe.formats.source import Source
from gpupipe.maths.normals import area_normals
from gpupipe.scene.materials import BlinnPhong, Lambert, Lit, Material
from gpupipe.scene.mesh import Mesh

_MAX_SPECULAR = 0.15  # Exporters write Ks 1 by default, which would wash the colour out.
_TILES = (10, 100)  # Across and up: UDIM 1001 to 2000.


@dataclass(eq=False)
class PhongDefinition:
    """`numbers` go by MTL's names. `maps` are for "color", "opacity", "glow" and "relief"."""

    numbers: dict[str, list[float]] = field(default_factory=dict)
    maps: dict[str, Map] = field(default_factory=dict)

    def number(self, key: str, default: float) -> float:
        return self.numbers.get(key, [default])[0]

    def color(self, key: str, default: float) -> Array:
        """Linear RGB. One number stands for a grey."""
        values = self.numbers.get(key, [default])
        return srgb_to_linear(np.clip(values[:3] if len(values) > 2 else values[:1] * 3, 0, 1))


class Materials:
    """Builds each material once, and only if it is used."""

    def __init__(self, source: Source) -> None:
        self._maps = Maps(source)
        self._built: dict[object, Material] = {}

    def plain(self, definition: PhongDefinition | None) -> Material | None:
        """The material without its maps. None stands for the default."""
        return self._material(definition, {}, False) if definition else None

    def dress(
        self, surface: Surface, definition: PhongDefinition | None
    ) -> list[tuple[Mesh, Material | None]]:
        """The surface as a mesh with its material, or as one for each UDIM tile that it uses."""
        if definition is None:
            return [surface.painted()]
        if surface.uvs is None or not definition.maps:
            return [(surface.mesh(), self.plain(definition))]
        if not any(one.is_tiled for one in definition.maps.values()):
            return [self._dressed(surface, definition, definition.maps)]
        middles = np.nan_to_num(surface.uvs[surface.triangles].mean(axis=1))
        u, v = middles.clip(0, np.subtract(_TILES, 1)).astype(int).T
        dressed: list[tuple[Mesh, Material | None]] = []
        for tile, own in surface.by_owner(v * _TILES[0] + u):
            row, column = divmod(tile, _TILES[0])
            maps = {kind: one.tile(column, row) for kind, one in definition.maps.items()}
            dressed.append(self._dressed(own, definition, maps))
        return dressed

    def _dressed(
        self, surface: Surface, definition: PhongDefinition, maps: dict[str, Map]
    ) -> tuple[Mesh, Material]:
        assert surface.uvs is not None
        some = surface.triangles[:: 1 + len(surface.triangles) // 4096]
        is_solid = self._maps.shows_only_solid(maps, surface.uvs[some])
        material = self._material(definition, maps, is_solid)
        if material.texture is not None:
            # Scanners write the same colours both ways. Multiplying them would darken the model.
            surface.colors = None
        if isinstance(material, Lit) and material.bump_texture:
            scale = _units_per_uv(surface.positions[some], surface.uvs[some])
            material = replace(material, bump_height=material.bump_height * scale)
        return surface.mesh(), material

    def _material(
        self, definition: PhongDefinition, maps: dict[str, Map], is_solid: bool
    ) -> Material:
        if (key := (definition, is_solid, *maps.items())) not in self._built:
            self._built[key] = self._convert(definition, maps, is_solid)
        return self._built[key]

    def _convert(
        self, definition: PhongDefinition, maps: dict[str, Map], is_solid: bool
    ) -> Material:
        color, glow = definition.color("kd", 0.8), definition.color("ke", 0)
        options = self._maps.options(maps)
        if is_solid:
            options["alpha_mode"] = "opaque"
        is_painted = "texture" in options and "color" in maps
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


def _units_per_uv(corners: Array, uvs: Array) -> float:
    """About how long a side of their texture is on some triangles."""
    areas = [
        np.linalg.norm(area_normals(*points.transpose(1, 2, 0)), axis=0).sum()
        for points in (corners, np.pad(uvs, ((0, 0), (0, 0), (0, 1))))
    ]
    return float(np.nan_to_num(np.sqrt(areas[0] / areas[1]), posinf=0))
