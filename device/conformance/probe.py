"""A bare host for the kit. Unlike the driver it repeats nothing and forgives nothing."""

import asyncio
from itertools import cycle
from typing import NamedTuple, TypeVar

from device.links import Link
from firmware_protocol import messages as wire
from firmware_protocol.messages import AppliedPart, Message, Why

PATIENCE_S = 1.0
"""How long to wait for a reply. One clause holds the scanner to less."""
ADJACENT = tuple((k, (k + 1) % 16) for k in range(16))
USUAL = wire.Configure(1_000_000, 100_000, 400_000, AppliedPart.CF, (1,) * 16, ADJACENT)
USUAL_PERIOD_S = USUAL.frame_period_us / 1e6

Reply = TypeVar("Reply", bound=Message)


class BreachError(Exception):
    """The scanner broke the clause under test."""


def require(condition: object, breach: str) -> None:
    if not condition:
        raise BreachError(breach)


class Heard(NamedTuple):
    time_s: float
    token: int
    message: Message


class Probe:
    def __init__(self, link: Link) -> None:
        self.link = link
        self.now = asyncio.get_running_loop().time
        self.decoder = wire.Decoder()
        self.heard: list[Heard] = []
        self._tokens = cycle(range(1, 256))

    @property
    def data(self) -> list[wire.Data]:
        return [heard.message for heard in self.heard if isinstance(heard.message, wire.Data)]

    def token(self) -> int:
        return next(self._tokens)

    def replies(self, token: int) -> list[Heard]:
        return [heard for heard in self.heard if heard.token == token]

    async def listen(self, seconds: float, until_token: int | None = None) -> None:
        deadline_s = self.now() + seconds
        while self.now() < deadline_s and not (until_token and self.replies(until_token)):
            data = await self.link.read(deadline_s - self.now())
            self.heard += [Heard(self.now(), *heard) for heard in self.decoder.messages(data)]

    async def reply_to(self, token: int, what: str) -> Message:
        await self.listen(PATIENCE_S, until_token=token)
        require(self.replies(token), f"no reply to {what}")
        return self.replies(token)[0].message

    async def send(self, request: Message) -> Message:
        token = self.token()
        await self.link.write(wire.encode(request, token))
        return await self.reply_to(token, type(request).__name__)

    async def ask(self, request: Message, expected: type[Reply]) -> Reply:
        reply = await self.send(request)
        if not isinstance(reply, expected):
            raise BreachError(f"{type(request).__name__} got {reply}, not {expected.__name__}")
        return reply

    async def expect_refusal(self, request: Message, why: Why, what: str) -> None:
        reply = await self.send(request)
        got = f"refusal {reply.why}" if isinstance(reply, wire.Refusal) else type(reply).__name__
        require(reply == wire.Refusal(why), f"{what} got {got}, not refusal {why.value} ({why.name})")

    async def start(self, settings: wire.Configure = USUAL, first_frame: int = 0) -> None:
        await self.ask(settings, wire.Settings)
        await self.ask(wire.Start(first_frame), wire.Status)

    async def keep_alive(self, seconds: float) -> None:
        deadline_s = self.now() + seconds
        while self.now() < deadline_s:
            await self.ask(wire.Heartbeat(), wire.Status)
            await self.listen(min(0.4, deadline_s - self.now()))

    async def measure(
        self, frames: int, settings: wire.Configure = USUAL, first_frame: int = 0
    ) -> list[wire.Data]:
        """Start, and return the data of so many frames. The scanner is left running."""
        self.heard.clear()
        await self.start(settings, first_frame)
        await self.keep_alive((frames + 0.5) * settings.frame_period_us / 1e6 + 0.25)
        wanted = frames * len(settings.injections)
        require(len(self.data) >= wanted, f"only {len(self.data)} of {wanted} Data packets came")
        return self.data[:wanted]

    async def settle(self) -> None:
        """Stop whatever an earlier clause or host left running, and forget what was heard."""
        await self.link.write(wire.encode(wire.Stop(), self.token()))
        await self.listen(0.3)
        self.heard.clear()
        self.decoder.bad_packets = 0
