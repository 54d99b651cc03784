"""Draws a scene whole if it fits the device, and in parts if it does not."""

from collections.abc import Sequence
from typing import Any

from gpupipe.common import journal
from gpupipe.drawing.settings import Drawn
from gpupipe.errors import OutOfMemoryError
from gpupipe.parts.compositor import Compositor
from gpupipe.parts.division import Division
from gpupipe.pipeline.engine import KernelEngine
from gpupipe.scene.camera import Camera
from gpupipe.scene.graph import Scene

# A part's share of the free memory: small enough that several stay on the device, and smaller
# again if some still do not fit.
SHARES = (1 / 4, 1 / 16, 1 / 64)
LARGEST_PART = 1 << 31  # Bytes. Smaller parts are more often out of view.


class FittingEngine(KernelEngine):
    """Finds out whether a scene fits by trying, which costs nothing when it does."""

    _parted: tuple[Scene, Division, Compositor] | None = None
    _outputs_when_parted = 0  # Bytes. A call with smaller outputs leaves the scene more room.
    _view_limit: int | None = None  # Half of a batch that ran out of memory.

    def reset(self) -> None:
        super().reset()
        self._parted = self._view_limit = None

    def new_outputs(self, *count: int) -> tuple[dict[str, Any], list[int]]:
        try:
            return super().new_outputs(*count)
        except OutOfMemoryError:  # The outputs come first, and the scene makes do with the rest.
            self.reset()
        return super().new_outputs(*count)

    def _draw(
        self, scene: Scene, cameras: Camera | Sequence[Camera], addresses: list[int]
    ) -> list[Drawn]:
        has_more_room = self.device.memory.outputs < self._outputs_when_parted
        if self._parted and (self._parted[0] is not scene or has_more_room):
            self.reset()
        for share in SHARES:
            try:
                if self._parted is None:
                    return self._draw_whole(scene, cameras, addresses)
                return self._draw_in_parts(cameras, addresses)
            except OutOfMemoryError:
                self.reset()
            # Only here, past the `except`, is what the failed attempt held let go.
            self.device.trim()
            self._divide(scene, share)
        return self._draw_in_parts(cameras, addresses)

    def _draw_whole(
        self, scene: Scene, cameras: Camera | Sequence[Camera], addresses: list[int]
    ) -> list[Drawn]:
        """Running out of memory is the scene's fault only once one view alone does."""
        self._catch_up(scene)
        while True:
            views = 1 if isinstance(cameras, Camera) else min(len(cameras), self._most_views())
            holds_batch = True in self._graphs
            try:
                return self._draw_caught_up(cameras, addresses)
            except OutOfMemoryError:
                if views == 1 and not holds_batch:
                    raise
            self._graphs = {}
            self.device.trim()
            if views > 1:
                self._view_limit = views // 2

    def _most_views(self) -> int:
        most = super()._most_views()
        return min(most, self._view_limit or most)

    def _divide(self, scene: Scene, share: float) -> None:
        self._outputs_when_parted = self.device.memory.outputs
        compositor = Compositor(self.device, self.settings, self.tuning)
        budget = min(int(share * compositor.room()), LARGEST_PART)
        self._parted = scene, Division(self.device, budget), compositor

    def _draw_in_parts(
        self, cameras: Camera | Sequence[Camera], addresses: list[int]
    ) -> list[Drawn]:
        assert self._parted
        scene, division, compositor = self._parted
        drawn = []
        with journal.lock:  # Parts are read from their meshes as they are drawn.
            with self.stopwatch.time("prepare"):
                has_changed = division.update(scene)
            if has_changed:
                compositor.show(division.whole, division.parts)
            for number, camera in enumerate([cameras] if isinstance(cameras, Camera) else cameras):
                outputs = self._outputs_of(number, addresses)
                report = compositor.finish(camera, outputs, compositor.draw(camera))
                drawn.append(Drawn.one(not report.stats["covered_pixels"], report))
        return drawn
