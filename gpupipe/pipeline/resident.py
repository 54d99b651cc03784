"""All that a scene keeps on the device, whatever the camera and the image."""

from gpupipe.devices.base import Device
from gpupipe.drawing.settings import OUTPUTS, Settings
from gpupipe.drawing.view import make_view
from gpupipe.pipeline.graph import FrameGraph
from gpupipe.pipeline.resources.tables import SceneTables
from gpupipe.pipeline.resources.workspace import Workspace
from gpupipe.pipeline.tuning import Tuning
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
        self._shadow_graphs: dict[int, FrameGraph] = {}

    def catch_up(self, scene: Scene, with_shadows: bool) -> None:
        """Apply any edits. No camera enters into a shadow map, so it lasts until the next one."""
        tables = self.tables
        if not tables.is_current(scene):
            tables.update(scene)
        while with_shadows and tables.lights.maps_to_draw:
            camera, side, address = tables.lights.maps_to_draw.pop()
            if side not in self._shadow_graphs:
                workspace = Workspace(self._device, Settings.for_shadows(side), self._tuning)
                self._shadow_graphs[side] = FrameGraph(workspace, tables)
            draw_shadow(self._shadow_graphs[side], camera, tables.draws.box, address)


def draw_shadow(graph: FrameGraph, light: Camera, box: list[list[float]], address: int) -> None:
    """A shadow map is the depth that a light sees."""
    view = make_view(light, graph.workspace.settings.size, box)
    counters, words = graph.draw(view, [address * (name == "depth") for name in OUTPUTS])
    graph.workspace.device.stopwatch.add("shadows", counters.total_ms(words))
