"""A TCP server on loopback, as the scanner's Wi-Fi is."""

import asyncio
from typing import cast

from simulators.scanner.links.port import HOST_GONE_S, MAX_UNSENT_BYTES, Port, Receiver


class TcpPort(Port):
    def __init__(self, receive: Receiver, port: int) -> None:
        super().__init__(receive)
        self.is_connected = False
        self._port = port
        self._loop = asyncio.get_running_loop()
        self._host: asyncio.Transport | None = None
        self._heard_s = 0.0

    async def _open(self) -> None:
        if not 0 <= self._port < 2**16:
            raise ValueError(f"a TCP port is from 0 to 65535, not {self._port}")
        try:
            await self.plug()
        except OSError as error:
            raise OSError(f"TCP port {self._port} is in use or not allowed; choose another") from error
        self._port = self._server.sockets[0].getsockname()[1]
        self.address = f"tcp:127.0.0.1:{self._port}"

    async def plug(self, renamed: bool = False) -> None:
        self._server = await self._loop.create_server(lambda: _Connection(self), "127.0.0.1", self._port)

    async def unplug(self) -> None:
        self._server.close()
        self._serve(None)

    def send(self, data: bytes) -> None:
        if (
            self._host
            and not self._host.is_closing()
            and self._host.get_write_buffer_size() < MAX_UNSENT_BYTES
        ):
            self._host.write(data)

    def arrived(self, host: asyncio.Transport) -> None:
        is_taken = (
            self._host and not self._host.is_closing() and self._loop.time() < self._heard_s + HOST_GONE_S
        )
        if is_taken or not self._server.is_serving():
            host.abort()
        else:
            self._serve(host)

    def heard(self, data: bytes) -> None:
        self._heard_s = self._loop.time()
        self._receive(data)

    def left(self, host: asyncio.Transport) -> None:
        if host is self._host:
            self._host, self.is_connected = None, False

    def _serve(self, host: asyncio.Transport | None) -> None:
        if self._host:
            self._host.abort()
        self._host, self.is_connected, self._heard_s = host, host is not None, self._loop.time()


class _Connection(asyncio.Protocol):
    def __init__(self, port: TcpPort) -> None:
        self._port = port

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._port.arrived(self._transport)

    def data_received(self, data: bytes) -> None:
        self._port.heard(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self._port.left(self._transport)
