"""A rendered frame."""

import io
from functools import cached_property
from os import PathLike
from time import perf_counter
from typing import TYPE_CHECKING, Any, NamedTuple

from gpupipe.errors import OutputError
from gpupipe.formats.images import save_image, write_png
from gpupipe.scene import journal
from gpupipe.scene.arrays import Array
from gpupipe.scene.camera import Camera
from gpupipe.scene.graph import Scene
from gpupipe.scene.settings import OUTPUTS, Report, Result, Settings

if TYPE_CHECKING:
    from gpupipe.explanation import Explanation
    from gpupipe.retrace import Retrace


class Source(NamedTuple):
    """What a frame was drawn from. Nothing is copied: two counters show any later edit."""

    scene: Scene
    camera: Camera
    settings: Settings
    version: int
    clock: int

    def check_unedited(self) -> None:
        """Refuse a scene that is no longer the one in the frame."""
        scene, edits = self.scene, journal.since(self.clock)[1]
        parts = {part for node in scene.nodes for part in (node, node.mesh, node.material.shader)}
        edited = {subject for subject, _ in edits or ()} - {None}
        if scene.version != self.version or edited & parts:
            cause = "the scene has been edited since this frame was drawn"
        elif edits is None:
            cause = "this frame is too many edits old to tell whether its scene is still the same"
        else:
            return
        raise OutputError(f"{cause}: render it again, and inspect the new frame")


class DeviceOutputs:
    """A frame's outputs where they were computed: CuPy arrays on cuda, and else NumPy."""

    def __init__(self, arrays: dict[str, Any]) -> None:
        self._arrays = arrays

    def __getattr__(self, name: str) -> Any:
        if name not in OUTPUTS:
            raise AttributeError(f"there is no output {name!r}: choose from {', '.join(OUTPUTS)}")
        if name not in self._arrays:
            raise OutputError(f"{name} was not rendered: ask for outputs={(*self._arrays, name)}")
        return self._arrays[name]


class Frame:
    """The outputs of one render, as NumPy arrays that are downloaded on first use.

    A frame owns its data: no later render changes it.
    """

    def __init__(
        self,
        result: Result,
        backend: str,
        setup_ms: dict[str, float],
        wall_ms: float,
        source: Source | None = None,
    ) -> None:
        self.backend, self._source = backend, source
        self.device = DeviceOutputs(result.arrays)
        self._result, self._setup_ms, self._wall_ms = result, setup_ms, wall_ms
        self._downloaded: dict[str, Array] = {}
        self._download_ms = 0.0

    @property
    def color(self) -> Array:
        """(H,W,4) uint8: sRGB with straight alpha."""
        return self["color"]

    @property
    def linear(self) -> Array:
        """(H,W,4) float32: linear light, premultiplied."""
        return self["linear"]

    @property
    def depth(self) -> Array:
        """(H,W) float32: distance along the view axis, or 0 where nothing shows."""
        return self["depth"]

    @property
    def object_id(self) -> Array:
        """(H,W) int32: instances, numbered in the order added, or -1."""
        return self["object_id"]

    @property
    def triangle_id(self) -> Array:
        """(H,W) int32: the row of the mesh's `triangles`, or -1."""
        return self["triangle_id"]

    @property
    def barycentric(self) -> Array:
        """(H,W,3) float32: perspective-correct weights of the triangle's three vertices."""
        return self["barycentric"]

    @property
    def normal(self) -> Array:
        """(H,W,3) float32: the unit shading normal in world space, flipped on back faces."""
        return self["normal"]

    @property
    def outputs(self) -> tuple[str, ...]:
        """The names of the outputs that were rendered."""
        return tuple(self._result.arrays)

    def __getitem__(self, output: str) -> Array:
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

    def explain(self, x: int, y: int) -> "Explanation":
        """Every fragment that reached the pixel in column x and row y, and what became of it."""
        return self.retrace().explain(x, y)

    def retrace(self) -> "Retrace":
        """The means to go over this frame again, step by step. Its scene must be unedited."""
        if self._source is None:
            raise OutputError(
                "a frame that is ray-traced, or has stages of your own, cannot be inspected: "
                "draw the scene with gp.Renderer"
            )
        self._source.check_unedited()
        return self._retrace

    def save(self, path: str | PathLike[str], output: str = "color") -> None:
        """Write `color` as an image (PNG, JPEG, WebP and so on), or any output as .npy."""
        save_image(self[output], path, is_color=output == "color")

    def _repr_png_(self) -> bytes | None:
        """How a notebook shows a frame."""
        if "color" not in self.outputs:
            return None
        write_png(self.color, stream := io.BytesIO())
        return stream.getvalue()

    def __repr__(self) -> str:
        height, width = next(iter(self._result.arrays.values())).shape[:2]
        return f"Frame({width}x{height}, {', '.join(self.outputs)}, from {self.backend})"

    @cached_property
    def _retrace(self) -> "Retrace":
        from gpupipe.retrace import Retrace  # It imports the renderer, and few frames need it.

        assert self._source is not None
        return Retrace(self._source, self.backend)

    @cached_property
    def _report(self) -> Report:
        return self._result.report()
