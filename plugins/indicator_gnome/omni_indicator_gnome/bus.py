"""The user's session bus."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any, NamedTuple

import anyio
from anyio.streams.memory import MemoryObjectReceiveStream
from dbus_fast import DBusFastError, Message, MessageType, NameFlag, RequestNameReply
from dbus_fast.aio import MessageBus

from omni_core.errors import OmniError

ANSWER_S = 10.0
BACKLOG = 256  # signals


class BusError(OmniError):
    """The bus, or a service on it, is absent or has refused."""


class Peer(NamedTuple):
    name: str
    path: str
    interface: str


DAEMON = Peer("org.freedesktop.DBus", "/org/freedesktop/DBus", "org.freedesktop.DBus")
_BROKEN = (OSError, EOFError, DBusFastError)


def sendable(text: str) -> str:
    """The bus hangs up on whoever sends it a NUL, and a lone surrogate cannot be encoded."""
    return text.replace("\0", "").encode(errors="replace").decode()


def one_line(text: str, most: int) -> str:
    """For a label: what a model or a page wrote can neither widen a menu nor add lines to it."""
    words = " ".join("".join(c if c.isprintable() else " " for c in text[: 4 * most]).split())
    return words if len(words) <= most else f"{words[: most - 1]}…"


def matching(peer: Peer) -> str:
    return f"sender='{peer.name}',interface='{peer.interface}'"


def owner_changes(name: str) -> str:
    return f"{matching(DAEMON)},member='NameOwnerChanged',arg0='{name}'"


class Bus:
    def __init__(self, connection: MessageBus) -> None:
        self.connection = connection
        self.name = str(connection.unique_name)

    async def reply(self, peer: Peer, member: str, signature: str = "", *body: object) -> Message:
        message = Message(*peer, member, signature=signature, body=list(body))
        try:
            with anyio.fail_after(ANSWER_S):
                reply = await self.connection.call(message)
        except _BROKEN as error:
            raise BusError(f"{peer.name} does not answer ({type(error).__name__}).") from None
        if reply.message_type == MessageType.ERROR:
            raise BusError(f"{peer.name} refused {member}: {' '.join(map(str, reply.body))}")
        return reply

    async def call(self, peer: Peer, member: str, signature: str = "", *body: object) -> Any:
        """The method's first result, if it has one."""
        return next(iter((await self.reply(peer, member, signature, *body)).body), None)

    async def get(self, peer: Peer, name: str) -> Any:
        properties = peer._replace(interface="org.freedesktop.DBus.Properties")
        return (await self.call(properties, "Get", "ss", peer.interface, name)).value

    async def has_owner(self, name: str) -> bool:
        return bool(await self.call(DAEMON, "NameHasOwner", "s", name))

    async def own(self, name: str) -> bool:
        """False while another process has it."""
        asked = await self.call(DAEMON, "RequestName", "su", name, NameFlag.DO_NOT_QUEUE.value)
        return RequestNameReply(asked) != RequestNameReply.EXISTS

    @asynccontextmanager
    async def signals(self, *rules: str) -> AsyncIterator[MemoryObjectReceiveStream[Message]]:
        """Others come too: any peer can address one to us. Check each, or take it as a hint."""
        send, receive = anyio.create_memory_object_stream[Message](BACKLOG)

        def note(message: Message) -> None:
            if message.message_type == MessageType.SIGNAL:
                with suppress(anyio.WouldBlock):
                    send.send_nowait(message)

        with send, receive:
            self.connection.add_message_handler(note)
            try:
                for rule in rules:
                    await self.call(DAEMON, "AddMatch", "s", f"type='signal',{rule}")
                yield receive
            finally:
                with suppress(ValueError):  # disconnecting has removed it
                    self.connection.remove_message_handler(note)

    async def closed(self) -> None:
        with suppress(*_BROKEN):
            await self.connection.wait_for_disconnect()  # type: ignore[no-untyped-call]


@asynccontextmanager
async def session_bus() -> AsyncIterator[Bus]:
    """A service that starts before the login has no address in its environment."""
    folder = os.environ.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}"
    try:
        with anyio.fail_after(ANSWER_S):
            address = os.environ.get("DBUS_SESSION_BUS_ADDRESS") or f"unix:path={folder}/bus"
            connection = await MessageBus(address).connect()
    except _BROKEN as error:
        raise BusError(
            f"There is no desktop session to show the indicator in ({error}). Run omni from "
            "your own desktop, or use the cpu profile."
        ) from None
    try:
        yield Bus(connection)
    finally:
        connection.disconnect()
