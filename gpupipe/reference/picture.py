"""One frame in NumPy: the four stages in turn, on chunks of bounded size."""

from collections.abc import Iterator

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.common.stopwatch import Stopwatch
from gpupipe.drawing.lens import lens_of
from gpupipe.drawing.settings import OUTPUTS, Settings
from gpupipe.drawing.view import make_view
from gpupipe.maths.subpixels import SUBPIXELS
from gpupipe.reference import blend, fragment, raster, sprites, vertex
from gpupipe.reference.geometry import Geometry
from gpupipe.reference.lens import LensSamples
from gpupipe.reference.lights import Lighting
from gpupipe.reference.surface import Surface
from gpupipe.scene.camera import Camera

_CHUNK = 1 << 15  # Triangles or fragments: few enough for their arrays to stay in the cache.


def chunks(count: int) -> list[slice]:
    """Slices that cover `count` items."""
    return [slice(first, min(first + _CHUNK, count)) for first in range(0, count, _CHUNK)]


class Picture:
    """One camera's frame of one scene."""

    def __init__(
        self, geometry: Geometry, lighting: Lighting, camera: Camera, settings: Settings
    ) -> None:
        self.geometry, self.lighting, self.settings = geometry, lighting, settings
        self.draws, self.clock = geometry.draws, Stopwatch()
        self.view = make_view(camera, settings.size, self.draws.box)
        self._lens = lens_of(camera, settings.size)
        self._lens_samples: dict[tuple[int, int], LensSamples] = {}
        self.placed = vertex.place_instances(self.draws, self.view, settings.is_shadow)
        self.is_layered = self.draws.per_instance(lambda material: material.is_layered)
        blocks_light = self.draws.per_instance(lambda material: material.blocks_light)
        self._is_drawn = blocks_light & ~self.draws.is_sprite | (not settings.is_shadow)

    def draw(self) -> tuple[dict[str, Array], int]:
        """The outputs, and how many pixels show something. Each sample is an image of its own."""
        settings = self.settings
        flat: dict[str, Array] = {}
        sums = np.zeros((settings.size[0] * settings.size[1], 2, 3), np.float32)
        for plane, offset in enumerate(settings.offsets):
            pixel, key = self.rasterize(offset)
            with self.clock.time("fragment"):
                colors = self.shade(pixel, key, offset if settings.supersample else (0, 0))
            with self.clock.time("blend"):
                layers = blend.sort_layers(pixel, key, colors)
                if plane < settings.samples:
                    sums += blend.composite(len(sums), pixel, colors, layers) / settings.samples
        covered = len(layers[0])
        if settings.needs_color:
            with self.clock.time("blend"):
                flat, covered = blend.finish(settings, sums, self.has_glints)
        with self.clock.time("fragment"):
            flat |= self._describe(pixel[layers[0]], key[layers[0]])
        return {
            name: flat[name].reshape(settings.shape(name)) for name in settings.outputs
        }, covered

    @property
    def has_glints(self) -> bool:
        """Whether any material can add more light than it hides."""
        return any(material.has_glints for material in self.draws.materials)

    def shade(self, pixel: Array, key: Array, offset: tuple[int, int] = (0, 0)) -> Array:
        """(N,2,3): the Fragment stage, one material at a time."""
        colors = np.zeros((len(pixel), 2, 3), np.float32)
        ids = raster.ids_of(key)
        numbers = self.draws.material_index[self.geometry.locate(ids)[0]]
        order = np.argsort(numbers, kind="stable")
        for alike in (
            np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1) if len(order) else ()
        ):
            material = self.draws.materials[numbers[alike[0]]]
            if self.settings.needs_color or material.is_layered:
                for part, surface in self.surfaces(pixel[alike], ids[alike], offset):
                    shaded = fragment.shade(
                        self.lighting, self.view, self.settings, material, surface
                    )
                    colors[alike[part]] = shaded.transpose(2, 0, 1)
        return colors

    def rasterize(self, offset: tuple[int, int]) -> tuple[Array, Array]:
        """Vertex and Raster for the samples at this offset. Gives the fragments that may show."""
        buffer = raster.VisibilityBuffer(
            self.view, self.settings.size, offset, self._behind_lens(offset)
        )
        for part in chunks(self.draws.triangle_count):
            self.submit(buffer, np.arange(part.start, part.stop))
        with self.clock.time("raster"):
            return raster.survivors(self.view, *buffer.contents(), self.settings.background.depth)

    def transform(self, ids: Array) -> tuple[Array, Array, Array]:
        """The Vertex stage: each triangle's instance, (3,3,N) clip space, and allowed sides."""
        geometry = self.geometry
        instance, row = geometry.locate(ids)
        corners = geometry.positions.take(geometry.vertices(instance, row), axis=1)
        clip = vertex.to_clip(self.placed, instance, corners)
        return instance, clip, vertex.allowed_sides(self.placed, instance, corners)

    def submit(self, buffer: raster.VisibilityBuffer, ids: Array) -> None:
        """Transform these triangles, points and lines, and draw them into a buffer."""
        with self.clock.time("vertex"):
            instance, clip, sides = self.transform(ids)
        with self.clock.time("raster"):
            is_sprite, is_layered = self.draws.is_sprite[instance], self.is_layered[instance]
            sides = sides * self._is_drawn[instance]
            buffer.draw(clip, sides * ~is_sprite, ids, is_layered)
            if len(at := np.flatnonzero(is_sprite & (sides != 0))):
                sprite = self.geometry.sprite_of(instance[at])
                snapped, source = sprites.widen(self.view, clip[..., at], sprite)
                at = at[source]
                buffer.draw_snapped(snapped, sides[at], ids[at], is_layered[at])

    def _behind_lens(self, offset: tuple[int, int]) -> LensSamples | None:
        if self._lens and offset not in self._lens_samples:
            self._lens_samples[offset] = LensSamples(self._lens, self.settings.size, offset)
        return self._lens_samples.get(offset)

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
            if self.settings.background.depth is not None:
                flat["depth"][:] = self.settings.background.depth.ravel()
            flat["depth"][pixel] = raster.DepthRule(self.view).depth(key >> raster.ID_BITS)
        is_flat = self.draws.per_instance(
            lambda material: getattr(material, "shading", "") == "flat"
        )
        ids = raster.ids_of(key)
        for part, surface in self.surfaces(pixel, ids) if wanted - {"depth"} else ():
            found = {
                "object_id": surface.instance,
                "triangle_id": surface.row,
                "barycentric": surface.weights,
            }
            if "normal" in wanted:
                found["normal"] = (
                    surface.normals_at(surface.weights, is_flat[surface.instance])
                    * surface.takes_light
                )
            for name in wanted & found.keys():
                flat[name][pixel[part]] = found[name].T
        return flat

    def surfaces(
        self, pixel: Array, ids: Array, offset: tuple[int, int] = (0, 0)
    ) -> Iterator[tuple[slice, Surface]]:
        """The points that these fragments show, a chunk at a time."""
        for part in chunks(len(pixel)):
            y, x = np.divmod(pixel[part], self.settings.size[0])
            if lens := self._behind_lens(offset):
                subpixel = lens.places[:, pixel[part]]
            else:
                subpixel = (np.array([x, y]) + 0.5 + np.c_[list(offset)] / 16) * SUBPIXELS
            yield (
                part,
                Surface(
                    self.geometry,
                    self.placed,
                    self.view,
                    subpixel.astype(np.float32),
                    ids[part],
                    self.settings.samples > 1,
                ),
            )
