"""`gpupipe render`: its options, and which of its three modes they ask for."""

from pathlib import Path
from typing import Annotated, Any

import typer

from gpupipe.cli.dataset import render_views
from gpupipe.cli.look import SharedOptions
from gpupipe.cli.options import Backend, Model, Root, Samples, Up, parse_outputs, parse_size
from gpupipe.cli.still import render_still
from gpupipe.cli.video import FPS, render_movie
from gpupipe.errors import ArgumentError

_PICTURE, _DATASET, _VIDEO = (
    "one picture",
    "a dataset (--cameras)",
    "a video (--turntable or --animation)",
)
# The options that apply in only some modes.
_MODES_OF = {
    "camera": (_PICTURE, _VIDEO),
    **dict.fromkeys(("outputs", "array_format"), (_PICTURE, _DATASET)),
    **dict.fromkeys(("cameras_up", "overwrite", "scheduler", "split"), (_DATASET,)),
    **dict.fromkeys(("turntable", "animation", "fps", "seconds"), (_VIDEO,)),
}


def _option(text: str, *names: str, panel: str | None = None, **more: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel=panel, **more)


def render(
    context: typer.Context,
    model: Model,
    output: Annotated[
        Path | None,
        _option("The image, video or folder to write.", "--output", "-o", show_default="out.png"),
    ] = None,
    outputs: Annotated[
        str | None,
        _option(
            "Any of color, linear, depth, object_id, triangle_id, barycentric and normal.",
            metavar="A,B",
            show_default="color",
        ),
    ] = None,
    array_format: Annotated[
        str | None, _option("For outputs other than color: npy or exr.", show_default="npy")
    ] = None,
    size: Annotated[
        str | None,
        _option("In pixels.", metavar="WxH", show_default="1920x1080, or that of --cameras"),
    ] = None,
    backend: Backend = "auto",
    samples: Samples = 4,
    background: Annotated[str, _option("A CSS name or hex. Clear by default.")] = "#0000",
    camera: Annotated[
        str | None, _option("Look through one of the file's cameras.", metavar="N|NAME")
    ] = None,
    time: Annotated[
        float | None, _option("Pose the model this many seconds into an animation.")
    ] = None,
    clip: Annotated[
        str | None, _option("Which animation. By default, the first.", metavar="N|NAME")
    ] = None,
    lights: Annotated[
        str, _option("The file's lights: auto (well exposed), file (as written) or none.")
    ] = "auto",
    shadows: Annotated[bool, _option("Let lights cast shadows.", "--shadows")] = False,
    exposure: Annotated[float, _option("A factor on all light.")] = 1.0,
    tone_mapping: Annotated[
        str, _option("neutral, none, or auto: neutral for PBR with nothing unlit.")
    ] = "auto",
    method: Annotated[
        str, _option("raster, or raytrace: with shadows, reflection and refraction.")
    ] = "raster",
    bounces: Annotated[
        int | None, _option("How often a ray may be reflected or bent.", show_default="8")
    ] = None,
    memory_limit: Annotated[
        str | None,
        _option("Render in parts to stay under it.", metavar="2GB", show_default="what is free"),
    ] = None,
    up: Up = "auto",
    root: Root = None,
    cameras: Annotated[
        Path | None, _option("A COLMAP model or a transforms.json.", panel="Dataset")
    ] = None,
    cameras_up: Annotated[
        str | None, _option("Their upward axis: y or z.", panel="Dataset", show_default="--up")
    ] = None,
    overwrite: Annotated[
        bool,
        _option("Delete an earlier job's frames, and start anew.", "--overwrite", panel="Dataset"),
    ] = False,
    scheduler: Annotated[
        str | None, _option("Render on this Dask cluster.", metavar="ADDRESS", panel="Dataset")
    ] = None,
    split: Annotated[
        str | None,
        _option(
            "What the workers share out: views or scene.", panel="Dataset", show_default="views"
        ),
    ] = None,
    turntable: Annotated[
        bool, _option("Go once around the model.", "--turntable", panel="Video")
    ] = False,
    animation: Annotated[
        bool, _option("Play the animation that --clip picks.", "--animation", panel="Video")
    ] = False,
    fps: Annotated[
        float | None, _option("Frames a second.", panel="Video", show_default=str(FPS))
    ] = None,
    seconds: Annotated[
        float | None, _option("The length.", panel="Video", show_default="one turn or play")
    ] = None,
) -> None:
    """Render a model, framed and lit: as one picture, a dataset of many views, or a video."""
    mode = _DATASET if cameras else _VIDEO if turntable or animation else _PICTURE
    _refuse_strays(mode, context.params)
    wanted, which = (
        parse_outputs("color" if outputs is None else outputs),
        0 if clip is None else clip,
    )
    if array_format is not None and wanted == ("color",):
        raise ArgumentError("--array-format is for outputs other than color: add --outputs")
    is_posed = not animation and (time is not None or clip is not None)
    look = SharedOptions(
        model,
        root,
        up,
        lights,
        pose=(time or 0, which) if is_posed else None,
        shadows=shadows,
        size=None if size is None else parse_size(size),
        method=method,
        tone_mapping=tone_mapping,
        options={
            "backend": backend,
            "samples": samples,
            "background": background,
            "outputs": wanted,
            "exposure": exposure,
            "bounces": bounces,
            "memory_limit": memory_limit,
        },
    )
    if cameras:
        render_views(look, cameras, cameras_up, output, array_format, overwrite, scheduler, split)
    elif mode == _VIDEO:
        render_movie(look, camera, output, turntable, which if animation else None, fps, seconds)
    else:
        render_still(look, camera, output, array_format)


def _refuse_strays(mode: str, values: dict[str, Any]) -> None:
    """An option that would have no effect is a mistake, and better heard of now."""
    given = {name for name, value in values.items() if value is not None and value is not False}
    for name, modes in _MODES_OF.items():
        if name in given and mode not in modes:
            raise ArgumentError(
                f"--{name.replace('_', '-')} is for {' or '.join(modes)}, and this is {mode}"
            )
    if {"animation", "time"} <= given:
        raise ArgumentError("--time holds one pose, and --animation plays them all: give one")
    if {"turntable", "clip"} <= given and not {"animation", "time"} & given:
        raise ArgumentError("add --animation to play the --clip, or --time to hold one pose of it")
    if mode == _PICTURE and str(values["output"]).lower().endswith(".mp4"):
        raise ArgumentError("an .mp4 is a video: add --turntable or --animation")
