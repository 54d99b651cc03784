"""Starting an exercise, and checking it."""

import contextlib
import json
import os
import secrets
import signal
import subprocess
import sys
import tempfile
import threading
from os import PathLike
from pathlib import Path
from typing import IO

from gpupipe.common.arrays import choice, number
from gpupipe.devices.sources import KERNELS, read
from gpupipe.devices.userfile import UserFile
from gpupipe.errors import ArgumentError, BackendError, FileError
from gpupipe.lab.exercises import find_exercise
from gpupipe.lab.verdict import Verdict

_MOST_PRINTED = 2000  # Bytes. Thousands of threads can print a great deal.


def start(name: str, path: str | PathLike[str] | None = None, solution: bool = False) -> Path:
    """Write the starter of the exercise `name`, or its `solution`, and any header that it needs.

    `path` is a .cu file or a folder, by default the current one. No file is ever overwritten.
    """
    exercise = find_exercise(name)
    target = Path(path or ".")
    target = target if target.suffix == ".cu" else target / exercise.file_name()
    source = exercise.source(solution)
    if target.exists():
        raise FileError(f"{target} exists, and is left as it is: move it, or choose another name")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        _create(target, source)
        if '#include "lab.cuh"' in source:
            with contextlib.suppress(FileExistsError):
                _create(target.with_name("lab.cuh"), read(KERNELS / "lab" / "lab.cuh"))
    except OSError as error:
        raise FileError(f"cannot write {target}: {error.strerror}") from None
    return target


def check(
    name: str,
    path: str | PathLike[str],
    *,
    backend: str = "auto",
    seed: int | None = None,
    timeout: float = 120,
    picture: str | PathLike[str] | None = None,
) -> Verdict:
    """Check the file at `path` as the exercise `name`, on random scenes. `seed` repeats a check.

    It gets a process of its own, and `timeout` seconds. `backend="auto"` runs it on simt, which
    finds races, and then on the GPU if there is one. A failure writes `picture`, which is by
    default beside the file.
    """
    exercise, file = find_exercise(name), UserFile(path).path.absolute()
    choice(backend, "backend", ("auto", "cuda", "simt"))
    timeout, seed = number(timeout, "timeout"), secrets.randbelow(10**6) if seed is None else seed
    if not (isinstance(seed, int) and seed >= 0):
        raise ArgumentError(f"seed must be a whole number from 0 up, not {seed!r}")
    picture = Path(picture).absolute() if picture else file.with_suffix(".diff.png")
    verdict = Verdict(name, exercise.stage, seed)
    with tempfile.TemporaryDirectory() as scratch:
        result = Path(scratch, "verdict.json")
        request = json.dumps([name, str(file), backend, seed, str(picture), str(result)])
        status, printed = _run([sys.executable, "-P", "-m", "gpupipe.lab.judge", request], timeout)
        if result.exists():
            verdict = Verdict.from_json(result.read_text(encoding="utf-8"))
        elif status is None:
            verdict.kind, verdict.message = "timeout", f"it did not finish in {timeout:g} seconds."
            verdict.hint = "Look for an endless loop, or for a thread that waits for another."
        else:
            cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            verdict.kind, verdict.message = "crash", f"it crashed ({cause})."
            verdict.hint = "Look for a stray pointer, or a very large local array."
    if verdict.kind == "no backend":  # That is no fault of the file's, so it must not be graded.
        raise BackendError(verdict.message)
    verdict.printed = printed
    return verdict


def _create(path: Path, text: str) -> None:
    path.touch(exist_ok=False)
    try:
        path.write_text(text, encoding="utf-8")
    except BaseException:
        path.unlink()  # Half a file would stay in the way, since none is ever overwritten.
        raise


def _run(command: list[str], timeout: float) -> tuple[int | None, str]:
    """The exit status, or None if time ran out, and the start of the output."""
    kept: list[bytes] = []

    def drain(stream: IO[bytes]) -> None:
        with stream:
            kept.append(stream.read(_MOST_PRINTED))
            while stream.read(1 << 16):
                kept[1:] = [b"\n..."]

    process = subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
    )
    reader = threading.Thread(target=drain, args=(process.stdout,), daemon=True)
    reader.start()
    try:
        status = process.wait(timeout)
    except subprocess.TimeoutExpired:
        status = None
    finally:
        process.kill()
        process.wait()
    reader.join(1)
    return status, b"".join(kept).decode(errors="replace")
