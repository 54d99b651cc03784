"""A dataset's folder: one job at a time, whole files only, and hands off everything else.

The record is written first, and says which files the job will write. The checksums say which of
those it has written, so only such a file is ever deleted, or counted as done.
"""

import itertools
import os
import stat
import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path, PurePosixPath

from gpupipe import errors
from gpupipe.common.inputs import check_replaceable
from gpupipe.dataset.checksums import Checksums, FileState
from gpupipe.dataset.record import OBJECTS, RECORD, Record
from gpupipe.errors import FileError

WORKSHOP = ".gpupipe-dataset"  # Holds the lock, the checksums, and files that are not yet whole.
_LOCK = f"{WORKSHOP}/lock"
_CHECKSUMS = f"{WORKSHOP}/checksums"


class Folder:
    """Made by `claim`. Files are named by relative paths with forward slashes."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._drafts = itertools.count()

    @cached_property
    def _checksums(self) -> Checksums:
        return Checksums(self.path / _CHECKSUMS)

    def begin(
        self, record: Record, objects: bytes, overwrite: bool, rehearse: Callable[[], object]
    ) -> set[str]:
        """Make ready for a job, and give the files that it has yet to write.

        All checks come before the first change, so a job that is refused costs nothing. Before
        any frame is deleted, `rehearse` shows that the new job can draw.
        """
        old = Record.read(self.path / RECORD) if self.existing([RECORD]) else None
        listed = self.existing([*old.frame_files(), OBJECTS]) if old else set()
        files, changes = record.frame_files(), record.differences(old) if old else []
        if changes and listed - {OBJECTS} and not overwrite:
            raise FileError(
                f"{self.path} holds frames that were made under other settings (changed: "
                f"{', '.join(changes):.200}): choose another folder, or replace them with "
                "--overwrite (overwrite=True in Python)"
            )
        states = self._checksums.survey(self.path, old, listed) if old else {}
        ours = {file for file in listed if states[file] in (FileState.WHOLE, FileState.STUB)}
        wanted = self.existing([*files, OBJECTS])
        if overwrite or changes or not old:
            self._refuse_any(wanted - ours)
            self._start_anew(record, ours, rehearse)
            done = set()
        else:
            self._refuse_any({file for file in wanted if states[file] is FileState.FOREIGN})
            self._set_aside(wanted - ours)
            done = {file for file in ours if states[file] is FileState.WHOLE}
        self._checksums.rows = {file: self._checksums.rows[file] for file in done}
        self.tidy_checksums()
        if OBJECTS not in done:
            self.write(OBJECTS, objects)
        for folder in _folders_of(files):
            (self.path / folder).mkdir(exist_ok=True)
        return set(files) - done

    def write(self, file: str, data: bytes) -> None:
        """Write one of the job's files, whole or not at all. Any number of threads may."""
        with self._errors_in_writing(file):
            draft = self._draft(data)
            self._checksums.add(file, data)
            draft.replace(self.path / file)

    def tidy_checksums(self) -> None:
        """Write them anew, in order."""
        self._write_durably(_CHECKSUMS, self._checksums.encode())

    def existing(self, files: list[str]) -> set[str]:
        """Those of the files that exist. A link on the way to any is refused."""
        folders = {at for at in _folders_of(files) if self._exists(at, is_folder=True)}
        possible = (file for file in files if file.rpartition("/")[0] in folders or "/" not in file)
        return set(filter(self._exists, possible))

    def sweep(self) -> None:
        """Delete the drafts of a job that was stopped, this one or an earlier one."""
        for draft in (self.path / WORKSHOP).glob("*.draft"):
            draft.unlink()

    def _exists(self, name: str, is_folder: bool = False) -> bool:
        try:
            found = (self.path / name).lstat()
        except FileNotFoundError:
            return False
        if not (stat.S_ISDIR if is_folder else stat.S_ISREG)(found.st_mode):
            what = "a link, which gpupipe does not follow" if stat.S_ISLNK(found.st_mode) else None
            raise FileError(
                f"{self.path / name} is {what or 'in the way'}: move it, or choose another folder"
            )
        return True

    def _refuse_any(self, files: set[str]) -> None:
        if files:
            raise FileError(
                f"{self.path / min(files)} is in the way, and gpupipe did not write it, or it has "
                "been changed since: move it, or choose another folder"
            )

    def _start_anew(self, record: Record, old: set[str], rehearse: Callable[[], object]) -> None:
        for file in old:
            check_replaceable(self.path / file)
        if old - {OBJECTS}:
            rehearse()
        for file in old:  # While the old record stands, so that a kill leaves none unlisted.
            (self.path / file).unlink()
        for folder in reversed(_folders_of(old)):
            with suppress(OSError):  # It holds something else too.
                (self.path / folder).rmdir()
        self._write_durably(RECORD, record.encode())

    def _set_aside(self, files: set[str]) -> None:
        """Move files out of the way that may be damaged frames, but may be someone's work."""
        if not files:
            return
        aside = Path(tempfile.mkdtemp(prefix="set-aside-", dir=self.path))
        for file in files:
            (aside / file).parent.mkdir(parents=True, exist_ok=True)
            (self.path / file).rename(aside / file)
        warnings.warn(
            f"{len(files):,} of the files in {self.path}, such as {min(files)}, are not as gpupipe "
            f"wrote them: they are moved to {aside.name}, and made again",
            errors.Warning,
            stacklevel=4,
        )

    def _draft(self, data: bytes) -> Path:
        draft = self.path / WORKSHOP / f"{next(self._drafts)}.draft"
        with draft.open("xb") as stream:
            stream.write(data)
        return draft

    def _write_durably(self, file: str, data: bytes) -> None:
        with self._errors_in_writing(file):
            with (draft := self._draft(data)).open("ab") as stream:
                os.fsync(stream.fileno())
            draft.replace(self.path / file)

    @contextmanager
    def _errors_in_writing(self, file: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise FileError(
                f"cannot write {self.path / file}: {error.strerror or error}. "
                "Once that is mended, the same job goes on from here"
            ) from None


@contextmanager
def claim(path: Path) -> Iterator[Folder]:
    """The folder, for this job alone. The system frees the lock however the process ends."""
    from filelock import FileLock, Timeout

    folder, lock = Folder(path), FileLock(path / _LOCK)
    try:
        path.mkdir(parents=True, exist_ok=True)
        folder.existing([_LOCK, _CHECKSUMS])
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
