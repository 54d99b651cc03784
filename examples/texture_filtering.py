"""A tiled floor that runs to the horizon, under each of the four texture filters."""

from pathlib import Path

import numpy as np
import showroom

import gpupipe as gp


def tile(side: int = 64) -> np.ndarray:
    """Four chequers, each with a dot."""
    y, x = (np.mgrid[:side, :side] + 0.5) * 2 / side
    has_dot = np.hypot(x % 1 - 0.5, y % 1 - 0.5) < 0.22
    palette = np.array([(240, 232, 214), (24, 60, 104), (216, 80, 56), (240, 180, 70)], np.uint8)
    return palette[(x.astype(int) + y.astype(int)) % 2 + 2 * has_dot]


def main(folder: Path, width: int = 960) -> None:
    scene = gp.Scene()
    floor = scene.add(gp.shapes.plane(), transform=gp.transform(rotate=showroom.LYING, scale=100))
    camera = gp.Camera.perspective((0, 0.8, 0), (0.5, 0, -3), fov_y=33)
    renderer = gp.Renderer((width // 2, width // 4), background=showroom.NIGHT)
    panels = {}
    for name in ("nearest", "bilinear", "trilinear", "anisotropic"):
        texture = gp.Texture(tile(), filter=name, transform=200 * np.eye(2, 3))
        floor.material = gp.Unlit(texture=texture)
        panels[name] = renderer.render(scene, camera).color
    showroom.save(folder / "texture_filtering.webp", panels, columns=2)


if __name__ == "__main__":
    showroom.run(main)
