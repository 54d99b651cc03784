"""Takes batches of views from cameras to files, with every step at work at the same time.

Here, one thread renders, one downloads, and the rest encode and write. On a cluster, workers render
and encode, and only this process writes, so they need not share its disks.
"""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple, TypeAlias

from gpupipe.cluster.client import worker_threads
from gpupipe.common.arrays import Array, Size
from gpupipe.dataset.folder import Folder
from gpupipe.formats.writers.outputs import encode
from gpupipe.renderer.batching import BatchRenderer
from gpupipe.renderer.frames import Frames
from gpupipe.scene.camera import Camera

_BYTES_AHEAD = 1 << 28  # How far rendering may run ahead of the disk ...
_BATCHES_AHEAD = 2  # ... though large frames need this many to overlap at all.
_MOST_WRITERS = 32


class Batch(NamedTuple):
    """Views of one size, and for each the file of every output that it lacks."""

    size: Size
    cameras: list[Camera]
    files: list[dict[str, str]]


# For each view, the contents of its files: arrays yet to be encoded, or bytes.
Contents: TypeAlias = list[dict[str, Any]]
# What gives a batch's contents when called, and the batch's warnings.
Made: TypeAlias = tuple[Callable[[], Contents], list[str]]


def render(
    renderer: BatchRenderer, batches: list[Batch], client: Any, split: str
) -> Generator[Made, None, None]:
    """Render the batches on a cluster, or with no `client` in this process."""
    if client is None or split == "scene":
        draw: Callable[[Size, list[Camera]], tuple[Frames, list[str]]] = renderer.render
        if client is not None:
            from gpupipe.cluster.split import SplitScene

            draw = SplitScene(client, renderer.scene, renderer.spec).render
        for batch in batches:
            frames, warnings = draw(batch.size, batch.cameras)
            yield partial(_download, frames, batch), warnings
        return
    from gpupipe.cluster.warm import Broadcast

    with closing(Broadcast(client, renderer)) as warm:
        for _, (contents, warnings) in warm.map(_render_and_encode, batches):
            yield contents.copy, warnings


def store(
    made: Iterator[Made], folder: Folder, batch_bytes: int, advance: Callable[[], object]
) -> list[list[str]]:
    """Write all that is made, and give its warnings. `advance` is called here for each view."""
    threads = min(os.cpu_count() or 1, _MOST_WRITERS)
    ahead = max(min(_BYTES_AHEAD // batch_bytes, threads), _BATCHES_AHEAD)
    downloader = ThreadPoolExecutor(1, "gpupipe-download")
    writers = ThreadPoolExecutor(threads, "gpupipe-write")
    under_way: deque[Future[list[Future[None]]]] = deque()
    warnings = []

    def hand_out(fetch: Callable[[], Contents]) -> list[Future[None]]:
        return [writers.submit(_write, folder, view) for view in fetch()]

    def finish_oldest() -> None:
        for view in under_way.popleft().result():
            view.result()
            advance()

    try:
        for fetch, said in made:
            warnings.append(said)
            under_way.append(downloader.submit(hand_out, fetch))
            while len(under_way) > ahead or (under_way and _is_written(under_way[0])):
                finish_oldest()
        while under_way:
            finish_oldest()
    finally:  # Nothing may still be writing when the folder's lock is given up.
        downloader.shutdown(cancel_futures=True)
        writers.shutdown(cancel_futures=True)
    return warnings


def _is_written(batch: Future[list[Future[None]]]) -> bool:
    return batch.done() and all(view.done() for view in batch.result())


def _download(frames: Frames, batch: Batch) -> Contents:
    return [
        {file: frames[output][view] for output, file in files.items()}
        for view, files in enumerate(batch.files)
    ]


def _render_and_encode(renderer: BatchRenderer, batch: Batch) -> tuple[Contents, list[str]]:
    frames, warnings = renderer.render(batch.size, batch.cameras, worker_threads())
    views = _download(frames, batch)
    return [{file: _encoded(file, data) for file, data in v.items()} for v in views], warnings


def _write(folder: Folder, view: dict[str, Any]) -> None:
    for file, data in view.items():
        folder.write(file, _encoded(file, data))


def _encoded(file: str, data: Array | bytes) -> bytes:
    return data if isinstance(data, bytes) else encode(data, file.rpartition(".")[2])
