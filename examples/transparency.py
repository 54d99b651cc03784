"""Transparency is sorted at every pixel, so it is right even where no order of drawing would be."""

from pathlib import Path

import numpy as np
import showroom

import gpupipe as gp

TINTS = ("#ff4848", "#30d070", "#3888ff")


def trio(mesh: gp.Mesh, place: np.ndarray, materials: list) -> gp.Scene:
    """Three copies of a placed mesh, a third of a turn apart."""
    scene = gp.Scene()
    for third, material in enumerate(materials):
        scene.add(mesh, material, gp.transform(rotate=(0, 0, 120 * third)) @ place)
    return scene


def main(folder: Path, width: int = 960) -> None:
    square, ball = gp.shapes.plane(), gp.shapes.sphere()
    # Each slat rises along its length, so it lies over the next and under the last.
    slat = gp.transform((0, -0.36, 0), (0, 12, 0), (0.95, 0.17, 1))
    blade = gp.transform(rotate=(54.7, 0, 0)) @ gp.transform(rotate=(0, 0, 45), scale=0.72)
    apart = gp.transform((0, 0.36, 0), scale=0.58)
    film = [gp.Unlit(tint + "b0") for tint in TINTS]
    lamps = [gp.Unlit(tint, blend="add", double_sided=False) for tint in ("red", "lime", "blue")]
    inks = [gp.Unlit(tint, blend="multiply") for tint in ("cyan", "magenta", "yellow")]
    doors = [gp.BlinnPhong(tint + "80", alpha_mode="dither") for tint in TINTS]
    globes = [gp.BlinnPhong(tint + "60", specular="#888") for tint in TINTS]
    for_doors = trio(ball, apart, doors)
    for_doors.add(gp.shapes.box(), gp.BlinnPhong(), gp.transform((0, 0, -1), scale=(1, 0.08, 0.1)))

    camera = gp.Camera.orthographic((0, 0, 5), (0, 0, 0), height=2.5)
    panels = {}
    for caption, scene, background in (
        ("cyclic", trio(square, slat, film), showroom.NIGHT),
        ("intersecting", trio(square, blade, film), showroom.NIGHT),
        ("intersecting, lit", trio(ball, apart, globes), showroom.NIGHT),
        ('blend="add"', trio(ball, apart, lamps), showroom.NIGHT),
        ('blend="multiply"', trio(ball, apart, inks), "#f4f0e8"),
        ('alpha_mode="dither"', for_doors, showroom.NIGHT),
    ):
        size = width // 3, width * 5 // 16
        panels[caption] = gp.render(
            scene, camera, size=size, samples=4, background=background
        ).color
    showroom.save(folder / "transparency.webp", panels, columns=3)


if __name__ == "__main__":
    showroom.run(main)
