"""`gpupipe view`."""

from typing import Annotated

import typer

from gpupipe import viewer
from gpupipe.cli.look import tone_curve
from gpupipe.cli.options import Backend, Model, Root, Samples, Up, load_model, pick_camera
from gpupipe.common.arrays import choice
from gpupipe.drawing.settings import TONE_MAPPINGS


def view(
    model: Model,
    host: Annotated[
        str, typer.Option(help="The address to listen on. 0.0.0.0 is every interface.")
    ] = viewer.HOST,
    port: Annotated[int, typer.Option(help="If it is taken, a free one is used.")] = viewer.PORT,
    backend: Backend = "auto",
    samples: Samples = 4,
    background: Annotated[str, typer.Option(help="A CSS name or hex.")] = viewer.BACKGROUND,
    camera: Annotated[
        str | None, typer.Option(metavar="N|NAME", help="Start from one of the file's cameras.")
    ] = None,
    lights: Annotated[
        str, typer.Option(help="The file's lights: auto (well exposed), file (as written) or none.")
    ] = "auto",
    exposure: Annotated[float, typer.Option(help="A factor on all light.")] = 1.0,
    tone_mapping: Annotated[
        str, typer.Option(help="neutral, none, or auto: neutral for PBR with nothing unlit.")
    ] = "auto",
    up: Up = "auto",
    root: Root = None,
) -> None:
    """Look around a model in a browser."""
    choice(tone_mapping, "tone mapping", ("auto", "none", *TONE_MAPPINGS))
    scene = load_model(model, root, up, lights)
    with viewer.view(
        scene,
        pick_camera(scene, camera),
        backend=backend,
        samples=samples,
        background=background,
        exposure=exposure,
        tone_mapping=tone_curve(scene, tone_mapping),
        title=model.name,
        host=host,
        port=port,
    ) as running:
        print(f"Open {running.url}\nCtrl-C stops the viewer.", flush=True)
        running.wait()
