"""Works out what a dataset's job is, and what is left of it."""

import itertools
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gpupipe.cluster.client import fewest_batches, settle_backend
from gpupipe.common.arrays import Size, image_size
from gpupipe.dataset import flow
from gpupipe.dataset.fingerprint import fingerprint
from gpupipe.dataset.folder import claim
from gpupipe.dataset.names import file_stems
from gpupipe.dataset.record import Record, ViewEntry, encode_objects
from gpupipe.drawing.background import make_background
from gpupipe.drawing.viewpoints import camera_for
from gpupipe.errors import ArgumentError
from gpupipe.formats import checked_path
from gpupipe.formats.cameras import load_cameras
from gpupipe.formats.writers.outputs import check_array_format, extension
from gpupipe.renderer.batching import BatchRenderer, RendererSpec, pass_on
from gpupipe.renderer.renderer import Renderer
from gpupipe.scene.camera import Camera
from gpupipe.scene.graph import Scene
from gpupipe.version import VERSION

_CHANGE_NO_FRAME = ("threads", "memory_limit", "culling", "fuse")


class Summary(NamedTuple):
    """What `render_dataset` did. Of the `views`, those not `rendered` were there already."""

    folder: Path
    views: int
    rendered: int
    backend: str


def render_dataset(
    scene: Scene,
    cameras: Mapping[str, Camera] | Iterable[Camera] | str | PathLike[str],
    folder: str | PathLike[str],
    *,
    size: Size | None = None,
    array_format: str = "npy",
    overwrite: bool = False,
    client: Any = None,
    split: str = "views",
    progress: Callable[[int, int], object] | None = None,
    kind: type[Renderer] = Renderer,
    **options: Any,
) -> Summary:
    """Write the views of `scene` to `folder`, or those that an earlier, equal call left undone.

    `cameras` is a list, a dict by name, or a path for `gp.load_cameras`. Each has its own size,
    unless `size` is given. `color` becomes PNG, and other outputs the `array_format`, "npy" or
    "exr". Frames of another job are refused, or with `overwrite` deleted. `client` spreads the
    views over a Dask cluster or, with `split="scene"`, the scene's parts. `progress(done, total)`
    counts views. The `options`, such as `outputs`, are those of `kind`.
    """
    path, size = checked_path(folder, "folder"), None if size is None else image_size(size)
    check_array_format(array_format)
    spec, named = RendererSpec(kind, options), _named(cameras, size, scene)
    sizes = [_size_of(scene, name, camera, size) for name, camera in named.items()]
    if client is None:
        spec.options["backend"] = spec.try_out(sizes[0])
    else:
        settle_backend(client, spec, sizes[0])
    spec.check_split(split)
    if split == "scene" and client is None:
        raise ArgumentError("a scene is split across a cluster: give a client, or --scheduler")
    views = list(named.values())
    record = Record(
        {output: extension(output, array_format) for output in spec.outputs},
        _settings(scene, views, sizes, spec),
        list(map(ViewEntry, named, file_stems(list(named)), sizes)),
    )
    renderer = BatchRenderer(scene, spec)

    def rehearse() -> None:
        trials = _trials(record, views, spec, client)
        with closing(flow.render(renderer, trials, client, split)) as made:
            for fetch, _ in made:
                fetch()

    with claim(path) as target:
        missing = target.begin(record, encode_objects(scene), overwrite, rehearse)
        batches = _batches(record, views, missing, spec, client)
        left = sum(len(batch.cameras) for batch in batches)
        done = itertools.count(len(views) - left)

        def advance() -> None:
            if progress is not None:
                progress(next(done), len(views))

        advance()
        if batches:
            largest = max(spec.view_bytes(one.size) * len(one.cameras) for one in batches)
            with closing(flow.render(renderer, batches, client, split)) as made:
                pass_on(flow.store(made, target, largest, advance))
        target.tidy_checksums()
    return Summary(path, len(views), left, spec.options["backend"])


def _named(cameras: Any, size: Size | None, scene: Scene) -> dict[str, Camera]:
    if isinstance(cameras, str | PathLike):
        return load_cameras(cameras, size=size, scene=scene if isinstance(scene, Scene) else None)
    if isinstance(cameras, Mapping):
        named = {str(name): camera for name, camera in cameras.items()}
        if len(named) < len(cameras):
            raise ArgumentError("two cameras' names are the same as text: give each its own")
    elif isinstance(cameras, Iterable):
        named = {f"{number:05}": camera for number, camera in enumerate(cameras)}
    else:
        raise ArgumentError(f"cameras must be a list, a dict or a path, not {cameras!r:.60}")
    if not named:
        raise ArgumentError("cameras is empty: a dataset needs at least one")
    return named


def _size_of(scene: Scene, name: str, camera: Camera, size: Size | None) -> Size:
    try:
        if not isinstance(camera, Camera):
            raise ArgumentError(f"it must be a gp.Camera, not {type(camera).__name__}")
        if size is None and camera.calibration is not None:
            size = camera.calibration[1]
        if size is None:
            raise ArgumentError("it has no size of its own: give size=(width, height)")
        camera.intrinsics(size)
    except ArgumentError as error:
        raise ArgumentError(f"camera {name!r:.80}: {error}") from None
    camera_for(scene, camera, size)
    return size


def _settings(
    scene: Scene, cameras: list[Camera], sizes: list[Size], spec: RendererSpec
) -> dict[str, Any]:
    """All that decides the frames. Outputs and sizes have their own places in the record."""
    scene.check_size()
    options = dict(spec.options)
    backgrounds = (make_background(options["background"], size) for size in sorted(set(sizes)))
    options["background"] = fingerprint(list(map(fingerprint, backgrounds)))
    return {
        "gpupipe": VERSION,
        "kind": spec.kind.__name__,
        "scene": fingerprint(scene),
        "cameras": fingerprint(cameras),
    } | {
        name: np.asarray(value).tolist()  # JSON takes no NumPy numbers.
        for name, value in options.items()
        if name not in ("outputs", *_CHANGE_NO_FRAME)
    }


def _trials(
    record: Record, cameras: list[Camera], spec: RendererSpec, client: Any
) -> list[flow.Batch]:
    """A view for each size and lens: if a job is refused, it is for one of those or the scene."""
    unlike = {
        (entry.size, camera.distortion and (camera.distortion, camera.calibration)): view
        for view, (entry, camera) in enumerate(zip(record.views, cameras, strict=True))
    }
    files = {file for view in unlike.values() for file in record.files_of(view).values()}
    return _batches(record, cameras, files, spec, client)


def _batches(
    record: Record, cameras: list[Camera], missing: set[str], spec: RendererSpec, client: Any
) -> list[flow.Batch]:
    """What is left to do. Views of one size stay together, since each size needs a renderer."""
    lacking: dict[int, dict[str, str]] = {}
    by_size: dict[Size, list[int]] = {}
    for view, entry in enumerate(record.views):
        if files := {name: file for name, file in record.files_of(view).items() if file in missing}:
            lacking[view] = files
            by_size.setdefault(entry.size, []).append(view)
    fewest = 1 if client is None else fewest_batches(client)
    return [
        flow.Batch(size, [cameras[view] for view in run], [lacking[view] for view in run])
        for size, views in by_size.items()
        for run in spec.batches(views, size, fewest)
    ]
