"""A module that is loaded into the PTX machine of kernels/simt/, and one launch of it."""

import ctypes
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.devices import nvrtc
from gpupipe.devices.base import Grid
from gpupipe.devices.cxx import Compiler
from gpupipe.devices.interrupts import interruptible
from gpupipe.devices.simt.assembler import DYNAMIC_SHARED, PARAMETERS, assemble
from gpupipe.devices.simt.counts import NAMES
from gpupipe.devices.simt.emitter import IN_LIBRARY, SHARED_WINDOW, Row
from gpupipe.devices.sources import Module
from gpupipe.errors import LaunchError

ARCH = "sm_90"  # The GPU whose PTX is executed.


def _struct(**fields: Any) -> np.dtype[Any]:
    return np.dtype(list(fields.items()), align=True)


# The structs of kernels/simt/launch.h.
_INSTRUCTION = _struct(
    run="u8", immediate="i8", operands="6i4", guard="i4",
    is_negated="u1", rounding="u1", flags="u1", length="u1",
)  # fmt: skip
_REGION = _struct(
    begin="u8", bytes="u8", data="u8", bytes_read="u8", shadows="u8",
    grain="i4", name="i4", space="i4", is_read_only="i4",
)  # fmt: skip
_ACCESS = _struct(thread="u4", time="u4", site_and_touch="u4")
_FAULT = _struct(kind="i4", region="i4", offset="i8", size="i8", access=_ACCESS, other=_ACCESS)
_COUNTS = _struct(
    **dict.fromkeys(NAMES, "u8"), worst_cost="u8", worst_size="u8", worst_addresses="32u8"
)
_LAUNCH = _struct(
    code="u8", constants="u8", regions="u8", shared="u8", counts="u8", seed="u8", most_rounds="u8",
    region_count="u4", shared_count="u4", entry="u4", checks_races="u4",
    grid="3u4", block="3u4", fault=_FAULT,
)  # fmt: skip
_SPACES = ("global", "const", "shared")


class _NamedOperation(ctypes.Structure):
    _fields_ = (("name", ctypes.c_char_p), ("run", ctypes.c_void_p))


class Region(NamedTuple):
    """Memory that a kernel may touch. It says `address`, and means the bytes at `data`."""

    address: int
    size: int
    data: int
    name: str = ""
    space: str = "global"
    is_read_only: bool = False
    row_bytes: int = 0  # Of an array that is an argument.


@dataclass
class Watch:
    """What the machine does besides running. Addresses and barriers are always checked."""

    races: bool = True
    counts: bool = False
    most_rounds: int = 1 << 62


class Outcome(NamedTuple):
    """How a launch went. `fault` and `bytes_read` go by the order of `regions`."""

    fault: Any
    regions: list[Region]
    bytes_read: dict[int, int]
    counts: Array  # For each instruction, if they were asked for.


@cache
def _open(path: Path) -> tuple[Any, dict[str, int]]:
    """The machine's `run`, and the address of each operation."""
    library = ctypes.CDLL(str(path))
    library.operations.restype = ctypes.POINTER(_NamedOperation)
    listed = takewhile(lambda operation: operation.name, library.operations())
    return library.run, {operation.name.decode(): operation.run for operation in listed}


class LoadedModule:
    """PTX that is ready to run, with its variables."""

    def __init__(self, ptx: str, label: str, compiler: Compiler) -> None:
        self._run, operations = _open(compiler.library(Module("simt/machine.cpp")))
        self.assembly = assemble(ptx, label, dict.fromkeys(operations))
        headers = tuple(map(str, nvrtc.header_folders()))
        self._library_files = {
            number for number, name in self.assembly.files.items() if name.startswith(headers)
        }
        self._code = np.array(
            [self._encode(row, operations) for row in self.assembly.rows], _INSTRUCTION
        )
        self._constants = np.repeat(np.array([*self.assembly.constants], np.uint64), 32)
        self.variables: dict[str, Array] = {}
        self._regions = []
        for name, space, address, size, initial in self.assembly.symbols:
            if space != "shared":
                data = self.variables[name] = np.zeros(size, np.uint8)
                data[: len(initial)] = np.frombuffer(initial, np.uint8)
                is_constant = space == "const"
                self._regions.append(
                    Region(address, size, data.ctypes.data, name, space, is_constant)
                )
            elif size:
                self._regions.append(Region(SHARED_WINDOW + address, size, 0, name, space))

    def lines_of(self, address: int) -> list[tuple[str, int]]:
        """The files and lines of an instruction, from the innermost, without NVIDIA's headers."""
        lines = self.assembly.rows[address].lines
        files = self.assembly.files
        return [(files[file], line) for file, line in lines if file not in self._library_files]

    def run(
        self,
        kernel: str,
        grid: Grid,
        arguments: Sequence[Any],
        arrays: Sequence[Region],
        seed: int,
        watch: Watch,
    ) -> Outcome:
        """Launch a kernel. Each argument is a NumPy value, with an address for a pointer."""
        parameters = self._pack(kernel, arguments)
        regions = [
            *arrays,
            *self._regions,
            Region(PARAMETERS, parameters.size, parameters.ctypes.data, "", "const", True),
            Region(SHARED_WINDOW + DYNAMIC_SHARED, grid.shared_bytes, 0, "", "shared"),
        ]
        table = np.array(
            sorted(
                (r.address, r.size, r.data, 0, 0, 0, name, _SPACES.index(r.space), r.is_read_only)
                for name, r in enumerate(regions)
            ),
            _REGION,
        )
        is_shared = table["space"] == _SPACES.index("shared")
        shared, table = table[is_shared], table[~is_shared]
        counts = np.zeros(len(self._code) * watch.counts, _COUNTS)
        launch = np.zeros((), _LAUNCH)
        fields = {
            **{"code": self._code.ctypes.data, "constants": self._constants.ctypes.data},
            **{"regions": table.ctypes.data, "region_count": len(table)},
            **{"shared": shared.ctypes.data, "shared_count": len(shared)},
            **{"counts": counts.ctypes.data * watch.counts, "checks_races": watch.races},
            **{"seed": seed % (1 << 64), "most_rounds": watch.most_rounds},
            **{"grid": grid.blocks, "block": grid.threads},
            "entry": self.assembly.kernels[kernel].entry,
        }
        for name, value in fields.items():
            launch[name] = value
        interruptible(self._run, ctypes.c_void_p(launch.ctypes.data))
        bytes_read = dict(zip(table["name"].tolist(), table["bytes_read"].tolist(), strict=True))
        return Outcome(launch["fault"], regions, bytes_read, counts)

    def _pack(self, kernel: str, arguments: Sequence[Any]) -> Array:
        places = self.assembly.kernels[kernel].parameters
        if [size for _, size in places] != [value.nbytes for value in arguments]:
            raise LaunchError(f"the arguments do not have the sizes of {kernel}'s parameters")
        packed = np.zeros(max(map(sum, places), default=0), np.uint8)
        for (offset, size), value in zip(places, arguments, strict=True):
            packed[offset : offset + size] = np.frombuffer(value.tobytes(), np.uint8)
        return packed

    def _encode(self, row: Row, operations: dict[str, int]) -> tuple[Any, ...]:
        is_in_library = bool(row.lines) and row.lines[0][0] in self._library_files
        flags = row.flags | IN_LIBRARY * is_in_library
        operands = [*row.operands, *[0] * (6 - len(row.operands))]
        choice = row.guard, row.is_negated
        variant = row.rounding, flags, row.length
        return operations[row.operation], row.immediate, operands, *choice, *variant
