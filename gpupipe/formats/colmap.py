"""COLMAP's sparse models, as text or binary: https://colmap.github.io/format.html

pycolmap reads them, but it trusts them: a binary file that is cut short makes it hang or invent
values, and a text file without its empty lines loses every other image. So it is given a checked
copy. The copy has no points either, which are nearly all of a model's bytes.
"""

import struct
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gpupipe.errors import ArgumentError, Error, FileError
from gpupipe.formats.source import map_bytes, open_text
from gpupipe.scene.camera import Camera

SUFFIXES = (".bin", ".txt")  # In COLMAP's order of preference.
FILES = ("cameras", "images", "points3D", "rigs", "frames")

# The models that are cases of OpenCV's two, and whether of its fisheye. In each of them, the
# parameters that follow the focal length and the centre are in OpenCV's order.
IS_FISHEYE = {
    **dict.fromkeys(("SIMPLE_PINHOLE", "PINHOLE", "SIMPLE_RADIAL", "RADIAL"), False),
    **dict.fromkeys(("OPENCV", "FULL_OPENCV"), False),
    **dict.fromkeys(("SIMPLE_FISHEYE", "FISHEYE", "SIMPLE_RADIAL_FISHEYE"), True),
    **dict.fromkeys(("RADIAL_FISHEYE", "OPENCV_FISHEYE"), True),
}

_COUNT = struct.Struct("<Q")
_CAMERA = struct.Struct("<IiQQ")  # Id, model, width and height. The parameters follow.
_IMAGE = struct.Struct("<I7dI")  # Id, pose and camera. The name and the points follow.
_POINT_BYTES = 24
_LONGEST_NAME = 4096


def intrinsic_matrix(fx: float, fy: float, cx: float, cy: float) -> list[list[float]]:
    """OpenCV's K. Its first pixel's centre is (0, 0), where COLMAP's and NeRF's is (½, ½)."""
    return [[fx, 0, cx - 0.5], [0, fy, cy - 0.5], [0, 0, 1]]


def read(images: Path) -> list[tuple[str, Camera]]:
    """The views of the model that has this file of images, in the order of their names."""
    try:
        import pycolmap
    except ImportError as error:
        raise Error(f'COLMAP models need pycolmap: pip install ".[formats]" ({error})') from None

    cameras, names = images.with_stem("cameras"), dict[int, str]()
    if images.suffix == ".bin":
        parts = _binary_cameras(cameras, pycolmap), _binary_images(images, names), _COUNT.pack(0)
    else:
        parts = _text_cameras(cameras, pycolmap), _text_images(images, names), b""
    with tempfile.TemporaryDirectory(prefix="gpupipe-") as folder:
        for name, data in zip(FILES, parts, strict=False):  # Images have their rig's pose already.
            Path(folder, name + images.suffix).write_bytes(data)
        try:
            model = pycolmap.Reconstruction(folder)
        except IndexError as error:  # Each camera is taken as a rig of its own.
            problem = str(error).replace("Rig with ID", "camera")
            raise FileError(f"{images}: it does not fit {cameras.name}: {problem}") from None
        except (ValueError, RuntimeError) as error:
            raise FileError(
                f"{images}: it or {cameras.name} is damaged: COLMAP says {str(error).strip()!r}"
            ) from None
    views = []
    for number in sorted(names, key=lambda number: (names[number], number)):
        try:
            views.append((names[number], _camera(model.image(number))))
        except ArgumentError as error:
            raise FileError(f"{images}, image {names[number]!r:.80}: {error}") from None
    return views


def _camera(image: Any) -> Camera:
    lens, pose = image.camera, image.cam_from_world()
    if (model := lens.model.name) not in IS_FISHEYE:
        raise ArgumentError(
            f"gpupipe cannot apply the camera model {model}: run `colmap image_undistorter`, "
            f"or use one of {', '.join(IS_FISHEYE)}"
        )
    K = intrinsic_matrix(
        lens.focal_length_x, lens.focal_length_y, lens.principal_point_x, lens.principal_point_y
    )
    distortion = lens.params[lens.extra_params_idxs()].tolist()
    distortion += [0.0] * (4 - len(distortion))
    if not pose.rotation.norm() > 0:
        raise ArgumentError("its quaternion is zero or not a number")
    pose.rotation.normalize()  # A text file may have rounded it.
    return Camera.from_opencv(
        K,
        pose.rotation.matrix(),
        pose.translation,
        (lens.width, lens.height),
        distortion=distortion,
        fisheye=IS_FISHEYE[model],
    )


def _parameter_counts(pycolmap: Any) -> dict[Any, int]:
    """How many parameters each camera model has, by its name and by its number."""
    counts = {}
    for name, model in pycolmap.CameraModelId.__members__.items():
        if name != "INVALID":
            lens = pycolmap.Camera.create_from_model_id(1, model, 1.0, 1, 1)
            counts[name] = counts[int(model)] = len(lens.params)
    return counts


def _binary_cameras(path: Path, pycolmap: Any) -> bytes:
    data, counts, at = map_bytes(path), _parameter_counts(pycolmap), _COUNT.size
    try:
        for _ in range(*_COUNT.unpack_from(data)):
            if (model := _CAMERA.unpack_from(data, at)[1]) not in counts:
                raise FileError(f"{path}: camera model {model} is unknown: update pycolmap")
            at += _CAMERA.size + 8 * counts[model]
    except struct.error:
        raise _cut_short(path) from None
    if at != len(data):
        raise _cut_short(path)
    return bytes(data)


def _binary_images(path: Path, names: dict[int, str]) -> bytes:
    """The file without names and points. The names go into `names`."""
    data, at = map_bytes(path), _COUNT.size
    kept = [bytes(data[:at])]
    try:
        for _ in range(*_COUNT.unpack_from(data)):
            number, name_at = _IMAGE.unpack_from(data, at)[0], at + _IMAGE.size
            name = bytes(data[name_at : name_at + _LONGEST_NAME]).partition(b"\0")[0]
            _note(names, number, name.decode(errors="backslashreplace"), str(path))
            kept.append(b"%b%d\0%b" % (bytes(data[at:name_at]), number, _COUNT.pack(0)))
            at = name_at + len(name) + 1
            at += _COUNT.size + _POINT_BYTES * _COUNT.unpack_from(data, at)[0]
    except (struct.error, OverflowError):
        raise _cut_short(path) from None
    if at != len(data):
        raise _cut_short(path)
    return b"".join(kept)


def _text_cameras(path: Path, pycolmap: Any) -> bytes:
    counts, kept = _parameter_counts(pycolmap), []
    for number, line in _lines(path):
        place, words = f"{path}, line {number}", line.split()
        if len(words) < 4 or not _are_numbers([words[0], *words[2:]]):
            raise FileError(
                f"{place}: expected CAMERA_ID MODEL WIDTH HEIGHT PARAMS..., in {line!r:.80}"
            )
        if (model := words[1]) not in counts:
            raise FileError(f"{place}: the camera model {model!r:.60} is unknown to COLMAP")
        if len(words) != 4 + counts[model]:
            raise FileError(
                f"{place}: {model} has {counts[model]} parameters, not {len(words) - 4}"
            )
        kept.append(" ".join(words) + "\n")
    return "".join(kept).encode()


def _text_images(path: Path, names: dict[int, str]) -> bytes:
    """As `_binary_images`. COLMAP itself would end a name at its first space."""
    kept, points_line = [], 0
    for number, line in _lines(path):
        place, start = f"{path}, line {number}", line.split(maxsplit=12)[:12]
        # Points are triples of numbers, on the line after their image. People leave it out.
        if number == points_line and len(start) % 3 == 0 and _are_numbers(start):
            continue
        words, points_line = line.split(maxsplit=9), number + 1
        if len(words) < 10 or not (words[0].isdecimal() and _are_numbers(words[:9])):
            raise FileError(
                f"{place}: expected IMAGE_ID QW QX QY QZ TX TY TZ CAMERA_ID NAME, in {line!r:.80}"
            )
        _note(names, int(words[0]), words[9], place)
        kept.append(f"{' '.join(words[:9])} {words[0]}\n\n")
    return "".join(kept).encode()


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """Each line that is neither empty nor a comment, with its number."""
    with open_text(path) as file:
        for number, line in enumerate(map(str.strip, file), 1):
            if line and not line.startswith("#"):
                yield number, line


def _are_numbers(words: list[str]) -> bool:
    try:
        for word in words:
            float(word)
    except ValueError:
        return False
    return True


def _note(names: dict[int, str], number: int, name: str, place: str) -> None:
    if number in names:
        raise FileError(f"{place}: two images have the id {number}: give each its own")
    names[number] = name


def _cut_short(path: Path) -> FileError:
    return FileError(f"{path}: the file is cut short or damaged: copy or export it again")
