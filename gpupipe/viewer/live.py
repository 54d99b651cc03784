"""The running viewer: a server, a session for each client, and the one thread that draws."""

import atexit
import threading
import warnings
from contextlib import suppress
from html import escape

import viser

from gpupipe import errors
from gpupipe.scene.camera import Camera
from gpupipe.viewer.orbit import Orbit, Pose
from gpupipe.viewer.panel import Panel
from gpupipe.viewer.renderer import ViewerRenderer
from gpupipe.viewer.server import FrameSender, PrivateServer
from gpupipe.viewer.session import Session, Stats

_POLL = 0.02  # Seconds between looks at the scene, whose edits wake nobody.
_PATIENCE = 3  # Seconds that closing waits for a frame in progress.


class Viewer:
    """What `gp.view` gives. It runs until it is closed, or until the program ends."""

    def __init__(
        self, renderer: ViewerRenderer, camera: Camera | None, title: str, host: str, port: int
    ) -> None:
        self._renderer, self._orbit = renderer, Orbit(renderer.scene, camera)
        self._backends = renderer.backends()
        self._sessions: dict[int, Session] = {}
        self._wake, self._closed = threading.Event(), threading.Event()
        # Looking away from the model is no mistake here, and a client may leave in mid-frame.
        warnings.filterwarnings("ignore", "nothing shows", errors.Warning, r"gpupipe\.viewer")
        warnings.filterwarnings("ignore", "Queued a .* on a closed connection")

        server = self._server = PrivateServer(host, port)
        server.gui.set_panel_label(str(title))
        server.gui.main_panel.dock_right()
        server.gui.main_panel.set_width(380)
        server.scene.set_up_direction("+y")
        server.initial_camera.position = self._orbit.start
        server.initial_camera.look_at = (0, 0, 0)
        server.initial_camera.fov = self._orbit.fov
        server.on_client_connect(self._welcome)
        server.on_client_disconnect(self._part)
        self._thread = threading.Thread(target=self._serve, name="gpupipe-viewer", daemon=True)
        self._thread.start()
        atexit.register(self.close)

    @property
    def url(self) -> str:
        """The address to open. Whoever has it, and can reach the host, sees the scene."""
        return self._server.url

    @property
    def stats(self) -> list[Stats]:
        """For each client: `fps`, and the last frame's `size`, `is_sharp` and `timings`."""
        return [session.stats for session in list(self._sessions.values()) if session.stats]

    def wait(self) -> None:
        """Block until Ctrl-C, and then close."""
        with self, suppress(KeyboardInterrupt):
            while not self._closed.wait(1):  # On Windows, an endless wait is deaf to Ctrl-C.
                pass

    def close(self) -> None:
        """Stop drawing, and free the port and the device's memory."""
        if self._closed.is_set():
            return
        atexit.unregister(self.close)
        self._closed.set()
        self._wake.set()
        self._thread.join(_PATIENCE)
        self._server.stop()

    def __enter__(self) -> "Viewer":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Viewer({'closed' if self._closed.is_set() else self.url})"

    def _repr_html_(self) -> str | None:
        """How a notebook shows it."""
        if self._closed.is_set():
            return None
        url = escape(self.url)
        return (
            f'<iframe src="{url}" style="width:100%;height:560px;border:0"></iframe>'
            f'<a href="{url}" target="_blank">Open in a tab</a>'
        )

    # viser runs coroutines in order on its own thread, and plain functions in any order on a pool.
    async def _welcome(self, client: viser.ClientHandle) -> None:
        link = FrameSender(self._server, client, self._wake.set)
        panel = Panel(client.gui, self._backends, self._renderer.backend, self._wake.set)
        session = Session(client, link, panel, self._renderer, self._orbit)
        client.camera.min_orbit_distance = 1e-6  # Close enough for one stone of a landscape.

        async def moved(camera: viser.CameraHandle) -> None:
            canvas = camera.image_width, camera.image_height
            if min(canvas) > 0:  # A hidden frame of a page has no size.
                session.pose = Pose(tuple(camera.position), tuple(camera.wxyz), canvas)
                self._wake.set()

        def clicked(click: viser.SceneClickEvent) -> None:
            if session.pose is not None:
                session.clicks.append((click, session.pose))
                self._wake.set()

        client.camera.on_update(moved)
        client.scene.on_click()(clicked)
        client.scene.on_click(modifier="shift")(clicked)
        self._sessions[client.client_id] = session

    async def _part(self, client: viser.ClientHandle) -> None:
        self._sessions.pop(client.client_id, None)

    def _serve(self) -> None:
        """Clients take turns, a frame each."""
        while not self._closed.is_set():
            self._wake.clear()
            was_busy = [session.step() for session in list(self._sessions.values())]
            if not any(was_busy):
                self._wake.wait(_POLL if was_busy else 1)
        self._renderer.close()
