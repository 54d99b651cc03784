"""What each kernel does in one frame, counted on simt. It is how to tune with no GPU at hand."""

import json
from contextlib import closing
from dataclasses import asdict
from typing import cast

from rich.table import Table
from rich.text import Text

from gpupipe.bench.backend import Backend
from gpupipe.bench.workloads.workload import Workload
from gpupipe.common.arrays import Size
from gpupipe.devices.base import Launch
from gpupipe.devices.simt.counts import HEADINGS, Counts, cells, total
from gpupipe.devices.simt.device import SimtDevice
from gpupipe.devices.simt.machine import Outcome
from gpupipe.pipeline.engine import KernelEngine
from gpupipe.pipeline.tuning import TUNINGS

Launches = list[tuple[str, Counts]]  # Each kernel's name and counts, in the frame's order.


def count_frame(workload: Workload, size: Size) -> Launches:
    """The launches of a workload's second frame, with the thresholds that a GPU uses."""
    launches: Launches = []

    def note(launch: Launch, outcome: Outcome) -> None:
        launches.append((launch.kernel, Counts(**total(outcome.counts))))

    with closing(Backend("simt", workload, size)) as backend:
        engine = cast(KernelEngine, backend.renderer._engine)
        engine.tuning = TUNINGS["cuda"]
        for frame in range(2):
            cast(SimtDevice, engine.device).observer = note if frame else None
            backend.aim(frame)
            backend.draw()
    return launches


def table(title: str, launches: Launches) -> Table:
    """A row for each launch."""
    made = Table("kernel", title=Text(f"{title}: counts of the PTX, not times"), box=None)
    for heading in HEADINGS:
        made.add_column(heading.replace(" ", "\n", 1), justify="right")
    for kernel, counts in launches:
        made.add_row(kernel, *cells(counts))
    return made


def to_json(frames: dict[str, Launches]) -> str:
    """Each case's launches."""
    listed = {
        case: [{"kernel": kernel, **asdict(counts)} for kernel, counts in launches]
        for case, launches in frames.items()
    }
    return json.dumps(listed, indent=1)
