"""Textures on the device."""

import weakref

import numpy as np

from gpupipe.common.arrays import starts
from gpupipe.devices import layouts
from gpupipe.devices.base import Buffer, Device
from gpupipe.devices.layouts import CONSTANTS
from gpupipe.scene.texture import Mipmap, Texture


class TextureStore:
    """Each image is uploaded once, however many textures share it, and is freed with them."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._texels: weakref.WeakKeyDictionary[Mipmap, Buffer] = weakref.WeakKeyDictionary()
        self._structs: weakref.WeakKeyDictionary[Texture, dict[bool, Buffer]] = (
            weakref.WeakKeyDictionary()
        )

    def address(self, texture: Texture, holds_color: bool) -> int:
        """Where its Texture struct is."""
        structs = self._structs.setdefault(texture, {})
        if holds_color not in structs:
            mipmap = texture.mipmap(holds_color)
            first = starts([level.size // 4 for level in mipmap.levels]).tolist()
            if mipmap not in self._texels:
                self._texels[mipmap] = self._device.allocate(
                    8 * (first[-1] + 1)
                )  # A CPU reads pairs.
                for level, start in zip(mipmap.levels, first, strict=False):
                    self._device.write(self._texels[mipmap], level, 8 * start)
            height, width, _ = mipmap.levels[0].shape
            record = layouts.records(
                "Texture",
                texels=self._texels[mipmap],
                level_start=np.resize(first[:-1], 32),
                level_count=len(mipmap.levels) if texture.is_mipmapped else 1,
                width=width,
                height=height,
                wrap_u=CONSTANTS[f"WRAP_{texture.wrap[0].upper()}"],
                wrap_v=CONSTANTS[f"WRAP_{texture.wrap[1].upper()}"],
                filter=CONSTANTS[f"FILTER_{texture.filter.upper()}"],
                uv_set=texture.uv_set,
                transform=texture.transform.ravel(),
            )
            structs[holds_color] = self._device.upload(record)
        return structs[holds_color].address
