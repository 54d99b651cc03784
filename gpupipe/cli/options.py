"""Options and steps that several commands share."""

import re
import sys
import time
from pathlib import Path
from typing import Annotated

import typer

from gpupipe.errors import ArgumentError
from gpupipe.formats import load
from gpupipe.scene.arrays import Size, image_size
from gpupipe.scene.graph import Scene

Output = Annotated[Path, typer.Option("--output", "-o", help="The image to write.")]
SizeText = Annotated[str, typer.Option("--size", metavar="WxH", help="The image's size in pixels.")]
Backend = Annotated[str, typer.Option(help="auto, cuda, cpu, simt or numpy.")]
Samples = Annotated[int, typer.Option(help="Samples per pixel: 1, 2, 4, 8 or 16.")]
Model = Annotated[Path, typer.Argument(help="A glTF, GLB, OBJ, PLY, STL, 3MF, DAE or OFF file.")]
Up = Annotated[str, typer.Option(help="The model's upward axis: y or z.")]
Root = Annotated[Path | None, typer.Option(help="Let the model refer to files in here.")]

PATIENCE = 0.5  # Seconds. A shorter load shows no progress.


def plain(text: str) -> str:
    """Names in a model file may hold anything; none of it gets to steer the terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def load_model(model: Path, root: Path | None, up: str, lights: str) -> Scene:
    """`gp.load`, with a line of progress if it takes a while and someone is watching."""
    start, shown = time.monotonic(), ""

    def show(share: float) -> None:
        nonlocal shown
        due = share < 1 and time.monotonic() - start >= PATIENCE
        line = f"loading {'#' * round(30 * share):.<30} {share:4.0%}" if due else ""
        if line != shown:
            print(f"\r{line:{len(shown)}}\r", end="", file=sys.stderr, flush=True)
            shown = line

    progress = show if sys.stderr.isatty() else None
    try:
        return load(model, root=root, up=up, lights=lights, progress=progress)
    finally:
        show(1)  # Wipe the line, before any error is printed over it.


def parse_size(text: str) -> Size:
    """A size such as "1920x1080"."""
    if not (match := re.fullmatch(r"\s*(\d{1,9})\s*[xX×]\s*(\d{1,9})\s*", text)):
        raise ArgumentError(f"size must be WIDTHxHEIGHT, such as 1920x1080, not {text!r}")
    return image_size((int(match[1]), int(match[2])))
