"""From a file's axes and unit to gpupipe's, where +Y is up."""

from dataclasses import replace

import numpy as np

from gpupipe.common.arrays import Array, frozen
from gpupipe.scene.camera import Camera
from gpupipe.scene.graph import Scene
from gpupipe.scene.node import Node

# For each axis that may point up, the turn that brings it to +Y.
TURNS = {"y": frozen(np.eye(3)), "z": frozen(np.array([(1.0, 0, 0), (0, 0, 1), (0, -1, 0)]))}


def hang(scene: Scene, turn: Array, metres: float = 1) -> Scene | Node:
    """The place in an empty scene for a model: a node that turns and scales it, if it needs one."""
    transform = np.eye(4)
    transform[:3, :3] = turn * metres
    if (transform == np.eye(4)).all():
        return scene
    scene.file_transform = frozen(transform)
    return scene.add(transform=transform, name="z up" if (turn == TURNS["z"]).all() else "axes")


def scale_of(linear: Array) -> float:
    """Of a (3,3) matrix that turns and scales evenly."""
    return float(np.linalg.norm(linear[:, 0]))


def carried(camera: Camera, linear: Array) -> Camera:
    """The camera that sees a model after such a matrix as this one saw it before."""
    rotation = camera.rotation @ linear.T / scale_of(linear)
    return replace(camera, eye=frozen(linear @ camera.eye), rotation=frozen(rotation))
