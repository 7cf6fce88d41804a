"""What a virtual scanner needs of its end of a link."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AsyncExitStack
from typing import Self

Receiver = Callable[[bytes], None]

MAX_UNSENT_BYTES = 2**20
HOST_GONE_S = 4.0
"""A host that has been silent this long gives way to another."""


class Port(ABC):
    address: str
    is_connected: bool

    def __init__(self, receive: Receiver) -> None:
        self._receive = receive
        self._resources = AsyncExitStack()

    async def __aenter__(self) -> Self:
        try:
            await self._open()
            self._resources.push_async_callback(self.unplug)
        except BaseException:
            await self._resources.aclose()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._resources.aclose()

    @abstractmethod
    async def _open(self) -> None:
        """Make what outlasts unplugging, and plug in."""

    @abstractmethod
    async def plug(self, renamed: bool = False) -> None: ...

    @abstractmethod
    async def unplug(self) -> None: ...

    @abstractmethod
    def send(self, data: bytes) -> None: ...
