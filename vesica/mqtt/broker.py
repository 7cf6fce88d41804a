"""The embedded broker: amqtt, behind a listener of our own that enforces what amqtt does not.

amqtt lets a silent client stay for ever, buffers without limit for one that stops reading, and lets the will
of a client's old connection overwrite what its new one publishes. All three are matters of the connection,
so they are settled here, before amqtt sees it.
"""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from io import BytesIO
from typing import Any

from amqtt.adapters import StreamReaderAdapter, StreamWriterAdapter
from amqtt.broker import Broker
from amqtt.mqtt.connect import ConnectPacket
from amqtt.session import Session

from vesica.daemon.settings import BrokerAddress

HOST = "127.0.0.1"
MAX_PACKET_BYTES = 8_000_000
MAX_UNREAD_BYTES = 16_000_000
GREETING_S = 10.0
CONNECT = b"\x10"


class _Incoming(StreamReaderAdapter):  # type: ignore[misc]
    """Keeps the CONNECT packet, so that it can be read a second time, and times out a silent client."""

    def __init__(self, reader: asyncio.StreamReader, transport: asyncio.WriteTransport) -> None:
        super().__init__(reader)
        self.patience_s: float = GREETING_S
        self._heard_s = asyncio.get_running_loop().time()
        self.greeting: bytearray | None = bytearray()
        self._again = BytesIO()
        self._transport = transport

    def rewind(self) -> None:
        self._again, self.greeting = BytesIO(self.greeting or b""), None

    async def read(self, n: int = -1) -> bytes:
        if again := self._again.read(n):
            return again
        try:
            if not 0 <= n <= MAX_PACKET_BYTES:
                raise ConnectionAbortedError("the packet is too large")
            async with asyncio.timeout_at(self._heard_s + self.patience_s if self.patience_s else None):
                data: bytes = await super().read(n)
            if self.greeting == bytearray() and not data.startswith(CONNECT):
                raise ConnectionAbortedError("this is not MQTT")
        except OSError:
            self._transport.abort()
            raise asyncio.IncompleteReadError(b"", n) from None
        self._heard_s = asyncio.get_running_loop().time()
        if self.greeting is not None:
            self.greeting += data
        return data


class _Outgoing(StreamWriterAdapter):  # type: ignore[misc]
    """Never waits for a client, and drops one that is too far behind."""

    async def drain(self) -> None:
        if self._writer.transport.get_write_buffer_size() > MAX_UNREAD_BYTES:
            await self.close()

    def write(self, data: bytes) -> None:
        if not self._writer.is_closing():
            self._writer.write(data)

    async def close(self) -> None:
        self._writer.transport.abort()


class _Broker(Broker):  # type: ignore[misc]
    """Unlike amqtt, it does not greet a client with the retained messages that others asked for."""

    def __init__(self) -> None:
        listeners = {"default": {"type": "external"}}
        # The base plugin admits everyone without calling them anonymous, which would end their sessions.
        super().__init__({"listeners": listeners, "plugins": {"amqtt.plugins.base.BaseAuthPlugin": {}}})
        self._just_asked: set[tuple[str | None, str]] = set()

    async def add_subscription(self, subscription: tuple[str, int], session: Session) -> int:
        self._just_asked.add((session.client_id, subscription[0]))
        return int(await super().add_subscription(subscription, session))

    async def _publish_retained_messages_for_subscription(
        self, subscription: tuple[str, int], session: Session
    ) -> None:
        if (request := (session.client_id, subscription[0])) in self._just_asked:
            self._just_asked.remove(request)
            await super()._publish_retained_messages_for_subscription(subscription, session)


class _Listener:
    def __init__(self, broker: Broker) -> None:
        self._broker = broker
        self._connections: dict[asyncio.Task[Any], asyncio.WriteTransport] = {}
        self._clients: dict[str, asyncio.Task[Any]] = {}

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        task, client = asyncio.current_task(), ""
        assert task is not None
        self._connections[task] = writer.transport
        incoming = _Incoming(reader, writer.transport)
        try:
            with suppress(Exception):  # amqtt raises many kinds for bytes that are not MQTT 3.1.1
                connect = await ConnectPacket.from_stream(incoming)
                incoming.rewind()
                incoming.patience_s = 1.5 * connect.keep_alive
                client = connect.client_id
                while client in self._clients:
                    await self.drop([self._clients[client]])
                self._clients[client] = task
                await self._broker.external_connected(incoming, _Outgoing(writer), "default")
        finally:
            writer.close()
            del self._connections[task]
            if self._clients.get(client) is task:
                del self._clients[client]

    async def drop(self, tasks: list[asyncio.Task[Any]] | None = None) -> None:
        """End these connections, or all, and wait until their wills are out."""
        if tasks := tasks or list(self._connections):
            for task in tasks:
                self._connections[task].abort()
            for task in (await asyncio.wait(tasks, timeout=1))[1]:
                task.cancel()


@asynccontextmanager
async def embedded_broker(port: int) -> AsyncIterator[BrokerAddress]:
    for name in ("amqtt", "transitions"):
        logging.getLogger(name).setLevel(logging.CRITICAL)  # it logs a traceback for a client's every fault
    broker = _Broker()
    listener = _Listener(broker)
    try:
        server = await asyncio.start_server(listener.serve, HOST, port, start_serving=False)
        await broker.start()
        await server.start_serving()
    except OSError as error:
        problem = (
            f"the embedded broker cannot listen on port {port} ({str(error.strerror).rpartition(': ')[2]})"
        )
        raise OSError(
            f"{problem}; choose another --mqtt-port, or name a running broker with --broker"
        ) from None
    try:
        yield BrokerAddress(HOST, server.sockets[0].getsockname()[1])
    finally:
        server.close()
        await asyncio.sleep(0.05)  # the beds' last words are still in amqtt's queue
        await listener.drop()
        await broker.shutdown()
