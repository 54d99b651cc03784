"""`gpupipe bench-load`."""

import importlib.util
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from gpupipe.common.arrays import choice
from gpupipe.errors import FileError


def bench_load(
    triangles: Annotated[str, typer.Option(help="Triangle counts, such as 2M,20M.")] = "2M",
    formats: Annotated[
        str,
        typer.Option(
            help="Such as obj, binary.ply, glb, meshopt.glb, dae, text.fbx, ifc or laz.",
            show_default="all",
        ),
    ] = "",
    seconds: Annotated[float, typer.Option(min=0, help="About how long to repeat each load.")] = 3,
) -> None:
    """Time the loading of each format, beside trimesh if it is installed."""
    from gpupipe.bench.loading import TRIMESH_LACKS, Cost, measure
    from gpupipe.bench.plan import parse_count
    from gpupipe.bench.workloads.model_files import FORMATS, Grid, write

    counts = [parse_count(text.strip()) for text in triangles.split(",")]
    kinds = [choice(kind, "format", FORMATS) for kind in formats.replace(",", " ").split()]
    readers = ["gpupipe", "trimesh"] if importlib.util.find_spec("trimesh") else ["gpupipe"]
    print("Processor time and peak memory, each load in a process of its own.")
    print(f"{'format':<12}{'triangles':>11}{'file':>10}", *(f"{name:>21}" for name in readers))
    for grid in map(Grid.of, counts):
        for kind in kinds or FORMATS:
            with tempfile.TemporaryDirectory(prefix="gpupipe-") as folder:
                try:
                    small = write(Grid.of(2), kind, Path(folder, "small"))
                    path = write(grid, kind, Path(folder, "grid"))
                except OSError as error:
                    raise FileError(f"cannot write to {folder}: {error}: set TMPDIR") from None
                row = [f"{kind:<12}{len(grid.triangles):>11,}{path.stat().st_size / 1e6:>7,.0f} MB"]
                able = readers[:1] if kind in TRIMESH_LACKS else readers
                results = [measure(reader, path, small, seconds) for reader in able]
            for one in results:
                if isinstance(one, str):
                    row.append(f"{one:>21}")
                else:
                    row.append(f"{one.seconds:>9.3f} s{one.peak_bytes / 1e6:>7,.0f} MB")
            if len(costs := [one for one in results if isinstance(one, Cost)]) == 2:
                ours, theirs = costs
                row.append(f"{theirs.seconds / max(ours.seconds, 1e-6):5.1f}x as fast, in")
                row.append(f"{ours.peak_bytes / theirs.peak_bytes:.2f} of the memory")
            print(*row, flush=True)
