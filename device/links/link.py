"""What every link has: bytes that arrive by callback, and a reader that waits for them."""

import asyncio
from abc import ABC, abstractmethod

from device.address import Address
from device.errors import ScannerError, Trouble

MAX_UNREAD_BYTES = 2**20


class Link(ABC):
    def __init__(self, address: Address) -> None:
        self.address = address
        self._unread = bytearray()
        self._is_lost = False
        self._news = asyncio.Event()

    async def read(self, timeout_s: float) -> bytes:
        """All that has come, or nothing if the time passes first."""
        if not (self._unread or self._is_lost):
            self._news.clear()
            timer = asyncio.get_running_loop().call_later(timeout_s, self._news.set)
            try:
                await self._news.wait()
            finally:
                timer.cancel()
        if self._is_lost and not self._unread:
            raise self._loss()
        data = bytes(self._unread)
        self._unread.clear()
        return data

    async def rest(self, seconds: float) -> None:
        """Let bytes gather, to be read in one piece. Waking for each packet costs more than decoding it."""
        await asyncio.sleep(seconds)

    @abstractmethod
    async def write(self, data: bytes) -> None: ...

    @abstractmethod
    async def aclose(self) -> None:
        """Free everything, whatever state the link is in."""

    def data_received(self, data: bytes | bytearray) -> None:
        if len(self._unread) < MAX_UNREAD_BYTES:  # beyond it, frames go missing and are counted as such
            self._unread += data
        self._news.set()

    def connection_lost(self, exc: Exception | None = None) -> None:
        self._is_lost = True
        self._news.set()

    def _loss(self) -> ScannerError:
        return ScannerError(
            Trouble.LOST, f"the link to {self.address} was lost; check its cable, range and power"
        )
