"""The picture of a failed check: yours, the right one, and where they differ."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from gpupipe.common.arrays import Array

_PANEL_WIDTH, _MARGIN, _TITLE = 400, 8, 26  # The trial scenes are tiny, and are enlarged.
_PAPER, _WRONG, _RING = (32, 32, 36), (255, 50, 50), (255, 230, 0)


def save_difference(
    path: Path, title: str, theirs: Array, right: Array, wrong: Array, named: tuple[int, int] | None
) -> None:
    """Three panels. The pixels `wrong` are red in the last, and `named` is ringed in all."""
    height, width, _ = right.shape
    theirs, right = _on_paper(theirs), _on_paper(right)
    marked = (right.mean(axis=2, keepdims=True) * np.full(3, 0.5)).astype(np.uint8)
    marked.reshape(-1, 3)[wrong] = _WRONG
    zoom = max(1, _PANEL_WIDTH // width)
    step = width * zoom + _MARGIN
    sheet = Image.new("RGB", (3 * step + _MARGIN, height * zoom + _TITLE + _MARGIN), "white")
    pen = ImageDraw.Draw(sheet)
    panels = {title: theirs, "expected": right, "wrong pixels": marked}
    for index, (label, image) in enumerate(panels.items()):
        left = _MARGIN + index * step
        sheet.paste(
            Image.fromarray(image.repeat(zoom, axis=0).repeat(zoom, axis=1)), (left, _TITLE)
        )
        pen.text((left, 4), label, fill="black", font_size=15)
        if named:
            x, y, reach = left + (named[0] + 0.5) * zoom, _TITLE + (named[1] + 0.5) * zoom, zoom + 6
            pen.ellipse((x - reach, y - reach, x + reach, y + reach), outline=_RING, width=2)
    sheet.save(path)


def _on_paper(image: Array) -> Array:
    alpha = image[..., 3:] / 255
    return np.asarray(image[..., :3] * alpha + np.array(_PAPER) * (1 - alpha), np.uint8)
