"""All that a scene keeps on the device, whatever the camera and the image."""

from gpupipe.devices.base import Device
from gpupipe.drawing.settings import OUTPUTS, Settings
from gpupipe.drawing.view import make_view
from gpupipe.pipeline.painter import Painter
from gpupipe.pipeline.tables import SceneTables
from gpupipe.pipeline.tuning import Tuning
from gpupipe.pipeline.workspace import Workspace
from gpupipe.scene.camera import Camera
from gpupipe.scene.graph import Scene


class Resident:
    """A scene's tables and its shadow maps."""

    def __init__(self, device: Device, tuning: Tuning) -> None:
        self._device = device
        self.reset(tuning)

    def reset(self, tuning: Tuning) -> None:
        """Forget the scene."""
        self.tables, self._tuning = SceneTables(self._device, tuning), tuning
        self._shadow_painters: dict[int, Painter] = {}

    def catch_up(self, scene: Scene, with_shadows: bool) -> None:
        """Apply any edits. No camera enters into a shadow map, so it lasts until the next one."""
        tables = self.tables
        if not tables.is_current(scene):
            tables.update(scene)
        while with_shadows and tables.lights.maps_to_draw:
            camera, side, address = tables.lights.maps_to_draw.pop()
            if side not in self._shadow_painters:
                workspace = Workspace(self._device, Settings.for_shadows(side), self._tuning)
                self._shadow_painters[side] = Painter(workspace, tables)
            draw_shadow(self._shadow_painters[side], camera, tables.draws.box, address)


def draw_shadow(painter: Painter, light: Camera, box: list[list[float]], address: int) -> None:
    """A shadow map is the depth that a light sees."""
    view = make_view(light, painter.workspace.settings.size, box)
    tally, words = painter.draw(view, [address * (name == "depth") for name in OUTPUTS])
    painter.workspace.device.stopwatch.add("shadows", tally.total_ms(words))
