"""Readers of model files. `load` picks one by the file's extension."""

import importlib
import warnings
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from gpupipe.errors import ArgumentError, FileError, Warning
from gpupipe.formats.lighting import LIGHTS, adjust_lights
from gpupipe.formats.source import Parent, Source
from gpupipe.scene.arrays import choice
from gpupipe.scene.graph import Scene

__all__ = ["EXTENSIONS", "from_trimesh", "load"]

# Each reader is a module with `read(source, parent)`, imported when first needed.
_READERS = {
    ".glb": "gltf",
    ".gltf": "gltf",
    ".obj": "obj",
    ".ply": "ply",
    ".stl": "stl",
    ".3mf": "via_trimesh",
    ".dae": "via_trimesh",
    ".off": "via_trimesh",
}
EXTENSIONS = tuple(_READERS)
Z_UP_TO_Y_UP = ((1, 0, 0, 0), (0, 0, 1, 0), (0, -1, 0, 0), (0, 0, 0, 1))


def load(
    path: str | PathLike[str],
    *,
    root: str | PathLike[str] | None = None,
    up: str = "y",
    lights: str = "auto",
    progress: Callable[[float], object] | None = None,
) -> Scene:
    """Read a model file: glTF, GLB, OBJ, PLY or STL, or through trimesh 3MF, DAE or OFF.

    `root` is a further folder from which the model may read the files that it names.
    `up="z"` stands upright a model whose Z axis points up.
    `lights` says what becomes of the file's lights: "auto" exposes them for a good picture,
    "file" keeps them as written, and "none" leaves them out.
    `progress` is called now and then with the share that is done, from 0 to 1.
    """
    choice(lights, "lights", LIGHTS)
    scene, parent = _upright_scene(up)
    source = Source(
        checked_path(path, "path"), None if root is None else checked_path(root, "root"), progress
    )
    reader = _READERS.get(source.path.suffix.lower())
    if reader is None:
        raise source.error(
            f"unknown kind of file: gpupipe reads {', '.join(EXTENSIONS)}; export it as .glb"
        )
    source.wants_lights = lights != "none"
    try:
        # A file may hold NaNs and infinities. They draw nothing, and need no warning of NumPy's.
        with np.errstate(all="ignore"):
            importlib.import_module(f"{__name__}.{reader}").read(source, parent)
            if lights == "auto":
                adjust_lights(scene)
    except OSError as error:
        name = error.filename or source.path
        raise FileError(f"{name}: cannot be read: {error.strerror or error}") from None
    except ArgumentError as error:  # The scene refuses one of the file's values.
        raise source.error(str(error)) from None
    source.report(1)
    for message in source.warnings():
        warnings.warn(message, Warning, stacklevel=2)
    return scene


def from_trimesh(geometry: Any, *, up: str = "y") -> Scene:
    """What `Scene.from_trimesh` does."""
    from gpupipe.formats.via_trimesh import convert

    scene, parent = _upright_scene(up)
    convert(geometry, parent)
    return scene


def _upright_scene(up: str) -> tuple[Scene, Parent]:
    """An empty scene, and the place in it where a model with this up axis belongs."""
    scene = Scene()
    if choice(up, "up", ("y", "z")) == "y":
        return scene, scene
    return scene, scene.add(transform=Z_UP_TO_Y_UP, name="z up")


def checked_path(value: Any, name: str) -> Path:
    try:
        return Path(value).expanduser()
    except (TypeError, RuntimeError):
        raise ArgumentError(f"{name} must be a path, not {value!r:.60}") from None
