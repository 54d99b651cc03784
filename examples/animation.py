"""A tentacle that bends by its bones, beside a piston that is moved part by part.

python examples/animation.py FOLDER
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image

import gpupipe as gp

SECONDS = 2.0
BONES, BONE_LENGTH = 5, 0.6
CRANK, ROD = 0.5, 1.5


def add_tentacle(scene: gp.Scene) -> None:
    """A skinned cone, and a clip that sends a wave along its bones."""
    around, along = np.meshgrid(np.linspace(0, 2 * np.pi, 25), np.linspace(BONES, 0, 41))
    outward = np.stack([np.sin(around), 0 * around, np.cos(around)], axis=-1)
    points = outward * 0.35 * np.sqrt(1 - along / BONES)[..., None]
    points[..., 1] = along * BONE_LENGTH
    # Each vertex follows the two bones whose middles lie nearest.
    place = (along.ravel() - 0.5).clip(0, BONES - 1)
    lower = np.minimum(place.astype(int), BONES - 2)
    mesh = gp.PosedMesh(
        gp.shapes.surface(points, outward),
        joints=np.stack([lower, lower + 1], axis=1),
        weights=np.stack([lower + 1 - place, place - lower], axis=1),
    )
    body = scene.add(mesh, gp.PBR("#e0603c", roughness=0.35), gp.transform((-1.3, 0, 0)))
    bones = [body.add()]
    while len(bones) < BONES:
        bones.append(bones[-1].add(transform=gp.transform((0, BONE_LENGTH, 0))))
    scene.skins.append(gp.Skin(body, bones))

    times, tracks = np.linspace(0, SECONDS, 17), []
    for number, bone in enumerate(bones[1:]):
        half_angle = 0.25 * np.sin(2 * np.pi * times / SECONDS - number)
        about_z = np.stack([0 * times, 0 * times, np.sin(half_angle), np.cos(half_angle)], axis=1)
        tracks.append(gp.Track(bone, "rotation", times, about_z))
    scene.animations.append(gp.Clip(tracks, "wave"))


class Piston:
    """Rigid parts. Whatever works out their places, such as a physics engine, sets transforms."""

    def __init__(self, scene: gp.Scene) -> None:
        axle, box = scene.add(transform=gp.transform((1.3, 0.7, 0))), gp.shapes.box()
        self.crank = axle.add(box, gp.PBR("#3c78c8"))
        self.rod = axle.add(box, gp.PBR("silver", metallic=1, roughness=0.4))
        self.head = axle.add(box, gp.PBR("goldenrod", metallic=1, roughness=0.3))

    def move(self, time: float) -> None:
        """Put each part where it is at this time."""
        turn = 2 * np.pi * time / SECONDS
        pin = CRANK * np.array([np.cos(turn), np.sin(turn), 0])
        lean = np.arcsin(pin[0] / ROD)
        top = np.array([0, pin[1] + ROD * np.cos(lean), 0])
        behind = pin / 2 - (0, 0, 0.2)
        self.crank.transform = gp.transform(behind, (0, 0, np.degrees(turn)), (0.4, 0.15, 0.1))
        middle = (pin + top) / 2
        self.rod.transform = gp.transform(middle, (0, 0, np.degrees(lean)), (0.07, ROD / 2, 0.07))
        self.head.transform = gp.transform(top, scale=0.25)


def main(folder: Path, frames: int, width: int, backend: str) -> None:
    """Write animation.gif."""
    scene = gp.Scene()
    add_tentacle(scene)
    piston = Piston(scene)
    camera = gp.Camera.perspective(eye=(1.5, 2.6, 6.5), target=(-0.2, 1.45, 0), fov_y=35)
    renderer = gp.Renderer((width, width * 3 // 4), backend, samples=4, background="#f0f0f4")
    pictures = []
    for time in np.linspace(0, SECONDS, frames, endpoint=False):
        scene.animate(time, "wave")
        piston.move(time)
        pictures.append(Image.fromarray(renderer.render(scene, camera).color[..., :3]))
    folder.mkdir(parents=True, exist_ok=True)
    path, delay = folder / "animation.gif", 1000 * SECONDS / frames
    pictures[0].save(path, save_all=True, append_images=pictures[1:], duration=delay, loop=0)
    print(path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to write animation.gif")
    parser.add_argument("--frames", type=int, default=50)
    parser.add_argument("--width", type=int, default=480)
    parser.add_argument("--backend", default="auto")
    main(**vars(parser.parse_args()))
