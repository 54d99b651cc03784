"""viser's server, made private. All that reaches past viser's public interface is in this file.

viser lets in whoever can reach its port. Even on loopback, that is every other user of the machine
and every web page in the user's browser, since WebSockets cross origins freely. So each request
must name a secret, which is part of the viewer's address.
"""

import asyncio
import errno
import secrets
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from typing import Any
from unittest.mock import patch

import rich
import viser
import websockets.asyncio.server
from viser._messages import BackgroundImageMessage
from websockets.asyncio.server import ServerConnection
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response

from gpupipe.errors import ArgumentError, Error

_FRAMES_IN_FLIGHT = 4  # Enough for 30 a second over a round trip of 130 ms.
_starting = threading.Lock()


class PrivateServer(viser.ViserServer):
    """Answers only at `url`, and never opens a share tunnel."""

    def __init__(self, host: str, port: int) -> None:
        self._secret = secrets.token_urlsafe(16)
        listener, is_guarded = _listen(host, port), threading.Event()
        address, port = listener.getsockname()[:2]

        # viser has no hook for requests, and hangs on an address that it cannot bind. So its one
        # call to the websockets library is given our check, and a socket that is bound already.
        def guarded(handler: Any, *_: Any, process_request: Any, **options: Any) -> Any:
            def check(connection: ServerConnection, request: Request) -> Any:
                return self._refusal(connection, request) or process_request(connection, request)

            is_guarded.set()
            return serve(handler, sock=listener, process_request=check, **options)

        with _starting, _quiet():
            serve = websockets.asyncio.server.serve
            with patch.object(websockets.asyncio.server, "serve", guarded):
                super().__init__("127.0.0.1", 0, verbose=False)
        if not is_guarded.is_set():
            self.stop()
            listener.close()
            raise Error(f'viser {viser.__version__} cannot be made private: pip install ".[view]"')
        name = socket.gethostname() if address in ("0.0.0.0", "::") else address
        self.url = f"http://{f'[{name}]' if ':' in name else name}:{port}/{self._secret}/"
        self.gui.configure_theme(dark_mode=True, show_logo=False, show_share_button=False)

    def request_share_url(self, verbose: bool = True) -> None:
        """Do nothing. With the button hidden, a client could still send the button's message."""

    def stop(self) -> None:
        """Close every connection, and free the port."""
        with _quiet():
            super().stop()

    def _refusal(self, connection: ServerConnection, request: Request) -> Response | None:
        """Turn a request away, or else take the secret off its path."""
        first, _, rest = request.path.partition("?")[0].removeprefix("/").partition("/")
        if not secrets.compare_digest(ascii(first), ascii(self._secret)):
            return connection.respond(HTTPStatus.FORBIDDEN, "Open the viewer's whole address.\n")
        request.path = f"/{rest}"
        return None


class FrameSender:
    """Sends frames to one client, no faster than they get there. A queue would only add lag."""

    def __init__(
        self, server: PrivateServer, client: viser.ClientHandle, on_arrival: Callable[[], None]
    ) -> None:
        self._client, self._loop, self._on_arrival = client, server.get_event_loop(), on_arrival
        self._connection = server._websock_server._live_connections[client.client_id]
        self._sent = self._arrived = 0

    @property
    def is_clear(self) -> bool:
        """Whether there is room for another frame."""
        return self._sent - self._arrived < _FRAMES_IN_FLIGHT

    def send(self, jpeg: bytes) -> None:
        """Show a picture. viser's own call would take pixels, to copy and encode more slowly."""
        self._client._websock_connection.queue_message(BackgroundImageMessage("jpeg", jpeg, None))
        self._client.flush()
        self._sent += 1
        asyncio.run_coroutine_threadsafe(self._await_arrival(), self._loop)

    async def _await_arrival(self) -> None:
        with suppress(ConnectionClosed):  # A ping is answered after all that was sent before it.
            await (await self._connection.ping())
        self._arrived += 1
        self._on_arrival()


def _listen(host: str, port: int) -> socket.socket:
    if not (isinstance(host, str) and host):  # To a socket, "" is every interface.
        raise ArgumentError(f"host must be an address such as 127.0.0.1, not {host!r}")
    if not (isinstance(port, int) and 0 <= port <= 65535):
        raise ArgumentError(f"port must be a whole number from 0 to 65535, not {port!r}")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:  # A name that cannot be encoded is a TypeError.
        if port and getattr(error, "errno", None) == errno.EADDRINUSE:
            return _listen(host, 0)
        raise ArgumentError(
            f"cannot listen on {host}, port {port}: {error}; give another host or port"
        ) from None


@contextmanager
def _quiet() -> Iterator[None]:
    """viser announces itself whatever `verbose` says, with an address that lacks the secret."""
    with patch.object(rich.get_console(), "quiet", True):
        yield
