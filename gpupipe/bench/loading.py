"""How long model files take to load, and in how much memory, beside trimesh.

Run as a module, it makes one measurement, so that each has a process and a peak of its own.
"""

import json
import math
import os
import struct
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gpupipe.formats import load
from gpupipe.scene.arrays import Array
from gpupipe.scene.shapes import grid_triangles

_ROWS_AT_ONCE = 1 << 16
_MEMORY_SHARE = 0.7  # A reader that wants more of the machine's memory is stopped.


class Grid(NamedTuple):
    """A bumpy square. Coordinates count millionths, so that text holds them exactly."""

    millionths: Array
    triangles: Array

    @staticmethod
    def of(triangle_count: int) -> "Grid":
        """One with about this many triangles."""
        cells = max(1, round(math.sqrt(triangle_count / 2)))
        x, z = np.meshgrid(*[np.linspace(0, 9, cells + 1)] * 2)
        points = np.stack([x, 1 + np.sin(x) * np.cos(z) / 2, z], axis=-1).reshape(-1, 3)
        return Grid((points * 1e6).astype(np.int32), grid_triangles(cells, cells))

    @property
    def positions(self) -> Array:
        """(V,3) float32."""
        return (self.millionths / 1e6).astype("<f4")


class Cost(NamedTuple):
    """What one load took. `seconds` is processor time, which other programs disturb least."""

    seconds: float
    peak_bytes: int
    triangles: int


def _lines(template: str, numbers: Array) -> Iterator[bytes]:
    """A text for each row. In `template`, # stands for a whole number and % for millionths."""
    for first in range(0, len(numbers), _ROWS_AT_ONCE):
        rows = numbers[first : first + _ROWS_AT_ONCE]
        values, columns = iter(rows.reshape(len(rows), -1).T), []
        for letter in template:
            if letter not in "#%":
                columns.append(np.full(len(rows), ord(letter), np.uint8))
                continue
            value = next(values)
            for power in range(6 if letter == "%" else 8, -1, -1):
                leading = value // 10**power
                digits = (leading % 10 + ord("0")).astype(np.uint8)
                columns.append(digits * ((leading > 0) | (letter == "%") | (power == 0)))
                if letter == "%" and power == 6:
                    columns.append(np.full(len(rows), ord("."), np.uint8))
        yield np.array(columns).T.tobytes().replace(b"\0", b"")  # Those were leading zeros.


def _obj(grid: Grid) -> Iterator[bytes]:
    yield from _lines("v % % %\n", grid.millionths)
    yield from _lines("f # # #\n", grid.triangles + 1)


def _ply_header(grid: Grid, form: str) -> bytes:
    axes = "".join(f"property float {axis}\n" for axis in "xyz")
    return (
        f"ply\nformat {form} 1.0\nelement vertex {len(grid.millionths)}\n{axes}"
        f"element face {len(grid.triangles)}\nproperty list uchar int vertex_indices\nend_header\n"
    ).encode()


def _text_ply(grid: Grid) -> Iterator[bytes]:
    yield _ply_header(grid, "ascii")
    yield from _lines("% % %\n", grid.millionths)
    yield from _lines("3 # # #\n", grid.triangles)


def _binary_ply(grid: Grid) -> Iterator[bytes]:
    faces = np.empty(len(grid.triangles), [("size", "u1"), ("corners", "<i4", 3)])
    faces["size"], faces["corners"] = 3, grid.triangles
    yield _ply_header(grid, "binary_little_endian") + grid.positions.tobytes()
    yield faces.tobytes()


def _text_stl(grid: Grid) -> Iterator[bytes]:
    facet = "facet normal 0 1 0\nouter loop\n" + "vertex % % %\n" * 3 + "endloop\nendfacet\n"
    yield b"solid grid\n"
    yield from _lines(facet, grid.millionths[grid.triangles])
    yield b"endsolid grid\n"


def _binary_stl(grid: Grid) -> Iterator[bytes]:
    facets = np.zeros(len(grid.triangles), "V12, (3,3)<f4, <u2")
    facets["f1"] = grid.positions[grid.triangles]
    yield bytes(80) + struct.pack("<I", len(facets))
    yield facets.tobytes()


def _glb(grid: Grid, has_normals: bool = False) -> Iterator[bytes]:
    positions = grid.positions
    arrays = [grid.triangles.astype("<u4").ravel(), positions]
    arrays += [np.tile(np.array([0, 1, 0], "<f4"), (len(positions), 1))] * has_normals
    views, accessors, size = [], [], 0
    for number, array in enumerate(arrays):
        views.append({"buffer": 0, "byteOffset": size, "byteLength": array.nbytes})
        code, kind = (5126, "VEC3") if number else (5125, "SCALAR")
        accessors.append(
            {"bufferView": number, "componentType": code, "type": kind, "count": len(array)}
        )
        size += array.nbytes
    accessors[1] |= {"min": positions.min(0).tolist(), "max": positions.max(0).tolist()}
    attributes = {"POSITION": 1} | ({"NORMAL": 2} if has_normals else {})
    top = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [{"attributes": attributes, "indices": 0}]}],
        "accessors": accessors,
        "bufferViews": views,
        "buffers": [{"byteLength": size}],
    }
    text = json.dumps(top).encode()
    text += b" " * (-len(text) % 4)
    yield struct.pack("<4sIII4s", b"glTF", 2, 28 + len(text) + size, len(text), b"JSON") + text
    yield struct.pack("<I4s", size, b"BIN\0")
    yield from (array.tobytes() for array in arrays)


# Each name ends in its file's extension.
FORMATS: dict[str, Callable[[Grid], Iterator[bytes]]] = {
    "obj": _obj,
    "text.ply": _text_ply,
    "text.stl": _text_stl,
    "binary.ply": _binary_ply,
    "binary.stl": _binary_stl,
    "glb": _glb,
    "normals.glb": lambda grid: _glb(grid, has_normals=True),
}


def write(grid: Grid, kind: str, stem: Path) -> Path:
    """Save the grid in one of `FORMATS`."""
    path = stem.with_name(f"{stem.name}.{kind}")
    with path.open("wb") as file:
        file.writelines(FORMATS[kind](grid))
    return path


def measure(reader: str, path: Path, warm_up: Path, seconds: float) -> Cost | str:
    """The quickest of up to five loads that fit in `seconds`, or the reason that there is none.

    `reader` is "gpupipe" or "trimesh". It first loads the small file `warm_up`, to do its imports.
    """
    costs: list[Cost] = []
    start = time.monotonic()
    while not costs or (len(costs) < 5 and time.monotonic() - start < seconds):
        command = [sys.executable, "-m", __name__, reader, str(warm_up), str(path)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            reason = (done.stderr.splitlines() or [f"exit code {done.returncode}"])[-1]
            return "out of memory" if "MemoryError" in reason else reason
        costs.append(Cost(*json.loads(done.stdout)))
    return min(costs)


def _measure_here(reader: str, warm_up: str, path: str) -> Cost:
    import resource

    memory = int(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") * _MEMORY_SHARE)
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))

    def count_triangles(name: str) -> int:
        if reader == "gpupipe":
            return load(name).triangle_count
        import trimesh

        # With `process`, trimesh would also merge vertices, which gpupipe does not.
        return sum(len(m.faces) for m in trimesh.load_scene(name, process=False).geometry.values())

    count_triangles(warm_up)
    start = time.process_time()
    triangles = count_triangles(path)
    seconds = time.process_time() - start
    if sys.platform == "linux":  # There, getrusage's peak starts at that of the parent process.
        peak = 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    else:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return Cost(seconds, peak, triangles)


if __name__ == "__main__":
    print(json.dumps(_measure_here(*sys.argv[1:])))
