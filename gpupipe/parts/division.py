"""Divides a scene into parts: things that lie close together, and fit a device together."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gpupipe.common import journal
from gpupipe.common.arrays import Array
from gpupipe.devices import layouts
from gpupipe.devices.base import Device
from gpupipe.drawing.draws import LAYERED, DrawList, Edits
from gpupipe.parts.part import Part, Whole
from gpupipe.parts.pieces import Cutter, Piece
from gpupipe.pipeline.resources.materials import shading_features
from gpupipe.scene.graph import Scene
from gpupipe.scene.materials import PBR, Material

_INSTANCE_BYTES = layouts.dtype("Instance").itemsize + layouts.dtype("Placed").itemsize + 64
_TEXEL_BYTES = 11  # Eight, and a third more for the mipmap.


class _Item(NamedTuple):
    piece: Piece
    instances: Array
    center: Array
    nbytes: int


class Division:
    """`parts` take about `budget` bytes each, at most. One that no edit touches stays itself."""

    whole: Whole

    def __init__(self, device: Device, budget: int) -> None:
        self.parts: list[Part] = []
        self.budget, self._cutter = max(budget, 1 << 12), Cutter(device)
        self._draws: DrawList | None = None

    def update(self, scene: Scene) -> bool:
        """Catch up with the scene, and say whether anything has changed."""
        with journal.lock:
            return self._update(scene)

    def _update(self, scene: Scene) -> bool:
        draws = self._draws
        if draws and (draws.is_current(scene) or draws.catch_up(scene) == Edits()):
            return False
        self._draws, draws = None, DrawList(scene)
        self._cutter.measure(draws.meshes, self.budget // 2)
        draws.measure()
        used = draws.materials_in_use()
        features = shading_features(draws, any(mesh.colors is not None for mesh in draws.meshes))
        self.whole = Whole(
            draws.box,
            draws.lights,
            any(isinstance(material, PBR) for material in used),
            any(material.has_glints for material in used),
            features | frozenset(["LAYERS"] * (LAYERED in draws.opacities())),
            draws.triangle_count,
        )
        known = {part.contents: part for part in self.parts}
        parts = self._split(draws, list(self._items(draws)))
        self.parts, self._draws = [known.get(part.contents, part) for part in parts], draws
        return True

    def _items(self, draws: DrawList) -> Iterator[_Item]:
        """Each piece with its instances, or with some of them at a time."""
        order = np.argsort(draws.mesh_index, kind="stable")
        counts = np.bincount(draws.mesh_index, minlength=len(draws.meshes))
        most = max(self.budget // (2 * _INSTANCE_BYTES), 1)
        by_mesh = np.split(order, np.cumsum(counts))
        for mesh, origin, rows in zip(draws.meshes, draws.origins.tolist(), by_mesh, strict=False):
            for piece in self._cutter.pieces(mesh, origin):
                for first in range(0, len(rows), most) if np.isfinite(piece.box).all() else ():
                    some = rows[first : first + most]
                    center = draws.transforms[some[0]] @ (*piece.box.mean(axis=0), 1)
                    yield _Item(piece, some, center, piece.nbytes + _INSTANCE_BYTES * len(some))

    def _split(self, draws: DrawList, items: list[_Item]) -> Iterator[Part]:
        """Halve them across their longest side, as a k-d tree does, until they fit."""
        if not items:
            return
        pieces, instances, centers, sizes = zip(*items, strict=True)
        materials = np.unique(draws.material_index[np.concatenate(instances)])
        textures = _texture_bytes([draws.materials[number] for number in materials])
        # Splitting cannot shrink textures that all share, so it stops well short of single items.
        is_enough = sum(sizes) + textures <= self.budget or (
            len(materials) == 1 and sum(sizes) <= self.budget
        )
        if is_enough or len(items) == 1:
            yield Part(draws, pieces, instances, sum(sizes) + textures)
            return
        places = np.array(centers)
        order = np.argsort(places[:, np.ptp(places, axis=0).argmax()], kind="stable")
        middle = np.searchsorted(np.cumsum(np.array(sizes)[order]), sum(sizes) / 2, "right")
        for half in np.split(order, [max(middle, 1)]):
            yield from self._split(draws, [items[number] for number in half])


def _texture_bytes(materials: list[Material]) -> int:
    textures = (texture for material in materials for texture in material.textures.values())
    return _TEXEL_BYTES * sum({one.image: one.texel_count for one in textures}.values())
