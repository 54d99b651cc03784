"""What the examples share: a floor, captioned pictures side by side, and the command line."""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

import gpupipe as gp

NIGHT = "#141824"
LYING = (-90, 0, 0)  # Turns gp.shapes.plane() to face up.


def add_floor(scene: gp.Scene, radius: float = 6, color: str = "#8890a4") -> None:
    """A floor at y = 0 that fades into the background, so that it has no edge."""
    y, x = np.ogrid[-1:1:256j, -1:1:256j]
    fade = (1 - x * x - y * y).clip(0) ** 4
    paint = gp.Lambert(color, texture=fade, emissive=NIGHT)
    scene.add(gp.shapes.plane(), paint, gp.transform(rotate=LYING, scale=radius))


def add_daylight(scene: gp.Scene) -> None:
    """The built-in studio, and a sun for shadows."""
    scene.add(gp.EnvironmentLight(intensity=0.5))
    scene.add(gp.DirectionalLight((0.6, -1, -0.5), color="#fff1dc", intensity=2, shadows=True))


def save(path: Path, panels: dict[str, np.ndarray], columns: int | None = None) -> None:
    """Write pictures of one size as a grid, each with its caption."""
    height, width, _ = next(iter(panels.values())).shape
    columns = columns or len(panels)
    sheet = Image.new("RGB", (width * columns, height * -(-len(panels) // columns)), NIGHT)
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(15)
    for number, (caption, color) in enumerate(panels.items()):
        left, top = number % columns * width, number // columns * height
        sheet.paste(Image.fromarray(color), (left, top))
        if caption:
            x, y = left + 14, top + height - 14
            pen.rounded_rectangle((x - 7, y - 17, x + font.getlength(caption) + 7, y + 7), 5, NIGHT)
            pen.text((x, y), caption, "#e8ecf4", font, "ls")
    sheet.save(path, quality=90)
    print(path)


def run(main: Callable[[Path, int], None]) -> None:
    """Call an example's `main` with the command line's folder and width."""
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path, nargs="?", default=".", help="where to write")
    parser.add_argument("--width", type=int, default=960, help="of the whole picture")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    main(arguments.folder, arguments.width)
