"""Times the viewer from the far end of its socket: `python -m gpupipe.bench.viewer [MODEL]`."""

import math
import threading
import time
from pathlib import Path
from statistics import median
from typing import Any

import msgspec
import typer
import viser
import zstandard
from viser.transforms import SO3
from websockets.sync.client import connect
from websockets.typing import Subprotocol

from gpupipe.common.arrays import Size
from gpupipe.formats import load
from gpupipe.scene.demo import demo_scene
from gpupipe.viewer import view

_CAMERA_INTERVAL = 0.02  # A browser reports its camera at most this often, in seconds.


class HeadlessClient:
    """Speaks to a viewer as its page does, with no browser to compete for the processor."""

    def __init__(self, url: str, canvas: Size) -> None:
        protocols = [Subprotocol(f"viser-v{viser.__version__}")]
        address = url.replace("http", "ws", 1)
        self._socket = connect(address, subprotocols=protocols, max_size=None, proxy=None)
        self.canvas, self.frame_count, self.jpeg = canvas, 0, b""
        self.controls: dict[str, str] = {}  # Each one's id, by its label.
        self.html: dict[str, str] = {}
        threading.Thread(target=self._listen, daemon=True).start()

    def send(self, kind: str, **fields: Any) -> None:
        """One of the messages in viser's `_messages.py`."""
        self._socket.send(msgspec.msgpack.encode({"type": kind, **fields}))

    def look(self, degrees: float, distance: float = 4) -> None:
        """Stand this far round the pivot, and a little above it."""
        turn = SO3.from_y_radians(math.radians(degrees)) @ SO3.from_x_radians(math.radians(160))
        self.send(
            "ViewerCameraMessage",
            wxyz=turn.wxyz.tolist(),
            position=(-distance * turn.as_matrix()[:, 2]).tolist(),
            image_width=self.canvas[0],
            image_height=self.canvas[1],
            **{"fov": 1, "near": 0.01, "far": 1e3, "look_at": (0, 0, 0), "up_direction": (0, 1, 0)},
        )

    def choose(self, label: str, value: object) -> None:
        """Set a control."""
        self.send("GuiUpdateMessage", uuid=self.controls[label], updates={"value": value})

    def close(self) -> None:
        """Leave."""
        self._socket.close()

    def _listen(self) -> None:
        for data in self._socket:
            assert isinstance(data, bytes)
            packed = data[16 : 16 + int.from_bytes(data[8:16], "little")]
            for message in msgspec.msgpack.decode(zstandard.decompress(packed))["messages"]:
                props = message.get("props") or message.get("updates") or {}
                if message["type"] == "BackgroundImageMessage" and message["rgb_data"]:
                    self.jpeg, self.frame_count = message["rgb_data"], self.frame_count + 1
                elif "content" in props:
                    self.html = self.html | {message["uuid"]: props["content"]}
                elif "label" in props:
                    self.controls[props["label"]] = message["uuid"]


def main(
    model: Path | None = typer.Argument(None, help="By default, the demo scene."),  # noqa: B008
    backend: str = "auto",
    output: str = "color",
    width: int = 1920,
    height: int = 1080,
    seconds: float = 4,
) -> None:
    """Orbit a model, and print the frames a second that arrive and where their time went."""
    scene, camera = demo_scene() if model is None else (load(model), None)
    with view(scene, camera, backend=backend, port=0) as viewer:
        visitor = HeadlessClient(viewer.url, (width, height))
        visitor.look(0)
        while not (viewer.stats and viewer.stats[0].is_sharp):
            time.sleep(0.1)
        visitor.choose("Output", output)
        for _ in range(2):  # The first round lets the resolution settle.
            start, first, seen = time.perf_counter(), visitor.frame_count, []
            while (elapsed := time.perf_counter() - start) < seconds:
                visitor.look(360 * elapsed / seconds)
                time.sleep(_CAMERA_INTERVAL)
                seen.append(viewer.stats[0])
        rate = (visitor.frame_count - first) / elapsed
        visitor.close()
    size = "x".join(map(str, sorted(stats.size for stats in seen)[len(seen) // 2]))
    print(f"{rate:.1f} frames a second at {size}, of at most {1 / _CAMERA_INTERVAL:.0f}")
    for part in seen[-1].timings:
        print(f"  {part:<15}{median(stats.timings.get(part, 0) for stats in seen):>8.2f} ms")


if __name__ == "__main__":
    typer.run(main)
