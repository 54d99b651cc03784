"""Results as tables for the terminal."""

from collections.abc import Callable, Iterator, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from gpupipe.bench.plan import short_count
from gpupipe.bench.results import Result, Timing

Column = tuple[str, Callable[[Result], str]]


def case_name(result: Result, with_size: bool = True) -> str:
    """Such as "scan 1M 1920x1080"."""
    name = f"{result.scene} {short_count(result.triangles)}"
    return "{} {}x{}".format(name, *result.size) if with_size else name


def milliseconds(value: float | None) -> str:
    """About three digits, and never an exponent."""
    if value is None:
        return ""
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2 if value >= 1 else 3}f}"


def print_report(console: Console, results: Sequence[Result]) -> None:
    """The hardware, the tables, and what was left out."""
    timed = [result for result in results if result.timing]
    for name, hardware in dict.fromkeys((r.renderer, r.hardware) for r in timed):
        console.print(Text.assemble((name, "bold"), f": {hardware}"))
    if timed:
        with_size = len({result.size for result in timed}) > 1
        ours = [result for result in timed if not result.is_peer]
        tables = [_frames(timed, with_size)]
        for title, rows, columns in _details(ours):
            tables.append(_table(title, [heading for heading, _ in columns]))
            for result in rows:
                cells = [cell(result) for _, cell in columns]
                _add_row(tables[-1], case_name(result, with_size), result.renderer, *cells)
        for table in tables:
            console.print()
            console.print(table)

    omissions: dict[tuple[str, str], list[str]] = {}
    for result in results:
        reasons = {f"{result.renderer}, {k}": why for k, why in result.failed_variants.items()}
        for who, why in (reasons | {result.renderer: result.skipped or ""}).items():
            if why:
                omissions.setdefault((who, why), []).append(case_name(result, with_size=False))
    for (who, why), cases in omissions.items():
        console.print(Text(f"Skipped {who} on {', '.join(dict.fromkeys(cases))}: {why}", "yellow"))


def _frames(results: Sequence[Result], with_size: bool) -> Table:
    """The headline: each renderer's warm frame, and how many times the fastest backend's it is."""
    size = "" if with_size else " at {}x{}".format(*results[0].size)
    table = _table(
        f"Warm frames{size}, moving camera (median ms ± quartiles)",
        ["wall", "device", "frames", "× our best", "same pixels"],
    )
    cases: dict[tuple[object, ...], list[tuple[Result, Timing]]] = {}
    for result in results:
        if result.timing:
            key = result.scene, result.triangles, result.size
            cases.setdefault(key, []).append((result, result.timing))
    for rows in cases.values():
        best = min((timing.wall.median for r, timing in rows if not r.is_peer), default=None)
        name = case_name(rows[0][0], with_size)
        for result, own in rows:
            lines = {result.renderer: own}
            if result.is_peer:
                lines |= {f" {label}": timing for label, timing in result.variants.items()}
            for label, timing in lines.items():
                ratio = f"{timing.wall.median / best:,.2f}" if best else ""
                same = f"{result.agreement.pixels:.1%}" if result.agreement else ""
                cells = _wall(timing), _part(timing, "device"), str(timing.frames), ratio
                _add_row(table, name, label, *cells, same if timing is own else "")
                name = ""
        table.add_section()
    return table


def _details(results: Sequence[Result]) -> Iterator[tuple[str, Sequence[Result], list[Column]]]:
    """The title, rows and columns of the tables that only our backends can fill."""

    def part(name: str) -> Column:
        return name.replace("+", " +"), lambda r: _part(r.timing, name)

    def first(name: str) -> Column:
        return name, lambda r: milliseconds(r.first_frame.get(name))

    def variant(label: str) -> Column:
        return label, lambda r: _part(r.variants.get(label), "device")

    def rate(heading: str, name: str, show: Callable[[float], str]) -> Column:
        return heading, lambda r: show(r.rates[name]) if name in r.rates else ""

    def stat(heading: str, name: str) -> Column:
        return heading, lambda r: short_count(r.stats[name]) if name in r.stats else ""

    by_stages: dict[tuple[str, ...], list[Result]] = {}  # numpy's differ from the kernels'.
    for result in results:
        if result.timing:
            by_stages.setdefault(tuple(result.timing.stages), []).append(result)
    for stages, rows in by_stages.items():
        moving = any(r.timing and r.timing.parts["prepare"].median for r in rows)
        columns = [
            *map(part, ["prepare"] * moving + [*stages, "python"]),
            ("download", lambda r: milliseconds(r.download and r.download.median)),
        ]
        yield "Where a warm frame goes (median ms; python is wall minus device)", rows, columns

    columns = [
        *map(first, ("total", "compile", "upload", "prepare")),
        rate("prepared tris/s", "prepared_triangles_per_second", short_count),
        rate("bytes per triangle", "bytes_per_triangle", "{:.1f}".format),
    ]
    yield "The first frame (ms) and memory", results, columns

    columns = [
        *map(variant, dict.fromkeys(label for r in results for label in r.variants)),
        stat("triangles kept", "triangles_after_culling"),
        stat("bytes moved", "bytes_moved"),
        ("copy GB/s", lambda r: f"{r.bandwidth / 1e9:,.0f}" if r.bandwidth else ""),
        rate("used", "share_of_bandwidth", "{:.0%}".format),
    ]
    yield "Work (device ms with a feature off, and traffic against bandwidth)", results, columns


def _table(title: str, headings: Sequence[str]) -> Table:
    table = Table(
        title=title,
        title_justify="left",
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        collapse_padding=True,
        min_width=len(title),
    )
    for heading in ("scene", "renderer"):
        table.add_column(heading, overflow="fold")
    for heading in headings:  # Headings take two lines, so that the figures fit 80 columns.
        table.add_column("\n".join(heading.rsplit(" ", 1)), justify="right", overflow="fold")
    return table


def _add_row(table: Table, *cells: str) -> None:
    table.add_row(*map(Text, cells))  # As Text, so that a file's name is never read as markup.


def _part(timing: Timing | None, name: str) -> str:
    return milliseconds(timing.parts[name].median) if timing and name in timing.parts else ""


def _wall(timing: Timing) -> str:
    wall = timing.wall
    spread = f"±{(wall.high - wall.low) / 2 / wall.median:3.0%}"
    return f"{milliseconds(wall.median)} {spread if timing.frames >= 3 else '±  ?'}"
