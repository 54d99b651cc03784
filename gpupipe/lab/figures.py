"""Pictures with titles and legends, alone or side by side. They are drawn with matplotlib."""

import io
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from gpupipe.common.arrays import Array, number, numeric
from gpupipe.common.labels import label_colors
from gpupipe.errors import ArgumentError, Error
from gpupipe.formats.writers.saving import save_output

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DPI = 100
_PAGE_INCHES, _PANEL_INCHES = 9.6, 5.6  # The widest that a row, and one picture, may be.
_NOTHING = "#e8e8e8"  # Where no triangle is.


class Figure(ABC):
    """Something that shows itself in a notebook, and can be saved."""

    def save(self, path: str | PathLike[str]) -> None:
        """Write it to `path` as an image, titles and legends included."""
        save_output(np.asarray(Image.open(io.BytesIO(self._repr_png_()))), path)

    @abstractmethod
    def _repr_png_(self) -> bytes:
        """How a notebook shows it."""


class Panel(Figure):
    """A figure that can stand beside others."""

    title: str

    @property
    @abstractmethod
    def aspect(self) -> float:
        """Its height over its width."""

    @abstractmethod
    def draw(self, axes: "Axes") -> None:
        """Draw it on matplotlib `axes` of your own."""

    def _repr_png_(self) -> bytes:
        return Sheet({self.title: self}, 1)._repr_png_()


@dataclass(eq=False)
class Map(Panel):
    """(H,W) `values` in some `unit`, NaN where there is none, under a `title`.

    matplotlib's `colormap` spans `limits`, by default the values' own. If `is_stepped`, whole
    numbers from 0 up each get one colour.
    """

    title: str
    values: Array = field(repr=False)
    unit: str = ""
    colormap: str = "viridis"
    is_stepped: bool = False
    limits: tuple[float, float] | None = None

    @property
    def aspect(self) -> float:
        return float(0.85 * self.values.shape[0] / self.values.shape[1])  # The scale takes room.

    def draw(self, axes: "Axes") -> None:
        from matplotlib import colormaps, ticker

        colors, limits = colormaps[self.colormap], self.limits
        if self.is_stepped:
            steps = int(np.nanmax(self.values, initial=1)) + 1
            colors, limits = colors.resampled(min(steps, 256)), (-0.5, steps - 0.5)
        image = _put(axes, self.values, cmap=colors.with_extremes(bad=_NOTHING), clim=limits)
        ticks = ticker.MaxNLocator(6, integer=self.is_stepped)
        scale = axes.inset_axes((1.03, 0, 0.04, 1))
        axes.figure.colorbar(image, scale, label=self.unit, ticks=ticks)


@dataclass(eq=False)
class Regions(Panel):
    """Labels or -1 as (H,W) `values`, under a `title`. `legend` has their names and colours."""

    title: str
    values: Array = field(repr=False)
    legend: list[tuple[str, str]] = field(default_factory=list, repr=False)

    @property
    def aspect(self) -> float:
        return float(self.values.shape[0] / self.values.shape[1] + 0.04 * len(self.legend))

    def draw(self, axes: "Axes") -> None:
        from matplotlib.colors import to_rgb
        from matplotlib.patches import Patch

        if self.legend:
            colors = np.array([to_rgb(color) for _, color in self.legend])[self.values]
            patches = [Patch(color=color, label=name) for name, color in self.legend]
            axes.legend(handles=patches, loc="upper left", bbox_to_anchor=(0, 0), frameon=False)
        else:
            colors = label_colors(self.values) / 255
        _put(axes, np.where(self.values[..., None] < 0, to_rgb(_NOTHING), colors))


@dataclass(eq=False)
class Colors(Panel):
    """An RGB or RGBA image, `color`, under a `title`."""

    title: str
    color: Array = field(repr=False)

    @property
    def aspect(self) -> float:
        return float(self.color.shape[0] / self.color.shape[1])

    def draw(self, axes: "Axes") -> None:
        _put(axes, self.color if self.color.dtype == np.uint8 else self.color.clip(0, 1))


@dataclass(eq=False)
class Sheet(Figure):
    """`panels` under their titles, in so many `columns`."""

    panels: dict[str, Panel]
    columns: int

    def __repr__(self) -> str:
        return f"Sheet({', '.join(map(repr, self.panels))})"

    def _repr_png_(self) -> bytes:
        try:
            from matplotlib import figure
        except ImportError:
            raise Error('pictures need matplotlib: pip install ".[lab]"') from None
        rows = -(-len(self.panels) // self.columns)
        aspect = min(max(panel.aspect for panel in self.panels.values()), 1.5)
        width = min(_PAGE_INCHES / self.columns, _PANEL_INCHES / max(1.6 * aspect, 1))
        height = width * aspect + 0.35  # The title takes room.
        page = figure.Figure((width * self.columns, height * rows), _DPI, layout="compressed")
        for place, (title, panel) in enumerate(self.panels.items(), 1):
            axes = page.add_subplot(rows, self.columns, place)
            axes.set_title(title, fontsize=11, parse_math=False)
            panel.draw(axes)
        page.savefig(stream := io.BytesIO(), format="png", bbox_inches="tight")
        return stream.getvalue()


def show(pictures: Mapping[str, Any], columns: int | None = None) -> Sheet:
    """`pictures` by title, in `columns`: frames, images, (H,W) numbers or the lab's own."""
    if not isinstance(pictures, Mapping) or not pictures:
        raise ArgumentError("show takes pictures by title, such as {'before': one, 'after': other}")
    if columns is None:
        columns = len(pictures) if len(pictures) <= 4 else 3
    panels = {str(title): _panel(str(title), one) for title, one in pictures.items()}
    return Sheet(panels, int(number(columns, "columns", 1, 16)))


def _panel(title: str, picture: Any) -> Panel:
    if isinstance(picture, Panel):
        return picture
    array = getattr(picture, "color", picture)
    if isinstance(array, np.ndarray) and array.dtype == bool:
        array = array.astype(np.uint8)
    array = numeric(array, f"the picture {title!r}")
    if array.size and array.ndim == 2:
        is_count = array.dtype.kind != "f" and array.min() >= 0
        return Map(title, array, is_stepped=bool(is_count))
    if array.size and array.ndim == 3 and array.shape[2] in (3, 4):
        return Colors(title, array)
    raise ArgumentError(
        f"the picture {title!r} must have shape (H, W) or (H, W, 3 or 4), not {array.shape}"
    )


def _put(axes: "Axes", image: Array, **options: Any) -> Any:
    """Pixels stay square and sharp, at the renderer's coordinates: centres lie at +0.5."""
    axes.set(xticks=[], yticks=[], anchor="N")
    extent = 0, image.shape[1], image.shape[0], 0
    # Dropping pixels to shrink a large image would add aliasing that is not in it.
    is_shrunk = image.shape[1] > axes.get_window_extent().width * 1.3
    return axes.imshow(
        image, extent=extent, interpolation="hanning" if is_shrunk else "nearest", **options
    )
