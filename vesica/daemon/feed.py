"""A queue for one consumer that may be slow. It loses stale state, and never an event."""

import asyncio
from collections import OrderedDict
from collections.abc import Hashable
from typing import Self

from vesica.messages.base import Payload
from vesica.messages.events import Happening


class Feed:
    def __init__(self) -> None:
        self._waiting: OrderedDict[Hashable, Payload] = OrderedDict()
        self._filled = asyncio.Event()

    def put(self, payload: Payload) -> None:
        self._waiting[_key(payload)] = payload
        self._filled.set()

    def put_back(self, payload: Payload) -> None:
        """Return what could not be delivered to the front, unless it has been outdated meanwhile."""
        self._waiting.setdefault(_key(payload), payload)
        self._waiting.move_to_end(_key(payload), last=False)
        self._filled.set()

    def __len__(self) -> int:
        return len(self._waiting)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Payload:
        while not self._waiting:
            self._filled.clear()
            await self._filled.wait()
        return self._waiting.popitem(last=False)[1]


def _key(payload: Payload) -> Hashable:
    return (payload.id, payload.revision) if isinstance(payload, Happening) else payload.topic
