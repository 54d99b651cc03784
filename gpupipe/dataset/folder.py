"""A dataset's folder: one job at a time, whole files only, and hands off everything else.

The record is written first, and only if none of the files that it lists exists. From then on such a
file is the job's own, and since it appears by a rename, it is done if it is there.
"""

import itertools
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from gpupipe.dataset.record import OBJECTS, RECORD, Record
from gpupipe.errors import FileError

WORKSHOP = ".gpupipe-dataset"  # Holds the lock, and files that are not yet whole.
_LOCK = f"{WORKSHOP}/lock"


class Folder:
    """Made by `claim`. Files are named by relative paths with forward slashes."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._drafts = itertools.count()

    def begin(self, record: Record, objects: bytes, overwrite: bool) -> set[str]:
        """Make ready for a job, and give the files that it has yet to write.

        All checks come before the first change, so a job that is refused costs nothing.
        """
        old = Record.read(self.path / RECORD) if self.sizes([RECORD]) else None
        own = self.sizes([*old.frame_files(), OBJECTS]) if old else {}
        files, changes = record.frame_files(), record.differences(old) if old else []
        if changes and own.keys() - {OBJECTS} and not overwrite:
            raise FileError(
                f"{self.path} holds frames that were made under other settings (changed: "
                f"{', '.join(changes):.200}): choose another folder, or replace them with "
                "--overwrite (overwrite=True in Python)"
            )
        if overwrite or changes or not old:
            if foreign := sorted(self.sizes([*files, OBJECTS]).keys() - own.keys()):
                raise FileError(
                    f"{self.path / foreign[0]} is in the way, and gpupipe did not write it: "
                    "move it, or choose another folder"
                )
            self._delete(own)  # While the old record stands, so a kill leaves none unlisted.
            self.write(RECORD, record.encode(), is_vital=True)
            own = {}
        if not own.get(OBJECTS):
            self.write(OBJECTS, objects)
        for folder in _folders_of(files):
            (self.path / folder).mkdir(exist_ok=True)
        return {file for file in files if not own.get(file)}  # A power cut can leave one empty.

    def write(self, file: str, data: bytes, is_vital: bool = False) -> None:
        """Write a file whole or not at all. Any number of threads may."""
        draft = self.path / WORKSHOP / f"{next(self._drafts)}.draft"
        try:
            with draft.open("xb") as stream:
                stream.write(data)
                if is_vital:
                    stream.flush()
                    os.fsync(stream.fileno())
            draft.replace(self.path / file)
        except OSError as error:
            raise FileError(
                f"cannot write {self.path / file}: {error.strerror or error}. "
                "Once that is mended, the same job goes on from here"
            ) from None

    def sizes(self, files: list[str]) -> dict[str, int]:
        """The bytes in those of the files that exist. A link on the way to any is refused."""
        folders = {at for at in _folders_of(files) if self._look(at, is_folder=True) is not None}
        possible = (file for file in files if file.rpartition("/")[0] in folders or "/" not in file)
        return {file: size for file in possible if (size := self._look(file)) is not None}

    def sweep(self) -> None:
        """Delete the drafts of a job that was stopped, this one or an earlier one."""
        for draft in (self.path / WORKSHOP).glob("*.draft"):
            draft.unlink()

    def _look(self, name: str, is_folder: bool = False) -> int | None:
        try:
            found = (self.path / name).lstat()
        except FileNotFoundError:
            return None
        if not (stat.S_ISDIR if is_folder else stat.S_ISREG)(found.st_mode):
            what = "a link, which gpupipe does not follow" if stat.S_ISLNK(found.st_mode) else None
            raise FileError(
                f"{self.path / name} is {what or 'in the way'}: move it, or choose another folder"
            )
        return found.st_size

    def _delete(self, files: Iterable[str]) -> None:
        for file in files:
            (self.path / file).unlink()
        for folder in reversed(_folders_of(files)):
            with suppress(OSError):  # It holds something else too.
                (self.path / folder).rmdir()


@contextmanager
def claim(path: Path) -> Iterator[Folder]:
    """The folder, for this job alone. The system frees the lock however the process ends."""
    from filelock import FileLock, Timeout

    folder, lock = Folder(path), FileLock(path / _LOCK)
    try:
        path.mkdir(parents=True, exist_ok=True)
        folder.sizes([_LOCK])
        (path / WORKSHOP).mkdir(exist_ok=True)
        with lock.acquire(blocking=False):
            folder.sweep()
            try:
                yield folder
            finally:
                with suppress(OSError):
                    folder.sweep()
    except Timeout:
        raise FileError(
            f"another job is writing to {path}: let it finish, or choose another folder"
        ) from None
    except UnicodeEncodeError as error:
        raise FileError(
            f"this system's locale cannot name the file {error.object!a}: set PYTHONUTF8=1"
        ) from None
    except FileExistsError as error:
        raise FileError(f"{error.filename} is a file, and a dataset needs a folder") from None
    except OSError as error:
        raise FileError(
            f"cannot write {error.filename or path}: {error.strerror or error}"
        ) from None


def _folders_of(files: Iterable[str]) -> list[str]:
    """All folders on the way to the files, each before those inside it."""
    nearest = {PurePosixPath(name) for name in {file.rpartition("/")[0] for file in files}}
    return sorted({str(folder) for one in nearest for folder in (one, *one.parents)} - {"."})
