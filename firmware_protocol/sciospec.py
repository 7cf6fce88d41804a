"""The Sciospec EIT16/32's messages: a tag, a length, the payload and the tag again. There is no checksum."""

import struct
from collections.abc import Container, Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Self

DEVICE_TYPE_EIT = 0x19
GROUP_CHANNELS = 16
RANGES_V = {1: 1.0, 2: 5.0, 3: 10.0}
SIMULATED_BUILD_DATE = (255, 0)
"""Year and month in a virtual unit's identity. No real unit was built in month 0."""


class Tag(IntEnum):
    STATUS = 0x18
    REBOOT = 0xA1
    SET = 0xB0
    GET = 0xB1
    SET_FIELD = 0xB2
    GET_FIELD = 0xB3
    MEASURE = 0xB4
    TEMPERATURE = 0xB5
    BATTERY = 0xC7
    TIME_CODE = 0xCE
    KEEP_ALIVE = 0xCF
    IDENTITY = 0xD1
    FIRMWARE = 0xD2


class Status(IntEnum):
    BAD_FRAMING = 0x01
    TIMED_OUT = 0x02
    BOOTED = 0x04
    NOT_DONE = 0x81
    UNKNOWN = 0x82
    DONE = 0x83
    READY = 0x84


class Option(IntEnum):
    RESET = 0x01
    BURST = 0x02
    RATE = 0x03
    FREQUENCIES = 0x04
    CURRENT = 0x05
    PAIRS = 0x06
    MODE = 0x08
    GAIN = 0x09
    SWITCHES = 0x0C
    RANGE = 0x0D


class Field(IntEnum):
    """The optional parts of a data message, in their order."""

    PAIR = 1
    ROW = 2
    TIME = 3


FROM_DEVICE: Mapping[int, Container[int]] = {
    Tag.STATUS: (1,),
    Tag.GET: range(1, 256),
    Tag.GET_FIELD: (2,),
    Tag.MEASURE: range(0x81, 0x8A, 2),
    Tag.TEMPERATURE: (5,),
    Tag.BATTERY: (3,),
    Tag.TIME_CODE: range(1, 17),
    Tag.IDENTITY: range(7, 33),
    Tag.FIRMWARE: range(15, 121, 15),
}
"""The lengths that each tag can have. Tags also occur inside payloads, so this is how to find a start."""

FROM_HOST: Mapping[int, Container[int]] = dict.fromkeys(range(0x90, 0xE0), range(16))


@dataclass(frozen=True, slots=True)
class Message:
    tag: int
    payload: bytes = b""

    def encode(self) -> bytes:
        return b"%c%c%b%c" % (self.tag, len(self.payload), self.payload, self.tag)

    def __repr__(self) -> str:
        return self.encode().hex(" ")


@dataclass(frozen=True, slots=True)
class Data:
    """One group of channels for one pair, with every optional field on. All count from 1."""

    group: int
    pair: tuple[int, int]
    row: int
    time_ms: int
    real_v: tuple[float, ...]
    imaginary_v: tuple[float, ...]

    @classmethod
    def of(cls, message: Message) -> Self | None:
        if message.tag != Tag.MEASURE or len(message.payload) != 0x89:
            return None
        fields = struct.unpack(">BBBHI32f", message.payload)
        return cls(fields[0], fields[1:3], fields[3], fields[4], fields[5::2], fields[6::2])

    def message(self, fields: Container[int] = tuple(Field)) -> Message:
        optional = {
            Field.PAIR: bytes(self.pair),
            Field.ROW: self.row.to_bytes(2, "big"),
            Field.TIME: self.time_ms.to_bytes(4, "big"),
        }
        parts = [part for value in zip(self.real_v, self.imaginary_v, strict=True) for part in value]
        chosen = b"".join([value for field, value in optional.items() if field in fields])
        return Message(Tag.MEASURE, bytes([self.group]) + chosen + struct.pack(">32f", *parts))


class Decoder:
    def __init__(self, lengths: Mapping[int, Container[int]] = FROM_DEVICE) -> None:
        self.bad_packets = 0
        self._lengths = lengths
        self._unread = b""
        self._in_step = True

    def feed(self, data: bytes) -> list[Message]:
        return self._cut(self._unread + data, more_may_come=True)

    def flush(self) -> list[Message]:
        """The line has gone quiet: give up on a false start, and return what it held back."""
        return self._cut(self._unread, more_may_come=False)

    def _cut(self, data: bytes, more_may_come: bool) -> list[Message]:
        messages, at = [], 0
        while at < len(data):
            is_message = self._is_message(data, at, more_may_come)
            if is_message is None and more_may_come:
                break
            self.bad_packets += self._in_step and not is_message
            self._in_step = bool(is_message)
            if is_message:
                messages.append(Message(data[at], data[at + 2 : at + 2 + data[at + 1]]))
            at += data[at + 1] + 3 if is_message else 1
        self._unread = data[at:]
        return messages

    def _is_message(self, data: bytes, at: int, more_may_come: bool) -> bool | None:
        """None until enough bytes have come to tell."""
        tag = data[at]
        if tag not in self._lengths:
            return False
        if at + 1 == len(data):
            return None
        length = data[at + 1]
        end = at + length + 2
        if length not in self._lengths[tag]:
            return False
        if end >= len(data):
            return None
        if length > 0x80 and data[end] == data[end - 1] == tag:
            # Had a byte been lost, the next message's first tag would pass for this one's last,
            # and every later voltage would be shifted. Only the byte after it can tell.
            return data[end + 1] != length if end + 1 < len(data) else (None if more_may_come else True)
        return data[end] == tag
