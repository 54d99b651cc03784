"""What a frame and a sequence of frames share: their arrays, timings and statistics."""

from collections.abc import Callable
from functools import cached_property
from time import perf_counter
from typing import Any

from gpupipe.common.arrays import Array
from gpupipe.drawing.settings import OUTPUTS, Report, Result
from gpupipe.errors import OutputError
from gpupipe.renderer.source import FrameSource


class DeviceOutputs:
    """A frame's outputs where they were computed: CuPy arrays on cuda, and else NumPy."""

    # Declared for editors. `__getattr__` gives them.
    color: Any
    linear: Any
    depth: Any
    object_id: Any
    triangle_id: Any
    barycentric: Any
    normal: Any

    def __init__(self, arrays: dict[str, Any]) -> None:
        self._arrays = arrays

    def __dir__(self) -> list[str]:
        return list(self._arrays)

    def __getattr__(self, name: str) -> Any:
        if name not in OUTPUTS:
            raise AttributeError(f"there is no output {name!r}: choose from {', '.join(OUTPUTS)}")
        if name not in self._arrays:
            raise OutputError(f"{name} was not rendered: ask for outputs={(*self._arrays, name)}")
        return self._arrays[name]


class Outputs:
    """NumPy arrays that are downloaded on first use. Those of N frames have a first axis more."""

    def __init__(
        self,
        result: Result,
        backend: str,
        setup_ms: dict[str, float],
        wall_ms: float,
        source_of: Callable[[int], FrameSource | None] = lambda _: None,
    ) -> None:
        self.backend = backend
        self.device = DeviceOutputs(result.arrays)
        self._result, self._setup_ms, self._wall_ms = result, setup_ms, wall_ms
        self._source_of = source_of  # By the number of a frame.
        self._downloaded: dict[str, Array] = {}
        self._download_ms = 0.0

    @property
    def color(self) -> Array:
        """(H,W,4) uint8: sRGB with straight alpha."""
        return self._download("color")

    @property
    def linear(self) -> Array:
        """(H,W,4) float32: linear light, premultiplied."""
        return self._download("linear")

    @property
    def depth(self) -> Array:
        """(H,W) float32: distance along the view axis, or 0 where nothing shows."""
        return self._download("depth")

    @property
    def object_id(self) -> Array:
        """(H,W) int32: instances, numbered in the order added, or -1."""
        return self._download("object_id")

    @property
    def triangle_id(self) -> Array:
        """(H,W) int32: the row of the mesh's `triangles`, or -1."""
        return self._download("triangle_id")

    @property
    def barycentric(self) -> Array:
        """(H,W,3) float32: perspective-correct weights of the triangle's three vertices."""
        return self._download("barycentric")

    @property
    def normal(self) -> Array:
        """(H,W,3) float32: the unit shading normal in world space, flipped on back faces."""
        return self._download("normal")

    @property
    def outputs(self) -> tuple[str, ...]:
        """The names of the outputs that were rendered."""
        return tuple(self._result.arrays)

    def _download(self, output: str) -> Array:
        if output not in self._downloaded:
            if output not in OUTPUTS:
                raise OutputError(f"unknown output {output!r}: choose from {', '.join(OUTPUTS)}")
            start = perf_counter()
            self._downloaded[output] = self._result.to_host(getattr(self.device, output))
            self._download_ms += (perf_counter() - start) * 1e3
        return self._downloaded[output]

    @property
    def timings(self) -> dict[str, float]:
        """Milliseconds by part. They add up to the wall time of the render and any downloads."""
        parts = {"compile": 0.0, "prepare": 0.0, "upload": 0.0, **self._setup_ms}
        for stage, _, ms in self.launches:
            parts[stage] = parts.get(stage, 0.0) + ms
        host = self._wall_ms - sum(parts.values())
        return {**parts, "download": self._download_ms, "host": host}

    @property
    def device_ms(self) -> float:
        """The milliseconds of the stages, and of what had to be built or drawn before them."""
        parts = "prepare", "deform", "shadows", "hierarchy"
        before = sum(self._setup_ms.get(part, 0.0) for part in parts)
        return before + sum(ms for _, _, ms in self.launches)

    @property
    def launches(self) -> list[tuple[str, str, float]]:
        """The stage, kernel and milliseconds of each launch, in order."""
        return self._report.launches

    @property
    def stats(self) -> dict[str, int]:
        """Counts of the work that was done."""
        return self._report.stats

    @cached_property
    def _report(self) -> Report:
        return self._result.report()
