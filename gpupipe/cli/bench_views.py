"""`gpupipe bench-views`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from gpupipe.cli.options import Backend, Pyrender, SizeText, parse_outputs, parse_size
from gpupipe.errors import ArgumentError, Error

_CHUNK_PIXELS = {False: 1 << 24, True: 1 << 28}  # For the host, and for frames left on the device.


def bench_views(
    model: Annotated[
        Path | None, typer.Argument(help="A model file to draw in place of the built-in scan.")
    ] = None,
    views: Annotated[int, typer.Option(min=1, max=10**7, help="How many cameras.")] = 1000,
    size: SizeText = "640x480",
    triangles: Annotated[str, typer.Option(help="Of the built-in scan.")] = "100k",
    outputs: Annotated[str, typer.Option(metavar="A,B")] = "color,depth,object_id",
    backend: Backend = "auto",
    on_device: Annotated[
        bool, typer.Option("--on-device", help="Leave the frames there, and download none.")
    ] = False,
    chunk: Annotated[
        int | None, typer.Option(min=1, help="Views in one call.", show_default="by --size")
    ] = None,
    pyrender: Pyrender = None,
) -> None:
    """Time many views of one model, with 1 and 4 samples, and beside pyrender if it is named."""
    from gpupipe.bench.peers import pyrender_peer
    from gpupipe.bench.plan import parse_count
    from gpupipe.bench.views import PEER_OUTPUTS, Match, around, measure, studio
    from gpupipe.renderer.renderer import Renderer

    (width, height), wanted = parse_size(size), parse_outputs(outputs)
    if pyrender and (on_device or set(wanted) != set(PEER_OUTPUTS)):
        raise ArgumentError(
            "pyrender downloads color, depth and object_id: leave out --on-device and --outputs"
        )
    chunk = min(views, chunk or max(1, _CHUNK_PIXELS[on_device] // (width * height)))
    plain = Renderer((width, height), backend, 1, pyrender_peer.BACKGROUND, wanted)
    renderers = {"gpupipe": plain, "gpupipe, 4 samples": plain.with_options(samples=4)}
    scene = studio(model, parse_count(triangles))
    cameras = around(scene, views)
    print(
        f"{views:,} views of {scene.triangle_count:,} triangles at {width}x{height}, {chunk:,} a "
        f"call, with {', '.join(wanted)} {'left on the device' if on_device else 'in NumPy'}\n"
        f"gpupipe is on {plain.backend} ({plain.hardware})",
        flush=True,
    )
    peer = pyrender_peer.drawing(pyrender, scene, cameras, plain.size) if pyrender else None
    with peer or nullcontext() as draw:
        times = measure([*renderers.values()], scene, cameras, chunk, not on_device, draw)

    def row(name: str, seconds: float, note: str = "") -> None:
        print(f"  {name:<22}{seconds:9.3f} s{views / seconds:12,.1f} views/s  {note}".rstrip())

    for name, seconds, device in zip(renderers, times.ours, times.device, strict=True):
        row(name, seconds, f"({device:.3f} s in the stages)")
    if not times.laps:
        return
    worst = Match(*map(min, zip(*times.matches, strict=True)))
    shares = ", ".join(f"{name} {share:.2%}" for name, share in worst._asdict().items())
    if not worst.is_enough:
        raise Error(f"pyrender's pictures differ ({shares} agree), so its time does not count")
    print(f"pyrender is on {times.laps[0].hardware}, and always takes 4 samples")
    color = sum(lap.color_seconds for lap in times.laps)
    both = color + sum(lap.id_seconds for lap in times.laps)
    for name, seconds in {"pyrender": both, "pyrender, without ids": color}.items():
        row(name, seconds, "gpupipe is {:.2f}x as fast, and {:.2f}x with 4 samples".format(
            *(seconds / ours for ours in times.ours)
        ))  # fmt: skip
    print(f"The least agreement in {len(times.matches)} views that were checked: {shares}")
