"""Readers of model files. `load` picks one by the file's extension."""

import importlib
import warnings
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from gpupipe.common.arrays import choice
from gpupipe.errors import ArgumentError, FileError, MissingExtraError, Warning
from gpupipe.formats.axes import TURNS, hang
from gpupipe.formats.looks.lighting import LIGHTS, adjust_lights
from gpupipe.formats.meshes.sides import separate_sides
from gpupipe.formats.source import Source
from gpupipe.scene.graph import Scene

__all__ = ["EXTENSIONS", "from_trimesh", "load"]

# Each reader is a module with `read(source)`, imported when first needed.
_READERS = {
    ".glb": "gltf",
    ".gltf": "gltf",
    ".obj": "obj",
    ".ply": "ply",
    ".stl": "stl",
    ".off": "off",
    ".3mf": "three_mf",
    ".dae": "libraries.assimp",
    ".fbx": "libraries.assimp",
    ".3ds": "libraries.assimp",
    ".ifc": "libraries.ifc",
    ".las": "libraries.las",
    ".laz": "libraries.las",
}
EXTENSIONS = tuple(_READERS)


def load(
    path: str | PathLike[str],
    *,
    root: str | PathLike[str] | None = None,
    up: str = "auto",
    lights: str = "auto",
    progress: Callable[[float], object] | None = None,
) -> Scene:
    """Read the model at `path`: glTF, GLB, OBJ, PLY, STL, OFF, 3MF, DAE, FBX, 3DS, IFC, LAS or LAZ.

    `root` is a further folder from which the model may read the files that it names. `up` is the
    model's upward axis: "y", "z", or "auto" for what the file says and else "y". `lights` says what
    becomes of the file's lights: "auto" exposes them for a good picture, "file" keeps them as
    written, and "none" leaves them out. `progress` is called now and then with the share that is
    done, from 0 to 1.
    """
    choice(lights, "lights", LIGHTS)
    choice(up, "up", ("auto", *TURNS))
    folder = None if root is None else checked_path(root, "root")
    source = Source(checked_path(path, "path"), folder, progress, up)
    scene = source.scene
    reader = _READERS.get(source.path.suffix.lower())
    if reader is None:
        raise source.error(
            f"unknown kind of file: gpupipe reads {', '.join(EXTENSIONS)}; export it as .glb"
        )
    source.wants_lights = lights != "none"
    try:
        # A file may hold NaNs and infinities. They draw nothing, and need no warning of NumPy's.
        with np.errstate(all="ignore"):
            importlib.import_module(f"{__name__}.{reader}").read(source)
            separate_sides(scene)
            if lights == "auto":
                adjust_lights(scene)
    except OSError as error:
        name = error.filename or source.path
        raise FileError(f"{name}: cannot be read: {error.strerror or error}") from None
    except (ArgumentError, MissingExtraError) as error:  # Neither names the file.
        raise source.error(str(error)) from None
    source.report(1)
    for message in source.warnings():
        warnings.warn(message, Warning, stacklevel=2)
    return scene


def from_trimesh(geometry: Any, *, up: str = "y") -> Scene:
    """A scene from trimesh's `geometry`: a mesh, cloud, path or scene. `up` is "y" or "z"."""
    from gpupipe.formats.libraries.via_trimesh import convert

    scene = Scene()
    convert(geometry, hang(scene, TURNS[choice(up, "up", TURNS)]))
    separate_sides(scene)
    return scene


def checked_path(value: Any, name: str) -> Path:
    try:
        return Path(value).expanduser()
    except (TypeError, RuntimeError):
        raise ArgumentError(f"{name} must be a path, not {value!r:.60}") from None
