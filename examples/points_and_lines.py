"""Points, lines, a wireframe over shading, and a hidden-line drawing."""

from pathlib import Path

import numpy as np
import showroom

import gpupipe as gp
from gpupipe.scene.demo import knot


def points() -> gp.Scene:
    """A knot's vertices, coloured by where they are."""
    positions, scene = knot(220, 18, fluting=0).positions, gp.Scene()
    colors = (0.55 + positions / (8, 8, 3.4)).clip(0, 1) ** 2
    scene.add(gp.Points(positions, size=2, colors=colors), gp.Unlit())
    return scene


def lines() -> gp.Scene:
    """One path through Lorenz's attractor."""
    path = [np.array([-6.0, -7, 22])]
    for _ in range(9000):
        x, y, z = path[-1]
        path.append(
            path[-1] + 0.004 * np.array([10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z])
        )
    age, scene = np.linspace(0, 1, len(path))[:, None], gp.Scene()
    colors = (1 - age) * (0.05, 0.5, 1) + age * (1, 0.35, 0.1)
    scene.add(gp.Lines(np.array(path)[:, [0, 2, 1]], width=1, colors=colors), gp.Unlit())
    return scene


def wireframe() -> gp.Scene:
    """The material draws its own triangles' edges."""
    scene = gp.Scene()
    scene.add(knot(60, 8, fluting=0), gp.BlinnPhong("#2878b8", wireframe="#d0ecff"))
    return scene


def hidden_line() -> gp.Scene:
    """Faces in the background's colour hide the edges behind them."""
    x, z = np.mgrid[-2:3, -2:3].reshape(2, -1)
    height = np.random.default_rng(2).uniform(0.2, 0.6, 25) + 1.3 * np.exp(-(x * x + z * z) / 2)
    blocks = gp.transform(np.c_[x, height, z], scale=np.c_[0 * x + 0.36, height, 0 * z + 0.36])
    scene, box = gp.Scene(), gp.shapes.box()
    scene.add(box, gp.Unlit(showroom.NIGHT), blocks)
    scene.add(gp.Lines.edges_of(box, width=1.25), gp.Unlit("#ffe0a8"), blocks)
    return scene


def main(folder: Path, width: int = 960) -> None:
    size = width // 2, width * 3 // 8
    renderer, panels = gp.Renderer(size, samples=4, background=showroom.NIGHT), {}
    for make, toward in (
        (points, (0.2, 0.1, 1)),
        (lines, (0.4, 0, -1)),
        (wireframe, (0.2, 0.1, 1)),
        (hidden_line, (0.9, 0.5, 1)),
    ):
        scene = make()
        camera = gp.Camera.framing(scene.bounds, 4 / 3, toward)
        panels[make.__name__.replace("_", " ")] = renderer.render(scene, camera).color
    showroom.save(folder / "points_and_lines.webp", panels, columns=2)


if __name__ == "__main__":
    showroom.run(main)
