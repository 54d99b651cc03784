"""What `frame.explain(x, y)` gives: plain data, which shows itself as a table."""

from dataclasses import dataclass
from html import escape
from typing import NamedTuple

import numpy as np

from gpupipe.common.color import linear_to_srgb

_MAX_ROWS = 40  # In a table. The data has them all.


@dataclass(frozen=True)
class Fragment:
    """One triangle at one sample. docs/inspecting.md lists the fates."""

    fate: str
    reason: str
    object_id: int
    triangle_id: int
    name: str  # That of its node.
    depth: float
    light: tuple[float, ...]  # Linear RGB, premultiplied by alpha.
    through: tuple[float, ...]  # The share of red, green and blue from behind that it lets pass.
    weight: float  # The share of its own light that the fragments in front let pass.

    @property
    def is_drawn(self) -> bool:
        """Whether it is part of the picture."""
        return self.fate in ("won", "blended")


@dataclass(frozen=True)
class Sample:
    """A point within a pixel, and the fragments there, nearest first."""

    offset: tuple[float, float]  # Right and down from the centre, in pixels.
    fragments: tuple[Fragment, ...]


class _Row(NamedTuple):
    fragment: Fragment
    cells: list[str]


@dataclass(frozen=True, repr=False)
class Explanation:
    """The `samples` make a pixel's colour, and its `center` gives its depth and ids."""

    x: int
    y: int
    color: tuple[int, ...]
    linear: tuple[float, ...]
    center: Sample
    samples: tuple[Sample, ...]
    background_share: float  # How much of the background shows through.

    @property
    def fragments(self) -> tuple[Fragment, ...]:
        """The fragments at the pixel's centre, nearest first."""
        return self.center.fragments

    @property
    def nearest(self) -> Fragment | None:
        """The fragment that the frame's depth and ids describe, if there is one."""
        return next((fragment for fragment in self.fragments if fragment.is_drawn), None)

    def __repr__(self) -> str:
        header, rows, footer = self._table()
        table = [header, *(row.cells for row in rows)] if rows else []
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = ["  " + "  ".join(map(str.ljust, cells, widths)).rstrip() for cells in table]
        return "\n".join([self._title(), *lines, *footer])

    def _repr_html_(self) -> str:
        header, rows, footer = self._table()

        def line(tag: str, first: str, cells: list[str], style: str = "") -> str:
            texts = "".join(f'<{tag} style="text-align:left">{escape(c)}</{tag}>' for c in cells)
            return f'<tr style="{style}"><{tag}>{first}</{tag}>{texts}</tr>'

        lines = [
            line("td", _swatch(_rgba(one)), cells, "" if one.is_drawn else "opacity:0.65")
            for one, cells in rows
        ]
        table = f"<table>{line('th', '', header)}{''.join(lines)}</table>" if rows else ""
        title = f"<p>{_swatch(self.color)} <b>{self._title()}</b></p>"
        return title + table + "".join(f"<p>{text}</p>" for text in footer)

    def _title(self) -> str:
        made_of = f", the mean of {len(self.samples)} samples" * (len(self.samples) > 1)
        return f"Pixel ({self.x}, {self.y}) is RGBA {self.color}{made_of}."

    def _table(self) -> tuple[list[str], list[_Row], list[str]]:
        """The header, a row for each fate of each triangle, and the sentences underneath."""
        is_multisampled = len(self.samples) > 1
        places = {str(number): sample for number, sample in enumerate(self.samples)}
        groups: dict[tuple[int, int, str], dict[str, Fragment]] = {}
        for place, sample in (places | {"centre": self.center}).items():
            for one in sample.fragments:
                groups.setdefault((one.object_id, one.triangle_id, one.fate), {})[place] = one

        rows = []
        for group in groups.values():
            one = group.get("centre") or next(iter(group.values()))
            where = "all" if len(group) > len(places) else " ".join(group)
            owner = f"{one.object_id} {one.name!r:.40}" if one.name else str(one.object_id)
            cells = [f"{one.depth:.6g}", owner, str(one.triangle_id), *[where] * is_multisampled]
            rows.append(_Row(one, [*cells, one.fate, one.reason]))
        rows.sort(key=lambda row: row.fragment.depth)
        kept = sorted(rows, key=lambda row: not row.fragment.is_drawn)[:_MAX_ROWS]

        footer = [] if rows else ["No triangle covers it."]
        if len(rows) > len(kept):
            footer.append(f"{len(rows) - len(kept):,} more rows are left out.")
        if self.background_share > 0:
            footer.append(f"{self.background_share:.0%} of the background shows.")
        header = ["depth", "object", "triangle", *["samples"] * is_multisampled, "fate", "why"]
        return header, [row for row in rows if row in kept], footer


def _rgba(fragment: Fragment) -> tuple[int, ...]:
    """A fragment's own colour, as sRGB bytes. It is opaque, so that faint ones can be told too."""
    alpha = 1 - min(fragment.through)
    straight = np.nan_to_num(np.divide(fragment.light, alpha if alpha > 0 else 1))
    return (*np.rint(255 * linear_to_srgb(straight.clip(0, 1))).astype(int).tolist(), 255)


def _swatch(rgba: tuple[int, ...]) -> str:
    box = "display:inline-block;width:1em;height:1em;border:1px solid gray;vertical-align:middle"
    return f'<span style="{box};background:#{bytes(rgba).hex()}"></span>'
