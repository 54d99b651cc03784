"""`gpupipe bench-rays`."""

from typing import Annotated

import typer

from gpupipe.cli.options import Backend, SizeText, parse_size
from gpupipe.common.arrays import choice

_SCENES = "interior:5k,hall:250k,scan:1M,instances:30M,meshes:1M"


def bench_rays(
    scenes: Annotated[
        str, typer.Option(help="Scenes of `gpupipe bench`, as NAME:TRIANGLES.")
    ] = _SCENES,
    size: SizeText = "1920x1080",
    backend: Backend = "auto",
    threads: Annotated[
        int | None, typer.Option(min=1, help="For the cpu backend and Embree.", show_default="all")
    ] = None,
    rounds: Annotated[int, typer.Option(min=1, help="How many frames each one traces.")] = 9,
    embree: Annotated[bool, typer.Option(help="Time Embree too.")] = True,
) -> None:
    """Time the ray tracer's camera rays beside Embree's, and check what they hit."""
    from gpupipe.bench.peers.embree import library
    from gpupipe.bench.plan import parse_count
    from gpupipe.bench.rays import compare
    from gpupipe.bench.workloads.scenes import SCENES, make

    width, height = parse_size(size)
    cases = [
        (choice(name.strip(), "scene", SCENES), parse_count(count.strip()) if count else None)
        for name, _, count in (case.partition(":") for case in scenes.split(","))
    ]
    if embree:
        library()  # If it is missing, say so before any work is done.
    for name, triangles in cases:
        workload = make(name, triangles)
        result = compare(workload, (width, height), backend, threads, rounds, embree)
        count = workload.scene.triangle_count
        print(f"{name}: {count:,} triangles at {width}x{height} on {result.hardware}")
        for label, one in (("gpupipe", result.ours), ("Embree", result.embree)):
            if one is not None:
                rate = width * height / one.median_ms / 1e3
                print(
                    f"  {label:<8}{one.median_ms:9.2f} ms a frame (best {min(one.frame_ms):.2f}),"
                    f"{rate:8.1f} Mrays/s, built in {one.build_ms:,.0f} ms"
                )
        checks = (
            f"  same triangle as the rasterizer in {result.agrees_with_rasterizer:.3%} of pixels"
        )
        if result.embree is not None:
            checks += f", as Embree in {result.agrees_with_embree:.3%}"
            print(f"  {result.speedup:.2f}x as fast as Embree's best ({result.embree.name})")
        print(checks, flush=True)
