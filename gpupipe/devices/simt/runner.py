"""Users' own kernels on the PTX machine, with every check."""

import math
from typing import Any

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.devices.base import MAX_SHARED_BYTES, Grid
from gpupipe.devices.cxx import find_compiler
from gpupipe.devices.simt.assembler import GAP
from gpupipe.devices.simt.faults import Circumstances, raise_fault
from gpupipe.devices.simt.machine import ARCH, LoadedModule, Outcome, Region, Watch
from gpupipe.devices.userfile import UserFile
from gpupipe.errors import KernelFault, LaunchError

MOST_ROUNDS = 20_000_000  # Of all the loops of one warp. More is taken for an endless loop.


class SimtRunner:
    """Runs a file's kernels on a simulated GPU that watches every access to memory."""

    def __init__(self, file: UserFile, seed: int = 0) -> None:
        compiler = find_compiler()
        self._file, self._seed = file, seed
        self._compiled = file.compile(ARCH)
        self.module = LoadedModule(self._compiled.ptx, file.name, compiler)
        self.bytes_read: dict[str, int] = {}

    def variable(self, name: str) -> Array | None:
        """The bytes of a variable."""
        return self.module.variables.get(name)

    def launch(
        self,
        kernel: str,
        grid: Grid,
        arguments: list[Any],
        counts: bool = False,
        races: bool = True,
    ) -> Outcome:
        """Run a kernel. What it wrote is copied back to the arrays, even after a fault."""
        symbol = self._file.symbol(kernel, self._compiled)
        _check_size(kernel, grid, self._compiled.usage[symbol].shared_bytes)
        pairs = list(zip(self._file.parameters(kernel), arguments, strict=True))
        pointers = [(parameter, value) for parameter, value in pairs if parameter.is_pointer]
        # An array that is passed twice is one array to the kernel too.
        copies = {id(array): np.array(array, order="C") for _, array in pointers}
        written = {id(array) for parameter, array in pointers if not parameter.is_const}
        regions: dict[int, Region] = {}
        for parameter, array in pointers:
            key, address = id(array), GAP * (len(regions) + 1)
            row_bytes = max(1, array.itemsize * math.prod(array.shape[1:]))
            place = address, array.nbytes, copies[key].ctypes.data
            regions.setdefault(
                key, Region(*place, parameter.name, "global", key not in written, row_bytes)
            )
        values = [
            np.uint64(regions[id(value)].address) if parameter.is_pointer else value
            for parameter, value in pairs
        ]
        watch = Watch(races, counts, MOST_ROUNDS)
        outcome = self.module.run(symbol, grid, values, [*regions.values()], self._seed, watch)
        for parameter, array in pointers:
            self.bytes_read[parameter.name] = outcome.bytes_read[[*regions].index(id(array))]
            if id(array) in written:
                array[...] = copies[id(array)]
        raise_fault(outcome, Circumstances(self.module, kernel, grid, self._file))
        return outcome


def _check_size(kernel: str, grid: Grid, static_shared_bytes: int) -> None:
    if math.prod(grid.blocks) * math.prod(grid.threads) >= 1 << 32:
        raise LaunchError("simt takes under 2³² threads")
    if (needed := static_shared_bytes + grid.shared_bytes) > MAX_SHARED_BYTES:
        kind = "too much shared memory"
        raise KernelFault(
            f"{kind} in {kernel}: it needs {needed:,} bytes, but a block has "
            f"{MAX_SHARED_BYTES:,}. Use less.",
            kind,
        )
