"""One scene, split across a cluster: each worker holds some parts, and their results are merged."""

from collections import deque
from collections.abc import Sequence
from concurrent.futures import CancelledError
from functools import partial
from time import perf_counter
from typing import Any

from gpupipe.cluster.share import SceneShare, room_for_parts
from gpupipe.cluster.warm import explained
from gpupipe.common.arrays import Size
from gpupipe.devices import open_device
from gpupipe.drawing.lens import lens_of
from gpupipe.drawing.view import make_view
from gpupipe.parts.division import Division
from gpupipe.parts.engine import LARGEST_PART, SHARES
from gpupipe.parts.part import Part
from gpupipe.pipeline.resources.vertex_format import VertexFormat
from gpupipe.renderer.batching import FrameCollector, RendererSpec
from gpupipe.renderer.diagnosis import empty_message
from gpupipe.renderer.engines import resolve_backend
from gpupipe.renderer.frames import Frames
from gpupipe.scene.camera import Camera
from gpupipe.scene.graph import Scene

_PARTS_PER_WORKER = 4  # Neighbours go to different workers, so that any view keeps all busy.
_VIEWS_AHEAD = 2  # One is drawn while the other's results travel.
_ATTEMPTS = 4


class SplitScene:
    """Like a `BatchRenderer`, but the workers hold the scene. Dropping this frees them."""

    def __init__(self, client: Any, scene: Scene, spec: RendererSpec) -> None:
        self._client, self.scene, self._spec = client, scene, spec
        self._division: Division | None = None
        self._size: Size | None = None
        self._homes: dict[Part, tuple[str, Any]] = {}  # Each part's worker, and its future.
        self._shares: list[tuple[list[Part], Any]] = []
        self._shadows: Any = None

    def render(self, size: Size, cameras: Sequence[Camera]) -> tuple[Frames, list[str]]:
        """The frames, and the warnings that came with them."""
        start, frames = perf_counter(), FrameCollector(self._spec, size, len(cameras))
        waiting = deque(range(len(cameras)))
        with explained():
            for attempts_left in reversed(range(_ATTEMPTS)):
                try:
                    self._send(size)
                    self._draw(size, cameras, waiting, frames)
                    break
                except (CancelledError, OSError):  # Parts die with their worker: send them again.
                    if not attempts_left:
                        raise
                    self._homes, self._shares = {}, []
        result = frames.result(start)
        shows = result.stats["covered_pixels"] or hasattr(
            self._spec.options["background"], "outputs"
        )
        return result, [] if shows else [empty_message(self.scene, cameras, size)]

    def _send(self, size: Size) -> None:
        """Bring the workers up to date. Only one part at a time is read here."""
        client = self._client
        client.wait_for_workers(1)
        if self._division is None:
            self._division = self._divide(size)
        if not self._division.update(self.scene) and self._shares and size == self._size:
            return
        self._shares, parts, workers = [], self._division.parts, sorted(client.nthreads())
        self._homes = {part: self._homes[part] for part in parts if part in self._homes}
        for number, part in enumerate(parts):
            if part not in self._homes:
                worker = workers[number % len(workers)]
                self._homes[part] = worker, client.scatter(part.loaded(), [worker], hash=False)
        make = partial(SceneShare, self._spec, size, self._division.whole)
        shares = []
        for worker in dict.fromkeys([home for home, _ in self._homes.values()] or workers[:1]):
            own = [part for part in parts if self._homes[part][0] == worker]
            shares.append(
                (own, self._submit(make, *(self._homes[part][1] for part in own), at=own))
            )
        maps = [self._submit(SceneShare.shadows, share, at=own) for own, share in shares[1:]]
        self._shadows = self._submit(SceneShare.shadows, shares[0][1], *maps, at=shares[0][0])
        self._shares, self._size = shares, size

    def _divide(self, size: Size) -> Division:
        workers = len(self._client.nthreads())
        room = self._submit(partial(room_for_parts, self._spec, size)).result()
        meshes = {node.mesh for node in self.scene.nodes if node.mesh}
        total = sum(
            VertexFormat.of(m).bytes_to_prepare(m.triangle_count, m.vertex_count) for m in meshes
        )
        budget = min(SHARES[0] * room, LARGEST_PART, total / (_PARTS_PER_WORKER * workers))
        return Division(open_device(resolve_backend("auto")), int(budget))

    def _draw(
        self, size: Size, cameras: Sequence[Camera], waiting: deque[int], frames: FrameCollector
    ) -> None:
        """Take the views off `waiting` as their frames arrive."""
        under_way: deque[Any] = deque()
        while waiting:
            while len(under_way) < min(_VIEWS_AHEAD, len(waiting)):
                number = waiting[len(under_way)]
                under_way.append(self._frame(size, cameras[number], number))
            arrays, stats = under_way.popleft().result()
            number = waiting.popleft()
            assert self._division
            frames.put(
                slice(number, number + 1), arrays, [stats | {"parts": len(self._division.parts)}]
            )

    def _frame(self, size: Size, camera: Camera, number: int) -> Any:
        assert self._division
        view, lens = make_view(camera, size, self._division.whole.box), lens_of(camera, size)
        partials = [
            self._submit(partial(SceneShare.draw, camera=camera), share, self._shadows, at=parts)
            for parts, share in self._shares
            if any(part.may_show(view, lens.cells if lens else size) for part in parts)
        ]
        parts, share = self._shares[number % len(self._shares)]
        return self._submit(partial(SceneShare.finish, camera=camera), share, *partials, at=parts)

    def _submit(self, task: Any, *futures: Any, at: Sequence[Part] = ()) -> Any:
        """A task that runs where these parts are. Dask would otherwise move them to an idle one."""
        workers = [self._homes[part][0] for part in at[:1]] or None
        return self._client.submit(task, *futures, workers=workers, pure=False)
