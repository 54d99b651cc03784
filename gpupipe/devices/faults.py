"""Puts what simt's checked mode found into words, with the user's own lines."""

import ctypes
from ctypes import c_char_p, c_int, c_longlong, c_uint
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from gpupipe.devices.userfile import Parameter, UserFile
from gpupipe.errors import LaunchError
from gpupipe.scene.arrays import Array

# In the order of FaultKind, in kernels/host/checked.h.
KINDS = (
    *("none", "race", "out of bounds", "bad index", "unwritten shared memory", "skipped barrier"),
    *("different barriers", "split warp", "misaligned", "overflow", "division by zero"),
    *("bad shift", "endless loop", "deep stack", "too much shared memory", "out of memory"),
)
_VERBS = ("reads", "writes", "atomically updates", "atomically updates")
_ELSEWHERE = {-1: "shared memory", -2: "dynamic shared memory", -3: "a __device__ variable"}
_SHARED = (-1, -2)
_ALL_MUST_ARRIVE = (
    "Every thread of a block must reach the same __syncthreads(): move it out of the `if` or the "
    "loop, and let threads with nothing to do skip the work instead of returning."
)
_ONE_THREAD = {
    "misaligned": "uses a misaligned address. A value must lie at a multiple of its own size.",
    "overflow": "overflows a signed integer. Cast one operand to `long long` before you multiply.",
    "division by zero": "divides an integer by zero. Test the divisor first.",
    "bad shift": "shifts a number by its whole width or more. Cast it to `unsigned long long` "
    "before you shift.",
    "endless loop": "took 200 million branches and is still going. Check that the loop's "
    "condition can become false, and that no thread waits in a loop for another.",
    "deep stack": "needs more than 56 KB of stack. Make local arrays smaller, or end a recursion.",
    "out of memory": "touches more memory than the checks have room for. Use smaller arrays.",
}


class KernelFault(LaunchError):
    """A kernel did something that a GPU gets wrong, or leaves to chance.

    `kind` is one of `KINDS`, and `line` is in the user's file. If one of the kernel's arrays is
    concerned, `array` is the parameter's name and `index` is a row of it.
    """

    def __init__(
        self,
        message: str,
        kind: str = "none",
        line: int | None = None,
        array: str | None = None,
        index: int | None = None,
    ) -> None:
        super().__init__(message)
        self.kind, self.line, self.array, self.index = kind, line, array, index


class _Deed(ctypes.Structure):
    _fields_ = (("thread", c_uint), ("site", c_uint), ("time", c_uint, 30), ("touch", c_uint, 2))


class Fault(ctypes.Structure):
    """Fault, in kernels/host/checked.h."""

    _fields_ = (
        ("kind", c_int),
        ("array", c_int),
        ("offset", c_longlong),
        ("type", c_char_p),
        ("deed", _Deed),
        ("other", _Deed),
    )


@dataclass
class Circumstances:
    """The launch in which a fault was found."""

    file: UserFile
    library: Path
    kernel: str
    grid: tuple[int, ...]
    block: tuple[int, ...]
    arrays: list[tuple[Parameter, Array]]

    def block_of(self, deed: _Deed) -> int:
        return int((deed.thread - 1) // np.prod(self.block))

    def who(self, deed: _Deed) -> str:
        thread = _coordinates((deed.thread - 1) % np.prod(self.block), self.block)
        return f"thread {thread} of block {_coordinates(self.block_of(deed), self.grid)}"


def explain(fault: Fault, launch: Circumstances) -> KernelFault:
    """The error to raise for a fault."""
    kind, array, index = KINDS[fault.kind], None, None
    what = _ELSEWHERE.get(fault.array, "memory that belongs to no array")
    if fault.array >= 0:
        parameter, data = launch.arrays[fault.array]
        array, index = parameter.name, fault.offset // _row_bytes(data)
        what = f"{array}[{index}]"
    names_two = kind in ("race", "different barriers")
    deeds = [fault.deed, fault.other][: 1 + names_two] if fault.deed.thread else []
    lines = [f"{kind} in {launch.kernel}: {_story(kind, fault, launch, what)}"]
    places = [_line_at(launch.library, deed.site) for deed in deeds]
    own = [place[1] for place in places if place and place[0] == launch.file.path.name]
    source = launch.file.source.splitlines()
    for name, number in dict.fromkeys(filter(None, places)):
        is_own = name == launch.file.path.name and number <= len(source)
        lines.append(f"  {name}:{number}: {source[number - 1].strip() if is_own else '...'}")
    if deeds and not any(places):
        lines.append("  (Install gpupipe's [lab] extra to see the line.)")
    return KernelFault("\n".join(lines), kind, own[0] if own else None, array, index)


def _story(kind: str, fault: Fault, launch: Circumstances, what: str) -> str:
    who, other, verb = launch.who(fault.deed), fault.other, _VERBS[fault.deed.touch]
    match kind:
        case "race":
            return (
                f"{who} {verb} {what}, and {launch.who(other)} {_VERBS[other.touch]} it too, in "
                f"no fixed order. {_race_remedy(fault, launch)}"
            )
        case "out of bounds":
            size = ""
            if fault.array >= 0:
                size = f", but the array's length is {len(launch.arrays[fault.array][1])}"
            elif fault.array in _ELSEWHERE:
                what = f"outside {what}"
            return (
                f"{who} {verb} {what}{size}. Check the index, and remember that a grid is "
                "rounded up to whole blocks: the spare threads must do nothing."
            )
        case "bad index":
            return (
                f"{who} uses index {fault.offset} of an array of type {fault.type.decode()}. "
                "Keep the index inside the array, or work through the data in batches that fit."
            )
        case "unwritten shared memory":
            return (
                f"{who} {verb} {what} that no thread has written yet. It starts as rubbish, not "
                "as zero: set it first, and call __syncthreads() before other threads use it."
            )
        case "skipped barrier":
            return (
                f"{who} waits at a barrier, but {launch.who(other)} has returned. "
                f"{_ALL_MUST_ARRIVE}"
            )
        case "different barriers":
            return f"{who} and {launch.who(other)} wait at different barriers. {_ALL_MUST_ARRIVE}"
        case "split warp":
            return (
                f"{who} calls a warp function whose mask does not match what {launch.who(other)} "
                "does. Exactly the lanes in the mask must call it: move it out of the `if`."
            )
        case "too much shared memory":
            return f"it needs about {fault.offset:,} bytes, but a block has 49,152. Use less."
    return f"{who} {_ONE_THREAD[kind]}"


def _race_remedy(fault: Fault, launch: Circumstances) -> str:
    if fault.array not in _SHARED:
        remedy = (
            "If threads compete for it, read, compare and write in one step, with atomicMin or "
            "another atomic. If each thread should have its own element, check the index, and "
            "that the grid's spare threads do nothing."
        )
        is_one_block = launch.block_of(fault.deed) == launch.block_of(fault.other)
        return remedy + " If one should wait for the other, call __syncthreads()." * is_one_block
    if fault.deed.site == fault.other.site:
        return "Let one thread do it, give each its own element, or use an atomic (atomicAdd)."
    return (
        "A barrier is missing: put __syncthreads() between the two (in a loop, also between one "
        "round and the next). If many threads update one value, use an atomic (atomicAdd)."
    )


def _row_bytes(array: Array) -> int:
    return max(1, array.itemsize * int(np.prod(array.shape[1:])))


def _coordinates(number: int, shape: tuple[int, ...]) -> str:
    index = np.unravel_index(max(number, 0), shape, order="F")
    used = max([1, *[axis + 1 for axis, size in enumerate(shape) if size > 1]])
    return str(index[0]) if used == 1 else f"({', '.join(map(str, index[:used]))})"


def _line_at(library: Path, site: int) -> tuple[str, int] | None:
    """The file and line of the call that returns to `site`, from the debugging information."""
    try:
        from elftools.elf.elffile import ELFFile
    except ImportError:
        return None
    with library.open("rb") as stream:
        dwarf = ELFFile(stream).get_dwarf_info()
        for unit in dwarf.iter_CUs():
            if (program := dwarf.line_program_for_CU(unit)) is None:
                continue
            rows = [entry.state for entry in program.get_entries() if entry.state]
            for row, following in pairwise(rows):
                if row.line and not row.end_sequence and row.address < site <= following.address:
                    name = program["file_entry"][row.file - (program["version"] < 5)].name
                    return Path(name.decode(errors="replace")).name, row.line
    return None
