"""`gpupipe render --cameras`: a folder of views."""

import sys
import time
from contextlib import nullcontext
from pathlib import Path

from gpupipe.cli.look import SharedOptions
from gpupipe.cli.options import plain
from gpupipe.cli.progress import progress_bar
from gpupipe.cluster.client import connect
from gpupipe.dataset import render_dataset
from gpupipe.errors import ArgumentError
from gpupipe.formats.axes import TURNS, carried, scale_of
from gpupipe.formats.cameras import load_cameras


def render_views(
    look: SharedOptions,
    cameras: Path,
    cameras_up: str | None,
    folder: Path | None,
    array_format: str | None,
    overwrite: bool,
    scheduler: str | None,
    split: str | None,
) -> None:
    """Draw the model through every camera of a file."""
    if folder is None:
        raise ArgumentError("--cameras writes a folder of files: name it with -o DIR")
    start = time.monotonic()
    views = load_cameras(cameras, size=look.size, up=cameras_up or "y")
    with nullcontext() if scheduler is None else connect(scheduler) as client:
        scene = look.load()
        # Cameras are in the coordinates of the model's file, so they turn and scale with it.
        linear = scene.file_transform[:3, :3]
        if cameras_up:
            linear = TURNS["y"] * scale_of(linear)
        views = {name: carried(camera, linear) for name, camera in views.items()}
        look.light(scene, next(iter(views.values())))
        try:
            with progress_bar("rendering", "views") as progress:
                done = render_dataset(
                    scene,
                    views,
                    folder,
                    size=look.size,
                    array_format=array_format or "npy",
                    overwrite=overwrite,
                    client=client,
                    split=split or "views",
                    progress=progress,
                    kind=look.kind,
                    **look.options_for(scene),
                )
        except KeyboardInterrupt:
            without = ", without --overwrite," * overwrite
            print(f"stopped: the same command{without} goes on from here", file=sys.stderr)
            raise
    kept = done.views - done.rendered
    print(
        f"{plain(str(folder))}: {done.rendered:,} views "
        f"on {done.backend} in {time.monotonic() - start:.1f} s"
        + f", and {kept:,} were there already"
        * (kept > 0)
    )
