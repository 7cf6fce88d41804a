"""Frames from a scanner, for ever: wait for it, set it up, notice when it fails, and begin again."""

import asyncio
import time
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import aclosing, suppress
from dataclasses import dataclass
from functools import cached_property

from acquisition.assembly import Assembled, Assembler
from acquisition.clock import FrameClock
from acquisition.events import Battery, ClockStep, Connected, Disconnected, Event, Loss
from device.address import Address, BleAddress, parse_address
from device.discovery import Whereabouts
from device.drivers import PROTOCOLS
from device.errors import ScannerError, Trouble, UnsuitableError
from device.links import open_link
from device.scanner import Charge, Scanner, Trace
from device.setup import Setup

FIRST_RETRY_S, LAST_RETRY_S = 0.1, 1.0
STALL_S = 2.0
"""How long, beyond two frame periods, a scanner may send no whole frame."""
STOP_TIMEOUT_S = 1.0


@dataclass
class Counts:
    frames: int = 0
    damaged: int = 0
    offline: int = 0
    bad_packets: int = 0
    connections: int = 0


class Source:
    def __init__(
        self,
        address: str,
        setup: Setup,
        protocol: str = "vesica",
        *,
        serial_number: str | None = None,
        not_before_s: float = 0.0,
        trace: Trace | None = None,
        wall_clock: Callable[[], float] = time.time,
    ) -> None:
        self.address = parse_address(address)
        if protocol not in PROTOCOLS:
            raise ValueError(f"there is no protocol {protocol!r}; choose {' or '.join(PROTOCOLS)}")
        if protocol == "sciospec" and isinstance(self.address, BleAddress):
            raise ValueError("a Sciospec has no Bluetooth; give a serial: or tcp: address")
        self.setup = setup
        self.serial_number = serial_number
        """The one scanner to accept. None binds the source to the first that answers."""
        self.counts = Counts()
        self._driver, self._trace = PROTOCOLS[protocol], trace
        self._wall_clock, self._not_before_s = wall_clock, not_before_s
        self._whereabouts = Whereabouts(self.address)
        self._charge: Charge | None = None
        self._accounted_until_s: float | None = None
        """On the steady clock. Every frame due before this has been counted, as received or as lost."""

    @cached_property
    def _clock(self) -> FrameClock:
        clock = FrameClock(asyncio.get_running_loop().time, self._wall_clock)
        clock.not_before(self._not_before_s)
        return clock

    def now_s(self) -> float:
        """The present on the frames' clock. It never goes back."""
        return self._clock.now_s()

    def not_before(self, time_s: float) -> None:
        """Make every later frame's time greater than this, such as the end of a recording."""
        self._clock.not_before(time_s)

    async def events(self) -> AsyncGenerator[Event, None]:
        """Close it, as with `contextlib.aclosing`, to stop the current and free the link."""
        reported, retry_s, is_first_try = None, FIRST_RETRY_S, True
        while True:
            frames_before, errors = self.counts.frames, []
            for address in await self._whereabouts.candidates():
                try:
                    async with aclosing(self._session(address)) as session:
                        async for event in session:
                            reported = None if isinstance(event, Connected) else reported
                            yield event
                except UnsuitableError as error:
                    if not self.counts.frames:
                        raise
                    errors.append(ScannerError(Trouble.REFUSED, str(error)))
                except ScannerError as error:
                    if is_first_try and error.trouble == Trouble.BUSY and address == self.address:
                        raise
                    errors.append(error.with_traceback(None))
                if self.counts.frames > frames_before or errors[-1].trouble == Trouble.OVERCURRENT:
                    break
            trouble, detail = errors[-1].trouble, str(errors[-1])
            if trouble != reported:
                yield Disconnected(self.now_s(), trouble, detail)
            if trouble == Trouble.OVERCURRENT:
                await asyncio.Event().wait()  # a person must look at this scanner before it runs again
            retry_s = FIRST_RETRY_S if self.counts.frames > frames_before else min(2 * retry_s, LAST_RETRY_S)
            reported, is_first_try = trouble, False
            await asyncio.sleep(retry_s)
            if step_s := self._clock.follow_wall():
                yield ClockStep(self.now_s(), step_s)

    async def _session(self, address: Address) -> AsyncGenerator[Event, None]:
        link = await open_link(address)
        scanner, may_be_running = self._driver(link, self._trace), False
        try:
            identity = await scanner.identify()
            if self.serial_number not in (None, identity.serial_number):
                problem = f"{address} is scanner {identity.serial_number}; connect {self.serial_number}"
                raise ScannerError(Trouble.WRONG_SCANNER, problem)
            actual = await scanner.configure(self.setup)
            self.serial_number = identity.serial_number
            await self._whereabouts.found_at(address)
            self._clock.begin_run(identity.time_lapse)
            self.counts.connections += 1
            yield Connected(self.now_s(), identity, str(address), actual.rate_hz)
            may_be_running = True
            await scanner.start()
            async with aclosing(self._run(scanner, 1 / actual.rate_hz)) as events:
                async for event in events:
                    yield event
        except ScannerError as error:
            may_be_running &= error.trouble not in (Trouble.STALLED, Trouble.LOST)  # nobody would hear
            raise
        finally:
            try:
                if may_be_running:
                    with suppress(OSError):
                        async with asyncio.timeout(STOP_TIMEOUT_S):
                            await scanner.stop()
            finally:
                await link.aclose()

    async def _run(self, scanner: Scanner, period_s: float) -> AsyncGenerator[Event, None]:
        steady_s = asyncio.get_running_loop().time
        assembler, last_frame_s, is_first = Assembler(len(self.setup.injections)), steady_s(), True
        self._accounted_until_s = self._accounted_until_s or last_frame_s
        bad_before = self.counts.bad_packets
        while (silent_s := steady_s() - last_frame_s) < STALL_S + 2 * period_s:
            received = await scanner.receive()
            self.counts.bad_packets = bad_before + scanner.bad_packets
            if step_s := self._clock.follow_wall():
                yield ClockStep(self.now_s(), step_s)
            for item in received:
                if isinstance(item, Charge):
                    if item != self._charge:
                        self._charge = item
                        yield Battery(self.now_s(), *item)
                elif assembled := assembler.add(item):
                    last_frame_s = steady_s()
                    due = round((last_frame_s - self._accounted_until_s) / period_s) - 1
                    offline = (
                        max(0, due - assembled.lost_before) if is_first and self.counts.connections > 1 else 0
                    )
                    self._accounted_until_s, is_first = last_frame_s, False
                    for event in self._accept(assembled, offline):
                        yield event
        raise ScannerError(Trouble.STALLED, f"the scanner has sent no whole frame for {silent_s:.0f} s")

    def _accept(self, assembled: Assembled, offline: int) -> Iterator[Event]:
        time_s = self._clock.stamp(assembled.samples[-1].time_ms)
        self.counts.frames += 1
        self.counts.offline += offline
        self.counts.damaged += assembled.lost_before
        if offline:
            yield Loss(time_s, offline, "offline")
        if assembled.lost_before:
            yield Loss(time_s, assembled.lost_before, "damaged")
        yield assembled.frame(time_s, self._driver.volts)
