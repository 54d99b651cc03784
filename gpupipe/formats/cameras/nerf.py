"""NeRF's transforms.json, as its Blender scenes, instant-ngp and nerfstudio write it.

It has no specification. The meanings here are those of instant-ngp's `nerf_loader.cu` and of
nerfstudio's data parsers. A key of the lens may stand at the top, or in a frame, which wins.
"""

import json
import math
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from PIL import Image

from gpupipe.common.arrays import MAX_IMAGE_SIDE, Array, Size, finite, number, numeric
from gpupipe.errors import ArgumentError, FileError
from gpupipe.formats.cameras.colmap import IS_FISHEYE, intrinsic_matrix
from gpupipe.formats.references import References
from gpupipe.formats.source import IMAGE_FORMATS, open_text
from gpupipe.scene.camera import Camera

Keys: TypeAlias = dict[str, Any]

_FOCAL_KEYS = ("fl_x", "fl_y", "x_fov", "y_fov", "camera_angle_x", "camera_angle_y")
_COEFFICIENTS = ("k1", "k2", "k3", "k4", "p1", "p2", "k5", "k6")  # `distortion_params` has six.
_OTHER_LENSES = ("ftheta_p0", "latlong", "equirectangular", "orthographic")  # instant-ngp's.


def read(path: Path, size: Size | None) -> tuple[list[tuple[str, Camera]], list[str]]:
    """The file's views, and the names of those with no pose. `size` is for any that have none."""
    try:
        with open_text(path) as file:
            top = json.load(file)
    except (ValueError, RecursionError) as error:
        raise FileError(f"{path}: it is not valid JSON: {error}") from None
    if not (isinstance(top, dict) and isinstance(top.get("frames"), list)):
        raise FileError(f'{path}: it has no list of "frames", so it is not a transforms.json')
    views, lost, images = [], [], References(path, None)
    for index, frame in enumerate(top["frames"]):
        try:
            if not isinstance(frame, dict):
                raise ArgumentError(f"it must be an object, not {frame!r:.60}")
            if not isinstance(name := frame.get("file_path", f"{index:05}"), str):
                raise ArgumentError(f"file_path must be text, not {name!r:.60}")
            keys = _merged(top, frame)
            if _is_lost(keys):
                lost.append(name)
                continue
            views.append((name, _camera(keys, _size(keys, size, images, name))))
        except ArgumentError as error:
            raise FileError(f"{path}, frame {index}: {error}") from None
    return views, lost


def _is_lost(keys: Keys) -> bool:
    """Trackers mark a frame that they lost with infinities, NaNs, nulls or zeros."""
    try:
        matrix = np.array(keys["transform_matrix"], np.float64)
    except (KeyError, TypeError, ValueError, OverflowError):
        return False
    return matrix.ndim == 2 and not (np.isfinite(matrix).all() and matrix[:3].any())


def _merged(top: Keys, frame: Keys) -> Keys:
    """What holds for one frame. Its own focal length wins, in whichever form each is given."""
    top, frame = _spelled_out(top), _spelled_out(frame)
    if not frame.keys().isdisjoint(_FOCAL_KEYS):
        top = {key: value for key, value in top.items() if key not in _FOCAL_KEYS}
    return top | frame


def _spelled_out(keys: Keys) -> Keys:
    keys = {key: value for key, value in keys.items() if value is not None}
    if "distortion_params" in keys:
        _check_model(keys)  # Other models have longer lists, and are better refused by name.
        listed = finite(keys["distortion_params"], "distortion_params", (6,))
        keys.update(zip(_COEFFICIENTS, listed.tolist(), strict=False))
    return keys


def _camera(keys: Keys, size: Size) -> Camera:
    distortion, is_fisheye = _distortion(keys)
    (width, height), (rotation, eye) = size, _pose(keys)
    fx, fy = _focal(keys, "x", width), _focal(keys, "y", height)
    if not (fx or fy):
        raise ArgumentError("there is no focal length: give fl_x or camera_angle_x")
    cx, cy = _number(keys, "cx", width / 2), _number(keys, "cy", height / 2)
    K = intrinsic_matrix(fx or fy, fy or fx, cx, cy)
    return Camera.from_opencv(
        K, rotation, -rotation @ eye, size, distortion=distortion, fisheye=is_fisheye
    )


def _pose(keys: Keys) -> tuple[Array, Array]:
    """OpenCV's R, and the eye. The file has camera to world, with y up and z backward."""
    shutter = numeric(keys.get("rolling_shutter", 0), "rolling_shutter")
    if "transform_matrix_end" in keys or shutter.any():
        raise ArgumentError(
            "gpupipe cannot apply a rolling shutter or motion blur: give one transform_matrix"
        )
    if "transform_matrix" not in keys:
        raise ArgumentError("it has no transform_matrix")
    matrix = numeric(keys["transform_matrix"], "transform_matrix")
    matrix = finite(matrix, "transform_matrix", (3, 4) if matrix.shape == (3, 4) else (4, 4))
    if matrix[3:, :3].any():
        raise ArgumentError("transform_matrix is transposed: its last row must be 0, 0, 0, 1")
    axes = matrix[:3, :3] * (1, -1, -1)
    volume = np.linalg.det(axes)
    if not 1e-30 < volume < 1e30:
        raise ArgumentError("transform_matrix mirrors or flattens, which no camera's pose does")
    # A camera that was scaled in Blender sees the same.
    return np.linalg.inv(axes / np.cbrt(volume)), matrix[:3, 3]


def _size(keys: Keys, given: Size | None, images: References, name: str) -> Size:
    if "w" in keys and "h" in keys:
        width, height = (number(keys[key], key, 1, MAX_IMAGE_SIDE) for key in "wh")
        if width % 1 or height % 1:  # instant-ngp writes them as 1920.0.
            raise ArgumentError(f"w and h must be whole numbers, not {width:g} and {height:g}")
        return int(width), int(height)
    # Angles fit any size, but a length in pixels belongs to the size of the photograph.
    if given is not None and keys.keys().isdisjoint(("fl_x", "fl_y", "cx", "cy")):
        return given
    for suffix in (".png", "", ".jpg"):  # The Blender scenes leave it out.
        with suppress(FileError, OSError, ValueError, Image.DecompressionBombError):
            file = images.find(name + suffix, is_image=True)
            with Image.open(file, formats=IMAGE_FORMATS) as image:
                return image.size
    if given is None:
        raise ArgumentError(
            f"it has no w and h, and its image {name!r:.80} is not there to be measured: "
            "give --size (size= in Python); NeRF's Blender scenes are 800x800"
        )
    return given


def _focal(keys: Keys, axis: str, pixels: int) -> float:
    """The focal length along one axis, in pixels, or 0 if none is given."""
    if (key := f"fl_{axis}") in keys:
        return number(keys[key], key, 1e-6)
    if (key := f"{axis}_fov") in keys:
        angle = math.radians(number(keys[key], f"{key} in degrees", 1e-6, 179.9))
    elif (key := f"camera_angle_{axis}") in keys:
        angle = number(keys[key], f"{key} in radians", 1e-8, 3.14)
    else:
        return 0
    return pixels / 2 / math.tan(angle / 2)


def _distortion(keys: Keys) -> tuple[list[float], bool]:
    """OpenCV's coefficients, and whether they are those of its fisheye model."""
    model = _check_model(keys)
    is_fisheye = IS_FISHEYE[model] or bool(keys.get("is_fisheye"))
    if is_fisheye:
        used = ["k1", "k2", "k3", "k4"]
    else:  # Only in FULL_OPENCV is k4 OpenCV's. nerfstudio's multiplies r⁸.
        used = ["k1", "k2", "p1", "p2", "k3", *["k4", "k5", "k6"] * (model == "FULL_OPENCV")]
    for key in _COEFFICIENTS:
        if key not in used and _number(keys, key, 0):
            lens = "a fisheye lens" if is_fisheye else f"the camera model {model}"
            raise ArgumentError(f"gpupipe cannot apply {key} to {lens}, only {', '.join(used)}")
    return [_number(keys, key, 0) for key in used], is_fisheye


def _check_model(keys: Keys) -> str:
    other = next((key for key in _OTHER_LENSES if keys.get(key, False) is not False), None)
    model = str(other or keys.get("camera_model", "OPENCV"))
    if model not in IS_FISHEYE:
        raise ArgumentError(
            f"gpupipe cannot apply the camera model {model:.60}: use one of {', '.join(IS_FISHEYE)}"
        )
    return model


def _number(keys: Keys, key: str, default: float) -> float:
    return number(keys[key], key, -np.inf) if key in keys else default
