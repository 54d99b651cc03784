"""Writing frames to files."""

import io
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import IO

from PIL import Image

from gpupipe.common.arrays import Array
from gpupipe.common.inputs import check_replaceable, note_output
from gpupipe.errors import FileError
from gpupipe.formats.writers.outputs import ARRAY_FORMATS, encode

_WITHOUT_ALPHA = ("jpg", "jpeg", "bmp", "ppm")


def write_whole(path: Path, contents: IO[bytes]) -> None:
    """Write a file that takes the place of `path` only once it is whole."""
    check_replaceable(path)
    target = path.resolve()  # Write through a link, and do not replace it.
    with (
        errors_in_writing(path),
        tempfile.TemporaryDirectory(dir=target.parent, prefix="gpupipe-draft-") as private,
    ):
        with (draft := Path(private, "draft")).open("wb") as file:
            shutil.copyfileobj(contents, file)
            if target.is_file():
                shutil.copymode(target, draft)  # A private file stays private.
                file.flush()
                os.fsync(file.fileno())  # Or a power cut could take the old file and the new.
        draft.replace(target)
        note_output(target)


@contextmanager
def nameless_draft(path: Path) -> Iterator[IO[bytes]]:
    """For contents that take long to make. A process that is killed meanwhile leaves nothing."""
    check_replaceable(path)
    with errors_in_writing(path), tempfile.TemporaryFile(dir=path.resolve().parent) as draft:
        yield draft
        draft.seek(0)
        write_whole(path, draft)


@contextmanager
def errors_in_writing(path: Path) -> Iterator[None]:
    """Turn the system's errors into ours."""
    try:
        yield
    except OSError as error:
        raise FileError(f"cannot write {path}: {error.strerror or error}") from None


def check_savable(path: Path, output: str) -> None:
    """Refuse a path that cannot take this output."""
    check_replaceable(path)
    kind = path.suffix.lower()[1:]
    if output != "color" and kind not in ARRAY_FORMATS:
        raise FileError(
            f"cannot write {path}: only color fits an image; save the rest as .npy or .exr"
        )
    if kind not in ("png", *ARRAY_FORMATS) and (
        Image.registered_extensions().get(f".{kind}") not in Image.SAVE
    ):
        raise FileError(f"cannot write {path}: give it an extension such as .png, .jpg or .npy")


def save_output(array: Array, path: str | PathLike[str], output: str = "color") -> None:
    """Write an output in the format that the path's extension names."""
    path = Path(path)
    check_savable(path, output)
    kind = path.suffix.lower()[1:]
    with errors_in_writing(path):
        data = encode(array, kind) if kind in ("png", *ARRAY_FORMATS) else _image(array, path)
    write_whole(path, io.BytesIO(data))


def _image(color: Array, path: Path) -> bytes:
    image = Image.fromarray(color)
    if path.suffix.lower()[1:] in _WITHOUT_ALPHA:  # Show it as a page would: on white.
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    # Given a real file, Pillow writes to it in C, and misses a disk that fills near the end.
    encoded = io.BytesIO()
    encoded.name = path.name  # It tells Pillow the format.
    try:
        image.save(encoded, quality=95)
    except ValueError as error:
        raise FileError(f"cannot write {path}: {error}") from None
    return encoded.getvalue()
