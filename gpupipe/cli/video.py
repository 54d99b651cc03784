"""`gpupipe render --turntable` and `--animation`: a video."""

from pathlib import Path

from gpupipe.cli.look import SharedOptions
from gpupipe.cli.options import pick_camera, plain
from gpupipe.cli.progress import progress_bar
from gpupipe.drawing.viewpoints import camera_for
from gpupipe.video import render_video

FPS = 30


def render_movie(
    look: SharedOptions,
    camera: str | None,
    output: Path | None,
    turntable: bool,
    clip: int | str | None,
    fps: float | None,
    seconds: float | None,
) -> None:
    """Draw a turn around the model, its animation `clip`, or both."""
    path, scene = output or Path("out.mp4"), look.load()
    renderer = look.renderer(scene)
    look.light(scene, camera_for(scene, pick_camera(scene, camera), renderer.size))
    with progress_bar("rendering", "frames") as progress:
        render_video(
            renderer,
            scene,
            path,
            camera,  # By its name, so that it follows the animation.
            turntable=turntable,
            clip=clip,
            fps=FPS if fps is None else fps,
            seconds=seconds,
            progress=progress,
        )
    width, height = renderer.size
    print(f"{plain(str(path))}: {width}x{height} on {renderer.backend} ({renderer.hardware})")
