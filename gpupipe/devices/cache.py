"""Compiled kernels on disk. The cache is disposable: delete it at any time."""

import hashlib
import logging
import os
import tempfile
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

import platformdirs

from gpupipe.errors import FileError

log = logging.getLogger("gpupipe")


def folder() -> Path:
    """$GPUPIPE_CACHE, or the user's cache folder."""
    return Path(os.environ.get("GPUPIPE_CACHE") or platformdirs.user_cache_dir("gpupipe"))


def cached(label: str, inputs: Iterable[str], suffix: str, build: Callable[[], bytes]) -> Path:
    """The file that `build` makes. `inputs` must hold everything that its bytes depend on.

    A file's folder is the hash of its inputs and its name that of its contents, so a damaged one is
    built again. It appears by an atomic rename, so processes that race need no lock.
    """
    key = _digest("\0".join(inputs).encode())
    for path in (folder() / key).glob(f"*{suffix}"):
        if os.access(path, os.R_OK) and path.stem == _digest(path.read_bytes()):
            return path
    log.info("compiling %s", label)
    binary = build()
    name = f"{key}/{_digest(binary)}{suffix}"
    try:
        return _store(folder() / name, binary)
    except OSError as error:
        log.warning("cannot keep compiled kernels (%s); set GPUPIPE_CACHE to a folder", error)
    try:
        return _store(Path(_scratch().name) / name, binary)
    except OSError as error:
        raise FileError(f"cannot write a compiled kernel: {error}") from None


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]


def _store(path: Path, binary: bytes) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as private:
        draft = Path(private) / path.name
        draft.write_bytes(binary)
        draft.replace(path)
    return path


@cache
def _scratch() -> "tempfile.TemporaryDirectory[str]":
    return tempfile.TemporaryDirectory(prefix="gpupipe-", ignore_cleanup_errors=True)
