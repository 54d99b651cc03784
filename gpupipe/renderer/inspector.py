"""Goes over a finished frame again, to recover what the renderer had no time to write down.

Coverage and depth are the same bit for bit on every backend, so the reference works them out.
Colours come from the frame's own backend, which alone can run users' shaders.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from gpupipe.common.arrays import Array, to_host
from gpupipe.errors import ArgumentError
from gpupipe.pipeline.arrays import KernelStages
from gpupipe.pipeline.engine import KernelEngine
from gpupipe.pipeline.resources.deform import Deformer
from gpupipe.pipeline.resources.shaders import UniformStore
from gpupipe.pipeline.resources.textures import TextureStore
from gpupipe.reference.explain import explain
from gpupipe.reference.explanation import Explanation
from gpupipe.reference.geometry import Geometry
from gpupipe.reference.lights import Lighting
from gpupipe.reference.picture import Picture
from gpupipe.renderer.engines import open_engine
from gpupipe.renderer.source import FrameSource
from gpupipe.scene.mesh import Mesh
from gpupipe.scene.shader import ShadedMesh

_OUTPUTS = ("color", "linear", "depth", "object_id", "triangle_id")


class FrameInspector:
    """`picture` is the reference's view of the frame. `engine` is a new one of the frame's kind."""

    @np.errstate(all="ignore")
    def __init__(self, source: FrameSource, backend: str) -> None:
        self.source, self.settings = source, replace(source.settings, outputs=_OUTPUTS)
        self.engine = engine = open_engine(backend, self.settings)
        if not isinstance(engine, KernelEngine):
            self.picture = engine.picture(source.scene, source.camera)
            return
        engine.see(source.scene, source.camera)
        draws = engine.tables.draws
        geometry = Geometry(draws, [_positions_drawn(engine, mesh) for mesh in draws.meshes])
        unused = Lighting(draws.lights, None, {})
        self.picture = Picture(geometry, unused, source.camera, self.settings)

    @np.errstate(all="ignore")
    def explain(self, x: int, y: int) -> Explanation:
        """See `Frame.explain`."""
        width, height = self.settings.size
        if not all(isinstance(value, int | np.integer) for value in (x, y)):
            raise ArgumentError(f"x and y must be whole numbers, not {x!r:.30} and {y!r:.30}")
        if not (0 <= x < width and 0 <= y < height):
            raise ArgumentError(
                f"there is no pixel ({x}, {y}): x is the column, from 0 to {width - 1}, "
                f"and y is the row, from 0 to {height - 1}"
            )
        return explain(self.picture, self.source.camera, self.shade, int(x), int(y))

    def shade(self, pixel: Array, ids: Array, sample: int = -1) -> Array:
        """(N,2,3): the Fragment stage, at the pixels' centres or at one of their samples."""
        if not len(ids):
            return np.zeros((0, 2, 3), np.float32)
        if not isinstance(self.engine, KernelEngine):
            offset = self.settings.offsets[sample] if sample >= 0 else (0, 0)
            return self.picture.shade(pixel, ids.astype(np.uint64), offset)
        y, x = np.divmod(pixel, self.settings.size[0])
        stages = KernelStages(self.engine, self.picture.view)
        x, y, instance, row = map(stages.xp.asarray, (x, y, *self.picture.geometry.locate(ids)))
        return to_host(stages.fragment(x, y, instance, row, sample))

    @cached_property
    def nearest(self) -> tuple[Array, Array]:
        """(H,W) twice: the id of the triangle at each pixel's centre or -1, and its depth."""
        result = self.engine.render(self.source.scene, self.source.camera)
        depth, instance, row = (result.to_host(result.arrays[name]) for name in _OUTPUTS[2:])
        return np.where(instance < 0, -1, self.picture.geometry.first_id[instance] + row), depth


def _positions_drawn(engine: KernelEngine, mesh: Mesh) -> Array:
    """A mesh's positions after any vertex shader."""
    if not (isinstance(mesh, ShadedMesh) and mesh.triangle_count):
        positions: Array = mesh.positions
        return positions
    device = engine.device
    uniforms = UniformStore(device, TextureStore(device))
    moved = Deformer(device, uniforms).run(mesh)["positions"]
    return device.read(moved, np.float32, 3 * mesh.vertex_count).reshape(-1, 3)
