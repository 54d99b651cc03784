"""Options that several commands share."""

import re
from pathlib import Path
from typing import Annotated

import typer

from gpupipe.errors import ArgumentError
from gpupipe.scene.arrays import Size, image_size

Output = Annotated[Path, typer.Option("--output", "-o", help="The image to write.")]
SizeText = Annotated[str, typer.Option("--size", metavar="WxH", help="The image's size in pixels.")]
Backend = Annotated[str, typer.Option(help="auto, cuda, cpu, simt or numpy.")]


def parse_size(text: str) -> Size:
    """A size such as "1920x1080"."""
    if not (match := re.fullmatch(r"\s*(\d{1,9})\s*[xX×]\s*(\d{1,9})\s*", text)):
        raise ArgumentError(f"size must be WIDTHxHEIGHT, such as 1920x1080, not {text!r}")
    return image_size((int(match[1]), int(match[2])))
