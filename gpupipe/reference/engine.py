"""Draws frames with NumPy: the four stages in turn, on chunks of bounded size."""

import platform
from collections.abc import Iterator

import numpy as np

from gpupipe.errors import ArgumentError
from gpupipe.reference import blend, fragment, raster, vertex
from gpupipe.reference.geometry import Geometry
from gpupipe.reference.surface import Surface
from gpupipe.scene.arrays import Array
from gpupipe.scene.camera import Camera
from gpupipe.scene.draws import DrawList
from gpupipe.scene.graph import Scene
from gpupipe.scene.settings import OUTPUTS, Report, Result, Settings
from gpupipe.scene.view import View, make_view
from gpupipe.stopwatch import Stopwatch, shortest_time

_CHUNK = 1 << 15  # Triangles or fragments: few enough for their arrays to stay in the cache.


def chunks(count: int) -> list[slice]:
    """Slices that cover `count` items."""
    return [slice(first, min(first + _CHUNK, count)) for first in range(0, count, _CHUNK)]


class ReferenceEngine:
    """The numpy backend."""

    backend = "numpy"
    hardware = f"NumPy {np.__version__} on {platform.machine()}, 1 thread"

    def __init__(self, settings: Settings) -> None:
        self.settings, self.stopwatch = settings, Stopwatch()
        self.reset()

    def reset(self) -> None:
        """Forget the scene."""
        self._geometry: Geometry | None = None

    def see(self, scene: Scene, camera: Camera) -> View:
        """Gather the scene's arrays, and place its instances before the camera."""
        if self._geometry is None or not self._geometry.draws.is_current(scene):
            self._geometry = None
            with self.stopwatch.time("prepare"):
                draws = DrawList(scene)
                if draws.triangle_count > raster.ID_MASK:
                    raise ArgumentError(
                        f"the numpy backend draws at most {raster.ID_MASK:,} triangles, "
                        f"not {draws.triangle_count:,}: use cpu or cuda"
                    )
                draws.measure()
                self._geometry = Geometry(draws)
        self.geometry, self.draws = self._geometry, self._geometry.draws
        self.view = make_view(camera, self.settings.size, self.draws.box)
        self.placed = vertex.place_instances(self.draws, self.view)
        return self.view

    @np.errstate(all="ignore")  # Users' NaNs and infinities flow through, and draw nothing.
    def render(self, scene: Scene, camera: Camera) -> Result:
        """Draw one frame."""
        self.see(scene, camera)
        settings, clock = self.settings, Stopwatch()
        buffer = raster.VisibilityBuffer(self.view, settings.size)
        is_layered = self.draws.per_instance(lambda m: m.effective_alpha_mode != "opaque")
        for part in chunks(self.draws.triangle_count):
            with clock.time("vertex"):
                ids = np.arange(part.start, part.stop)
                instance, row = self.geometry.locate(ids)
                corners = self.geometry.positions.take(
                    self.geometry.vertices(instance, row), axis=1
                )
                clip = vertex.to_clip(self.placed, instance, corners)
                sides = vertex.allowed_sides(self.placed, instance, corners)
            with clock.time("raster"):
                buffer.draw(clip, sides, ids, is_layered[instance])
        with clock.time("raster"):
            pixel, key = raster.survivors(self.view, *buffer.contents())
        with clock.time("fragment"):
            colors = self.shade(pixel, key)
        with clock.time("blend"):
            layers = blend.sort_layers(pixel, key, colors)
            image = blend.composite(settings, pixel, colors, layers)
            flat = blend.finish(settings, image)
        with clock.time("fragment"):
            flat |= self._describe(pixel[layers[0]], key[layers[0]])

        covered = int(np.count_nonzero(image[:, 3] > 0))
        stats = {"triangles": self.draws.triangle_count, "covered_pixels": covered}
        report = Report([(stage, stage, ms) for stage, ms in clock.take().items()], stats)
        arrays = {name: flat[name].reshape(settings.shape(name)) for name in settings.outputs}
        return Result(arrays, np.asarray, covered == 0, lambda: report)

    def shade(self, pixel: Array, key: Array) -> Array:
        """(N,4): the Fragment stage."""
        colors = np.zeros((len(pixel), 4), np.float32)
        for part, surface in self._surfaces(pixel, key):
            colors[part] = fragment.shade(self.draws, self.view, surface).T
        return colors

    def measure_bandwidth(self) -> float:
        """Bytes read and written in a second, by a copy that is far larger than any cache."""
        source, target = np.ones((2, 1 << 28), np.uint8)
        return 2 * source.nbytes / shortest_time(lambda: np.copyto(target, source))

    def _describe(self, pixel: Array, key: Array) -> dict[str, Array]:
        """The outputs other than colour, from each pixel's nearest fragment."""
        width, height = self.settings.size
        wanted = set(self.settings.outputs) - {"color", "linear"}
        flat = {
            name: np.full(
                (width * height, *OUTPUTS[name].channels),
                -name.endswith("_id"),
                OUTPUTS[name].dtype,
            )
            for name in wanted
        }
        if "depth" in wanted:
            flat["depth"][pixel] = raster.DepthRule(self.view).depth(key >> raster.ID_BITS)
        for part, surface in self._surfaces(pixel, key) if wanted - {"depth"} else ():
            found = {
                "object_id": surface.instance,
                "triangle_id": surface.row,
                "barycentric": surface.weights,
            }
            if "normal" in wanted:
                is_flat = fragment.Materials(self.draws, surface.instance).is_flat
                found["normal"] = surface.normals_at(surface.weights, is_flat)
            for name in wanted & found.keys():
                flat[name][pixel[part]] = found[name].T
        return flat

    def _surfaces(self, pixel: Array, key: Array) -> Iterator[tuple[slice, Surface]]:
        for part in chunks(len(pixel)):
            y, x = np.divmod(pixel[part], self.settings.size[0])
            ids = (key[part] & raster.ID_MASK).astype(np.int64)
            yield part, Surface(self.geometry, self.placed, self.view, x, y, ids)
