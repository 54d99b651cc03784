"""Options and steps that several commands share."""

import re
from pathlib import Path
from typing import Annotated

import typer

from gpupipe.cli.progress import progress_bar
from gpupipe.common.arrays import Size, choice, image_size
from gpupipe.drawing.settings import OUTPUTS
from gpupipe.errors import ArgumentError
from gpupipe.formats import EXTENSIONS, load
from gpupipe.scene.camera import Camera
from gpupipe.scene.graph import Scene, pick

Output = Annotated[Path, typer.Option("--output", "-o", help="The image to write.")]
SizeText = Annotated[str, typer.Option("--size", metavar="WxH", help="The image's size in pixels.")]
Backend = Annotated[str, typer.Option(help="auto, cuda, cpu, simt or numpy.")]
Samples = Annotated[int, typer.Option(help="Samples per pixel: 1, 2, 4, 8 or 16.")]
Model = Annotated[Path, typer.Argument(help=f"A model file: {', '.join(EXTENSIONS)}.")]
Up = Annotated[str, typer.Option(help="The model's upward axis: y, z, or auto for its file's.")]
Pyrender = Annotated[Path | None, typer.Option(metavar="PYTHON", help="One that has pyrender.")]
Root = Annotated[Path | None, typer.Option(help="Let the model refer to files in here.")]


def plain(text: str) -> str:
    """Names in a model file may hold anything; none of it gets to steer the terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def plain_lines(text: str) -> str:
    """`plain`, for a report whose line ends are kept."""
    return "\n".join(map(plain, text.splitlines()))


def load_model(model: Path, root: Path | None, up: str, lights: str) -> Scene:
    """`gp.load`, with a bar of progress if it takes a while."""
    with progress_bar("loading") as show:
        return load(model, root=root, up=up, lights=lights, progress=lambda share: show(share, 1))


def pick_camera(scene: Scene, key: str | None) -> Camera | None:
    """The model's camera with this number or name, if one is asked for."""
    if key is None:
        return None
    cameras = scene.cameras
    return list(cameras.values())[pick(key, list(cameras), "camera")]


def parse_outputs(text: str) -> tuple[str, ...]:
    """A list such as "color,depth"."""
    return tuple(dict.fromkeys(choice(name.strip(), "output", OUTPUTS) for name in text.split(",")))


def parse_size(text: str) -> Size:
    """A size such as "1920x1080"."""
    if not (match := re.fullmatch(r"\s*(\d{1,9})\s*[xX×]\s*(\d{1,9})\s*", text)):
        raise ArgumentError(f"size must be WIDTHxHEIGHT, such as 1920x1080, not {text!r}")
    return image_size((int(match[1]), int(match[2])))
