"""The file being loaded: its bytes or text, the files that it names, and what to tell the user."""

import io
import json
import mmap
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TextIO, TypeAlias

from gpupipe.common.arrays import Array
from gpupipe.common.images import as_bytes, read_image
from gpupipe.common.inputs import note_input
from gpupipe.errors import ArgumentError, Error, FileError, MissingExtraError
from gpupipe.formats.axes import TURNS, hang
from gpupipe.formats.references import References
from gpupipe.scene.graph import Scene
from gpupipe.scene.node import Node

# A small file can name the same data again and again, or be compressed without bound.
BASE_BUDGET = 1 << 30
BUDGET_PER_BYTE = 256

Parent: TypeAlias = Scene | Node

# Pillow also opens formats that run other programs, such as EPS. No model needs those.
IMAGE_FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "GIF", "TIFF", "DDS", "PPM", "PSD", "TGA")


class Source:
    """What every reader is given."""

    def __init__(
        self,
        path: Path,
        root: Path | None,
        progress: Callable[[float], object] | None,
        up: str = "auto",
    ) -> None:
        if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on an overlong name.)
            problem = "is not a file" if os.path.lexists(path) else "no such file"
            raise FileError(f"{path}: {problem}")
        if root is not None and not root.is_dir():
            raise ArgumentError(f"root must be a folder, and {root} is not one")
        note_input(path)
        self.path = path
        self.size = path.stat().st_size
        if not self.size:
            raise self.error("the file is empty")
        self.budget = BASE_BUDGET + BUDGET_PER_BYTE * self.size
        self.references = References(path, root)
        self.scene, self._up = Scene(), up
        self.wants_lights = True
        self.embedded_images: dict[str, bytes] = {}  # By the name of the file that each was.
        self._progress = progress
        self._warnings: dict[str, None] = {}  # Ordered sets: each thing is said once.
        self._left_out: dict[str, None] = {}

    def parent(self, turn: Array = TURNS["y"], metres: float = 1) -> Parent:
        """Where the model goes, given the file's own turn to upright, and its unit."""
        return hang(self.scene, TURNS.get(self._up, turn), metres)

    def error(self, problem: str, place: str = "") -> FileError:
        """An error to raise, which names the file and the place in it."""
        return FileError(f"{self.path}, {place}: {problem}" if place else f"{self.path}: {problem}")

    def spend(self, size: int, place: str = "") -> None:
        """Count `size` bytes against what a file of this size may unpack to."""
        self.budget -= size
        if self.budget < 0:
            raise self.error(
                f"the model unpacks to more than the limit of {BASE_BUDGET >> 30} GiB "
                f"plus {BUDGET_PER_BYTE} times the size of its files",
                place,
            )

    def warn(self, problem: str) -> None:
        """Note a flaw that still leaves a picture. It is told only if the load succeeds."""
        self._warnings[f"{self.path}: {problem}"] = None

    def leave_out(self, what: str) -> None:
        """Note something visible that a scene cannot hold, such as "curves"."""
        self._left_out[what] = None

    def warnings(self) -> list[str]:
        """All that was noted."""
        if self._left_out:
            self.warn(f"left out, as gpupipe cannot draw them: {', '.join(self._left_out)}")
        return list(self._warnings)

    def report(self, share: float) -> None:
        """Tell the caller how much is done."""
        if self._progress is not None:
            self._progress(share)

    def image(self, name: str, base: Path | None = None, holds_color: bool = True) -> Array | None:
        """The pixels of the image file that the model names, or None and a warning."""
        if name in self.embedded_images:
            embedded = io.BytesIO(self.embedded_images[name])
            return self.decode_image(embedded, f"'{name}'", holds_color)
        try:
            path = self.references.find(name, base, is_image=True)
        except FileError as error:
            self.warn(f"a texture is left out: {error}")
            return None
        return self.decode_image(path, f"'{name}'", holds_color)

    def decode_image(
        self, image: Path | io.BytesIO, label: str, holds_color: bool = True
    ) -> Array | None:
        """(H,W,4) uint8, or None and a warning."""
        try:
            return as_bytes(read_image(image, formats=IMAGE_FORMATS), holds_color)
        except MissingExtraError:  # The file is sound, and its picture would be wrong.
            raise
        except Error as error:
            self.warn(f"the texture {label} is left out: {error}")
            return None

    def protect(self, name: str, base: Path | None = None) -> None:
        """Keep outputs off an image that the model names, whether or not it is drawn."""
        with suppress(FileError):
            self.references.find(name, base, is_image=True)


def map_bytes(path: Path) -> memoryview:
    """A file's bytes. They are mapped, so the only copy made is the one that a mesh keeps."""
    if not path.stat().st_size:
        return memoryview(b"")
    with path.open("rb") as file:
        return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


def open_text(path: Path) -> TextIO:
    """A file's text. Bytes that are not Unicode become escapes, so that names stay distinct."""
    return path.open(encoding=text_encoding(path), errors="backslashreplace")


def text_encoding(path: Path) -> str:
    """Which of Unicode's encodings a file is in."""
    return json.detect_encoding(bytes(map_bytes(path)[:4]))
