"""What the harness asks of a renderer, be it one of our backends or a peer."""

from typing import Protocol

import gpupipe as gp
from gpupipe.common.arrays import Array


class Unsupported(gp.Error):
    """A peer cannot draw this workload as gpupipe does, so no time of its would be comparable."""


class Contender(Protocol):
    """A renderer that is bound to one workload and one picture size."""

    hardware: str

    def aim(self, frame: int) -> None:
        """Work out this frame's camera, so that no peer is charged for our matrix arithmetic."""

    def draw(self) -> None:
        """Move what moves, draw the frame and wait for it. Only this call is timed."""

    def parts(self) -> dict[str, float]:
        """What the renderer itself can tell of the last frame's time, in milliseconds."""

    def picture(self) -> Array:
        """The last frame on the host: (H,W,4) uint8 sRGB."""

    def close(self) -> None:
        """Give back the memory."""
