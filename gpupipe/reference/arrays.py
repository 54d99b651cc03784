"""The NumPy stages one at a time, for gp.stages."""

import numpy as np

from gpupipe.reference import blend, raster, vertex
from gpupipe.reference.engine import ReferenceEngine, chunks
from gpupipe.scene.arrays import Array


class ReferenceStages:
    """Has the methods of `KernelStages`."""

    def __init__(self, engine: ReferenceEngine) -> None:
        self._engine, self._width = engine, engine.settings.size[0]

    def vertex(self, positions: Array, instance: Array, triangles: Array) -> tuple[Array, Array]:
        placed = self._engine.placed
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
        buffer = raster.VisibilityBuffer(self._engine.view, self._engine.settings.size)
        for part in chunks(len(triangles)):
            ids = np.arange(part.start, part.stop)
            buffer.draw(clip[triangles[part]].T, sides[part], ids, is_layered[part])
        return buffer.contents()

    def fragment(self, x: Array, y: Array, instance: Array, row: Array) -> Array:
        ids = self._engine.geometry.first_id[instance] + row
        return self._engine.shade(y * self._width + x, ids.astype(np.uint64))

    def blend(self, x: Array, y: Array, depth_bits: Array, ids: Array, colors: Array) -> Array:
        settings, pixel = self._engine.settings, y * self._width + x
        key = depth_bits.astype(np.uint64) << raster.ID_BITS | ids.astype(np.uint64)
        image = blend.composite(settings, pixel, colors, blend.sort_layers(pixel, key, colors))
        return blend.finish(settings, image)["color"].reshape(settings.shape("color"))
