"""One ring of pillars, with shadows from each kind of light."""

from pathlib import Path

import numpy as np
import showroom

import gpupipe as gp

LIGHTS = {
    "directional": gp.DirectionalLight((1, -0.8, 0.5), color="#fff1dc", intensity=4, shadows=True),
    "spot": gp.SpotLight(
        (2.5, 4, -2), (-2.5, -4, 2), 18, 26, color="#b8dcff", intensity=110, shadows=True
    ),
    "point": gp.PointLight((0, 1.3, 0), color="#ffc080", intensity=22, shadows=True),
}


def main(folder: Path, width: int = 960) -> None:
    scene = gp.Scene()
    showroom.add_floor(scene, radius=5.5)
    ring = scene.add(transform=gp.transform(rotate=np.outer(np.arange(10, 370, 36), (0, 1, 0))))
    stone = gp.PBR("#e8e0d4")
    ring.add(gp.shapes.box(), stone, gp.transform((1.4, 0.4, 0), scale=(0.11, 0.4, 0.11)))
    ring.add(gp.shapes.sphere(), stone, gp.transform((1.4, 0.94, 0), scale=0.15))
    scene.add(gp.shapes.sphere(), gp.PBR("#d84838"), gp.transform((0, 0.35, 0), scale=0.35))
    scene.add(gp.AmbientLight(color="#b0c0ff", intensity=0.1))
    camera = gp.Camera.perspective((0, 6, 6.5), (0, 0, 0.1), fov_y=36)

    renderer = gp.Renderer((width // 3, width * 3 // 8), samples=4, background=showroom.NIGHT)
    panels = {}
    for name, light in LIGHTS.items():
        node = scene.add(light)
        panels[name] = renderer.render(scene, camera).color
        scene.remove(node)
    showroom.save(folder / "shadows.webp", panels)


if __name__ == "__main__":
    showroom.run(main)
