"""The painter's algorithm, which the z-buffer replaced, and a scene that it cannot paint."""

from dataclasses import dataclass, field

import numpy as np

from gpupipe.common.arrays import Array, number
from gpupipe.errors import ArgumentError
from gpupipe.lab.figures import Colors
from gpupipe.lab.pictures import whole_picture
from gpupipe.reference import blend
from gpupipe.reference.picture import Picture
from gpupipe.reference.raster import ID_BITS
from gpupipe.reference.screen import all_fragments, id_chunks
from gpupipe.renderer.frame import Frame
from gpupipe.scene.camera import Camera
from gpupipe.scene.graph import Scene
from gpupipe.scene.materials import Unlit
from gpupipe.scene.mesh import Mesh
from gpupipe.scene.shapes import transform


@dataclass(eq=False)
class Painting(Colors):
    """`color` and the ids are as a frame's. `order` numbers triangles through all instances."""

    object_id: Array = field(repr=False)
    triangle_id: Array = field(repr=False)
    order: Array = field(repr=False)  # The triangles that were painted, first to last.


@np.errstate(all="ignore")
def paint(frame: Frame, order: Array | None = None, stop: int | None = None) -> Painting:
    """The scene of `frame` with no depth test: each triangle covers those painted before it.

    The farthest goes first, unless you give an `order` of your own. `stop` ends the work after that
    many triangles. Coverage and shading are the frame's own, at the pixels' centres.
    """
    picture = whole_picture(frame)
    count, (width, height) = picture.draws.triangle_count, picture.settings.size
    if picture.settings.background.depth is not None:
        raise ArgumentError("a painter cannot test against a frame's depth: use its color instead")
    order = far_to_near(picture) if order is None else _checked_order(order, count)
    order = order[: count if stop is None else int(number(stop, "stop"))]
    turn = np.full(count, -1)
    turn[order] = np.arange(len(order))

    # Painting in order leaves, in each pixel, the last opaque stroke and whatever came after it.
    last_opaque = np.zeros(width * height, np.int64)
    strokes = [np.zeros((2, 0), np.int64)]
    for pixel, ids in all_fragments(picture):
        is_opaque = ~picture.is_layered[picture.geometry.locate(ids)[0]]
        np.maximum.at(last_opaque, pixel[is_opaque], turn[ids[is_opaque]])
        strokes.append(np.array([pixel, ids])[:, turn[ids] >= last_opaque[pixel]])
    pixel, ids = np.concatenate(strokes, axis=1)
    pixel, ids = (values[turn[ids] >= last_opaque[pixel]] for values in (pixel, ids))

    # The Blend stage sorts by key. Where a key has its depth, these have their turn.
    colors = frame.inspector().shade(pixel, ids)
    key = (count - turn[ids]) << ID_BITS | ids
    layers = blend.sort_layers(pixel, key, colors)
    image = blend.composite(width * height, pixel, colors, layers)
    color = blend.finish(picture.settings, image, picture.has_glints)[0]["color"]
    on_top = np.full((2, width * height), -1, np.int32)
    on_top[:, pixel[layers[0]]] = picture.geometry.locate(ids[layers[0]])
    object_id, triangle_id = on_top.reshape(2, height, width)
    color = color.reshape(height, width, 4)
    return Painting("The painter's algorithm", color, object_id, triangle_id, order)


def far_to_near(picture: Picture) -> Array:
    """The triangles of `picture` by their centres' depth. Of equals, the first is painted last."""
    depths = [picture.transform(ids)[1][2].mean(axis=0) for ids in id_chunks(picture)]
    return np.argsort(np.concatenate([[], *depths]), kind="stable")[::-1]


def cycle() -> tuple[Scene, Camera]:
    """Three triangles, each with its tip over the next one's base, and a camera that faces them."""
    blade = Mesh([(-1.2, -0.12, -0.3), (-1.2, -0.8, -0.3), (1.5, -0.42, 0.3)], [(0, 1, 2)])
    scene = Scene()
    for turn, name in enumerate(("tomato", "gold", "steelblue")):
        scene.add(blade, Unlit(name), transform(rotate=(0, 0, 120 * turn)), name)
    return scene, Camera.perspective((0, 0.1, 6), (0, 0.1, 0), fov_y=32)


def _checked_order(order: Array, count: int) -> Array:
    order = np.asarray(order)
    is_valid = (
        order.ndim == 1 and order.dtype.kind in "iu" and ((order >= 0) & (order < count)).all()
    )
    if not is_valid or len(np.unique(order)) < len(order):
        raise ArgumentError(
            f"order must list triangles by their numbers, from 0 to {count - 1}, each at most once"
        )
    return order
