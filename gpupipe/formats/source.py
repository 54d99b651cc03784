"""The file being loaded: its bytes or text, the files that it names, and what to tell the user."""

import io
import json
import mmap
import os
from collections.abc import Callable
from pathlib import Path
from typing import TextIO, TypeAlias

from PIL import Image, UnidentifiedImageError

from gpupipe.errors import ArgumentError, Error, FileError
from gpupipe.formats.references import References
from gpupipe.scene.arrays import Array
from gpupipe.scene.graph import Scene
from gpupipe.scene.node import Node
from gpupipe.scene.texture import TOO_MANY_PIXELS, read_image

Parent: TypeAlias = Scene | Node

# Pillow also opens formats that run other programs, such as EPS. No model needs those.
IMAGE_FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "GIF", "TIFF", "DDS", "PPM", "PSD", "TGA")


class Source:
    """What every reader is given."""

    def __init__(
        self, path: Path, root: Path | None, progress: Callable[[float], object] | None
    ) -> None:
        if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on an overlong name.)
            problem = "is not a file" if os.path.lexists(path) else "no such file"
            raise FileError(f"{path}: {problem}")
        if root is not None and not root.is_dir():
            raise ArgumentError(f"root must be a folder, and {root} is not one")
        self.path = path
        self.size = path.stat().st_size
        if not self.size:
            raise self.error("the file is empty")
        self.references = References(path, root)
        self.wants_lights = True
        self._progress = progress
        self._warnings: dict[str, None] = {}  # Ordered sets: each thing is said once.
        self._left_out: dict[str, None] = {}

    def error(self, problem: str, place: str = "") -> FileError:
        """An error to raise, which names the file and the place in it."""
        return FileError(f"{self.path}, {place}: {problem}" if place else f"{self.path}: {problem}")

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

    def image(self, name: str, base: Path | None = None) -> Array | None:
        """The pixels of the image file that the model names, or None and a warning."""
        try:
            path = self.references.find(name, base, is_image=True)
        except FileError as error:
            self.warn(f"a texture is left out: {error}")
            return None
        return self.decode_image(path, f"'{name}'")

    def decode_image(self, image: Path | io.BytesIO, label: str) -> Array | None:
        """(H,W,4) uint8, or None and a warning."""
        try:
            with Image.open(image, formats=IMAGE_FORMATS) as opened:
                return read_image(opened)
        except UnidentifiedImageError:
            problem = "it is not an image of a known kind, such as PNG or JPEG"
        except Image.DecompressionBombError as error:
            problem = f"{error} {TOO_MANY_PIXELS}"
        except (Error, OSError, ValueError) as error:
            problem = str(error)
        self.warn(f"the texture {label} is left out: {problem}")
        return None


def map_bytes(path: Path) -> memoryview:
    """A file's bytes. They are mapped, so the only copy made is the one that a mesh keeps."""
    if not path.stat().st_size:
        return memoryview(b"")
    with path.open("rb") as file:
        return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


def open_text(path: Path) -> TextIO:
    """A file's text. Bytes that are not Unicode become escapes, so that names stay distinct."""
    encoding = json.detect_encoding(bytes(map_bytes(path)[:4]))
    return path.open(encoding=encoding, errors="backslashreplace")
