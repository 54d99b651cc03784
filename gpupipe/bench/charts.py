"""Results as charts. Only this module needs matplotlib."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from gpupipe.bench.plan import short_count
from gpupipe.bench.results import Result, Spread
from gpupipe.bench.tables import case_name, milliseconds

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLORS = {
    "prepare": "#999999",
    "deform": "#f0e442",
    "shadows": "#444444",
    "cull": "#e69f00",
    "vertex": "#56b4e9",
    "raster": "#0072b2",
    "vertex+raster": "#0072b2",
    "fragment": "#009e73",
    "blend": "#cc79a7",
    "fragment+blend": "#009e73",
    "cuda": "#009e73",
    "cpu": "#0072b2",
    "simt": "#56b4e9",
    "numpy": "#999999",
    "opengl": "#d55e00",
    "nvdiffrast": "#cc79a7",
}
Curve = dict[int, Spread]  # Wall time by size.


def save_charts(folder: Path, results: Sequence[Result]) -> list[Path]:
    """Write each chart that these results allow, and say where."""
    timed = [result for result in results if result.timing]
    figures = {
        "stages": stage_chart(timed),
        "triangles": sweep_chart(
            timed, "triangles", lambda r: ("{} at {}x{}".format(r.scene, *r.size), r.triangles)
        ),
        "pixels": sweep_chart(timed, "pixels", lambda r: (case_name(r, False), math.prod(r.size))),
    }
    paths = []
    for name, figure in figures.items():
        if figure is not None:
            paths.append(folder / f"{name}.png")
            figure.savefig(paths[-1], dpi=130)
    return paths


def stage_chart(results: Sequence[Result]) -> Figure | None:
    """Stacked stages, with a panel for each backend. Unfused times show all four stages apart."""
    panels: dict[str, list[Result]] = {}
    for result in results:
        if not result.is_peer:
            panels.setdefault(result.renderer, []).append(result)
    if not panels:
        return None
    heights = [1.1 + 0.3 * len(rows) for rows in panels.values()]
    figure = Figure(figsize=(9, sum(heights) + 0.4), layout="constrained")
    grid = figure.subplots(len(panels), squeeze=False, height_ratios=heights)
    legend = {}
    for axes, (backend, rows) in zip(grid[:, 0], panels.items(), strict=True):
        for y, result in enumerate(rows):
            timing = result.variants.get("fusing off", result.timing)
            assert timing is not None
            left = 0.0
            for stage, time in (
                {"prepare": timing.parts["prepare"].median} | timing.stages
            ).items():
                if time:
                    legend[stage] = axes.barh(y, time, left=left, color=_COLORS.get(stage))
                    left += time
            axes.text(left, y, f" {milliseconds(left)}", va="center", fontsize=9)
        axes.set_yticks(range(len(rows)), [case_name(row) for row in rows], parse_math=False)
        axes.invert_yaxis()
        axes.use_sticky_edges = False
        axes.margins(x=0.08)
        axes.set_xlim(left=0)
        unfused = any("fusing off" in result.variants for result in rows)
        axes.set_xlabel("device ms per frame" + ", with fusing off" * unfused)
        _finish(axes, f"{backend}: {rows[0].hardware}")
    names = sorted(legend, key=lambda name: [*_COLORS, name].index(name))
    handles = [legend[name] for name in names]
    figure.legend(handles, names, loc="outside lower center", ncols=len(names), frameon=False)
    return figure


def sweep_chart(
    results: Sequence[Result], unit: str, place: Callable[[Result], tuple[str, int]]
) -> Figure | None:
    """Time against size on log axes. `place` gives a result's panel and its size in `unit`."""
    panels: dict[str, dict[str, Curve]] = {}
    for result in results:
        if result.timing:
            title, size = place(result)
            panels.setdefault(title, {}).setdefault(result.renderer, {})[size] = result.timing.wall
    panels = {title: c for title, c in panels.items() if max(map(len, c.values())) > 1}
    if not panels:
        return None
    columns = min(len(panels), 2)
    rows = math.ceil(len(panels) / columns)
    figure = Figure(figsize=(3 + 4.5 * columns, 0.8 + 3.8 * rows), layout="constrained")
    legend = {}
    hardware = {result.renderer: result.hardware for result in results}
    for number, (title, curves) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(rows, columns, number, xscale="log", yscale="log")
        for name, curve in curves.items():
            sizes = sorted(curve)
            median, low, high = zip(*(vars(curve[size]).values() for size in sizes), strict=True)
            (line,) = axes.plot(sizes, median, "o-", color=_COLORS[name], markersize=4)
            axes.fill_between(sizes, low, high, color=_COLORS[name], alpha=0.2, linewidth=0)
            legend[f"{name}: {hardware[name]}"] = line
        if "cuda" in curves and "cpu" in curves:
            _mark_lead(axes, curves["cuda"], curves["cpu"], unit)
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: short_count(value)))
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        for axis, (least, most) in ((axes.xaxis, axes.get_xlim()), (axes.yaxis, axes.get_ylim())):
            narrow = most < 10 * least  # Then there may be no power of ten to label.
            axis.set_minor_formatter(axis.get_major_formatter() if narrow else NullFormatter())
        axes.set(xlabel=unit, ylabel="wall ms per frame")
        axes.grid(alpha=0.25)
        _finish(axes, title)
    figure.legend(legend.values(), legend, loc="outside lower left", frameon=False, fontsize=8)
    return figure


def overtakes_at(fast: Curve, slow: Curve) -> float | None:
    """The size from which `fast` stays ahead, where the log-log lines cross. None if it never is.

    If it is ahead throughout, that is the least size measured.
    """
    sizes = sorted(fast.keys() & slow.keys())
    leads = [math.log(slow[size].median / fast[size].median) for size in sizes]
    if not sizes or leads[-1] <= 0:
        return None
    for i in reversed(range(len(sizes) - 1)):
        if leads[i] <= 0:
            return math.exp(np.interp(0, leads[i : i + 2], np.log(sizes[i : i + 2])))
    return sizes[0]


def _mark_lead(axes: Any, gpu: Curve, cpu: Curve, unit: str) -> None:
    size = overtakes_at(gpu, cpu)
    if size is not None:
        # A crossing lies between two measured sizes, so it is given to one digit only.
        near = f"overtakes near {short_count(float(f'{size:.1g}'))}"
        lead = f"already leads at {short_count(size)}" if size in gpu else near
        axes.axvline(size, color="#444444", linestyle=":")
        note = f" the GPU {lead} {unit}"
        axes.text(size, 0.98, note, transform=axes.get_xaxis_transform(), va="top", fontsize=9)


def _finish(axes: Any, title: str) -> None:
    axes.set_title(title, loc="left", fontsize=10, parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
