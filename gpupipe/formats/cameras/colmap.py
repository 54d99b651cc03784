"""COLMAP's sparse models, as text or binary: https://colmap.github.io/format.html

Only cameras and images are read. An image's pose already includes that of its rig.
"""

import re
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gpupipe.common.inputs import note_input
from gpupipe.errors import ArgumentError, FileError
from gpupipe.formats.source import map_bytes, open_text
from gpupipe.formats.text.endings import PERHAPS_CUT, may_be_cut, unended_lines
from gpupipe.formats.text.words import parse_number
from gpupipe.scene.animation import rotation_matrices
from gpupipe.scene.camera import Camera

SUFFIXES = (".bin", ".txt")  # In COLMAP's order of preference.
FILES = ("cameras", "images", "points3D", "rigs", "frames")


class Model(NamedTuple):
    """Its parameters are one or two focal lengths, the centre, and then the distortion."""

    focal_lengths: int
    parameters: int
    is_fisheye: bool | None = None  # Which of OpenCV's two it is a case of, if of either.


# In the order of their numbers in binary files.
MODELS = {
    "SIMPLE_PINHOLE": Model(1, 3, is_fisheye=False),
    "PINHOLE": Model(2, 4, is_fisheye=False),
    "SIMPLE_RADIAL": Model(1, 4, is_fisheye=False),
    "RADIAL": Model(1, 5, is_fisheye=False),
    "OPENCV": Model(2, 8, is_fisheye=False),
    "OPENCV_FISHEYE": Model(2, 8, is_fisheye=True),
    "FULL_OPENCV": Model(2, 12, is_fisheye=False),
    "FOV": Model(2, 5),
    "SIMPLE_RADIAL_FISHEYE": Model(1, 4, is_fisheye=True),
    "RADIAL_FISHEYE": Model(1, 5, is_fisheye=True),
    "THIN_PRISM_FISHEYE": Model(2, 12),
    "RAD_TAN_THIN_PRISM_FISHEYE": Model(2, 16),
    "SIMPLE_DIVISION": Model(1, 4),
    "DIVISION": Model(2, 5),
    "SIMPLE_FISHEYE": Model(1, 3, is_fisheye=True),
    "FISHEYE": Model(2, 4, is_fisheye=True),
    "EUCM": Model(2, 6),
    "EQUIRECTANGULAR": Model(0, 2),
}
IS_FISHEYE = {name: one.is_fisheye for name, one in MODELS.items() if one.is_fisheye is not None}

_COUNT = struct.Struct("<Q")
_CAMERA = struct.Struct("<IiQQ")  # Id, model, width and height. The parameters follow.
_IMAGE = struct.Struct("<I7dI")  # Id, pose and camera. The name and the points follow.
_POINT_BYTES = 24
_LONGEST_NAME = 4096


class _Lens(NamedTuple):
    model: str
    size: tuple[int, int]
    parameters: Sequence[float]


class _Image(NamedTuple):
    name: str
    number: int
    pose: Sequence[float]  # A quaternion w, x, y, z, and a translation.
    lens: int
    place: str


def intrinsic_matrix(fx: float, fy: float, cx: float, cy: float) -> list[list[float]]:
    """OpenCV's K. Its first pixel's centre is (0, 0), where COLMAP's and NeRF's is (½, ½)."""
    return [[fx, 0, cx - 0.5], [0, fy, cy - 0.5], [0, 0, 1]]


def read(path: Path) -> tuple[list[tuple[str, Camera]], list[str]]:
    """From a model's file of images: its views by name, and the names of those with no pose."""
    cameras, is_binary = path.with_stem("cameras"), path.suffix == ".bin"
    note_input(cameras)
    lenses = dict(_binary_lenses(cameras) if is_binary else _text_lenses(cameras))
    images: dict[int, _Image] = {}
    for image in _binary_images(path) if is_binary else _text_images(path):
        if images.setdefault(image.number, image) is not image:
            raise FileError(
                f"{image.place}: two images have the id {image.number}: give each its own"
            )
    views, lost = [], []
    for image in sorted(images.values()):
        if image.lens not in lenses:
            raise FileError(
                f"{path}: it does not fit {cameras.name}: camera {image.lens} does not exist"
            )
        if not (np.isfinite(image.pose).all() and any(image.pose[:4])):
            lost.append(image.name)
            continue
        try:
            views.append((image.name, _camera(lenses[image.lens], image.pose)))
        except ArgumentError as error:
            raise FileError(f"{path}, image {image.name!r:.80}: {error}") from None
    return views, lost


def _camera(lens: _Lens, pose: Sequence[float]) -> Camera:
    if lens.model not in IS_FISHEYE:
        raise ArgumentError(
            f"gpupipe cannot apply the camera model {lens.model}: run `colmap image_undistorter`, "
            f"or use one of {', '.join(IS_FISHEYE)}"
        )
    count = MODELS[lens.model].focal_lengths
    focals, (cx, cy, *distortion) = lens.parameters[:count], lens.parameters[count:]
    return Camera.from_opencv(
        intrinsic_matrix(focals[0], focals[-1], cx, cy),
        rotation_matrices(np.roll(pose[:4], -1)),
        pose[4:],
        lens.size,
        distortion=distortion + [0.0] * (4 - len(distortion)),  # They are in OpenCV's order.
        fisheye=IS_FISHEYE[lens.model],
    )


def _binary_lenses(path: Path) -> Iterator[tuple[int, _Lens]]:
    data, names, at = map_bytes(path), list(MODELS), _COUNT.size
    try:
        for _ in range(*_COUNT.unpack_from(data)):
            number, model, width, height = _CAMERA.unpack_from(data, at)
            if not 0 <= model < len(names):
                raise FileError(
                    f"{path}: camera model {model} is unknown: run `colmap image_undistorter`"
                )
            count = MODELS[names[model]].parameters
            parameters = struct.unpack_from(f"<{count}d", data, at + _CAMERA.size)
            yield number, _Lens(names[model], (width, height), parameters)
            at += _CAMERA.size + 8 * count
    except struct.error:
        raise _cut_short(path) from None
    if at != len(data):
        raise _cut_short(path)


def _binary_images(path: Path) -> Iterator[_Image]:
    data, at = map_bytes(path), _COUNT.size
    try:
        for _ in range(*_COUNT.unpack_from(data)):
            number, *pose, lens = _IMAGE.unpack_from(data, at)
            at += _IMAGE.size
            name = bytes(data[at : at + _LONGEST_NAME]).partition(b"\0")[0]
            at += len(name) + 1
            at += _COUNT.size + _POINT_BYTES * _COUNT.unpack_from(data, at)[0]
            yield _Image(name.decode(errors="backslashreplace"), number, pose, lens, str(path))
    except (struct.error, OverflowError):
        raise _cut_short(path) from None
    if at != len(data):
        raise _cut_short(path)


def _text_lenses(path: Path) -> Iterator[tuple[int, _Lens]]:
    lens = None
    for number, line in _lines(path):
        place, words = f"{path}, line {number}", line.split()
        parameters = _numbers(words[4:])
        if len(words) < 4 or parameters is None or not _are_whole(words[0], *words[2:4]):
            raise FileError(
                f"{place}: expected CAMERA_ID MODEL WIDTH HEIGHT PARAMS..., in {line!r:.80}"
            )
        if (model := words[1]) not in MODELS:
            raise FileError(f"{place}: the camera model {model!r:.60} is unknown to COLMAP")
        if len(parameters) != (count := MODELS[model].parameters):
            raise FileError(f"{place}: {model} has {count} parameters, not {len(parameters)}")
        lens = _Lens(model, (int(words[2]), int(words[3])), parameters)
        yield int(words[0]), lens
    if lens and unended_lines(path) and _may_end_early(lens, *words[-2:]):
        raise FileError(f"{place}: {PERHAPS_CUT.format(words[-1])}")


def _may_end_early(lens: _Lens, before: str, last: str) -> bool:
    """The last parameter is the centre's row, or a coefficient. It is judged by the one before."""
    is_row = len(lens.parameters) == MODELS[lens.model].focal_lengths + 2
    if is_row and before.isdecimal() and last.isdecimal():
        return may_be_cut(last, [], limit=lens.size[1])
    if before.isdecimal() and not is_row:  # Then a coefficient has nothing like it to go by.
        return last != before
    return may_be_cut(last, [before])


def _text_images(path: Path) -> list[_Image]:
    """COLMAP itself would end a name at its first space."""
    images, points_line = [], 0
    for number, line in _lines(path):
        place, start = f"{path}, line {number}", line.split(maxsplit=12)[:12]
        # Points are triples of numbers, on the line after their image. People leave it out.
        if number == points_line and len(start) % 3 == 0 and _numbers(start) is not None:
            continue
        words, points_line = line.split(maxsplit=9), number + 1
        pose = _numbers(words[1:8])
        if len(words) < 10 or pose is None or not _are_whole(words[0], words[8]):
            raise FileError(
                f"{place}: expected IMAGE_ID QW QX QY QZ TX TY TZ CAMERA_ID NAME, in {line!r:.80}"
            )
        images.append(_Image(words[9], int(words[0]), pose, int(words[8]), place))
    if images and unended_lines(path):
        _check_last_image(path, images)
    return images


def _check_last_image(path: Path, images: list[_Image]) -> None:
    """With no line end, the file must have all that its heading counts, and a whole last name."""
    with open_text(path) as file:
        counted = re.search(r"^# Number of images: (\d{1,15})", file.read(4096), re.MULTILINE)
    *others, last = (Path(image.name).suffix.lower() for image in images)
    is_partial = last not in others and any(other.startswith(last) for other in others)
    if is_partial or (counted and int(counted[1]) > len(images)):
        raise FileError(f"{images[-1].place}: {PERHAPS_CUT.format(images[-1].name)}")


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """Each line that is neither empty nor a comment, with its number."""
    with open_text(path) as file:
        for number, line in enumerate(map(str.strip, file), 1):
            if line and not line.startswith("#"):
                yield number, line


def _numbers(words: list[str]) -> list[float] | None:
    try:
        return list(map(parse_number, words))
    except ValueError:
        return None


def _are_whole(*words: str) -> bool:
    return all(word.isdecimal() and len(word) < 16 for word in words)


def _cut_short(path: Path) -> FileError:
    return FileError(f"{path}: the file is cut short or damaged: copy or export it again")
