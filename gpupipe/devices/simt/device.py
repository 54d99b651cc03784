"""The renderer's own kernels on the PTX machine, compiled as they are for cuda."""

import weakref
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gpupipe.common.arrays import to_host
from gpupipe.devices import nvrtc
from gpupipe.devices.base import Buffer, Grid, Launch
from gpupipe.devices.host import HostDevice, processor_name
from gpupipe.devices.simt.faults import Circumstances, raise_fault
from gpupipe.devices.simt.machine import ARCH, LoadedModule, Outcome, Region, Watch
from gpupipe.devices.sources import Module

_MOST_BLOCKS = 3  # Threads loop over their items, and a few blocks are enough to interleave.


class SimtDevice(HostDevice):
    """A GPU's blocks and warps, on one core. Slow, and strict."""

    backend = "simt"

    def __init__(self, seed: int = 0) -> None:
        nvrtc.version()
        super().__init__()
        self.seed = seed
        self.hardware = f"a simulated GPU on {processor_name()}"
        self.observer: Callable[[Launch, Outcome], None] | None = None  # Gets each one's counts.
        self._arrays: dict[int, Region] = {}  # All that kernels may touch, for as long as it lives.

    def new_array(self, shape: tuple[int, ...], dtype: Any) -> tuple[Any, int]:
        array, address = super().new_array(shape, dtype)
        array.view(np.uint8).fill(0xA5)  # Fresh pages are zero here, but not on a GPU.
        self._allow(array.base, Region(address, array.nbytes, address))
        return array, address

    def borrow(self, array: Any, dtype: Any) -> Buffer:
        # A copy, as a GPU would get. The user's own arrays may overlap, and regions must not.
        return self.upload(np.ascontiguousarray(to_host(array), dtype))

    def record(self, launches: Sequence[Launch]) -> Callable[[], None]:
        self.load(launch.module for launch in launches)
        held = list(launches)

        def replay() -> None:
            for launch in held:
                self._launch(launch)

        return replay

    def _allow(self, owner: Any, region: Region) -> None:
        self._arrays[id(owner)] = region
        weakref.finalize(owner, self._arrays.pop, id(owner)).atexit = False

    def _launch(self, launch: Launch) -> None:
        module = self._modules[launch.module]
        blocks = min(launch.blocks_needed, _MOST_BLOCKS)
        grid = Grid((blocks, launch.views, 1), (launch.threads, 1, 1), launch.shared_bytes)
        arrays = list(self._arrays.copy().values())
        self.seed += 1
        watch = Watch(counts=self.observer is not None)
        outcome = module.run(launch.kernel, grid, launch.arguments, arrays, self.seed, watch)
        raise_fault(outcome, Circumstances(module, launch.kernel, grid))
        if self.observer:
            self.observer(launch, outcome)

    def _compile(self, module: Module) -> Path:
        return nvrtc.ptx_file(module, ARCH)

    def _open(self, path: Path) -> Any:
        return LoadedModule(path.read_text(encoding="utf-8"), "PTX", self._compiler)
