"""The ladder's scenes. No one way of sharing out the work is best on all three."""

import colorsys
import math

import numpy as np

from gpupipe.scene import shapes
from gpupipe.scene.camera import Camera
from gpupipe.scene.graph import Scene
from gpupipe.scene.materials import BlinnPhong
from gpupipe.scene.shapes import transform

_COLUMNS, _ROWS = 5, 3


def ladder_scenes(triangles: int = 100_000) -> dict[str, tuple[Scene, Camera]]:
    """A room of "large" triangles, balls of about `triangles` "small" ones, and both "mixed"."""
    camera = Camera.perspective((0.8, 0.9, 7.5), (0, 0, 0), fov_y=40)
    large, small, mixed = Scene(), Scene(), Scene()
    for scene in (large, mixed):
        _add_room(scene)
    for scene in (small, mixed):
        _add_balls(scene, triangles)
    return {"large": (large, camera), "small": (small, camera), "mixed": (mixed, camera)}


def _add_room(scene: Scene) -> None:
    scene.add(shapes.box(), BlinnPhong("#d8d2c8"), transform((0, 1, 2), scale=(5.5, 3.4, 7)))
    places = [(x, 1, -3) for x in (-3.9, -1.3, 1.3, 3.9)]
    pillars = transform(places, (0, 30, 0), (0.45, 3.4, 0.45))
    scene.add(shapes.box(), BlinnPhong("#7f95b5"), pillars)


def _add_balls(scene: Scene, triangles: int) -> None:
    ball = shapes.sphere(max(2, round(math.sqrt(triangles / (4 * _COLUMNS * _ROWS)))))
    for column, row in np.ndindex(_COLUMNS, _ROWS):
        paint = BlinnPhong(colorsys.hsv_to_rgb((column + row / _ROWS) / _COLUMNS, 0.6, 0.95))
        place = 1.6 * (column - _COLUMNS // 2), 1.5 * (row - _ROWS // 2), 0
        scene.add(ball, paint, transform(place, scale=0.68))
