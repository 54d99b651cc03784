"""Materials and textures on the device."""

import weakref
from collections.abc import Sequence

import numpy as np

from gpupipe.devices import layouts
from gpupipe.devices.base import Buffer, Device
from gpupipe.devices.layouts import CONSTANTS
from gpupipe.scene.arrays import Array, starts
from gpupipe.scene.materials import BlinnPhong, Lambert, Material
from gpupipe.scene.texture import Texture


class MaterialStore:
    """Builds tables of Material structs. Each texture is uploaded once, and freed with it."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._textures: weakref.WeakKeyDictionary[Texture, tuple[Buffer, Buffer]]
        self._textures = weakref.WeakKeyDictionary()

    def table(self, materials: Sequence[Material]) -> Array:
        """A Material struct for each."""
        table = layouts.records("Material", len(materials))
        for row, material in zip(table, materials, strict=True):
            row["color"] = material.linear_color
            row["alpha_mode"] = CONSTANTS[f"ALPHA_{material.effective_alpha_mode.upper()}"]
            row["alpha_cutoff"], row["double_sided"] = material.alpha_cutoff, material.double_sided
            if material.texture is not None:
                row["texture"] = self._texture(material.texture).address
            if isinstance(material, Lambert):
                row["shading"] = CONSTANTS[material.shading.upper()]
            if isinstance(material, BlinnPhong) and material.linear_specular.any():
                row["shininess"] = material.shininess
                row["specular"] = material.linear_specular * (material.shininess + 8) / 8
        return table

    def _texture(self, texture: Texture) -> Buffer:
        if texture not in self._textures:
            first = starts([level.size // 4 for level in texture.levels]).tolist()
            texels = self._device.allocate(8 * first[-1])
            for level, start in zip(texture.levels, first, strict=False):
                self._device.write(texels, level, 8 * start)
            height, width, _ = texture.levels[0].shape
            record = layouts.records(
                "Texture",
                texels=texels,
                level_start=np.resize(first[:-1], 15),
                level_count=len(texture.levels),
                width=width,
                height=height,
                wrap_u=CONSTANTS[f"WRAP_{texture.wrap[0].upper()}"],
                wrap_v=CONSTANTS[f"WRAP_{texture.wrap[1].upper()}"],
                filter=CONSTANTS[f"FILTER_{texture.filter.upper()}"],
            )
            self._textures[texture] = self._device.upload(record), texels
        return self._textures[texture][0]
