"""What a renderer is asked for, and what it hands back. Every backend shares both."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gpupipe.scene.arrays import Array, Size
from gpupipe.scene.color import linear_to_srgb


class Output(NamedTuple):
    """An image that a frame can hold."""

    channels: tuple[int, ...]
    dtype: type[np.generic]


OUTPUTS = {
    "color": Output((4,), np.uint8),
    "linear": Output((4,), np.float32),
    "depth": Output((), np.float32),
    "object_id": Output((), np.int32),
    "triangle_id": Output((), np.int32),
    "barycentric": Output((3,), np.float32),
    "normal": Output((3,), np.float32),
}


@dataclass(frozen=True)
class Settings:
    """A renderer's options, checked."""

    size: Size
    outputs: tuple[str, ...]
    background: Array  # Linear RGBA with straight alpha.
    culling: bool = True
    fuse: bool = True

    def shape(self, output: str) -> tuple[int, ...]:
        """The shape of an output's array."""
        return (self.size[1], self.size[0], *OUTPUTS[output].channels)

    @property
    def premultiplied_background(self) -> Array:
        """What `linear` holds where nothing shows."""
        return np.append(self.background[:3] * self.background[3], self.background[3])

    @property
    def background_bytes(self) -> Array:
        """What `color` holds where nothing shows."""
        srgb = np.append(linear_to_srgb(self.background[:3].clip(0, 1)), self.background[3])
        return np.asarray(np.rint(srgb * 255), np.uint8)


class Report(NamedTuple):
    """How a frame was drawn."""

    launches: list[tuple[str, str, float]]  # Each one's stage, name and milliseconds.
    stats: dict[str, int]


class Result(NamedTuple):
    """A frame as a backend leaves it. Whatever can wait until it is asked for is a function."""

    arrays: dict[str, Any]
    to_host: Callable[[Any], Array]
    is_empty: bool
    report: Callable[[], Report]
