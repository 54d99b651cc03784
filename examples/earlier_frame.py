"""A fixed set is rendered once. Moving things are then drawn into that frame, behind its depth."""

from pathlib import Path

import numpy as np
import showroom

import gpupipe as gp
from gpupipe.scene.demo import knot


def main(folder: Path, width: int = 960) -> None:
    size = width // 3, width // 3
    camera = gp.Camera.perspective((0, 4, 8), (0, 0.9, 0), fov_y=30)

    fixed = gp.Scene()
    showroom.add_floor(fixed, radius=5)
    showroom.add_daylight(fixed)
    fixed.add(knot(), gp.PBR("#e8e0d4"), gp.transform((0, 1.02, 0), scale=0.4))
    backdrop = gp.render(fixed, camera, size=size, samples=4, background=showroom.NIGHT)

    moving = gp.Scene()
    showroom.add_daylight(moving)
    beads = moving.add(gp.shapes.sphere(), gp.PBR("#ff6038", roughness=0.25))
    renderer = gp.Renderer(size, samples=4, background=backdrop)
    panels = {"rendered once": backdrop.color}
    for time in (0, 1):
        angle = 2.8 * time - 1 + np.linspace(0, 3.6, 14)
        orbit = np.c_[1.8 * np.sin(angle), 1.3 + 0.4 * np.sin(angle), 1.8 * np.cos(angle)]
        beads.transform = gp.transform(orbit, scale=np.linspace(0.06, 0.22, 14)[:, None])
        panels[f"time = {time}"] = renderer.render(moving, camera).color
    showroom.save(folder / "earlier_frame.webp", panels)


if __name__ == "__main__":
    showroom.run(main)
