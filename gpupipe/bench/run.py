"""A whole run: each workload at each size, with progress, and files that are written as it goes."""

import gc
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.text import Text

import gpupipe as gp
from gpupipe.bench import counts
from gpupipe.bench.backend import array_module
from gpupipe.bench.harness import Settings, measure, reason
from gpupipe.bench.plan import Recipe
from gpupipe.bench.results import Result, write_json
from gpupipe.bench.tables import case_name, milliseconds, print_report
from gpupipe.common.arrays import Size


def run(
    recipes: Sequence[Recipe],
    sizes: Sequence[Size],
    settings: Settings,
    console: Console,
    folder: Path | None = None,
    notes: dict[str, Any] | None = None,
) -> list[Result]:
    """Measure and report. `folder` gets bench.json, which includes `notes`, and the charts."""
    results: list[Result] = []
    counted: dict[str, counts.Launches] = {}

    def save() -> None:
        if folder is not None:
            try:
                folder.mkdir(parents=True, exist_ok=True)
                write_json(folder / "bench.json", results, asdict(settings) | (notes or {}))
                if counted:
                    (folder / "counts.json").write_text(counts.to_json(counted), encoding="utf-8")
            except OSError as error:
                raise gp.FileError(f"cannot write to {folder}: {error.strerror}") from None

    save()  # A folder that cannot be written should fail now, and not after the wait.
    for name, make in recipes:
        try:
            workload = make()
        except MemoryError as error:  # CuPy's is one too.
            console.print(Text(f"Skipped a size of {name}: {reason(error)}", "yellow"))
            continue
        for size in sizes:
            found = measure(workload, size, settings)  # No spinner: its thread would add noise.
            results += found
            for result in found:
                if result.renderer == "simt" and result.timing:
                    counted[case_name(result)] = counts.count_frame(workload, size)
            save()
            console.print(Text(_summary(found), "dim"))
        del workload
        if "cuda" in settings.backends:  # Peers cannot use the memory that CuPy keeps for reuse.
            gc.collect()
            array_module(on_gpu=True).get_default_memory_pool().free_all_blocks()

    console.print()
    print_report(console, results)
    for case, launches in counted.items():
        console.print("", counts.table(case, launches))
    if folder is not None:
        written = ["bench.json", *["counts.json"] * bool(counted)]
        paths = [*(folder / name for name in written), *_save_charts(folder, results, console)]
        console.print(Text(f"\nWrote {', '.join(map(str, paths))}"))
    return results


def _summary(results: Sequence[Result]) -> str:
    times = [
        f"{r.renderer} {milliseconds(r.timing.wall.median)} ms" if r.timing else f"no {r.renderer}"
        for r in results
    ]
    return f"{case_name(results[0])}: {', '.join(times)}"


def _save_charts(folder: Path, results: Sequence[Result], console: Console) -> list[Path]:
    try:
        from gpupipe.bench.charts import save_charts
    except ImportError:
        console.print(Text('Charts need matplotlib: pip install ".[bench]"', "yellow"))
        return []
    return save_charts(folder, results)
