"""The messages of Vesica's own scanner protocol, which docs/protocol.md specifies."""

import struct
from dataclasses import dataclass
from enum import IntEnum, IntFlag
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from firmware_protocol.framing import Unpacker, pack

VERSION = (1, 0)
HEARTBEAT_TIMEOUT_S = 2.0
UNPROMPTED = 0
"""The token of a message that answers no request."""
NO_BATTERY = 255
FRAME_NUMBERS = 2**16
READING_BYTES = 3

BLE_SERVICE = "7e51ca00-8d3b-4f6a-9c21-5b0e4a7d16e1"
BLE_TO_SCANNER = "7e51ca01-8d3b-4f6a-9c21-5b0e4a7d16e1"
BLE_TO_HOST = "7e51ca02-8d3b-4f6a-9c21-5b0e4a7d16e1"


class AppliedPart(IntEnum):
    CF = 0
    BF = 1
    NOBODY = 2


class Traits(IntFlag):
    SIMULATED = 1
    TIME_LAPSE = 2


class State(IntEnum):
    """Bits, which are read with every frame: an `IntFlag` would do that ten times slower."""

    CONFIGURED = 1
    RUNNING = 2
    CHARGING = 4


class Errors(IntFlag):
    HEARTBEAT_LOST = 1
    OVERCURRENT = 2
    HARDWARE = 4
    BATTERY_EMPTY = 8


class Why(IntEnum):
    UNKNOWN_TYPE = 1
    MALFORMED = 2
    UNSUPPORTED = 3
    OVER_LIMIT = 4
    RUNNING = 5
    NOT_CONFIGURED = 6
    FAULT = 7


@dataclass(frozen=True)
class Message:
    """Fixed fields as `LAYOUT` has them, then `LISTS` lists of bytes, each led by its length."""

    TYPE: ClassVar[int]
    LAYOUT: ClassVar[str] = "<"
    LISTS: ClassVar[int] = 0

    def to_fields(self) -> tuple[Any, ...]:
        return tuple(vars(self).values())

    @classmethod
    def from_fields(cls, *fields: Any) -> Self:
        return cls(*fields)


class Identify(Message):
    TYPE = 0x01


@dataclass(frozen=True)
class _Settings(Message):
    LAYOUT, LISTS = "<IIIB", 2
    current_na: int
    frequency_hz: int
    frame_period_us: int
    applied_part: int
    gains: tuple[int, ...]
    """One for each channel to measure."""
    injections: tuple[tuple[int, int], ...]

    def to_fields(self) -> tuple[Any, ...]:
        *fixed, gains, injections = super().to_fields()
        return *fixed, bytes(gains), b"".join(map(bytes, injections))

    @classmethod
    def from_fields(cls, *fields: Any) -> Self:
        *fixed, gains, ends = fields
        return super().from_fields(*fixed, tuple(gains), tuple(zip(ends[::2], ends[1::2], strict=True)))


class Configure(_Settings):
    TYPE = 0x02


class ReadBack(Message):
    TYPE = 0x03


@dataclass(frozen=True)
class Start(Message):
    TYPE, LAYOUT = 0x04, "<H"
    first_frame: int


class Stop(Message):
    TYPE = 0x05


class Heartbeat(Message):
    TYPE = 0x06


@dataclass(frozen=True)
class Identity(Message):
    TYPE, LAYOUT, LISTS = 0x81, "<BBBBBHIIII", 3
    major: int
    minor: int
    traits: int
    channels: int
    max_injections: int
    max_injections_per_s: int
    max_current_na: int
    min_frequency_hz: int
    max_frequency_hz: int
    full_scale_uv: int
    serial_number: str
    model: str
    firmware: str

    def to_fields(self) -> tuple[Any, ...]:
        return tuple(field.encode() if isinstance(field, str) else field for field in super().to_fields())

    @classmethod
    def from_fields(cls, *fields: Any) -> Self:
        return super().from_fields(
            *(field.decode() if isinstance(field, bytes) else field for field in fields)
        )


class Settings(_Settings):
    TYPE = 0x82


@dataclass(frozen=True)
class Status(Message):
    TYPE, LAYOUT = 0x83, "<BBBI"
    state: int
    errors: int
    battery_percent: int
    time_ms: int


@dataclass(frozen=True)
class Refusal(Message):
    TYPE, LAYOUT = 0x84, "<B"
    why: int


@dataclass(frozen=True)
class Data(Message):
    TYPE, LAYOUT, LISTS = 0x85, "<HBII", 2
    frame: int
    injection: int
    time_ms: int
    current_na: int
    clipped: int
    """Bit k is set when channel k was out of range."""
    readings: bytes
    """The microvolts as they travel. A host unpacks a whole frame's at once, which is far quicker."""

    @property
    def microvolts(self) -> list[int]:
        return list(unpack_microvolts(self.readings).tolist())

    def to_fields(self) -> tuple[Any, ...]:
        *fixed, clipped, readings = super().to_fields()
        return *fixed, clipped.to_bytes((len(readings) // READING_BYTES + 7) // 8, "little"), readings

    @classmethod
    def from_fields(cls, *fields: Any) -> Self:
        frame, injection, time_ms, current_na, flags, readings = fields
        if len(readings) % READING_BYTES:
            raise ValueError("a reading is cut short")
        return cls(frame, injection, time_ms, current_na, int.from_bytes(flags, "little"), readings)

    def __str__(self) -> str:
        return f"{repr(self).partition('readings=')[0]}microvolts={self.microvolts})"


def pack_microvolts(microvolts: ArrayLike) -> bytes:
    return np.array(microvolts, "<i4").reshape(-1, 1).view(np.uint8)[:, :READING_BYTES].tobytes()


def unpack_microvolts(readings: bytes) -> NDArray[np.int32]:
    # Each is read as the top three bytes of four, so the shift keeps its sign.
    padded = np.ndarray(len(readings) // READING_BYTES, "<i4", b"\0" + readings, strides=READING_BYTES)
    return np.asarray(padded >> 8)


@dataclass(frozen=True)
class Unreadable(Message):
    """A sound packet whose type is unknown, or whose body does not fit its type."""

    type: int
    why: Why


_KINDS = (Identify, Configure, ReadBack, Start, Stop, Heartbeat, Identity, Settings, Status, Refusal, Data)
KINDS: dict[int, type[Message]] = {kind.TYPE: kind for kind in _KINDS}


def encode(message: Message, token: int = UNPROMPTED) -> bytes:
    fields = message.to_fields()
    fixed = len(fields) - message.LISTS
    lists = b"".join([b"%c%b" % (len(items), items) for items in fields[fixed:]])
    return pack(bytes((message.TYPE, token)) + struct.pack(message.LAYOUT, *fields[:fixed]) + lists)


class Decoder(Unpacker):
    def messages(self, data: bytes) -> list[tuple[int, Message]]:
        """The messages that these bytes complete, each after its token."""
        return [(content[1], _decode(content)) for content in self.feed(data) if len(content) >= 2]


def _decode(content: bytes) -> Message:
    """Bytes after the last known field are ignored, so that a later minor version can add some."""
    kind = KINDS.get(content[0])
    if kind is None:
        return Unreadable(content[0], Why.UNKNOWN_TYPE)
    try:
        fields = list(struct.unpack_from(kind.LAYOUT, content, 2))
        at = 2 + struct.calcsize(kind.LAYOUT)
        for _ in range(kind.LISTS):
            start, at = at + 1, at + 1 + content[at]
            fields.append(content[start:at])
        if at <= len(content):
            return kind.from_fields(*fields)
    except (struct.error, IndexError, ValueError):
        pass
    return Unreadable(content[0], Why.MALFORMED)
