"""One picture, and what each stage took: `gpupipe demo`, and the plain `gpupipe render`."""

from pathlib import Path

from gpupipe.cli.info import primitive_counts
from gpupipe.cli.look import SharedOptions
from gpupipe.cli.options import Backend, Output, Samples, SizeText, parse_size, pick_camera, plain
from gpupipe.common.stopwatch import Stopwatch
from gpupipe.drawing.viewpoints import camera_for
from gpupipe.errors import ArgumentError
from gpupipe.formats.writers.outputs import ARRAY_FORMATS, check_array_format, extension
from gpupipe.formats.writers.saving import check_savable
from gpupipe.renderer.engines import resolve_backend
from gpupipe.renderer.renderer import Renderer
from gpupipe.scene.camera import Camera
from gpupipe.scene.demo import demo_scene
from gpupipe.scene.graph import Scene


def demo(
    output: Output = Path("demo.png"),
    size: SizeText = "1920x1080",
    backend: Backend = "auto",
    samples: Samples = 4,
) -> None:
    """Render a built-in scene."""
    renderer = Renderer(parse_size(size), backend, samples, "#0e1220", "color", fuse=False)
    clock = Stopwatch()
    with clock.time("build"):
        scene, camera = demo_scene()
    _draw(renderer, scene, camera, {"color": output}, clock)


def render_still(
    look: SharedOptions, camera: str | None, output: Path | None, array_format: str | None
) -> None:
    """Draw the model once, through one of its cameras or else framed."""
    files, clock = _files(look.options["outputs"], output, array_format), Stopwatch()
    resolve_backend(look.options["backend"])  # A wrong one should not wait for a long load.
    with clock.time("load"):
        scene = look.load()
    # Unfused, each of the four stages has a time of its own.
    renderer = look.renderer(scene, **{"fuse": False} if look.kind is Renderer else {})
    view = camera_for(scene, pick_camera(scene, camera), renderer.size)
    look.light(scene, view)
    _draw(renderer, scene, view, files, clock)


def _files(
    outputs: tuple[str, ...], path: Path | None, array_format: str | None
) -> dict[str, Path]:
    """Colour, or else the first output, goes to `path`, and the rest beside it: out.depth.npy."""
    first = "color" if "color" in outputs else outputs[0]
    if path is not None and (not path.name or path.is_dir()):
        raise ArgumentError(f"{path} is a folder: name a file, or add --cameras for a dataset")
    if path is not None and first != "color":
        allowed = [array_format] if array_format else ARRAY_FORMATS
        if (array_format := path.suffix[1:].lower()) not in allowed:
            endings = " or ".join(f".{kind}" for kind in allowed)
            raise ArgumentError(f"{path} cannot hold {first}: end its name with {endings}")
    check_array_format(array_format := array_format or "npy")
    path = path or Path(f"out.{extension(first, array_format)}")
    beside = {name: path.with_name(f"{path.stem}.{name}.{array_format}") for name in outputs}
    return {first: path} | {name: file for name, file in beside.items() if name != first}


def _draw(
    renderer: Renderer, scene: Scene, camera: Camera, files: dict[str, Path], clock: Stopwatch
) -> None:
    for output, path in files.items():  # Before any is written.
        check_savable(path, output)
    before = clock.take()
    frame = renderer.render(scene, camera)
    for output in files:  # Download them now, so that saving is timed alone.
        frame[output]
    with clock.time("save"):
        for output, path in files.items():
            frame.save(path, output)
    width, height = renderer.size
    drawn = [f"{count:,} {kind}" for kind, count in primitive_counts(scene).items() if count]
    print(
        f"{plain(', '.join(map(str, files.values())))}: {', '.join(drawn) or 'nothing'} "
        f"at {width}x{height} on {renderer.backend} ({renderer.hardware})"
    )
    times = before | frame.timings | clock.take()
    for name, ms in (times | {"total": sum(times.values())}).items():
        print(f"  {name:<9}{ms:>10.2f} ms")
