"""The files that this process has read, so that nothing that it writes takes their place.

A file is known by its identity on the disk and not by its name, so links and letter case do not
hide it. One that gpupipe itself wrote in this process may be written again.
"""

import os
from contextlib import suppress
from os import PathLike

from gpupipe.errors import FileError

_read: set[tuple[int, int, int]] = set()
_written: set[tuple[int, int, int]] = set()


def note_input(file: str | PathLike[str] | int) -> None:
    """Protect a file, by its path or its descriptor."""
    with suppress(OSError):  # Its reader says what is wrong.
        _read.add(_identity(file))


def note_output(path: str | PathLike[str]) -> None:
    """Remember that a file is gpupipe's own."""
    _written.add(_identity(path))


def check_replaceable(path: str | PathLike[str]) -> None:
    """Refuse to write over, or to delete, a file that was read."""
    with suppress(OSError):
        if (identity := _identity(path)) in _read and identity not in _written:
            raise FileError(
                f"cannot write {path}: it is one of the files that were read, as a model, a "
                "texture, a background or cameras: choose another name"
            )


def _identity(file: str | PathLike[str] | int) -> tuple[int, int, int]:
    found = os.stat(file)  # noqa: PTH116 (It may be a descriptor.)
    return found.st_dev, found.st_ino, found.st_mtime_ns  # A new file may get an old one's number.
