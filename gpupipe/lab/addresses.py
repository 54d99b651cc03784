"""A picture of the addresses in one warp's request: its sectors, or its banks."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.devices.simt.counts import BANKS, SECTOR_BYTES, WARP_SIZE
from gpupipe.devices.simt.emitter import SHARED_WINDOW
from gpupipe.lab.figures import Panel

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_WANTED, _WASTED = "#0072b2", "#e8e8e8"


@dataclass(eq=False)
class WarpAddresses(Panel):
    """Each lane's address, or 0 if it is idle, and the bytes that each takes."""

    title: str
    addresses: Array = field(repr=False)
    size: int

    @property
    def is_shared(self) -> bool:
        """Whether the request is to shared memory."""
        return bool(self.addresses.max() >= SHARED_WINDOW)

    @property
    def aspect(self) -> float:
        return 0.9

    def draw(self, axes: "Axes") -> None:
        from matplotlib.ticker import MaxNLocator

        # A row is what moves at once: a sector, or one word from each bank. Others are left out.
        row_bytes = 4 * BANKS if self.is_shared else SECTOR_BYTES
        unit = 4 if self.is_shared else 1
        lanes = np.flatnonzero(self.addresses)
        rows, starts = np.divmod(self.addresses[lanes], row_bytes)
        distinct, places = np.unique(rows, return_inverse=True)
        axes.barh(range(len(distinct)), row_bytes / unit, color=_WASTED)
        axes.barh(places, self.size / unit, left=starts / unit, color=_WANTED, edgecolor="white")
        for place, start in {*zip(places.tolist(), starts.tolist(), strict=True)}:
            sharing = lanes[(places == place) & (starts == start)]
            label = f"{sharing[0]}{'+' * (len(sharing) > 1)}"
            middle = (start + self.size / 2) / unit
            axes.text(middle, place, label, color="white", size=6, ha="center", va="center")
        offsets = (distinct - distinct[0]) * row_bytes
        axes.set_yticks(range(len(distinct)), [f"+{offset:,}" for offset in offsets], size=6)
        axes.set_ylim(max(len(distinct), WARP_SIZE // 4) - 0.5, -0.5)
        axes.set_xlim(0, row_bytes / unit)
        axes.xaxis.set_major_locator(MaxNLocator(8, steps=[4]))
        if self.is_shared:
            axes.set(xlabel="bank: lanes in one column take turns", ylabel="bytes")
        else:
            axes.set(xlabel="byte in the sector: grey is moved for nothing", ylabel="bytes")
