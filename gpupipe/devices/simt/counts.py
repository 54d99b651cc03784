"""What the machine counts. The counts are exact for the PTX, and are no times."""

from dataclasses import dataclass, fields

from gpupipe.common.arrays import Array

SECTOR_BYTES, BANKS, WARP_SIZE = 32, 32, 32


@dataclass
class Counts:
    """Counts, in kernels/simt/launch.h. A request is one warp's load or store."""

    warp_instructions: int = 0
    thread_instructions: int = 0
    global_load_requests: int = 0
    global_load_sectors: int = 0
    global_store_requests: int = 0
    global_store_sectors: int = 0
    excess_sectors: int = 0  # Beyond those that the same bytes would fill, side by side.
    shared_requests: int = 0
    bank_conflicts: int = 0  # Passes beyond the least possible.
    atomics: int = 0  # One for each thread.
    contended_atomics: int = 0  # Those on an address that a lane before them has too.

    @property
    def global_requests(self) -> int:
        """Loads and stores together."""
        return self.global_load_requests + self.global_store_requests

    @property
    def global_sectors(self) -> int:
        """Loads and stores together."""
        return self.global_load_sectors + self.global_store_sectors

    @property
    def sectors_per_request(self) -> float:
        """4 if a warp takes neighbouring floats, and 32 if they lie far apart."""
        return self.global_sectors / max(self.global_requests, 1)

    @property
    def active_lanes(self) -> float:
        """Of 32, on average."""
        return self.thread_instructions / max(self.warp_instructions, 1)


NAMES = tuple(field.name for field in fields(Counts))
HEADINGS = (
    "warp instructions",
    "active lanes",
    "sectors per request",
    "bank conflicts",
    "contended atomics",
)


def total(rows: Array) -> dict[str, int]:
    """The sums of some instructions' counts."""
    return {name: int(rows[name].sum()) for name in NAMES}


def cells(counts: Counts) -> list[str]:
    """A table's row under `HEADINGS`. What does not apply is blank."""
    return [
        f"{counts.warp_instructions:,}",
        f"{counts.active_lanes:.1f}",
        f"{counts.sectors_per_request:.1f}" if counts.global_requests else "",
        f"{counts.bank_conflicts:,}" if counts.shared_requests else "",
        f"{counts.contended_atomics:,}" if counts.atomics else "",
    ]
