"""A virtual Sciospec EIT16/32, with its traps: 10 mA at boot, lists that append, and silent clipping."""

import math
import struct
import zlib

import numpy as np

from firmware_protocol import sciospec as wire
from firmware_protocol.sciospec import GROUP_CHANNELS, Message, Option, Status, Tag
from simulators.scanner.firmware import Firmware
from simulators.scanner.subjects import Ohms, Pairs

_GAP_S = 0.01  # within one command
_UNWIRED_V = 3e-6
_PHASE = -0.05  # the imaginary part, per volt of the real part
_DEFAULTS: dict[int, bytes] = {
    Option.BURST: b"\0\0",
    Option.RATE: struct.pack(">f", 1),
    Option.FREQUENCIES: struct.pack(">ffHB", 100e3, 100e3, 1, 0),
    Option.CURRENT: struct.pack(">f", 10e-3),
    Option.PAIRS: b"",
    Option.MODE: b"\1\1",
    Option.GAIN: b"\1\0",
    Option.SWITCHES: b"\1",
    Option.RANGE: b"\2",
}


def short_serial_number(name: str) -> str:
    """A Sciospec's serial number has 16 bits, so this is what its driver makes of a name."""
    is_short = len(name) == 8 and name.startswith("SIM-") and set(name[4:]) <= set("0123456789ABCDEF")
    return name if is_short else f"SIM-{zlib.crc32(name.encode()) & 0xFFFF:04X}"


class SciospecFirmware(Firmware):
    """It measures one frequency, single-ended, and declines to start with any other set-up."""

    groups = 2
    """An EIT32 sends both its groups even when only 16 electrodes are wired."""
    row = 0

    def boot(self) -> None:
        self.running = False
        self.options = dict(_DEFAULTS)
        self._fields: set[int] = set()
        self._decoder = wire.Decoder(wire.FROM_HOST)
        self._gap_ends_s = math.inf
        self._status(Status.BOOTED)
        self._status(Status.READY)

    @property
    def current_a(self) -> float:
        return float(struct.unpack(">f", self.options[Option.CURRENT])[0])

    @property
    def pairs(self) -> Pairs:
        return tuple((a - 1, b - 1) for a, b in struct.iter_unpack(">HH", self.options[Option.PAIRS]))

    def receive(self, data: bytes) -> None:
        self._gap_ends_s = self.now_s + _GAP_S
        self._obey(self._decoder.feed(data), damage=Status.BAD_FRAMING)

    @property
    def timeout_s(self) -> float:
        return self._gap_ends_s

    def time_out(self) -> None:
        self._gap_ends_s = math.inf
        self._obey(self._decoder.flush(), damage=Status.TIMED_OUT)

    def _obey(self, commands: list[Message], damage: Status) -> None:
        if self._decoder.bad_packets and not commands:
            self._status(damage)
        self._decoder.bad_packets = 0
        for command in commands:
            self._status(self._carry_out(command))
            if command.tag == Tag.REBOOT:
                self.boot()

    def _carry_out(self, command: Message) -> Status:
        match command.tag, *command.payload:
            case Tag.SET, option, *_:
                is_done = not self.running and self._set(option, command.payload[1:])
                return Status.DONE if is_done else Status.NOT_DONE
            case Tag.GET, option if option in self.options:
                self._send(Tag.GET, bytes([option]) + self.options[option][:254])
            case Tag.SET_FIELD, 1 | 2 | 3 as field, 0 | 1 as is_on if not self.running:
                self._fields = self._fields | {field} if is_on else self._fields - {field}
            case Tag.GET_FIELD, 1 | 2 | 3 as field:
                self._send(Tag.GET_FIELD, bytes([field, field in self._fields]))
            case Tag.MEASURE, 1 if self._can_start():
                self._start()
            case Tag.MEASURE, 0 if self.running:
                self.running = False
            case (Tag.IDENTITY,):
                self._send(Tag.IDENTITY, self._identity())
            case (Tag.FIRMWARE,):
                self._send(Tag.FIRMWARE, struct.pack(">2xHH5xHH", 1, 0, 1, 0))
            case Tag.BATTERY, 1 if self.battery_percent is not None:
                self._send(Tag.BATTERY, bytes([1, 2, self.battery_percent]))
            case Tag.TEMPERATURE, 0 | 1 as sensor:
                self._send(Tag.TEMPERATURE, struct.pack(">Bf", sensor, 30))
            case (Tag.REBOOT,) | (Tag.KEEP_ALIVE, 0, _, _, _, _):
                pass
            case _:
                return Status.NOT_DONE if command.tag in tuple(Tag) else Status.UNKNOWN
        return Status.DONE

    def _set(self, option: int, value: bytes) -> bool:
        match option, len(value):
            case Option.RESET, 0:
                self.options |= {
                    Option.FREQUENCIES: b"",
                    Option.PAIRS: b"",
                    Option.GAIN: _DEFAULTS[Option.GAIN],
                }
            case Option.CURRENT, 4 | 8:
                (current_a,) = struct.unpack(">f" if len(value) == 4 else ">d", value)
                if not 1e-7 <= current_a <= 10.00001e-3:
                    return False
                self.options[option] = struct.pack(">f", current_a)
            case Option.RATE, 4 if 0.0999 <= struct.unpack(">f", value)[0] <= 100:
                self.options[option] = value
            case Option.FREQUENCIES, 11 if all(100 <= hz <= 10e6 for hz in struct.unpack_from(">ff", value)):
                self.options[option] += value
            case Option.PAIRS, 2 | 4:
                self.options[option] += struct.pack(">HH", *value) if len(value) == 2 else value
            case Option.RANGE, 1 if value[0] in wire.RANGES_V:
                self.options[option] = value
            case (Option.BURST | Option.MODE | Option.GAIN, 2) | (Option.SWITCHES, 1):
                self.options[option] = value
            case _:
                return False
        return True

    def _identity(self) -> bytes:
        serial_number, has_battery = int(self.serial_number[4:], 16), self.battery_percent is not None
        fields = (wire.DEVICE_TYPE_EIT, serial_number, *wire.SIMULATED_BUILD_DATE, 3, has_battery, 0)
        return struct.pack(">BHHBBBHH", 1, *fields)

    def _can_start(self) -> bool:
        is_one_frequency = self.options[Option.FREQUENCIES][8:-1] == b"\0\1"
        is_single_ended = self.options[Option.MODE][0] == 1
        return not self.running and is_one_frequency and is_single_ended and self.can_inject(self.pairs)

    def _start(self) -> None:
        self._started_s, self._running_pairs = self.now_s, self.pairs
        self._frames_left = int.from_bytes(self.options[Option.BURST], "big") or math.inf
        self.run(self._running_pairs, 1 / struct.unpack(">f", self.options[Option.RATE])[0])

    def begin_frame(self, ohms: Ohms) -> None:
        channels = max(self.groups, math.ceil(self.electrodes / GROUP_CHANNELS)) * GROUP_CHANNELS
        volts = np.full((len(ohms), channels), _UNWIRED_V)
        volts[:, : ohms.shape[1]] = np.asarray(ohms, np.float64) * self.current_a
        stuck_v = 4 / math.pi * wire.RANGES_V[self.options[Option.RANGE][0]] / math.hypot(1, _PHASE)
        grouped = volts.clip(-stuck_v, stuck_v).reshape(len(ohms), -1, GROUP_CHANNELS)
        self._real_v, self._imaginary_v = grouped.tolist(), (_PHASE * grouped).tolist()

    def inject(self, injection: int, time_s: float) -> None:
        source, sink = self._running_pairs[injection]
        time_ms = (self.counter_start_ms + int((time_s - self._started_s) * 1e3)) % 2**32
        for group, parts in enumerate(
            zip(self._real_v[injection], self._imaginary_v[injection], strict=True)
        ):
            data = wire.Data(group + 1, (source + 1, sink + 1), self.row, time_ms, *parts)
            self.outbox.append(data.message(self._fields).encode())
        if injection == len(self._running_pairs) - 1:
            self._frames_left -= 1
            self.running = self._frames_left > 0  # a burst ends with no message

    def _send(self, tag: Tag, payload: bytes) -> None:
        self.outbox.append(Message(tag, payload).encode())

    def _status(self, status: Status) -> None:
        self._send(Tag.STATUS, bytes([status]))
