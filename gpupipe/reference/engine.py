"""The numpy backend: keeps a scene's arrays and shadow maps from frame to frame."""

import platform
from collections.abc import Sequence

import numpy as np

from gpupipe.common import journal
from gpupipe.common.stopwatch import Stopwatch, shortest_time
from gpupipe.drawing.draws import DrawList
from gpupipe.drawing.settings import OUTPUTS, Drawn, Report, Result, Settings
from gpupipe.errors import ArgumentError, BackendError
from gpupipe.reference import raster
from gpupipe.reference.geometry import Geometry
from gpupipe.reference.lights import Lighting
from gpupipe.reference.picture import Picture
from gpupipe.scene.camera import Camera
from gpupipe.scene.graph import Scene
from gpupipe.scene.materials import PBR


class ReferenceEngine:
    """The numpy backend."""

    backend = "numpy"
    hardware = f"NumPy {np.__version__} on {platform.machine()}, 1 thread"

    def __init__(self, settings: Settings) -> None:
        if settings.memory_limit:
            raise BackendError(
                "the numpy backend cannot keep to a memory_limit: use cpu or cuda, or leave it out"
            )
        self.settings, self.stopwatch = settings, Stopwatch()
        self.reset()

    def sibling(self, settings: Settings) -> "ReferenceEngine":
        """An engine for other settings."""
        return ReferenceEngine(settings)

    def reset(self) -> None:
        """Forget the scene."""
        self._scene: tuple[Geometry, Lighting] | None = None

    def picture(self, scene: Scene, camera: Camera, with_shadows: bool = True) -> Picture:
        """A picture that is ready to be drawn."""
        if self._scene is None or not self._scene[0].draws.is_current(scene):
            self._scene = None
            with self.stopwatch.time("prepare"):
                geometry = Geometry(_checked(DrawList(scene)))
            self._scene = (
                geometry,
                self._lighting(geometry, with_shadows and self.settings.needs_color),
            )
        return Picture(*self._scene, camera, self.settings)

    def render(self, scene: Scene, cameras: Camera | Sequence[Camera]) -> Result:
        """Draw one frame, or one for each of some cameras."""
        if isinstance(cameras, Camera):
            return self._draw(scene, cameras)
        shape, drawn = self.settings.shape, []
        arrays = {
            name: np.empty((len(cameras), *shape(name)), OUTPUTS[name].dtype)
            for name in self.settings.outputs
        }
        for number, camera in enumerate(cameras):
            frame = self._draw(scene, camera)
            drawn += frame.drawn
            for name, array in arrays.items():
                array[number] = frame.arrays[name]
        return Result(arrays, np.asarray, drawn)

    @np.errstate(all="ignore")  # Users' NaNs and infinities flow through, and draw nothing.
    def _draw(self, scene: Scene, camera: Camera) -> Result:
        with journal.lock:  # It reads the meshes as it draws.
            picture = self.picture(scene, camera)
            arrays, covered = picture.draw()
        stats = {"triangles": picture.draws.triangle_count, "covered_pixels": covered}
        report = Report([(stage, stage, ms) for stage, ms in picture.clock.take().items()], stats)
        return Result(arrays, np.asarray, [Drawn.one(covered == 0, report)])

    def measure_bandwidth(self) -> float:
        """Bytes read and written in a second, by a copy that is far larger than any cache."""
        source, target = np.ones((2, 1 << 28), np.uint8)
        return 2 * source.nbytes / shortest_time(lambda: np.copyto(target, source))

    def _lighting(self, geometry: Geometry, with_shadows: bool) -> Lighting:
        draws = geometry.draws
        has_pbr = any(isinstance(material, PBR) for material in draws.materials)
        lighting = Lighting(draws.lights, draws.lights.environment(has_pbr), {})
        for shadow in draws.lights.shadows(draws.box) if with_shadows else ():
            with self.stopwatch.time("shadows"):
                settings = Settings.for_shadows(shadow.size)
                faces = [
                    Picture(geometry, lighting, one, settings).draw()[0]["depth"]
                    for one in shadow.cameras
                ]
                lighting.shadows[shadow.light] = shadow, np.array(faces)
        return lighting


def _checked(draws: DrawList) -> DrawList:
    if any(material.shader for material in draws.materials):
        raise BackendError("the numpy backend cannot run CUDA shaders: use cpu, cuda or simt")
    if draws.triangle_count > raster.ID_MASK:
        raise ArgumentError(
            f"the numpy backend draws at most {raster.ID_MASK:,} triangles, "
            f"not {draws.triangle_count:,}: use cpu or cuda"
        )
    draws.measure()
    return draws
