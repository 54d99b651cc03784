"""Turntables and animations, as MP4 and GIF files."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from os import PathLike
from pathlib import Path

from gpupipe.common.arrays import Array
from gpupipe.errors import ArgumentError, Error, FileError
from gpupipe.formats.writers.saving import nameless_draft
from gpupipe.renderer.renderer import Renderer
from gpupipe.scene.animation import Clip
from gpupipe.scene.camera import Camera
from gpupipe.scene.graph import Scene
from gpupipe.video.timeline import Timeline, pose_kept

SUFFIXES = (".mp4", ".gif")
_GIF_FPS = 50  # Browsers stretch a delay of under two centiseconds to ten.
_PALETTE_VIEWS = 16  # Enough to see every side of a model that only turns.
_FRAMES_AHEAD = 3  # How far rendering may run ahead of encoding.


def render_video(
    renderer: Renderer,
    scene: Scene,
    path: str | PathLike[str],
    camera: Camera | int | str | None = None,
    *,
    turntable: bool = False,
    clip: int | str | Clip | None = None,
    fps: float = 30,
    seconds: float | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> None:
    """Film `scene` with `renderer` as a `turntable`, or playing the animation `clip`, or both.

    `path` ends in .mp4 or .gif. It has `fps` frames a second, and lasts `seconds`: by default the
    clip's length, or about 6 for a turn. With no `camera`, every frame shows the whole scene. A
    number or a name picks one of `scene.cameras`, which then moves as the animation says.
    `progress(done, total)` counts frames. The scene is left in the pose that it had.
    """
    path = Path(path)
    if (suffix := path.suffix.lower()) not in SUFFIXES:
        raise FileError(f"cannot write {path}: a video's extension is .mp4 or .gif")
    if not isinstance(renderer, Renderer):
        raise ArgumentError(f"renderer must be a gp.Renderer, not {type(renderer).__name__}")
    timeline = Timeline(scene, camera, renderer.size, turntable, clip, fps, seconds)
    if suffix == ".gif" and timeline.fps > _GIF_FPS:
        raise ArgumentError(
            f"a GIF plays at most {_GIF_FPS} frames a second: lower fps, or use .mp4"
        )
    try:
        from gpupipe.video import encoders
    except ImportError as error:
        raise Error(f'video needs PyAV: pip install ".[video]" ({error})') from None

    # A GIF's one palette is chosen before its first frame is written, from a pass of its own.
    frames = range(timeline.count)
    stride = max(timeline.count // _PALETTE_VIEWS, 1) if clip is None else 1
    previews = frames[::stride] if suffix == ".gif" else range(0)

    def pictures(indices: range, done: int) -> Iterator[Array]:
        for step, index in enumerate(indices, done + 1):
            yield renderer.render(scene, timeline.set_up(index)).color
            if progress is not None:
                progress(step * timeline.count // (len(previews) + timeline.count), timeline.count)

    with nameless_draft(path) as draft, pose_kept(scene), encoders.errors_named(path):
        if suffix == ".gif":
            palette = encoders.Palette()
            _overlap(pictures(previews, 0), palette.add)
            encoder: encoders.Encoder = encoders.Gif(draft, renderer.size, timeline.fps, palette)
        else:
            encoder = encoders.Mp4(draft, renderer.size, timeline.fps, timeline.count)
        with encoder.file:
            _overlap(pictures(frames, len(previews)), encoder.add)
            encoder.finish()


def _overlap(pictures: Iterable[Array], consume: Callable[[Array], None]) -> None:
    """Consume each picture on another thread, in order, while the next ones are made."""
    waiting: deque[Future[None]] = deque()
    with ThreadPoolExecutor(1, "gpupipe-video") as worker:
        for picture in pictures:
            waiting.append(worker.submit(consume, picture))
            if len(waiting) > _FRAMES_AHEAD:
                waiting.popleft().result()
        for job in waiting:
            job.result()
