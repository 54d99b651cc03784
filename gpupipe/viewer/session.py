"""One client: quick frames while its camera moves, and a sharp one when it rests."""

import logging
import threading
from collections import deque
from time import perf_counter
from typing import NamedTuple

import viser

from gpupipe.common.arrays import Size
from gpupipe.common.stopwatch import Stopwatch
from gpupipe.errors import Error
from gpupipe.renderer.frame import Frame
from gpupipe.viewer import pictures
from gpupipe.viewer.orbit import Orbit, Pose, scaled
from gpupipe.viewer.pacing import Pacer
from gpupipe.viewer.panel import Panel
from gpupipe.viewer.renderer import Choices, ViewerRenderer
from gpupipe.viewer.server import FrameSender

REST = 0.15  # Seconds with no change, after which the sharp frame is drawn.
_READABLE = 0.25  # Seconds between updates of the times, while moving.
_ONE_OFF = ("compile", "prepare", "upload")
_log = logging.getLogger(__name__)


class Stats(NamedTuple):
    """About the last frame that was sent."""

    fps: float  # Over the last frames of the last movement.
    size: Size
    is_sharp: bool
    timings: dict[str, float]  # The frame's milliseconds, and those to paint, encode and send it.


class _PictureRequest(NamedTuple):
    """All that a picture depends on."""

    pose: Pose
    choices: Choices
    edition: object


class Session:
    """The server's thread leaves the camera and clicks here. The drawing thread calls `step`."""

    def __init__(
        self,
        client: viser.ClientHandle,
        link: FrameSender,
        panel: Panel,
        renderer: ViewerRenderer,
        orbit: Orbit,
    ) -> None:
        self._client, self._link, self._panel = client, link, panel
        self._renderer, self._orbit, self._pacer = renderer, orbit, Pacer()
        self.pose: Pose | None = None
        self.clicks: deque[tuple[viser.SceneClickEvent, Pose]] = deque(maxlen=1)
        self.stats: Stats | None = None
        self._drawn: _PictureRequest | None = None
        self._is_settled = False
        self._sharp: Frame | None = None
        self._explaining = threading.Thread()
        self._ends: deque[float] = deque(maxlen=30)  # When this movement's frames were sent.
        self._drawn_at = self._told_at = self._fps = 0.0
        self._held_since: float | None = None

    def step(self) -> bool:
        """Do the next thing that is due, if there is one. An error is shown, and ends nothing."""
        if self.pose is None:
            return False
        request = _PictureRequest(self.pose, self._panel.choices, self._renderer.edition)
        try:
            if self.clicks and not self._explaining.is_alive():
                click, pose = self.clicks.pop()
                self._click(click, request._replace(pose=pose))
                return True
            if request != self._drawn:
                return self._move(request)
            if not self._is_settled and perf_counter() - self._drawn_at >= REST:
                self._settle(request)
                return True
        except Exception as error:
            self._is_settled = True  # Try again once something changes.
            self._panel.say(_described(error), "error")
        return False

    def _move(self, request: _PictureRequest) -> bool:
        now = perf_counter()
        if not self._link.is_clear:
            self._held_since = self._held_since or now
            return False
        start, self._held_since = self._held_since or now, None  # A slow network counts too.
        if self._drawn is None or request.choices != self._drawn.choices:
            self._panel.say("Drawing… The first use of a feature compiles its kernels.")
            self._told_at = 0
            self._ends.clear()
            self._pacer.forget()
        self._drawn, self._is_settled, self._sharp = request, False, None
        timings = self._draw(request, is_sharp=False).timings
        self._drawn_at = perf_counter()
        self._pacer.note(self._drawn_at - start - sum(timings[part] for part in _ONE_OFF) / 1e3)
        return True

    def _settle(self, request: _PictureRequest) -> Frame:
        self._is_settled = True
        self._ends.clear()
        self._pacer.forget()
        self._sharp = self._draw(request, is_sharp=True)
        return self._sharp

    def _draw(self, request: _PictureRequest, is_sharp: bool) -> Frame:
        size = request.pose.size if is_sharp else scaled(request.pose.size, self._pacer.scale)
        samples = self._renderer.samples if is_sharp else 1
        frame = self._renderer.render(
            request.choices, self._orbit.camera(request.pose), size, samples
        )
        values, clock = frame[request.choices.output], Stopwatch()
        with clock.time("paint"):
            picture = pictures.paint(request.choices.output, values)
        with clock.time("encode"):
            jpeg = pictures.encode(picture.pixels, is_sharp)
        with clock.time("send"):
            self._link.send(jpeg)

        now = perf_counter()
        if not is_sharp:
            self._ends.append(now)
            if len(self._ends) > 1:
                self._fps = (len(self._ends) - 1) / (now - self._ends[0])
        self.stats = Stats(self._fps, size, is_sharp, frame.timings | clock.take())
        if is_sharp or now - self._told_at >= _READABLE:
            self._told_at = now
            times = {name: ms for name, ms in self.stats.timings.items() if ms}
            self._panel.show_frame(picture, _headline(frame, self.stats), times)
        return frame

    def _click(self, click: viser.SceneClickEvent, request: _PictureRequest) -> None:
        """`request` has the camera as it stood at the click."""
        size, camera, output = (
            request.pose.size,
            self._orbit.camera(request.pose),
            request.choices.output,
        )
        x, y = (
            min(max(int(share * side), 0), side - 1)
            for share, side in zip(click.screen_pos, size, strict=True)
        )
        if click.modifier == "shift":
            frame = self._renderer.render(request.choices._replace(output="depth"), camera, size, 1)
            if depth := float(frame.depth[y, x]):
                self._client.camera.look_at = self._orbit.point(camera, size, x, y, depth)
            return
        if request == self._drawn:
            frame = self._sharp or self._settle(request)
            pixels = pictures.paint(output, frame[output]).pixels
            self._link.send(pictures.encode(pixels, is_sharp=True, mark=(x, y)))
        else:
            frame = self._renderer.render(request.choices, camera, size, self._renderer.samples)
        self._panel.show_pixel(f"Explaining pixel ({x}, {y})…")
        # In a large scene this takes seconds, through which the view should stay alive.
        self._explaining = threading.Thread(target=self._explain, args=(frame, x, y), daemon=True)
        self._explaining.start()

    def _explain(self, frame: Frame, x: int, y: int) -> None:
        try:
            self._panel.show_pixel(frame.explain(x, y))
        except Exception as error:
            self._panel.show_pixel(_described(error))


def _headline(frame: Frame, stats: Stats) -> str:
    seen = f"{frame.stats['triangles']:,} triangles" if frame.stats["covered_pixels"] else "Nothing"
    rate = f", {stats.fps:.0f} frames a second when moving" if stats.fps else ""
    return f"{seen} at {stats.size[0]}×{stats.size[1]} on {frame.backend}{rate}"


def _described(error: Exception) -> str:
    if isinstance(error, Error):
        return str(error)
    if threading.main_thread().is_alive():  # Else the program ended in mid-frame.
        _log.error("the viewer met an unexpected error", exc_info=error)
    return f"{type(error).__name__}: {error}"
