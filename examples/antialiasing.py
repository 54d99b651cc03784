"""Thin spokes with 1, 4 and 16 samples a pixel, enlarged so that the pixels show."""

from pathlib import Path

import numpy as np
import showroom

import gpupipe as gp

ZOOM = 3


def main(folder: Path, width: int = 960) -> None:
    colors = [(1, 0.9, 0.6), (1, 0.35, 0.3), (1, 0.35, 0.3)]
    spoke = gp.Mesh([(0, 0, 0), (1, -0.05, 0), (1, 0.05, 0)], [(0, 1, 2)], colors=colors)
    scene = gp.Scene()
    scene.add(spoke, gp.Unlit(), gp.transform(rotate=np.outer(np.arange(2, 362, 15), (0, 0, 1))))
    camera = gp.Camera.orthographic((0, -0.08, 1), (0, -0.08, 0), height=2.4)
    size, panels = (width // 3 // ZOOM,) * 2, {}
    for samples in (1, 4, 16):
        frame = gp.render(scene, camera, size=size, samples=samples, background=showroom.NIGHT)
        panels[f"samples={samples}"] = frame.color.repeat(ZOOM, axis=0).repeat(ZOOM, axis=1)
    showroom.save(folder / "antialiasing.webp", panels)


if __name__ == "__main__":
    showroom.run(main)
