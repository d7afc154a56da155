"""A D-Bus connection, as little of it as is needed."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any, TypeAlias

from dbus_fast import AuthError, InvalidAddressError, Message, MessageFlag, MessageType
from dbus_fast.aio import MessageBus

from omni_core.errors import Unsupported
from omni_tools_desktop.errors import BusError, NoAnswer

Address: TypeAlias = tuple[str, str]  # a connection's name, and an object's path

DAEMON = ("org.freedesktop.DBus", "/org/freedesktop/DBus")
PROPERTIES = "org.freedesktop.DBus.Properties"


class Bus:
    def __init__(self, connection: MessageBus) -> None:
        self._connection = connection

    @property
    def name(self) -> str:
        return self._connection.unique_name or ""

    async def send(
        self,
        to: Address,
        method: str,
        signature: str = "",
        *body: object,
        seconds: float = 2.0,
        start: bool = False,
    ) -> Message:
        """`method` has its interface in front. A service is started for it only with `start`."""
        interface, _, member = method.rpartition(".")
        flags = MessageFlag.NONE if start else MessageFlag.NO_AUTOSTART
        message = Message(*to, interface, member, flags=flags, signature=signature, body=[*body])
        try:
            async with asyncio.timeout(seconds):
                reply = await self._connection.call(message)
        except (OSError, EOFError) as error:
            raise NoAnswer(f"The desktop did not answer {member}.") from error
        if reply.message_type == MessageType.ERROR:
            raise BusError(f"The desktop refused {member} ({reply.error_name}).")
        return reply

    async def call(self, to: Address, method: str, *arguments: Any, **how: Any) -> Any:
        body = (await self.send(to, method, *arguments, **how)).body
        return body[0] if len(body) == 1 else body

    async def get(self, to: Address, property: str, **how: Any) -> Any:
        interface, _, name = property.rpartition(".")
        return (await self.call(to, f"{PROPERTIES}.Get", "ss", interface, name, **how)).value

    async def process_of(self, name: str) -> int | None:
        try:
            return int(
                await self.call(DAEMON, f"{DAEMON[0]}.GetConnectionUnixProcessID", "s", name)
            )
        except BusError:
            return None

    @contextmanager
    def listening(self, path: str, signal: str, heard: Callable[..., None]) -> Iterator[None]:
        """For a signal that is addressed to this connection, as a portal's are."""

        def handle(message: Message) -> None:
            kind = message.message_type
            if (kind, message.path, message.member) == (MessageType.SIGNAL, path, signal):
                heard(*message.body)

        self._connection.add_message_handler(handle)
        try:
            yield
        finally:
            self._connection.remove_message_handler(handle)


@asynccontextmanager
async def connected(address: str | None = None) -> AsyncIterator[Bus]:
    """The session's bus, unless another's address is given."""
    try:
        connection = await MessageBus(address, negotiate_unix_fd=address is None).connect()
    except (OSError, EOFError, KeyError, AuthError, InvalidAddressError) as error:
        raise Unsupported(
            "There is no desktop session's bus to connect to. Start omni from inside the desktop."
        ) from error
    try:
        yield Bus(connection)
    finally:
        connection.disconnect()
