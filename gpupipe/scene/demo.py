"""The scene of `gpupipe demo`: a knot on a plinth, among glass and rings of beads."""

import colorsys

import numpy as np

from gpupipe.scene import shapes
from gpupipe.scene.arrays import Array
from gpupipe.scene.camera import Camera
from gpupipe.scene.graph import Scene
from gpupipe.scene.lights import AmbientLight, DirectionalLight, PointLight
from gpupipe.scene.materials import BlinnPhong, Unlit
from gpupipe.scene.mesh import Mesh
from gpupipe.scene.shapes import transform


def demo_scene() -> tuple[Scene, Camera]:
    """The scene, and a camera for it."""
    scene = Scene()
    floor = BlinnPhong(texture=_tiles(), specular="#555", shininess=90)
    scene.add(shapes.plane(), floor, transform(rotate=(-90, 0, 0), scale=24))
    stone = BlinnPhong("#d9d4cc")
    for radius, top in ((1.9, 0.16), (1.55, 0.32)):
        scene.add(
            shapes.box(),
            stone,
            transform((0, top / 2, 0), (0, 45, 0), (radius / 1.4, top / 2, radius / 1.4)),
        )
    scene.add(
        _knot(),
        BlinnPhong(specular="#777", shininess=120),
        transform((0, 2.05, 0), (-8, 20, 0), 0.52),
    )

    bead = shapes.sphere(24)
    for ring, (radius, count) in enumerate(((3.0, 36), (4.4, 44), (6.2, 52), (8.4, 60))):
        angle = np.linspace(0, 2 * np.pi, count, endpoint=False)
        size = (0.13 + 0.05 * ring) * (1 + 0.45 * np.sin(5 * angle + ring))
        places = np.stack([radius * np.sin(angle), size, radius * np.cos(angle)], axis=1)
        paint = BlinnPhong(
            colorsys.hsv_to_rgb(0.08 + 0.17 * ring, 0.6, 0.95), specular="#666", shininess=160
        )
        scene.add(bead, paint, transform(places, scale=size[:, None]))

    for x, z, color in ((-3.3, 1.7, "#7fd4ff"), (3.4, 1.3, "#ffb070"), (-1.9, -4.6, "#c9a0ff")):
        glass = BlinnPhong(color + "40", specular="white", shininess=300)
        scene.add(shapes.sphere(48), glass, transform((x, 1.5, z), scale=0.62))
        scene.add(bead, Unlit(color), transform((x, 1.5, z), scale=0.13))
        scene.add(PointLight((x, 1.5, z), color=color, intensity=16))
    scene.add(DirectionalLight((-0.4, -0.7, -0.6), color="#fff2e0", intensity=1.5))
    scene.add(AmbientLight(color="#b8c4ff", intensity=0.12))
    return scene, Camera.perspective((1.2, 4.6, 10.2), (0, 1.35, 0), fov_y=33)


def _knot(steps: int = 900, sides: int = 96) -> Mesh:
    """A fluted tube along a (2,3) torus knot, painted through the hues."""
    t = np.linspace(0, 2 * np.pi, steps + 1)[:, None, None]
    around = np.linspace(0, 2 * np.pi, sides + 1)[None, :, None]

    def path(t: Array) -> Array:
        radius = 2 + np.cos(3 * t)
        return np.concatenate([radius * np.sin(2 * t), radius * np.cos(2 * t), np.sin(3 * t)], -1)

    def unit(v: Array) -> Array:
        return np.asarray(v / np.linalg.norm(v, axis=-1, keepdims=True))

    ahead = unit(path(t + 1e-4) - path(t))
    side = unit(np.cross(ahead, (0, 0, 1)))
    outward = np.cos(around) * side + np.sin(around) * np.cross(side, ahead)
    points = path(t) + outward * (0.46 + 0.05 * np.cos(6 * around + 30 * t))
    hues = 0.42 + 0.38 * np.cos(t + np.array([0, 2.1, 4.2])) + 0 * around
    # Closing the tube by index, and not with a second copy of a row, leaves no seam in its normals.
    row, column = np.divmod(shapes.grid_triangles(steps, sides), sides + 1)
    triangles = row % steps * (sides + 1) + column % sides
    return Mesh(points.reshape(-1, 3), triangles, colors=hues.reshape(-1, 3) ** 1.6)


def _tiles(size: int = 1536, tiles: int = 48) -> Array:
    """A chequered floor that fades to black away from its middle."""
    y, x = np.ogrid[-1 : 1 : size * 1j, -1 : 1 : size * 1j]
    is_light = (np.floor(x * tiles / 2) + np.floor(y * tiles / 2)) % 2
    fade = np.exp(-9 * (x * x + y * y))
    shade = ((0.62 + 0.38 * is_light) * fade).astype(np.float32)
    return np.asarray(shade[..., None] * np.array([128, 134, 152], np.float32), np.uint8)
