"""`gpupipe render` and `gpupipe demo`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from gpupipe.cli.options import (
    Backend,
    Model,
    Output,
    Root,
    Samples,
    SizeText,
    Up,
    load_model,
    parse_size,
)
from gpupipe.errors import ArgumentError
from gpupipe.formats.lighting import change_light
from gpupipe.raytrace.tracer import RayTracer
from gpupipe.renderer import Renderer, camera_for, resolve_backend
from gpupipe.scene.arrays import Size, choice
from gpupipe.scene.camera import Camera
from gpupipe.scene.demo import demo_scene
from gpupipe.scene.graph import Scene, pick
from gpupipe.scene.lights import DEFAULT_LIGHTS, DirectionalLight, DirectLight, EnvironmentLight
from gpupipe.scene.materials import PBR
from gpupipe.scene.settings import TONE_MAPPINGS
from gpupipe.stopwatch import Stopwatch

_SHADOW_LIGHTS = 8  # Each costs up to six more passes over the scene.
_STUDIO = 0.4  # Dim enough to leave the key light's shadows plain to see.


def render(
    model: Model,
    output: Output = Path("out.png"),
    size: SizeText = "1920x1080",
    backend: Backend = "auto",
    samples: Samples = 4,
    background: Annotated[str, typer.Option(help="A CSS name or hex. Clear by default.")] = "#0000",
    camera: Annotated[
        str | None, typer.Option(metavar="N|NAME", help="Look through one of the file's cameras.")
    ] = None,
    time: Annotated[
        float | None, typer.Option(help="Pose the model this many seconds into an animation.")
    ] = None,
    clip: Annotated[
        str | None, typer.Option(metavar="N|NAME", help="Which animation. By default, the first.")
    ] = None,
    lights: Annotated[
        str, typer.Option(help="The file's lights: auto (well exposed), file (as written) or none.")
    ] = "auto",
    shadows: Annotated[bool, typer.Option("--shadows", help="Let lights cast shadows.")] = False,
    exposure: Annotated[float, typer.Option(help="A factor on all light.")] = 1.0,
    tone_mapping: Annotated[
        str, typer.Option(help="neutral, none, or auto: neutral if there are PBR materials.")
    ] = "auto",
    method: Annotated[
        str, typer.Option(help="raster, or raytrace: with shadows, reflection and refraction.")
    ] = "raster",
    bounces: Annotated[
        int | None, typer.Option(help="How often a ray may be reflected or bent.", show_default="8")
    ] = None,
    up: Up = "y",
    root: Root = None,
) -> None:
    """Render a model, framed and lit, and print what each stage took."""
    choice(tone_mapping, "tone mapping", ("auto", "none", *TONE_MAPPINGS))
    if choice(method, "method", ("raster", "raytrace")) == "raster" and bounces is not None:
        raise ArgumentError("only rays bounce: add --method raytrace, or leave out --bounces")
    pixels, backend, clock = parse_size(size), resolve_backend(backend), Stopwatch()
    with clock.time("load"):
        scene = load_model(model, root, up, lights)
        if time is not None or clip is not None:
            scene.animate(time or 0, 0 if clip is None else clip)
    if tone_mapping == "auto":  # Other materials are meant to show their colours as they are.
        tone_mapping = (
            "neutral" if any(isinstance(n.material, PBR) for n in scene.nodes) else "none"
        )
    curve = None if tone_mapping == "none" else tone_mapping
    options: dict[str, Any] = {"exposure": exposure, "tone_mapping": curve}
    if bounces is not None:
        options["bounces"] = bounces
    if method == "raytrace":
        renderer: Renderer = RayTracer(pixels, backend, samples, background, "color", **options)
    else:
        renderer = _renderer(pixels, backend, samples, background, **options)
    view = None
    if camera is not None:
        cameras = scene.cameras
        view = list(cameras.values())[pick(camera, list(cameras), "camera")]
    view = camera_for(scene, view, renderer.size)
    if shadows:
        _cast_shadows(scene, view)
    _draw(renderer, scene, view, output, clock)


def demo(
    output: Output = Path("demo.png"),
    size: SizeText = "1920x1080",
    backend: Backend = "auto",
    samples: Samples = 4,
) -> None:
    """Render a built-in scene."""
    renderer, clock = _renderer(parse_size(size), backend, samples, "#0e1220"), Stopwatch()
    with clock.time("build"):
        scene, camera = demo_scene()
    _draw(renderer, scene, camera, output, clock)


def _renderer(size: Size, backend: str, samples: int, background: str, **options: Any) -> Renderer:
    # Unfused, each of the four stages has a time of its own.
    return Renderer(size, backend, samples, background, "color", fuse=False, **options)


def _cast_shadows(scene: Scene, camera: Camera) -> None:
    """Turn shadows on for the strongest lights or, if there are none, for the default key light."""
    lamps = {n: n.light.power.max() for n in scene.nodes if isinstance(n.light, DirectLight)}
    for node in sorted(lamps, key=lambda node: -lamps[node])[:_SHADOW_LIGHTS]:
        change_light(node, shadows=True)
    if not lamps:
        key = next(light for light in DEFAULT_LIGHTS if isinstance(light, DirectionalLight))
        scene.add(replace(key, direction=key.direction @ camera.rotation, shadows=True))
        scene.add(EnvironmentLight(intensity=_STUDIO))


def _draw(renderer: Renderer, scene: Scene, camera: Camera, output: Path, clock: Stopwatch) -> None:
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
