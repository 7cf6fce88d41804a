"""Serial and TCP links, which asyncio treats alike."""

import asyncio
import errno
import os
import sys

import serial
import serial_asyncio_fast

from device.address import SerialAddress, TcpAddress
from device.errors import ScannerError, Trouble
from device.links.link import Link

CONNECT_TIMEOUT_S = 2.0
_READ_BYTES = 4096


class _StreamLink(Link, asyncio.Protocol):
    transport: asyncio.Transport

    async def rest(self, seconds: float) -> None:
        self.transport.pause_reading()
        try:
            await super().rest(seconds)
        finally:
            self.transport.resume_reading()

    async def write(self, data: bytes) -> None:
        if not self.transport.is_closing():  # a loss is reported by `read`, after the last bytes
            self.transport.write(data)

    async def aclose(self) -> None:
        if not self.transport.is_closing():
            self.transport.abort()
        while not self._is_lost:
            self._news.clear()
            await self._news.wait()


class _SerialLink(_StreamLink):
    async def write(self, data: bytes) -> None:
        # Straight to the port, which never blocks: the transport would log a traceback for a pulled plug.
        if not self.transport.is_closing():
            try:
                self.transport.get_extra_info("serial").write(data)
            except OSError:
                self.transport.abort()


class _PosixPort(serial.Serial):  # type: ignore[misc]
    def read(self, size: int = 1) -> bytes:
        """All that has come. pyserial's own calls `select`, which fails on a large ward's descriptors."""
        try:
            data = os.read(self.fileno(), _READ_BYTES)
        except BlockingIOError:
            return b""
        except OSError as error:
            raise serial.SerialException(error) from error
        if not data:  # from a port that said it was ready
            raise serial.SerialException("unplugged")
        return data


async def open_serial(address: SerialAddress) -> Link:
    kind = serial.Serial if sys.platform == "win32" else _PosixPort
    try:
        port = await asyncio.to_thread(kind, address.port, address.baud, exclusive=True)
    except (OSError, ValueError) as error:
        raise _serial_trouble(address, error) from error
    link, loop = _SerialLink(address), asyncio.get_running_loop()
    link.transport, _ = await serial_asyncio_fast.connection_for_serial(loop, lambda: link, port)
    return link


def _serial_trouble(address: SerialAddress, error: Exception) -> ScannerError:
    code = getattr(error, "errno", None)
    if code in (errno.EAGAIN, errno.EBUSY) or "PermissionError" in str(error):  # the latter is Windows' way
        return ScannerError(Trouble.BUSY, f"{address.port} is in use; close the program that has it open")
    if code == errno.EACCES:
        remedy = "ask to join the group that owns it, usually dialout"
        return ScannerError(Trouble.BUSY, f"you may not open {address.port}; {remedy}")
    if code == errno.EISDIR or (
        isinstance(error, serial.SerialException) and f"({errno.ENOTTY}," in str(error)
    ):
        return ScannerError(Trouble.BUSY, f"{address.port} is not a serial port; `vesica scan` lists them")
    return ScannerError(Trouble.ABSENT, f"there is no scanner at {address}; plug it in, or run `vesica scan`")


async def open_tcp(address: TcpAddress) -> Link:
    link = _StreamLink(address)
    try:
        async with asyncio.timeout(CONNECT_TIMEOUT_S):
            transport, _ = await asyncio.get_running_loop().create_connection(
                lambda: link, address.host, address.port
            )
    except OSError as error:
        problem = f"nothing answers at {address}; check the address, and that the scanner is on"
        raise ScannerError(Trouble.ABSENT, problem) from error
    link.transport = transport
    return link
