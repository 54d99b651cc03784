"""The NumPy stages one at a time, for gp.stages."""

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.reference import blend, raster, vertex
from gpupipe.reference.picture import Picture, chunks


class ReferenceStages:
    """Has the methods of `KernelStages`."""

    xp = np

    def __init__(self, picture: Picture) -> None:
        self._picture, self._width = picture, picture.settings.size[0]

    def vertex(self, positions: Array, instance: Array, triangles: Array) -> tuple[Array, Array]:
        placed = self._picture.placed
        clip, sides = np.empty_like(positions), np.empty(len(triangles), np.uint8)
        for part in chunks(len(positions)):
            clip[part] = vertex.to_clip(placed, instance[part], positions[part].T).T
        for part in chunks(len(triangles)):
            corners = triangles[part]
            sides[part] = vertex.allowed_sides(
                placed, instance[corners[:, 0]], positions[corners].T
            )
        return clip, sides

    def raster(
        self, clip: Array, triangles: Array, sides: Array, is_layered: Array
    ) -> tuple[Array, Array, Array]:
        buffer = raster.VisibilityBuffer(self._picture.view, self._picture.settings.size)
        for part in chunks(len(triangles)):
            ids = np.arange(part.start, part.stop)
            buffer.draw(clip[triangles[part]].T, sides[part], ids, is_layered[part])
        return buffer.contents()

    def fragment(self, x: Array, y: Array, instance: Array, row: Array) -> Array:
        ids = self._picture.geometry.first_id[instance] + row
        return self._picture.shade(y * self._width + x, ids.astype(np.uint64))

    def blend(self, x: Array, y: Array, depth_bits: Array, ids: Array, colors: Array) -> Array:
        settings, pixel = self._picture.settings, y * self._width + x
        key = depth_bits.astype(np.uint64) << raster.ID_BITS | ids.astype(np.uint64)
        image = blend.composite(
            self._width * settings.size[1], pixel, colors, blend.sort_layers(pixel, key, colors)
        )
        return blend.finish(settings, image, self._picture.has_glints)[0]["color"].reshape(
            settings.shape("color")
        )
