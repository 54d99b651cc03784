"""`gpupipe bench`."""

from pathlib import Path
from typing import Annotated

import typer


def bench(
    model: Annotated[
        Path | None, typer.Argument(help="A model file to time in place of the built-in scenes.")
    ] = None,
    preset: Annotated[
        str,
        typer.Option(
            help="quick: three scenes. cpu, cuda, cpu-shading or cuda-shading: a published table."
        ),
    ] = "quick",
    scene: Annotated[
        list[str] | None,
        typer.Option(
            help="wall, interior, hall, scan, terrain, instances, meshes, moving, "
            "pbr, msaa, shadows, layers, points, everything, forest, forest_msaa or lamps."
        ),
    ] = None,
    triangles: Annotated[
        list[str] | None,
        typer.Option(help="Triangle or point counts to sweep, such as 10k,100k,1M."),
    ] = None,
    size: Annotated[
        list[str] | None,
        typer.Option(help="Picture sizes to sweep, as WxH.", show_default="1920x1080"),
    ] = None,
    shading: Annotated[
        list[str] | None,
        typer.Option(
            help="standard: the scene's own. simple: gp.Lambert under one sun.",
            show_default="standard, and both for the cpu preset",
        ),
    ] = None,
    backend: Annotated[
        list[str] | None,
        typer.Option(help="cuda, cpu, simt or numpy.", show_default="cuda and cpu, if they work"),
    ] = None,
    peer: Annotated[
        list[str] | None,
        typer.Option(help="opengl, nvdiffrast or none.", show_default="those installed"),
    ] = None,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="A folder for bench.json and the charts.")
    ] = None,
    seconds: Annotated[
        float, typer.Option(help="About how long to time each renderer on each scene.")
    ] = 1.0,
    threads: Annotated[
        int | None, typer.Option(min=1, help="For cpu and llvmpipe.", show_default="every core")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Varies the built-in scenes.")] = 0,
    switches: Annotated[bool, typer.Option(help="Also time culling off and fusing off.")] = True,
    plain: Annotated[
        bool, typer.Option("--plain", help="Repaint the model in the Blinn-Phong that peers draw.")
    ] = False,
    eye: Annotated[
        str | None,
        typer.Option(help="Walk through the model from this X,Y,Z, in place of circling it."),
    ] = None,
    target: Annotated[
        str | None,
        typer.Option(help="The X,Y,Z to walk towards.", show_default="the model's middle"),
    ] = None,
    patient: Annotated[
        bool, typer.Option("--patient", help="Run slow renderers on huge scenes too.")
    ] = False,
) -> None:
    """Time the backends against each other and against other renderers.

    Options that name several things take them between commas, or by being repeated.
    """
    from rich.console import Console
    from rich.text import Text

    import gpupipe as gp
    from gpupipe.bench import plan
    from gpupipe.bench.harness import Settings
    from gpupipe.bench.run import run
    from gpupipe.bench.workloads.scenes import FULL_HD
    from gpupipe.cli.options import parse_size
    from gpupipe.common.arrays import image_size, number

    sizes = [image_size(parse_size(text)) for text in _split(size)]
    shadings = plan.choose_shadings(_split(shading), preset)
    counts = [plan.parse_count(text) for text in _split(triangles)]
    seconds = number(seconds, "--seconds", 1e-3, 3600)
    if model is not None and (scene or counts):
        raise gp.ArgumentError("--scene and --triangles are for the built-in scenes, not a model")
    if (eye or target) and not (model and eye):
        raise gp.ArgumentError("--eye needs a model, and --target needs --eye")
    walk = [plan.parse_point(text) for text in (eye, target) if text]
    backends, absent = plan.choose_backends(_split(backend), preset)
    peers = plan.choose_peers(_split(peer), backends)
    # Scenes are made on the GPU only if no backend would have to download them.
    on_gpu = model is None and backends == ("cuda",)
    console = Console()
    if on_gpu and (why := plan.why_not_on_gpu()):
        console.print(Text(f"Making the scenes on the host, since CuPy cannot: {why}", "yellow"))
        on_gpu = False
    cases = plan.built_in(preset, _split(scene), counts, sizes, seed, on_gpu)
    if model is not None:
        cases = [
            plan.Case(model.name, lambda: plan.model_file(model, plain, *walk), sizes or [FULL_HD])
        ]

    for name, problem in absent.items():
        console.print(Text(f"Skipped {name}: {problem}", "yellow"))
    console.print(Text(f"Timing {', '.join(backends + peers)}"))
    settings = Settings(backends, peers, seconds, threads, switches, patient)
    notes = {"seed": seed, "plain": plain, "scenes_made_on_gpu": on_gpu, "absent": absent}
    if not any(result.timing for result in run(cases, shadings, settings, console, out, notes)):
        raise gp.Error("nothing could be measured, for the reasons above")


def _split(values: list[str] | None) -> list[str]:
    return list(dict.fromkeys(part.strip() for value in values or [] for part in value.split(",")))
