"""Camera files. `load_cameras` finds the one that a path means, and picks its reader."""

import os
import warnings
from os import PathLike
from pathlib import Path

from gpupipe.common.arrays import Size, choice, image_size
from gpupipe.common.inputs import note_input
from gpupipe.errors import FileError, Warning
from gpupipe.formats import checked_path
from gpupipe.formats.axes import TURNS, carried
from gpupipe.formats.cameras import colmap, nerf
from gpupipe.scene.camera import Camera
from gpupipe.scene.graph import Scene

# Where COLMAP, its undistorter and nerfstudio leave a model, from the project's folder.
_COLMAP_FOLDERS = (".", "sparse/0", "sparse", "0", "colmap/sparse/0")


def load_cameras(
    path: str | PathLike[str],
    *,
    size: Size | None = None,
    up: str = "y",
    scene: Scene | None = None,
) -> dict[str, Camera]:
    """The cameras of a COLMAP model or of a NeRF transforms.json, by their images' names.

    `path` is one of the files, or a folder that holds them. `size` is for cameras whose file gives
    none. `up="z"` turns them as `gp.load(up="z")` turns a model, so that the two still match.
    Given the loaded `scene` instead, they are turned and scaled just as its file was.
    """
    linear = TURNS[choice(up, "up", TURNS)] if scene is None else scene.file_transform[:3, :3]
    size = None if size is None else image_size(size)
    try:
        file = _find(checked_path(path, "path"))
        note_input(file)
        is_nerf = file.suffix.lower() == ".json"
        views, lost = nerf.read(file, size) if is_nerf else colmap.read(file)
    except OSError as error:
        name = error.filename or path
        raise FileError(f"{name}: cannot be read: {error.strerror or error}") from None
    if not views:
        raise FileError(f"{file}: there are no cameras in it" + " that have a pose" * bool(lost))
    if lost:
        listed = ", ".join(f"{name!r:.80}" for name in lost[:20]) + ", ..." * (len(lost) > 20)
        problem = f"{len(lost):,} of {len(lost) + len(views):,} views have no pose"
        warnings.warn(f"{file}: {problem}, and are left out: {listed}", Warning, stacklevel=2)
    cameras: dict[str, Camera] = {}
    for name, camera in views:
        while name in cameras:  # One image may be listed twice, and neither view is to be lost.
            stem, suffix = os.path.splitext(name)  # noqa: PTH122 (Path would tidy the name.)
            name = f"{stem}~{len(cameras)}{suffix}"
        cameras[name] = carried(camera, linear)
    return cameras


def _find(path: Path) -> Path:
    """A JSON file, or the images.txt or images.bin of a COLMAP model."""
    if not path.is_dir():
        path.stat()
        if path.suffix.lower() == ".json":
            return path
        if path.suffix in colmap.SUFFIXES and path.stem in colmap.FILES:
            return path.with_stem("images")
        raise FileError(
            f"{path}: unknown kind of camera file: give a transforms.json, "
            "or the folder of a COLMAP model"
        )
    models = (path / at / f"images{end}" for at in _COLMAP_FOLDERS for end in colmap.SUFFIXES)
    found = [*sorted(path.glob("transforms*.json")), *[m for m in models if m.is_file()][:1]]
    if not found:
        raise FileError(
            f"{path}: it holds neither a transforms.json nor a COLMAP model "
            "(cameras and images, as .bin or .txt, here or in sparse/0)"
        )
    if len(found) > 1:  # They are other views, or the same ones in other coordinates.
        listed = ", ".join(str(file) for file in found)
        raise FileError(f"{path}: it holds several sets of cameras, so name one: {listed}")
    return found[0]
