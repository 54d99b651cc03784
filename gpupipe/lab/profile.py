"""What a kernel did on simt, line by line, and what that would cost a GPU most."""

import html
import json
import math
from collections import defaultdict
from dataclasses import asdict
from typing import NamedTuple

import numpy as np

from gpupipe.devices.simt.counts import HEADINGS, SECTOR_BYTES, WARP_SIZE, Counts, cells, total
from gpupipe.devices.simt.faults import Circumstances
from gpupipe.devices.simt.machine import Outcome
from gpupipe.devices.userfile import UserFile
from gpupipe.errors import ArgumentError
from gpupipe.lab.addresses import WarpAddresses
from gpupipe.lab.gpus import Gpu

_WORTH_SAYING = 0.05  # Waste below this share of the warp instructions is not named.


class Waste(NamedTuple):
    """Turns that a line takes beyond the least possible: sectors, passes or instructions."""

    turns: float
    line: int
    story: str


class Profile(Counts):
    """The counts of a whole launch. `lines` has those of each line of the file, by its number."""

    def __init__(self, file: UserFile, launch: Circumstances, outcome: Outcome, gpu: Gpu) -> None:
        super().__init__(**total(outcome.counts))
        self.kernel, self.gpu = launch.kernel, gpu
        self._file, self._outcome = file, outcome
        self._sites: dict[int, list[int]] = defaultdict(list)
        has_run = outcome.counts["warp_instructions"] | outcome.counts["worst_cost"]
        for site in np.flatnonzero(has_run).tolist():
            name, line = launch.line_of(site) or ("", 0)
            self._sites[line if name == file.name else 0].append(site)
        self.lines = {
            line: Counts(**total(outcome.counts[sites]))
            for line, sites in sorted(self._sites.items())
        }
        flops = [row.flops for row in launch.module.assembly.rows]
        self.flops = int(outcome.counts["thread_instructions"].astype(np.int64) @ flops)

        compiled = file.compile(gpu.arch)
        usage = compiled.usage[file.symbol(self.kernel, compiled)]
        threads = math.prod(launch.grid.threads)
        self.registers, self.spilled_bytes = usage.registers, usage.spilled_bytes
        self.shared_bytes = usage.shared_bytes + launch.grid.shared_bytes
        limits = gpu.resident_blocks(threads, self.registers, self.shared_bytes)
        self.occupancy_limit = min(limits, key=limits.__getitem__)
        self.occupancy = limits[self.occupancy_limit] * -(-threads // WARP_SIZE) / gpu.warps

    @property
    def intensity(self) -> float:
        """Floating-point operations for each byte of the sectors, as if no cache held any."""
        return self.flops / max(SECTOR_BYTES * self.global_sectors, 1)

    @property
    def bound(self) -> str:
        """Which roof of the GPU's roofline it lies under: "memory" or "arithmetic"."""
        return "memory" if self.intensity < self.gpu.ridge else "arithmetic"

    @property
    def advice(self) -> str:
        """What costs most, in a sentence."""
        wastes = [
            one for line, counts in self.lines.items() if line for one in _wastes(line, counts)
        ]
        worst = max(wastes, default=Waste(0, 0, ""))
        if worst.turns <= _WORTH_SAYING * self.warp_instructions:
            return "No line wastes much: what is left is to move fewer bytes, or to do less work."
        return f"Line {worst.line} costs most: {worst.story}"

    def addresses(self, line: int) -> WarpAddresses:
        """A picture of one warp's addresses, in the costliest request of this `line`."""
        rows = self._outcome.counts[self._sites.get(line, [])]
        if not rows["worst_cost"].any():
            touching = [
                n
                for n, sites in self._sites.items()
                if self._outcome.counts["worst_cost"][sites].any()
            ]
            raise ArgumentError(
                f"line {line} touches neither global nor shared memory, unlike {sorted(touching)}"
            )
        worst = rows[rows["worst_cost"].argmax()]
        return WarpAddresses(f"line {line}", worst["worst_addresses"], int(worst["worst_size"]))

    def to_json(self) -> str:
        """Everything, for a program to read."""
        names = (
            *("registers", "spilled_bytes", "shared_bytes", "occupancy", "occupancy_limit"),
            *("flops", "intensity", "bound", "advice"),
        )
        facts = {name: getattr(self, name) for name in names}
        lines = {line: asdict(counts) for line, counts in self.lines.items()}
        whole = {"kernel": self.kernel, "gpu": self.gpu.name, **asdict(self), **facts}
        return json.dumps(whole | {"lines": lines})

    def __str__(self) -> str:
        # Each heading takes two rows, to leave room for the source.
        above, below = zip(*[heading.split(" ", 1) for heading in HEADINGS], strict=True)
        rows = [("", above, ""), ("line", below, "")]
        rows += [
            (str(n or ""), (*cells(c),), self._source(n).strip()) for n, c in self.lines.items()
        ]
        rows.append(("all", (*cells(self),), ""))
        table = [
            f"{line:>4}{''.join(f'{cell:>13}' for cell in row)}  {source}".rstrip()
            for line, row, source in rows
        ]
        return "\n".join([*table, "", *self._summary()])

    def _repr_html_(self) -> str:
        """How a notebook shows it: the source, with the wasteful lines tinted."""
        numbers = [line for line in self.lines if line]
        shown = range(min(numbers, default=1), max(numbers, default=0) + 1)
        turns = {n: max(_wastes(n, counts)).turns for n, counts in self.lines.items()}
        most = max(*turns.values(), _WORTH_SAYING * self.warp_instructions)
        rows = ["".join(f"<th>{heading}</th>" for heading in ("line", *HEADINGS, ""))]
        for line in shown:
            counted = cells(self.lines[line]) if line in self.lines else [""] * len(HEADINGS)
            tint = f"background:rgba(213,94,0,{0.35 * turns.get(line, 0) / most:.2f})"
            style = f"text-align:left;white-space:pre;font-family:monospace;{tint}"
            source = f'<td style="{style}">{html.escape(self._source(line))}</td>'
            rows.append("".join(f"<td>{cell}</td>" for cell in (line, *counted)) + source)
        summary = "<br>".join(map(html.escape, self._summary()))
        return f"<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table><p>{summary}</p>"

    def _source(self, line: int) -> str:
        return self._file.line(line) if line else "(in other files)"

    def _summary(self) -> list[str]:
        gpu = self.gpu
        share = min(1.0, self.intensity / gpu.ridge)
        return [
            f"{self.kernel}, for the {gpu.name}: {self.registers} registers, "
            f"{self.spilled_bytes:,} bytes spilled and {self.shared_bytes:,} of shared memory. "
            f"Occupancy is {self.occupancy:.0%}, limited by {self.occupancy_limit}.",
            f"Roofline: {self.intensity:.3g} operations a byte, with the ridge at {gpu.ridge:.3g}. "
            f"Without caches it is bound by {self.bound}, at {share:.1%} of the peak rate.",
            self.advice,
        ]


def _wastes(line: int, counts: Counts) -> list[Waste]:
    needed = (counts.global_sectors - counts.excess_sectors) / max(counts.global_requests, 1)
    passes = 1 + counts.bank_conflicts / max(counts.shared_requests, 1)
    stories = [
        (
            counts.excess_sectors,
            f"a request touches {counts.sectors_per_request:.1f} sectors where {needed:.1f} would "
            "do, so let neighbouring lanes take neighbouring addresses.",
        ),
        (
            counts.bank_conflicts,
            f"bank conflicts make a request to shared memory take {passes:.1f} passes, so pad "
            "the rows, or let neighbouring lanes take neighbouring words.",
        ),
        (
            counts.contended_atomics,
            f"{counts.contended_atomics:,} of its {counts.atomics:,} atomics wait for another lane "
            "of their warp, so combine the warp's values first.",
        ),
        (
            counts.warp_instructions - counts.thread_instructions / WARP_SIZE,
            f"only {counts.active_lanes:.1f} of 32 lanes are active, so give neighbouring threads "
            "the same kind of work.",
        ),
    ]
    return [Waste(turns, line, story) for turns, story in stories]
