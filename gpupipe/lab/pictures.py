"""Pictures of what went on inside a frame. Each has its numbers in `values`.

They take a frame with any outputs, as long as its scene has not been edited since.
"""

import numpy as np

from gpupipe.common.arrays import Array, choice, starts
from gpupipe.errors import ArgumentError
from gpupipe.lab.figures import Map, Regions, show
from gpupipe.lab.funnel import Funnel, count_steps
from gpupipe.maths.subpixels import SUBPIXELS
from gpupipe.pipeline.engine import KernelEngine
from gpupipe.pipeline.tuning import TUNINGS, Tuning
from gpupipe.reference import raster, texture
from gpupipe.reference.maps import Coordinates
from gpupipe.reference.picture import Picture
from gpupipe.reference.screen import all_fragments
from gpupipe.renderer.frame import Frame
from gpupipe.renderer.inspector import FrameInspector
from gpupipe.scene.materials import TEXTURE_SLOTS

__all__ = ["clusters", "depth", "funnel", "mip_levels", "overdraw", "show", "tiers"]

SMALL, MEDIUM, LARGE, CLIPPED, SPRITE = range(5)
_SMALL_EXTENT = 64 * SUBPIXELS  # As in kernels/raster/raster.cuh.
MAX_TRIANGLES = 1 << 28  # For the pictures that go through every triangle in NumPy.


def depth(frame: Frame) -> Map:
    """The distance along the view axis of the nearest surface, at each pixel of `frame`."""
    distance = frame.depth if "depth" in _checked(frame).outputs else frame.inspector().nearest[1]
    return Map("Depth", np.where(distance > 0, distance, np.nan), "scene units", "viridis_r")


@np.errstate(all="ignore")
def overdraw(frame: Frame) -> Map:
    """How many fragments lie at each pixel's centre in `frame`, hidden or not, with no culling."""
    picture = whole_picture(frame)
    width, height = picture.settings.size
    counts = np.zeros(width * height, np.int32)
    for pixel, _ in all_fragments(picture):
        np.add.at(counts, pixel, np.int32(1))
    return Map("Overdraw", counts.reshape(height, width), "fragments", "magma", is_stepped=True)


def clusters(frame: Frame) -> Regions:
    """The meshlet of each triangle that shows in `frame`, numbered through all instances."""
    inspector = _checked(frame).inspector()
    if not isinstance(inspector.engine, KernelEngine):
        raise ArgumentError("the numpy backend makes no meshlets: render with cpu, cuda or simt")
    store, draws = inspector.engine.tables.geometry, inspector.picture.draws
    by_mesh = [
        store.read_meshlets(mesh) if mesh.triangle_count else np.zeros(0, np.uint32)
        for mesh in draws.meshes
    ]
    counts = np.array([len(np.unique(numbers)) for numbers in by_mesh], np.int64)
    pixel, ids = _visible(inspector)
    instance, row = inspector.picture.geometry.locate(ids)
    triangle = inspector.picture.geometry.first_triangle[draws.mesh_index[instance]] + row
    own = np.concatenate([np.zeros(0, np.int64), *by_mesh])[triangle]
    numbers = starts(counts[draws.mesh_index])[instance] + own
    return Regions("Clusters", _image(inspector, pixel, numbers, -1))


@np.errstate(all="ignore")
def tiers(frame: Frame, backend: str | None = None) -> Regions:
    """Who draws each triangle that shows in `frame`: by its own limits, or another `backend`'s."""
    inspector = _checked(frame).inspector()
    if backend is None and not isinstance(inspector.engine, KernelEngine):
        raise ArgumentError("the numpy backend has no tiers: give backend='cuda' to see a GPU's")
    tuning = TUNINGS[choice(backend or frame.backend, "backend", TUNINGS)]
    pixel, ids = _visible(inspector)
    distinct, which = np.unique(ids, return_inverse=True)
    found = tiers_of(inspector.picture, distinct, tuning)
    small, medium = tuning.small_pixels, tuning.medium_limit(inspector.nearest[0].size)
    names = [
        f"small, up to {small:,} pixels: a thread",
        f"medium, up to {medium:,}: a warp",
        "large: tiles",
        "clipped: tiles",
        "points and lines",
    ]
    colors = ["#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#555555"]  # Okabe and Ito's.
    legend = list(zip(names, colors, strict=True))[: max(found.max(initial=0), LARGE) + 1]
    return Regions("Size tiers", _image(inspector, pixel, found[which], -1), legend)


def tiers_of(picture: Picture, ids: Array, tuning: Tuning) -> Array:
    """Each triangle's tier, by the size of its rectangle. The twin of kernels/raster/raster.cuh."""
    settings, rule = picture.settings, raster.DepthRule(picture.view)
    instance, clip, _ = picture.transform(ids)
    reach = np.abs(settings.offsets).max() * SUBPIXELS // 16
    pixels, extent = np.ones(len(ids), np.int64), np.zeros(len(ids), np.int64)
    for along, side in zip(raster.snap(rule, clip)[:2], settings.size, strict=True):
        low, high = along.min(axis=0), along.max(axis=0)
        pixels *= raster.first_pixel(high + reach, side) - raster.first_pixel(low - reach, side)
        extent = np.maximum(extent, high - low)
    tests = {
        SPRITE: picture.draws.is_sprite[instance],
        CLIPPED: ~raster.is_inside(rule, clip).all(axis=0),
        SMALL: (pixels <= tuning.small_pixels) & (extent <= _SMALL_EXTENT),
        MEDIUM: pixels <= tuning.medium_limit(settings.size[0] * settings.size[1]),
    }
    return np.select(list(tests.values()), list(tests), LARGE)


@np.errstate(all="ignore")
def mip_levels(frame: Frame, slot: str = "texture") -> Map:
    """The mip level that each pixel of `frame` reads of the texture in `slot`: 0 is the finest."""
    holds_color = TEXTURE_SLOTS[choice(slot, "slot", TEXTURE_SLOTS)]
    inspector = _checked(frame).inspector()
    picture, (pixel, ids) = inspector.picture, _visible(inspector)
    numbers = picture.draws.material_index[picture.geometry.locate(ids)[0]]
    found, coarsest = np.full(len(pixel), np.nan), 1
    for number in np.unique(numbers):
        material, alike = picture.draws.materials[number], np.flatnonzero(numbers == number)
        if (image := material.textures.get(slot)) is None:
            continue
        is_opaque = material.effective_alpha_mode == "opaque"
        step = inspector.settings.texture_step if is_opaque else SUBPIXELS
        levels = texture.levels_of(image, holds_color)
        coarsest = max(coarsest, len(levels) - 1)
        for part, surface in picture.surfaces(pixel[alike], ids[alike]):
            at = Coordinates(surface, image.uv_set, step)
            found[alike[part]] = texture.plan_lookup(image, levels, at.across, at.down)[0]
    image_of_levels = _image(inspector, pixel, found, np.nan)
    return Map("Mip levels", image_of_levels, "level", "turbo", limits=(0, coarsest))


@np.errstate(all="ignore")
def funnel(frame: Frame) -> Funnel:
    """How many of the triangles of `frame` each rule leaves, and what the kernels counted."""
    return Funnel(count_steps(whole_picture(frame)), frame.stats)


def whole_picture(frame: Frame) -> Picture:
    """The reference's picture of a frame, for going through all of its triangles."""
    picture = _checked(frame).inspector().picture
    if picture.draws.triangle_count > MAX_TRIANGLES:
        raise ArgumentError(
            f"this goes through every triangle in NumPy, and takes at most {MAX_TRIANGLES:,}, not "
            f"{picture.draws.triangle_count:,}: render part of the scene, or read frame.stats"
        )
    return picture


def _checked(frame: Frame) -> Frame:
    if not isinstance(frame, Frame):
        raise ArgumentError(f"give a frame, as gp.render(scene) makes, not {type(frame).__name__}")
    return frame


def _visible(inspector: FrameInspector) -> tuple[Array, Array]:
    """The pixels that show a triangle, and its id at each."""
    ids = inspector.nearest[0].ravel()
    return np.flatnonzero(ids >= 0), ids[ids >= 0]


def _image(inspector: FrameInspector, pixel: Array, values: Array, elsewhere: float) -> Array:
    image = np.full(inspector.settings.size[::-1], elsewhere)
    image.flat[pixel] = values
    return image
