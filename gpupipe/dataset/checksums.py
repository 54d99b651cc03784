"""Which of a folder's files gpupipe wrote, and whether they are still whole. See docs/datasets.md.

Flushing each frame to the disk would take longer than drawing it. So a frame's size and CRC-32 are
noted as it is written, and a later job reads it back to find what a power cut or a person has done.
"""

import json
import re
import threading
from contextlib import suppress
from enum import Enum
from pathlib import Path

from gpupipe.dataset.record import OBJECTS, Record
from gpupipe.errors import FileError
from gpupipe.formats.writers.outputs import decode, is_cut_short
from gpupipe.formats.writers.png import has_plain_layout

VERSION = 1
_HEADING = f"gpupipe checksums {VERSION}\n"
_ROW = re.compile(r"^([0-9a-f]{8} \d+) (.+)\n", re.MULTILINE)


class FileState(Enum):
    """What lies at a path that a job lists."""

    WHOLE = "what gpupipe wrote"
    STUB = "the start of a frame, or nothing, as a power cut leaves it"
    DOUBTFUL = "perhaps a damaged frame, and perhaps someone's work"
    FOREIGN = "someone else's"


class Checksums:
    """A text file that grows by a line for each file. A later line for a file wins."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        self.is_absent = not path.exists()  # The folder is from before version 0.3, or a copy.
        text = "" if self.is_absent else path.read_text("utf-8", "replace")
        if (heading := re.match(r"gpupipe checksums \d+\n", text)) and heading[0] != _HEADING:
            raise FileError(f"{path} is of a later version: update gpupipe, or use another folder")
        self.rows = {file: checksum for checksum, file in _ROW.findall(text)}

    def add(self, file: str, data: bytes) -> None:
        """Note a file that is about to appear. Any number of threads may."""
        checksum = checksum_of(data)
        with self._lock, self._path.open("ab") as stream:
            self.rows[file] = checksum
            stream.write(f"{checksum} {file}\n".encode())

    def encode(self) -> bytes:
        """All rows, in an order that does not depend on how the job went."""
        rows = (f"{checksum} {file}\n" for file, checksum in sorted(self.rows.items()))
        return "".join([_HEADING, *rows]).encode()

    def survey(self, folder: Path, record: Record, files: set[str]) -> dict[str, FileState]:
        """The state of each of these files, which exist, and which `record` lists."""
        sizes = {
            file: view.size
            for number, view in enumerate(record.views)
            for file in record.files_of(number).values()
        }
        return {f: self._state(f, (folder / f).read_bytes(), sizes.get(f)) for f in sorted(files)}

    def _state(self, file: str, data: bytes, size: tuple[int, int] | None) -> FileState:
        if self.rows.get(file) == (checksum := checksum_of(data)):
            return FileState.WHOLE
        kind = file.rpartition(".")[2]
        if _is_cut_table(data) if file == OBJECTS else is_cut_short(data, kind):
            return FileState.STUB
        if file in self.rows:
            return FileState.DOUBTFUL
        if not (_is_table(data) if file == OBJECTS else _is_frame(data, kind, size)):
            return FileState.FOREIGN
        if not self.is_absent:  # A power cut may have taken its row.
            return FileState.DOUBTFUL
        self.rows[file] = checksum
        return FileState.WHOLE


def checksum_of(data: bytes) -> str:
    """A row's first two columns."""
    from isal import isal_zlib

    return f"{isal_zlib.crc32(data):08x} {len(data)}"


def _is_frame(data: bytes, kind: str, size: tuple[int, int] | None) -> bool:
    """Whether it has a view's size, and is laid out as our own writer does it."""
    array = decode(data, kind)
    if array is None or array.shape[1::-1] != size:
        return False
    return kind != "png" or has_plain_layout(data)


def _is_table(data: bytes) -> bool:
    with suppress(ValueError, TypeError, RecursionError):
        return set(json.loads(data)) == {"version", "objects"}
    return False


def _is_cut_table(data: bytes) -> bool:
    start, data = b'{\n "version": 1,\n "objects": [', data.rstrip(b"\0")
    return start.startswith(data[: len(start)]) and not data.rstrip().endswith(b"}")
