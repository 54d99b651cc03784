"""`gpupipe bench-start`."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from gpupipe.cli.options import Backend, Pyrender, plain

_SAME_OUTLINE = 0.97


def bench_start(
    models: Annotated[
        list[Path] | None, typer.Argument(help="Model files in place of the built-in scan.")
    ] = None,
    triangles: Annotated[str, typer.Option(help="Of the built-in scan.")] = "100k",
    backend: Backend = "auto",
    rounds: Annotated[int, typer.Option(min=1, help="How often each one is run.")] = 7,
    cold: Annotated[
        bool, typer.Option("--cold", help="Also run once with an empty kernel cache.")
    ] = False,
    pyrender: Pyrender = None,
) -> None:
    """Time `gpupipe render` as a whole process, beside a pyrender script if that is named."""
    from gpupipe.bench import processes
    from gpupipe.bench.plan import parse_count

    with TemporaryDirectory(prefix="gpupipe-") as name:
        folder = Path(name)
        for model in models or processes.scan_files(parse_count(triangles), folder):
            costs, overlap = processes.race(model, backend, pyrender, rounds, folder)
            if cold:
                with TemporaryDirectory(dir=folder) as cache:
                    costs["gpupipe, cold"] = processes.cold(model, backend, Path(cache))
            print(f"{plain(model.name)} to a 1920x1080 PNG")
            for who, cost in costs.items():
                print(f"  {who:<14}{cost.wall:7.3f} s, and {cost.cpu:6.2f} s of processor time")
            if overlap is not None:
                share = costs["gpupipe"].wall / costs["pyrender"].wall
                verdict = f"gpupipe takes {share:.2f} of pyrender's time"
                verdict = verdict if overlap >= _SAME_OUTLINE else "the times are not comparable"
                print(f"  the outlines overlap by {overlap:.2%}: {verdict}", flush=True)
