"""The scene of `gpupipe demo`: a golden knot on a plinth, among glass globes and glazed beads."""

from typing import Any

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.scene import shapes
from gpupipe.scene.camera import Camera
from gpupipe.scene.graph import Scene
from gpupipe.scene.lights import EnvironmentLight, PointLight, SpotLight
from gpupipe.scene.materials import PBR, Lambert, Unlit
from gpupipe.scene.mesh import Mesh
from gpupipe.scene.shapes import transform

_NIGHT = "#0e1220"


def demo_scene() -> tuple[Scene, Camera]:
    """The scene, and a camera for it."""
    scene = Scene()
    # Far out, the floor reflects nothing and glows as the night does, so there is no horizon.
    floor = Lambert(texture=_tiles(), emissive=_NIGHT)
    scene.add(shapes.plane(), floor, transform(rotate=(-90, 0, 0), scale=16))

    drum, brass = _drum(), PBR("#e6b873", metallic=1, roughness=0.35)
    stone = PBR("#a8a49e", roughness=0.6)
    for material, radius, top in ((stone, 2.0, 0.16), (brass, 1.68, 0.22), (stone, 1.6, 0.4)):
        scene.add(drum, material, transform(scale=(radius, top, radius)))
    gold = PBR("#ffd282", metallic=1, roughness=0.33)
    scene.add(knot(), gold, transform((0, 1.9, 0), (-10, 2, 0), 0.56))

    ball = shapes.sphere(32)
    _add_beads(scene, ball)
    for x, z, size, color in (
        (-3.5, 0.9, 0.8, "#b4e8ff"),
        (3.6, 0.5, 0.72, "#ffd0b0"),
        (-3.3, -3.6, 0.6, "#dcc8ff"),
        (3.3, -4.0, 0.55, "#c0ffe0"),
    ):
        middle = x, size + 0.1, z
        scene.add(drum, brass, transform((x, 0, z), scale=(0.6 * size, 0.22, 0.6 * size)))
        glass = PBR(color, roughness=0.08, transmission=1)
        scene.add(ball, glass, transform(middle, scale=size))
        scene.add(ball, Unlit(color, casts_shadow=False), transform(middle, scale=0.13 * size))
        scene.add(PointLight(middle, color=color, intensity=2.2, range=5))

    scene.add(_spot((-7, 9, 5), color="#ffe9cf", intensity=620, shadows=True))
    scene.add(_spot((6, 8, -8), color="#7fa8ff", intensity=260))
    scene.add(EnvironmentLight(color="#eef0ff", intensity=0.5))
    return scene, Camera.perspective((0.5, 4.0, 10.6), (0, 1.4, 0), fov_y=29)


def knot(steps: int = 900, sides: int = 96, fluting: float = 0.04) -> Mesh:
    """A trefoil tube of `steps` × `sides` cells, with ribs `fluting` high. Its radius is 3.5."""
    t = np.linspace(0, 2 * np.pi, steps, endpoint=False)[:, None, None]
    around = np.linspace(0, 2 * np.pi, sides, endpoint=False)[None, :, None]

    def path(t: Array) -> Array:
        x, y = np.sin(t) + 2 * np.sin(2 * t), 2 * np.cos(2 * t) - np.cos(t)
        return np.concatenate([x, y, np.sin(3 * t)], axis=-1)

    def unit(v: Array) -> Array:
        return np.asarray(v / np.linalg.norm(v, axis=-1, keepdims=True))

    ahead = unit(path(t + 1e-4) - path(t))
    side = unit(np.cross(ahead, (0, 0, 1)))
    outward = np.cos(around) * side + np.sin(around) * np.cross(side, ahead)
    points = path(t) + outward * (0.48 + fluting * np.cos(6 * around + 30 * t))
    # Closing the tube by index, and not with a second copy of a row, leaves no seam in its normals.
    row, column = np.divmod(shapes.grid_triangles(steps, sides), sides + 1)
    return Mesh(points.reshape(-1, 3), row % steps * sides + column % sides)


def _add_beads(scene: Scene, ball: Mesh) -> None:
    """Rings of beads that swell and shrink as they go round."""
    for radius, count, largest, glaze in ((2.4, 54, 0.13, "#c8281e"), (6.4, 72, 0.26, "#14788c")):
        angle = np.linspace(0, 2 * np.pi, count, endpoint=False)
        size = largest * (0.72 + 0.28 * np.cos(6 * angle))
        places = np.stack([radius * np.sin(angle), size, radius * np.cos(angle)], axis=1)
        scene.add(ball, PBR(glaze, roughness=0.2), transform(places, scale=size[:, None]))


def _spot(position: tuple[float, float, float], **options: Any) -> SpotLight:
    """A soft-edged spot light that is aimed at the plinth."""
    return SpotLight(position, np.negative(position), inner_angle=8, outer_angle=34, **options)


def _drum() -> Mesh:
    """A cylinder of radius and height 1, with a lid and a bevelled rim."""
    # Each row is a radius and a height, then the normal's parts along them.
    lid = [[radius, 1, 0, 1] for radius in np.linspace(0, 0.98, 32)]
    outline = np.array([*lid, [1, 0.88, 1, 0], [1, 0, 1, 0]])
    angle = np.linspace(0, 2 * np.pi, 129)
    outward = np.stack([np.sin(angle), 0 * angle, np.cos(angle)], axis=-1)
    radius, height, lean, rise = outline.T[..., None, None]
    up = np.array([0, 1, 0])
    return shapes.surface(radius * outward + height * up, lean * outward + rise * up)


def _tiles(size: int = 1024, tiles: int = 32) -> Array:
    """A chequered floor that fades to black away from its middle, in linear light."""
    y, x = np.ogrid[-1 : 1 : size * 1j, -1 : 1 : size * 1j]
    is_light = (np.floor(x * tiles / 2) + np.floor(y * tiles / 2)) % 2
    fade = (1 - x * x - y * y).clip(0) ** 7
    shade = ((0.7 + 0.3 * is_light) * fade).astype(np.float32)
    return np.asarray(shade[..., None] * np.array([0.115, 0.125, 0.17], np.float32))
