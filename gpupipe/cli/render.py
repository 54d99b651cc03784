"""`gpupipe render` and `gpupipe demo`."""

from pathlib import Path
from typing import Annotated

import typer

from gpupipe.cli.options import Backend, Output, SizeText, parse_size
from gpupipe.formats import load
from gpupipe.renderer import Renderer
from gpupipe.scene.camera import Camera
from gpupipe.scene.demo import demo_scene
from gpupipe.scene.graph import Scene
from gpupipe.stopwatch import Stopwatch


def render(
    model: Annotated[Path, typer.Argument(help="A glTF, GLB, OBJ, PLY or STL file.")],
    output: Output = Path("out.png"),
    size: SizeText = "1920x1080",
    backend: Backend = "auto",
    background: Annotated[str, typer.Option(help="A CSS name or hex. Clear by default.")] = "#0000",
    up: Annotated[str, typer.Option(help="The model's upward axis: y or z.")] = "y",
    root: Annotated[Path | None, typer.Option(help="Let the model refer to files in here.")] = None,
) -> None:
    """Render a model, framed and lit, and print what each stage took."""
    renderer, clock = _renderer(size, backend, background), Stopwatch()
    with clock.time("load"):
        scene = load(model, root=root, up=up)
    _draw(renderer, scene, None, output, clock)


def demo(
    output: Output = Path("demo.png"), size: SizeText = "1920x1080", backend: Backend = "auto"
) -> None:
    """Render a built-in scene."""
    renderer, clock = _renderer(size, backend, "#0e1220"), Stopwatch()
    with clock.time("build"):
        scene, camera = demo_scene()
    _draw(renderer, scene, camera, output, clock)


def _renderer(size: str, backend: str, background: str) -> Renderer:
    # Unfused, each of the four stages has a time of its own.
    return Renderer(parse_size(size), backend, background=background, outputs="color", fuse=False)


def _draw(
    renderer: Renderer, scene: Scene, camera: Camera | None, output: Path, clock: Stopwatch
) -> None:
    before = clock.take()
    frame = renderer.render(scene, camera)
    frame["color"]  # Download it now, so that saving is timed alone.
    with clock.time("save"):
        frame.save(output)
    width, height = renderer.size
    print(
        f"{output}: {frame.stats['triangles']:,} triangles at {width}x{height} "
        f"on {renderer.backend} ({renderer.hardware})"
    )
    times = before | frame.timings | clock.take()
    for name, ms in (times | {"total": sum(times.values())}).items():
        print(f"  {name:<9}{ms:>10.2f} ms")
