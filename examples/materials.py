"""PBR under the built-in studio light: metal, paint and glass, from smooth to rough."""

from pathlib import Path

import numpy as np
import showroom

import gpupipe as gp

ROWS = (
    {"color": "#ffcf7a", "metallic": 1},
    {"color": "#a01820"},
    {"color": "#dcf4ff", "transmission": 1},
)


def main(folder: Path, width: int = 960) -> None:
    scene, ball = gp.Scene(), gp.shapes.sphere(48)
    for row, options in enumerate(ROWS):
        for column, roughness in enumerate(np.linspace(0.05, 0.8, 6)):
            place = gp.transform((1.25 * (column - 2.5), 0.5, 1.6 * (row - 1)), scale=0.5)
            scene.add(ball, gp.PBR(roughness=roughness, **options), place)
            if "transmission" in options:  # Something to see through the glass.
                core = gp.transform((0, -0.2, 0), (35, 20 * column, 45), 0.36)
                scene.add(gp.shapes.box(), gp.PBR("#c8c0b0"), place @ core)
    showroom.add_floor(scene, radius=8, color="#505870")
    scene.add(gp.EnvironmentLight(intensity=0.8))
    scene.add(gp.DirectionalLight((0.55, -0.7, -0.45), intensity=1.8, shadows=True))
    frame = gp.render(
        scene,
        gp.Camera.perspective((0, 8.5, 10), (0, 0.3, 0.1), fov_y=20),
        size=(width, width // 2),
        samples=4,
        background=showroom.NIGHT,
    )
    showroom.save(folder / "materials.webp", {"roughness 0.05 to 0.8": frame.color})


if __name__ == "__main__":
    showroom.run(main)
