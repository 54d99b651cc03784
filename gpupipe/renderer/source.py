"""What a frame was drawn from, so that it can be gone over again."""

from typing import NamedTuple

from gpupipe.drawing.settings import Settings
from gpupipe.errors import OutputError
from gpupipe.scene.camera import Camera
from gpupipe.scene.graph import Scene


class FrameSource(NamedTuple):
    """What a frame was drawn from. Nothing is copied: two counters show any later edit."""

    scene: Scene
    camera: Camera
    settings: Settings
    version: int
    clock: int

    def check_unedited(self) -> None:
        """Refuse a scene that is no longer the one in the frame."""
        if was_edited := self.scene.was_edited(self.version, self.clock):
            cause = "the scene has been edited since this frame was drawn"
        elif was_edited is None:
            cause = "this frame is too many edits old to tell whether its scene is still the same"
        else:
            return
        raise OutputError(f"{cause}: render it again, and inspect the new frame")
