"""An object that is sent to a Dask cluster once, and that every worker then keeps warm.

Scattered data would not do: it dies with its worker, and Dask drops copies that seem idle. So the
object travels as worker plugins, which the scheduler also hands to each worker that starts later.
Plugins outlive their client, so they are tied to a lease: a future, which Dask forgets once its
owner drops it, disconnects or dies.
"""

import gc
import pickle
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any, Generic, TypeVar

from distributed import (
    Client,
    KilledWorker,
    SchedulerPlugin,
    WorkerPlugin,
    as_completed,
    get_worker,
)

from gpupipe.errors import BackendError

Kept = TypeVar("Kept")
Item = TypeVar("Item")
Answer = TypeVar("Answer")

_PREFIX = "gpupipe-warm-"
_PIECE_BYTES = 1 << 30  # Dask's messages hold no longer run of bytes than 2 GiB.
_TASKS_PER_THREAD = 2  # One runs while the other's answer travels.
_RESENDS = 2
_UNPACKING = threading.Lock()


class Broadcast(Generic[Kept]):
    """A copy of `value` on every worker, until this is closed or dropped.

    What a task stores on its worker's copy stays there for the next task. A worker's threads share
    one copy, and a worker that is started anew begins again from `value` as it was sent.
    """

    def __init__(self, client: Client, value: Kept) -> None:
        self.client, self._key = client, f"{_PREFIX}{uuid.uuid4().hex}"
        data = pickle.dumps(value, protocol=5)
        starts = range(0, len(data), _PIECE_BYTES)
        self._names = [f"{self._key}/{start}" for start in starts]
        with explained():
            client.register_plugin(_Sweeper())
            self._lease = client.submit(int, key=self._key)
            self._lease.result()  # The scheduler knows of it before there is anything to sweep.
            for name, start in zip(self._names, starts, strict=True):
                _send(client, _Piece(data[start : start + _PIECE_BYTES]), name)

    @property
    def is_alive(self) -> bool:
        """Whether the workers still have it. Restarting a cluster empties them."""
        return self._lease.status not in ("cancelled", "error")

    def submit(self, task: Callable[[Kept, Item], Answer], item: Item, **placement: Any) -> Any:
        """The future of `task(the worker's copy, item)`. `placement` goes to `Client.submit`."""
        call = _Call(self._names, task, item)  # Dask would search plain arguments for futures.
        return self.client.submit(call, key=f"gpupipe-{uuid.uuid4().hex}", **placement)

    def map(
        self, task: Callable[[Kept, Item], Answer], items: Iterable[Item]
    ) -> Iterator[tuple[Item, Answer]]:
        """Each item with its answer, as they finish. Only a few are ever under way at a time."""
        waiting, running, finished = (
            iter(items),
            dict[Any, Item](),
            as_completed(loop=self.client.loop),
        )
        try:
            with explained():
                while True:
                    room = _TASKS_PER_THREAD * thread_count(self.client) - len(running)
                    for item in islice(waiting, max(room, 0)):
                        running[future := self.submit(task, item)] = item
                        finished.add(future)
                    if not running:
                        return
                    future = next(finished)
                    answer = future.result()  # If its worker has died since, Dask runs it again.
                    future.release()
                    yield running.pop(future), answer
        finally:
            for future in running:
                future.release()

    def close(self) -> None:
        """Have the workers let go of it."""
        self._lease.release()


def ask(client: Client, question: Callable[..., Answer], *arguments: Any) -> Answer:
    """Call a function on any one worker. If there is none yet, this waits for the first."""
    with explained():
        answer: Answer = client.submit(question, *arguments, pure=False).result()
        return answer


def thread_count(client: Client) -> int:
    """How many tasks the cluster can now run at once, or 1 while it has no workers."""
    with explained():
        return sum(client.nthreads().values()) or 1


def _send(client: Client, piece: "_Piece", name: str) -> None:
    """One worker's death fails the whole broadcast, though the others are fine."""
    for _ in range(_RESENDS):
        with suppress(OSError):
            client.register_plugin(piece, name=name)
            return
    client.register_plugin(piece, name=name)


class _Piece(WorkerPlugin):  # type: ignore[misc]
    """A run of the pickle's bytes. The first piece also holds what they unpack to."""

    def __init__(self, data: bytes) -> None:
        self.data, self.unpacked = data, list[Any]()

    def teardown(self, worker: Any) -> None:
        self.data, self.unpacked = b"", []
        gc.collect()  # A scene and its nodes refer to each other.


class _Call:
    """A task, as it runs on a worker."""

    def __init__(self, names: list[str], task: Callable[[Any, Any], Any], item: Any) -> None:
        self.names, self.task, self.item = names, task, item

    def __call__(self) -> Any:
        pieces: list[Any] = [get_worker().plugins[name] for name in self.names]
        with _UNPACKING:  # Here and not on arrival, where it would stall the worker's heartbeat.
            if not (unpacked := pieces[0].unpacked):
                unpacked.append(pickle.loads(b"".join(piece.data for piece in pieces)))
                for piece in pieces:
                    piece.data = b""
        return self.task(unpacked[0], self.item)


class _Sweeper(SchedulerPlugin):  # type: ignore[misc]
    """Takes the pieces off the scheduler and the workers when their lease ends."""

    name, idempotent = "gpupipe-sweeper", True

    async def start(self, scheduler: Any) -> None:
        self.scheduler = scheduler

    def transition(self, key: Any, start: str, finish: str, *_: Any, **__: Any) -> None:
        if finish == "forgotten" and isinstance(key, str) and key.startswith(_PREFIX):
            scheduler = self.scheduler
            for name in scheduler.worker_plugins:
                if name.startswith(key):
                    scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, name)


@contextmanager
def explained() -> Iterator[None]:
    """Dask's own failures, as errors with a remedy."""
    try:
        yield
    except KilledWorker as error:
        raise BackendError(
            "one worker after another died of the same task, most likely for want of memory: "
            f"see the log of {error.last_worker.address}"
        ) from None
    except (CancelledError, OSError) as error:
        raise BackendError(
            f"the Dask cluster was lost or restarted ({error}): connect to it again"
        ) from None
    except ImportError as error:
        raise BackendError(
            f"the cluster lacks a package ({error}): install gpupipe, with the same extras, "
            "on the scheduler and on every worker"
        ) from None
