"""Runs a library's reader in a process of its own.

A damaged file can crash or hang Assimp, IfcOpenShell and the LAZ decoder, and so would take the
user's program with it.
"""

import importlib.util
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from gpupipe.errors import import_extra
from gpupipe.formats.source import Source

_SECONDS, _SECONDS_PER_MEGABYTE = 60, 20


def read_isolated(source: Source, library: str, data: bytes | memoryview | None = None) -> Any:
    """What the script `workers/LIBRARY_worker.py` makes of the file.

    Given `data`, it gets those bytes in its place, in a folder with nothing else to read.
    """
    suffix = source.path.suffix.lower()
    if importlib.util.find_spec(library) is None:
        import_extra(library, f"a {suffix} file")
    script = Path(__file__).with_name("workers") / f"{library}_worker.py"
    limit = _SECONDS + _SECONDS_PER_MEGABYTE * source.size // 1_000_000
    with tempfile.TemporaryDirectory(prefix="gpupipe-") as folder:
        model, result = source.path.resolve(), Path(folder, "result")
        if data is not None:
            (model := Path(folder, f"model{suffix}")).write_bytes(data)
        try:
            done = subprocess.run(
                [sys.executable, "-P", script, model, result],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=limit,
            )
        except subprocess.TimeoutExpired:
            raise source.error(f"{library} did not read it within {limit:,} seconds") from None
        if done.returncode == 0:
            with result.open("rb") as file:
                return pickle.load(file)
    said = done.stderr.decode(errors="replace").strip().splitlines()
    cause = said[-1].rpartition(f"{model}':")[2] if said and done.returncode == 1 else "it crashed"
    cause = cause.strip() or "it finds no faces"
    raise source.error(f"{library} cannot read it, so it may be cut short or damaged: {cause:.300}")
