"""The scenes that an exercise is checked on. Each seed gives new ones, with the same traps."""

from collections.abc import Iterator

import numpy as np

from gpupipe.lab.job import Job
from gpupipe.scene import shapes
from gpupipe.scene.camera import Camera
from gpupipe.scene.graph import Scene
from gpupipe.scene.lights import AmbientLight, DirectionalLight, PointLight
from gpupipe.scene.materials import BlinnPhong, Unlit
from gpupipe.scene.mesh import Mesh
from gpupipe.scene.shapes import transform


def still_life(seed: int = 0) -> tuple[Scene, Camera]:
    """Solids and tinted glass on a chequered floor, varied by `seed`: about 500 triangles."""
    rng, scene = np.random.default_rng(seed), Scene()

    def paint(alpha: float = 1) -> BlinnPhong:
        color = (*rng.permutation([0.95, rng.uniform(0.3, 0.8), 0.25]).tolist(), alpha)
        return BlinnPhong(color, specular="#888", shininess=rng.uniform(15, 60))

    def near(*values: float) -> list[float]:
        return [value + rng.uniform(-0.2, 0.2) for value in values]

    # The floor passes under the camera, so it is clipped, and its corners lie far off screen.
    checks = (np.indices((256, 256)) // 16).sum(axis=0) % 2
    floor = BlinnPhong(texture=(110 + 110 * checks[..., None] * np.ones(3)).astype(np.uint8))
    scene.add(shapes.plane(), floor, transform(rotate=(-90, rng.uniform(10, 35), 0), scale=6))
    scene.add(shapes.sphere(10), paint(), transform(near(-1.2, 0.8, 0), scale=0.9))
    turn = 0, rng.uniform(20, 70), 0
    scene.add(shapes.box(), paint(), transform(near(1.2, 0.5, -0.3), turn, 0.7))
    scene.add(shapes.sphere(5), paint(), transform(near(0.4, 0.5, 0.6), scale=0.5))
    for x, z, angle in ((-0.5, 1.3, 35), (0, 1.4, -40)):  # They cross, so no one order is right.
        scene.add(shapes.plane(), paint(0.5), transform(near(x, 0.6, z), (0, angle, 0), 0.55))
    scene.add(PointLight(near(2, 2.5, 2.5), color="#ffe0b0", intensity=22))
    scene.add(DirectionalLight(near(0.8, -0.7, -0.2), color="#c0d8ff", intensity=1.6))
    scene.add(AmbientLight(intensity=0.15))
    return scene, Camera.perspective(near(0.3, 2, 4.6), (0, 0.55, 0), fov_y=40)


def trials(seed: int) -> Iterator[tuple[str, Job]]:
    """Each scene's name and job. No size is a multiple of a block's, so some threads are spare."""
    rng = np.random.default_rng(seed)
    size = 2 * int(rng.integers(57, 64)), 2 * int(rng.integers(33, 40))
    yield "still life", Job(*still_life(seed), size, "numpy")
    yield "lattice", Job(*_lattice(rng, 42, 32), (42, 32), "numpy")
    yield "pile of glass", Job(*_glass(rng), (37, 27), "numpy")


def _lattice(rng: np.random.Generator, width: int, height: int) -> tuple[Scene, Camera]:
    """Corners on pixel centres, for the top-left rule, and triangles at one depth, for ties."""
    scene = Scene()
    for _ in range(40):
        center = rng.integers(-12, 12, 2) + 0.5
        corners = np.c_[center + 3 * rng.integers(-3, 4, (3, 2)), np.full(3, rng.integers(3))]
        scene.add(Mesh(corners, [[0, 1, 2]]), Unlit(tuple(rng.uniform(0.2, 1, 3).tolist())))
    return scene, Camera.orthographic((0, 0, 8), (0, 0, 0), height=height)


def _glass(rng: np.random.Generator) -> tuple[Scene, Camera]:
    """Long lists of layers, some of them at exactly the same depth."""
    scene, pane = Scene(), shapes.plane()
    for _ in range(36):
        place = transform(rng.uniform(-0.7, 0.7, 3), rng.uniform(-50, 50, 3), rng.uniform(0.6, 1))
        for _ in range(1 + (rng.random() < 0.2)):
            color = *rng.random(3).tolist(), rng.uniform(0.05, 0.2)
            scene.add(pane, Unlit(color), place)
    return scene, Camera.perspective((0, 0, 4), (0, 0, 0))
