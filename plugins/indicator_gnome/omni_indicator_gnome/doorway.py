"""An address on loopback that this user's browser can open, once.

A browser is given its address on a command line, where every user can read it. So it is never given
a token, or a lasting way to the cameras.
"""

import hmac
import os
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import anyio
import anyio.to_thread
from anyio.abc import SocketAttribute, SocketStream
from anyio.streams.buffered import BufferedByteReceiveStream

from omni_core.errors import OmniError
from omni_core.tasks import task_group

WAIT_S = 60  # for the browser to start
REQUEST_BYTES = 64 * 1024  # it sends the cookies of everything else on loopback
GONE = (anyio.BrokenResourceError, anyio.IncompleteRead, anyio.DelimiterNotFound, anyio.EndOfStream)


@asynccontextmanager
async def visitor(send_to: Callable[[str], Awaitable[None]]) -> AsyncIterator[SocketStream]:
    """The connection of whoever was sent to the address, waiting for its answer."""
    secret, admitted = secrets.token_urlsafe(24), list[SocketStream]()
    expected = f"GET /{secret} ".encode()

    async def consider(stream: SocketStream) -> None:
        try:
            with suppress(*GONE):
                reader = BufferedByteReceiveStream(stream)
                request = await reader.receive_until(b"\r\n\r\n", REQUEST_BYTES)
                knows = hmac.compare_digest(request[: len(expected)], expected)
                if knows and await _user_of(stream) == os.getuid() and not admitted:
                    admitted.append(stream)
                    tasks.cancel_scope.cancel()
        finally:
            if stream not in admitted:
                await anyio.aclose_forcefully(stream)

    async with await anyio.create_tcp_listener(local_host="127.0.0.1") as listener:
        await send_to(f"http://127.0.0.1:{listener.extra(SocketAttribute.local_port)}/{secret}")
        with anyio.move_on_after(WAIT_S):
            async with task_group() as tasks:
                await listener.serve(consider, tasks)
    if not admitted:
        raise OmniError("No browser came. Choose a default one in the system's settings.")
    async with admitted[0] as stream:
        with suppress(*GONE):
            yield stream


def head(status: str, *fields: str) -> bytes:
    lines = (f"HTTP/1.1 {status}", "Cache-Control: no-store", "Connection: close", *fields)
    return "\r\n".join([*lines, "", ""]).encode()


async def _user_of(stream: SocketStream) -> int | None:
    """Who owns the connection's other end."""
    ports = map(stream.extra, (SocketAttribute.remote_port, SocketAttribute.local_port))
    ends = [f"0100007F:{port:04X}" for port in ports]
    table = await anyio.to_thread.run_sync(Path("/proc/net/tcp").read_text)
    rows = map(str.split, table.splitlines())
    return next((int(row[7]) for row in rows if row[1:3] == ends), None)
