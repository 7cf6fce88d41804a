"""One connection to a broker, which neither hangs nor leaks when the broker freezes."""

import asyncio
import math
import socket
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from aiomqtt import Client, Message, MqttError, Will

from vesica.daemon.settings import BrokerAddress, BrokerSettings

TIMEOUT_S = 3.0
KEEPALIVE_S = 5
MAX_WAITING_MESSAGES = 256
BROKER_FAULTS = (MqttError, TimeoutError)


def topic(bed: str, name: str) -> str:
    return f"vesica/{bed}/{name}"


class Connector:
    def __init__(self, address: BrokerAddress, settings: BrokerSettings) -> None:
        self.address = address
        self._user = settings.broker_user
        self._password = settings.broker_password.get_secret_value() if settings.broker_password else None
        self._tls = _tls_context(settings.broker_ca, settings.broker_certificate) if address.tls else None

    @asynccontextmanager
    async def connect(self, identifier: str | None = None, will: Will | None = None) -> AsyncIterator[Client]:
        """Calls on the client wait for ever: put them under `asyncio.timeout`.

        aiomqtt's own time-outs can swallow a cancellation on Python 3.11.
        """
        client = Client(
            self.address.host,
            self.address.port,
            username=self._user,
            password=self._password,
            tls_context=self._tls,
            identifier=identifier,
            will=will,
            timeout=math.inf,
            keepalive=KEEPALIVE_S,
            max_queued_incoming_messages=MAX_WAITING_MESSAGES,
            socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
        )
        try:
            async with asyncio.timeout(TIMEOUT_S):
                await client.__aenter__()
            _write_at_once(client)
            yield client
            async with asyncio.timeout(TIMEOUT_S):
                await client.__aexit__(None, None, None)
        finally:
            _abandon(client)

    def explain(self, error: Exception) -> str:
        if isinstance(error, TimeoutError):
            return f"{self.address} does not answer"
        text = str(error)
        if "CERTIFICATE_VERIFY_FAILED" in text:
            cause = text.rpartition("failed: ")[2].partition(" (_ssl")[0].rstrip(".")
            return f"{self.address} is not trusted ({cause}); check its name and broker_ca"
        if "authorized" in text or "password" in text:
            return f"{self.address} refuses the login; check broker_user and broker_password"
        return f"{self.address} cannot be reached ({text})"


async def subscribe_afresh(client: Client, name: str) -> list[Message]:
    """Subscribe, and return all that has come by the time the broker has sent what it retains."""
    async with asyncio.timeout(TIMEOUT_S):
        await client.subscribe(name, qos=1)
        await client.unsubscribe(f"{name}/none")  # its answer comes after the retained message
    return [await anext(client.messages) for _ in range(len(client.messages))]


def _write_at_once(client: Client) -> None:
    """aiomqtt spends three turns of the loop asking whether a packet has room. Mostly it has."""
    paho = client._client

    def write(_paho: object, _userdata: object, sock: Any) -> None:
        paho.loop_write()
        if paho.want_write() and paho.socket():
            client._on_socket_register_write(paho, None, sock)

    paho.on_socket_register_write = write


def _abandon(client: Client) -> None:
    """aiomqtt leaves its socket open unless the broker answers. Shut down, it is closed as one that broke."""
    if isinstance(sock := client._client.socket(), socket.socket):
        with suppress(OSError):
            socket.socket.shutdown(sock, socket.SHUT_RDWR)
    client._disconnected.add_done_callback(lambda ended: ended.cancelled() or ended.exception())
    if client._connected.cancelled():  # paho's callbacks would raise on it
        client._connected = asyncio.get_running_loop().create_future()


@cache
def _tls_context(authorities: Path | None, certificate: Path | None) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=authorities)
    except OSError as error:
        raise ValueError(f"broker_ca {authorities} cannot be used ({error}); name a PEM file") from None
    if certificate:
        try:
            context.load_cert_chain(certificate, password="")
        except OSError as error:
            remedy = "name a PEM file with the certificate and its unencrypted key"
            raise ValueError(f"broker_certificate {certificate} cannot be used ({error}); {remedy}") from None
    return context
