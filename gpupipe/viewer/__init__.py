"""A live view of a scene in a browser. viser supplies the page; gpupipe draws every frame."""

from typing import TYPE_CHECKING

from gpupipe.common.color import Color
from gpupipe.errors import Error
from gpupipe.scene.camera import Camera
from gpupipe.scene.graph import Scene
from gpupipe.viewer.renderer import ViewerRenderer

if TYPE_CHECKING:
    from gpupipe.viewer.live import Viewer

HOST, PORT, BACKGROUND = "127.0.0.1", 8080, "#20242c"


def view(
    scene: Scene,
    camera: Camera | None = None,
    *,
    backend: str = "auto",
    samples: int = 4,
    background: Color = BACKGROUND,
    exposure: float = 1.0,
    tone_mapping: str | None = None,
    title: str = "gpupipe",
    host: str = HOST,
    port: int = PORT,
) -> "Viewer":
    """Start a viewer in the background. A notebook shows it; elsewhere, open its `url`.

    It starts from where `camera` stands, or with the whole scene framed, and follows edits to
    `scene`. `samples` are for the frame at rest. `backend`, `background`, `exposure` and
    `tone_mapping` are as in `Renderer`. The page has this `title`, and is served at `host` and
    `port`, or at a free port if that is taken.
    """
    try:
        from gpupipe.viewer.live import Viewer
    except ImportError as error:
        raise Error(f'the viewer needs viser: pip install ".[view]" ({error})') from None
    renderer = ViewerRenderer(scene, backend, samples, background, exposure, tone_mapping)
    return Viewer(renderer, camera, title, host, port)
