"""The driver for Vesica's own protocol."""

import asyncio
import random
import re
from contextlib import suppress
from itertools import cycle
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from device.errors import ScannerError, Trouble, UnsuitableError
from device.links import Link
from device.scanner import Charge, Identity, ReadBack, Sample, Scanner, Trace, overcurrent
from device.setup import Setup
from firmware_protocol import messages as wire
from firmware_protocol.messages import AppliedPart, Errors, Message, State, Traits, Why

HEARTBEAT_EVERY_S = 0.5
LONGEST_REST_S = 0.4
MOST_GATHERED_READINGS = 512
"""A frame with more might overflow a serial port's 4 KB while the host rests."""
REPLY_TIMEOUT_S = 0.5
TRIES = 4
SERIAL_NUMBER = re.compile(r"[A-Za-z0-9-]{1,24}")

Reply = TypeVar("Reply", bound=Message)

_STOPPED_BECAUSE = {
    Errors.HEARTBEAT_LOST: "it heard no heartbeat",
    Errors.HARDWARE: "it has a hardware fault",
    Errors.BATTERY_EMPTY: "its battery is empty",
}


def to_configure(setup: Setup) -> wire.Configure:
    return wire.Configure(
        current_na=int(setup.current_a * 1e9 + 1e-3),  # rounded down, so never past the limit
        frequency_hz=-int(-setup.frequency_hz // 1),  # and up, for the same reason
        frame_period_us=round(1e6 / setup.rate_hz),
        applied_part=AppliedPart.NOBODY if setup.nobody_attached else AppliedPart[setup.applied_part],
        gains=setup.gain,
        injections=setup.injections,
    )


class NativeScanner(Scanner):
    _abilities: wire.Identity

    def __init__(self, link: Link, trace: Trace | None = None) -> None:
        super().__init__(link, trace)
        self._now = asyncio.get_running_loop().time
        self._decoder = wire.Decoder()
        self._tokens = cycle(range(1, 256))
        self._unread: list[tuple[int, Message]] = []
        # A random start tells this run's frames from those of an earlier one that are still on their way.
        self._first_frame = random.randrange(wire.FRAME_NUMBERS)
        self._heartbeat_due_s = self._rest_s = 0.0
        self._rest_until_s: float | None = None
        self._last_injection = self._readings_size = 0

    @property
    def bad_packets(self) -> int:
        return self._decoder.bad_packets

    @staticmethod
    def volts(readings: bytes) -> NDArray[np.float32]:
        return np.asarray(np.divide(wire.unpack_microvolts(readings), 1e6, dtype=np.float32))

    async def identify(self) -> Identity:
        said = self._abilities = await self._ask(wire.Identify(), wire.Identity)
        if said.major != wire.VERSION[0]:
            raise UnsuitableError(f"the scanner speaks protocol version {said.major}; update it, or Vesica")
        if not SERIAL_NUMBER.fullmatch(said.serial_number):
            raise UnsuitableError(
                f"the scanner's serial number {said.serial_number!r} is invalid; update its firmware"
            )
        simulated = bool(said.traits & Traits.SIMULATED)
        model, firmware = ("".join(filter(str.isprintable, text)) for text in (said.model, said.firmware))
        return Identity(
            said.serial_number,
            model,
            firmware,
            simulated,
            simulated and bool(said.traits & Traits.TIME_LAPSE),
        )

    async def stop(self) -> None:
        await self._ask(wire.Stop(), wire.Status)

    async def _configure(self, setup: Setup) -> ReadBack:
        asked = to_configure(setup)
        _check_abilities(self._abilities, setup)
        _check_errors((await self._ask(wire.Stop(), wire.Status)).errors & ~Errors.HEARTBEAT_LOST.value)
        await self._ask(asked, wire.Settings)
        held = await self._ask(wire.ReadBack(), wire.Settings)
        if (held.injections, held.gains, held.applied_part) != (
            asked.injections,
            asked.gains,
            asked.applied_part,
        ):
            raise ScannerError(
                Trouble.REFUSED, "the scanner was not started: it read back other pairs or gains"
            )
        pairs = len(setup.injections)
        self._last_injection, self._readings_size = pairs - 1, wire.READING_BYTES * setup.electrodes
        # Until just before a frame's last packet is due, so that the frame itself is never kept waiting.
        rest_s = min(held.frame_period_us / 1e6 * (1 - 0.5 / pairs), LONGEST_REST_S)
        self._rest_s = rest_s if pairs * setup.electrodes <= MOST_GATHERED_READINGS else 0.0
        return ReadBack(held.current_na / 1e9, held.frequency_hz, 1e6 / max(held.frame_period_us, 1))

    async def _start(self) -> None:
        self._unread.clear()
        await self._ask(wire.Start(self._first_frame), wire.Status)

    async def _receive(self) -> list[Sample | Charge]:
        rest_until_s, self._rest_until_s = self._rest_until_s, None
        if rest_until_s:
            await asyncio.sleep(0)  # whoever waits for the frame that has just come goes first
        if max(self._now(), rest_until_s or 0) >= self._heartbeat_due_s:
            self._heartbeat_due_s = self._now() + HEARTBEAT_EVERY_S
            await self._send(wire.Heartbeat(), next(self._tokens))
        if rest_until_s:
            await self._link.rest(rest_until_s - self._now())
        if not self._unread:
            await self._read(self._heartbeat_due_s - self._now())
        received: list[Sample | Charge] = []
        for at, (_, message) in enumerate(self._unread):
            if isinstance(message, wire.Data):
                if len(message.readings) == self._readings_size:
                    received.append(self._sample(message))
                is_last = message.injection == self._last_injection
                self._rest_until_s = self._now() + self._rest_s if is_last and self._rest_s else None
            elif isinstance(message, wire.Status) and not message.state & State.RUNNING:
                if received:  # what came before the bad news is still good
                    del self._unread[:at]
                    return received
                _check_errors(message.errors)
                raise ScannerError(Trouble.STOPPED, "the scanner stopped: it has restarted")
            elif isinstance(message, wire.Status) and message.battery_percent <= 100:
                received.append(Charge(message.battery_percent, bool(message.state & State.CHARGING)))
        self._unread.clear()
        return received

    def _sample(self, data: wire.Data) -> Sample:
        frame = (data.frame - self._first_frame) % wire.FRAME_NUMBERS
        return Sample(frame, data.injection, data.time_ms, data.current_na / 1e9, data.readings, data.clipped)

    async def _ask(self, request: Message, expected: type[Reply]) -> Reply:
        """Every request may be repeated safely. Data that comes meanwhile is kept for `receive`."""
        token = next(self._tokens)
        for _ in range(TRIES):
            await self._send(request, token)
            deadline_s = self._now() + REPLY_TIMEOUT_S
            while self._now() < deadline_s:
                known = len(self._unread)
                await self._read(deadline_s - self._now())
                for answered, reply in self._unread[known:]:
                    if answered == token and isinstance(reply, expected | wire.Refusal):
                        self._unread = [(t, m) for t, m in self._unread if isinstance(m, wire.Data)]
                        if isinstance(reply, wire.Refusal):
                            raise _refused(request, reply)
                        return reply
        raise ScannerError(
            Trouble.STALLED,
            f"{self._link.address} does not answer; check that it is a scanner, and --protocol",
        )

    async def _send(self, request: Message, token: int) -> None:
        if self._trace:
            self._trace(f"> {token:3} {request}")
        await self._link.write(wire.encode(request, token))

    async def _read(self, timeout_s: float) -> None:
        messages = self._decoder.messages(await self._link.read(timeout_s))
        self._unread += messages
        if self._trace:
            for token, message in messages:
                self._trace(f"< {token:3} {message}")


def _check_abilities(able: wire.Identity, setup: Setup) -> None:
    pairs = len(setup.injections)
    for what, value, low, high in (
        ("electrodes", setup.electrodes, 2, able.channels),
        ("injections", pairs, 1, able.max_injections),
        ("frames a second", setup.rate_hz, 0.1, able.max_injections_per_s / pairs),
        ("mA", round(setup.current_a * 1e3, 6), 0, able.max_current_na / 1e6),
        ("kHz", setup.frequency_hz / 1e3, able.min_frequency_hz / 1e3, able.max_frequency_hz / 1e3),
    ):
        if not low <= value <= high:
            raise UnsuitableError(
                f"this scanner takes {low:g} to {high:g} {what}, not {value:g}; change the set-up"
            )


def _check_errors(errors: int) -> None:
    if errors & Errors.OVERCURRENT:
        raise overcurrent("its own guard tripped")
    if causes := [cause for flag, cause in _STOPPED_BECAUSE.items() if errors & flag]:
        raise ScannerError(Trouble.STOPPED, f"the scanner stopped: {' and '.join(causes)}")


def _refused(request: Message, refusal: wire.Refusal) -> Exception:
    why = str(refusal.why)
    with suppress(ValueError):
        why = Why(refusal.why).name.lower().replace("_", " ")
    problem = f"the scanner refused {type(request).__name__} ({why})"
    if refusal.why in (Why.UNSUPPORTED, Why.OVER_LIMIT):
        return UnsuitableError(f"{problem}; change the set-up, or use a scene that fits the scanner")
    return ScannerError(Trouble.REFUSED, problem)
