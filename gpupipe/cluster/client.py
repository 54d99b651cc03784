"""Reaching a Dask cluster. Dask is an extra, so nothing imports it until one of these is called."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from gpupipe.common.arrays import Size
from gpupipe.errors import ArgumentError, BackendError, Error
from gpupipe.renderer.batching import RendererSpec
from gpupipe.version import own_version

_BATCHES_PER_THREAD = 4
_log = logging.getLogger("gpupipe")


@contextmanager
def connect(address: str) -> Iterator[Any]:
    """A client of the scheduler at an address such as tcp://host:8786."""
    client_type = _client_type()
    # If the scheduler is lost, Dask logs pages of tracebacks before our one line says so.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    try:
        client = client_type(address, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise BackendError(
            f"cannot reach a Dask scheduler at {address!r}: {error}. "
            "Start one with `dask scheduler`, and give the address that it prints"
        ) from None
    with client:
        yield client


def check_client(client: Any) -> None:
    """Refuse one that cannot take work."""
    if not isinstance(client, _client_type()) or client.asynchronous:
        raise ArgumentError(
            f"client must be a blocking dask.distributed.Client, not {client!r:.60}"
        )
    if client.status != "running":
        raise ArgumentError("the Dask client is closed: connect a new one")


def settle_backend(client: Any, spec: RendererSpec, size: Size) -> None:
    """Try the spec on a worker, and fix its backend, so that all workers use the same one."""
    check_client(client)
    from gpupipe.cluster.warm import ask

    if not client.nthreads():
        _log.info("waiting for a Dask worker to join")
    theirs, ours = ask(client, own_version), own_version()
    if theirs != ours:
        raise BackendError(f"the workers have gpupipe {theirs}, and this is {ours}: install one")
    spec.options["backend"] = ask(client, spec.try_out, size)


def fewest_batches(client: Any) -> int:
    """Into how many batches to cut some views, so that no slow worker holds up the end."""
    from gpupipe.cluster.warm import thread_count

    return _BATCHES_PER_THREAD * thread_count(client)


def worker_threads() -> int:
    """On a worker, its share of the machine's cores."""
    from distributed import get_worker

    return int(get_worker().state.nthreads)


def _client_type() -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise Error(f'a cluster needs Dask: pip install ".[dask]" ({error})') from None
    return Client
