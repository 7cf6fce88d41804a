"""The driver for the Sciospec EIT16/32.

The instrument boots at 10 mA, has no checksum and no heartbeat, and clips silently. So it runs in short
bursts, each after the current has been read back, and it is given no pair until the current is right.
"""

import asyncio
import struct
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from device.drivers.sciospec_burst import RANGE_CODE, Burst
from device.errors import ScannerError, Trouble, UnsuitableError
from device.links import Link
from device.scanner import Charge, Identity, ReadBack, Sample, Scanner, Trace
from device.setup import Setup
from firmware_protocol import sciospec as wire
from firmware_protocol.sciospec import Field, Message, Option, Status, Tag

MAX_BURST_S = 10.0
REPLY_TIMEOUT_S = 0.4
QUIET_S = 0.2
TRIES = 3
_START, _STOP = Message(Tag.MEASURE, b"\1"), Message(Tag.MEASURE, b"\0")
_REPLIES = (Status.DONE, Status.NOT_DONE, Status.UNKNOWN, Status.BAD_FRAMING, Status.TIMED_OUT)


class SciospecScanner(Scanner):
    _setup: Setup
    _actual: ReadBack
    _burst: Burst

    def __init__(self, link: Link, trace: Trace | None = None) -> None:
        super().__init__(link, trace)
        self._now = asyncio.get_running_loop().time
        self._decoder = wire.Decoder()
        self._received: list[Sample | Charge] = []
        self._has_battery = self._has_rebooted = self._is_measuring = False
        self._burst_frames = 1
        self._burst_deadline_s = 0.0

    @property
    def bad_packets(self) -> int:
        return self._decoder.bad_packets

    @staticmethod
    def volts(readings: bytes) -> NDArray[np.float32]:
        return np.frombuffer(readings, np.float32)

    async def identify(self) -> Identity:
        said = await self._ask_twice(Message(Tag.IDENTITY))
        _, kind, serial_number, year, month = struct.unpack_from(">BHHBB", said)
        if kind != wire.DEVICE_TYPE_EIT:
            raise UnsuitableError(f"{self._link.address} is a Sciospec instrument, but not an EIT one")
        self._has_battery = said[7:8] == b"\3" and bool(int.from_bytes(said[8:10], "big") & 1)
        revision, build = struct.unpack_from(">HH", await self._ask_twice(Message(Tag.FIRMWARE)), 2)
        simulated = (year, month) == wire.SIMULATED_BUILD_DATE
        name = f"{'SIM' if simulated else 'SCIOSPEC'}-{serial_number:04X}"
        return Identity(name, "Sciospec EIT", f"{revision}.{build}", simulated)

    async def stop(self) -> None:
        await self._ask(_STOP, may_decline=True)
        self._is_measuring = False

    async def _configure(self, setup: Setup) -> ReadBack:
        if set(setup.gain) != {1} or setup.rate_hz > 100 or len(setup.injections) > 63:
            raise UnsuitableError("with a Sciospec, use gain 1, and at most 100 frames/s and 63 injections")
        for _ in range(TRIES - 1):
            with suppress(_MismatchError):
                return await self._configure_once(setup)
        return await self._configure_once(setup)

    async def _configure_once(self, setup: Setup) -> ReadBack:
        # One flipped bit turns "stop" into "start", so first take away the pairs that a start needs.
        reset = Message(Tag.SET, bytes([Option.RESET]))
        await self._ask(reset, may_decline=True)
        await self.stop()
        await self._read(QUIET_S)  # let a reply that came late pass
        await self._ask(reset)
        await self._set(
            Option.CURRENT, struct.pack(">d", setup.current_a), struct.pack(">f", setup.current_a)
        )
        await self._set(
            Option.FREQUENCIES, struct.pack(">ffHB", setup.frequency_hz, setup.frequency_hz, 1, 0)
        )
        await self._ask(Message(Tag.SET, struct.pack(">Bf", Option.RATE, setup.rate_hz)))
        (rate_hz,) = struct.unpack(">f", (await self._get(Option.RATE, twice=True)).ljust(4)[:4])
        if not 0.0999 <= rate_hz <= 100.1 or not 0.5 <= rate_hz / setup.rate_hz <= 2:
            raise _MismatchError("frame rate")
        self._burst_frames = max(1, int(MAX_BURST_S * rate_hz))
        await self._set(Option.BURST, self._burst_frames.to_bytes(2, "big"))
        await self._set(Option.RANGE, bytes([RANGE_CODE]))
        await self._set(Option.GAIN, b"\1\0")
        await self._set(Option.MODE, b"\1\1")  # single-ended
        await self._set(Option.SWITCHES, b"\1")  # reed relays, which add the least impedance
        for field in Field:
            await self._ask(Message(Tag.SET_FIELD, bytes([field, 1])))
            if await self._ask(Message(Tag.GET_FIELD, bytes([field]))) != bytes([field, 1]):
                raise _MismatchError("data fields")
        self._setup, self._actual = setup, ReadBack(setup.current_a, setup.frequency_hz, rate_hz)
        self._has_rebooted = False
        await self._verify()
        for source, sink in setup.injections:
            await self._ask(Message(Tag.SET, bytes([Option.PAIRS, source + 1, sink + 1])))
        await self._verify(with_pairs=True)
        return self._actual

    async def _verify(self, with_pairs: bool = False) -> None:
        """Read back all that bears on safety. A damaged command can change any setting."""
        setup = self._setup
        if with_pairs:
            ends = [electrode + 1 for pair in setup.injections for electrode in pair]
            await self._expect(Option.PAIRS, struct.pack(f">{len(ends)}H", *ends))
        await self._expect(Option.BURST, self._burst_frames.to_bytes(2, "big"))
        await self._expect(Option.RATE, struct.pack(">f", self._actual.rate_hz))
        await self._expect(
            Option.FREQUENCIES, struct.pack(">ffHB", setup.frequency_hz, setup.frequency_hz, 1, 0)
        )
        await self._expect(Option.CURRENT, struct.pack(">f", setup.current_a))

    async def _start(self, first_frame: int = 0) -> None:
        if self._has_battery:
            charge = await self._ask(Message(Tag.BATTERY, b"\1"))
            if charge[2] <= 100:
                self._received.append(Charge(charge[2], bool(charge[1] & 1)))
        await self._verify(with_pairs=True)
        self._burst = Burst(self._setup, self._actual, first_frame, self._burst_frames)
        self._is_measuring = True
        self._burst_deadline_s = self._now() + self._burst_frames / self._actual.rate_hz * 1.02 + QUIET_S
        await self._ask(_START, may_decline=True)  # a repeat is declined if only the reply was lost

    async def _receive(self) -> list[Sample | Charge]:
        if not self._received:
            if self._has_rebooted:
                raise ScannerError(Trouble.STOPPED, "the scanner stopped: it has restarted")
            is_over = self._burst.next_frame == self._burst.end_frame
            if not is_over and await self._read(QUIET_S) is None:
                is_over = self._now() > self._burst_deadline_s  # its last frame was lost
            if is_over:
                await self.stop()
                await self._start(self._burst.end_frame)
        received, self._received = self._received, []
        return received

    async def _set(self, option: Option, value: bytes, read_back: bytes | None = None) -> None:
        await self._ask(Message(Tag.SET, bytes([option]) + value))
        await self._expect(option, read_back or value)

    async def _expect(self, option: Option, value: bytes) -> None:
        for _ in range(2):  # the answer itself may be damaged
            if await self._get(option) == value:
                return
        raise _MismatchError(option.name.lower())

    async def _get(self, option: Option, twice: bool = False) -> bytes:
        answer = await (self._ask_twice if twice else self._ask)(Message(Tag.GET, bytes([option])))
        return answer[1:] if answer[0] == option else b""

    async def _ask_twice(self, query: Message) -> bytes:
        """With no checksum, an answer that cannot be foreseen is believed once it has come twice."""
        answers = set()
        for _ in range(2 * TRIES):
            if (answer := await self._ask(query)) in answers:
                return answer
            answers.add(answer)
        raise _MismatchError("answer each time")

    async def _ask(self, command: Message, may_decline: bool = False) -> bytes:
        """Send a command and wait for its status. Return a query's answer, which comes before that."""
        is_query = command.tag not in (Tag.SET, Tag.SET_FIELD, Tag.MEASURE)
        status = None
        for _ in range(TRIES):
            status, answer = await self._exchange(command)
            if status == Status.DONE and (answer or not is_query):
                return answer
            if status == Status.NOT_DONE and may_decline:
                return b""
        if status is None:
            problem = f"{self._link.address} does not answer; check that it is a scanner, and --protocol"
            raise ScannerError(Trouble.STALLED, problem)
        raise ScannerError(
            Trouble.REFUSED, f"the scanner refused the command {command} (status {status:02x})"
        )

    async def _exchange(self, command: Message) -> tuple[int | None, bytes]:
        if self._trace:
            self._trace(f"> {command}")
        await self._link.write(command.encode())
        answer, deadline_s = b"", self._now() + REPLY_TIMEOUT_S
        while self._now() < deadline_s:
            for message in await self._read(min(QUIET_S, deadline_s - self._now())) or []:
                if message.tag == command.tag != Tag.MEASURE:
                    answer = message.payload
                elif message.tag == Tag.STATUS and message.payload[0] in _REPLIES:
                    return message.payload[0], answer
        return None, answer

    async def _read(self, timeout_s: float) -> list[Message] | None:
        """Take in data and news of a reboot. Return the messages, or None if the line was quiet."""
        data = await self._link.read(timeout_s)
        messages = self._decoder.feed(data) if data else self._decoder.flush()
        for message in messages:
            measured = wire.Data.of(message)
            if self._trace:
                self._trace(f"< {measured or message}")
            if measured and self._is_measuring:
                self._received += self._burst.add(measured)
            elif message.tag == Tag.STATUS and message.payload[0] in (Status.BOOTED, Status.READY):
                self._has_rebooted = True
        return messages if data or messages else None


class _MismatchError(ScannerError):
    def __init__(self, what: str) -> None:
        super().__init__(Trouble.REFUSED, f"the scanner was not started: it read back another {what}")
