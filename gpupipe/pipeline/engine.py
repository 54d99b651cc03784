"""Draws frames with the kernels."""

from functools import partial

from gpupipe.devices.base import Device, Launch, Work
from gpupipe.devices.sources import Module
from gpupipe.errors import CompileError
from gpupipe.pipeline import shaders
from gpupipe.pipeline.painter import Painter
from gpupipe.pipeline.plan import Tally
from gpupipe.pipeline.report import Facts, make_report
from gpupipe.pipeline.tables import SceneTables
from gpupipe.pipeline.tuning import TUNINGS
from gpupipe.scene.camera import Camera
from gpupipe.scene.graph import Scene
from gpupipe.scene.settings import OUTPUTS, Result, Settings
from gpupipe.scene.view import View, make_view
from gpupipe.stopwatch import shortest_time


class KernelEngine:
    """Keeps a scene's tables, its shadow maps and the recorded launches from frame to frame."""

    def __init__(self, device: Device, settings: Settings) -> None:
        self.device, self.settings, self.tuning = device, settings, TUNINGS[device.backend]
        self.backend, self.hardware, self.stopwatch = (
            device.backend,
            device.hardware,
            device.stopwatch,
        )
        self.reset()

    def reset(self) -> None:
        """Drop everything on the device. A frame that failed may have left any of it half done."""
        self.tables = SceneTables(self.device, self.tuning)
        self._painter: Painter | None = None
        self._shadow_painters: dict[int, Painter] = {}
        self._facts: tuple[Tally, Facts] | None = None

    @property
    def painter(self) -> Painter:
        """The one that draws frames."""
        if self._painter is None:
            self._painter = Painter(self.device, self.settings, self.tuning, self.tables)
        return self._painter

    def see(self, scene: Scene, camera: Camera) -> View:
        """Bring the device up to date with the scene, and work out the camera's view of it."""
        self.device.check_usable()
        if not self.tables.is_current(scene):
            self._catch_up(scene)
        return make_view(camera, self.settings.size, self.tables.draws.box)

    def render(self, scene: Scene, camera: Camera) -> Result:
        """Draw one frame."""
        try:
            view = self.see(scene, camera)
            arrays, addresses = self.painter.new_outputs()
            tally, words = self.painter.draw(view, addresses)
        except CompileError as error:
            in_use = (node.material.shader for node in scene.nodes)
            raise shaders.explained(error, filter(None, in_use)) from None
        if self._facts is None or self._facts[0] is not tally:
            self._facts = tally, Facts.of(self.tables, self.settings, self.device)
        report = partial(make_report, tally, words, self._facts[1])
        return Result(arrays, self.device.to_host, tally.covered_pixels(words) == 0, report)

    def measure_bandwidth(self) -> float:
        """Bytes read and written in a second, by a copy that is far larger than any cache."""
        count = {"cuda": 1 << 26, "cpu": 1 << 24}.get(self.backend, 1 << 16)
        buffers = [self.device.allocate(16 * count, fill=1) for _ in range(2)]
        copy = Launch(
            Module("common/frame.cu"), "copy_memory", [*buffers, count], Work(count, "thread")
        )
        return 32 * count / shortest_time(self.device.record([copy]))

    def _catch_up(self, scene: Scene) -> None:
        """Update the tables, and all else that no camera enters into."""
        self.tables.update(scene)
        if self.settings.needs_color:
            self._draw_shadows()

    def _draw_shadows(self) -> None:
        """A shadow map is the depth that a light sees. No camera enters into it, so it lasts."""
        maps, self.tables.lights.maps_to_draw = self.tables.lights.maps_to_draw, []
        for camera, side, address in maps:
            if side not in self._shadow_painters:
                self._shadow_painters[side] = Painter(
                    self.device, Settings.for_shadows(side), self.tuning, self.tables
                )
            view = make_view(camera, (side, side), self.tables.draws.box)
            tally, words = self._shadow_painters[side].draw(
                view, [address * (name == "depth") for name in OUTPUTS]
            )
            self.stopwatch.add("shadows", sum(ms for _, _, ms in tally.times(words)))
