"""What a live source reports beside its frames. Each has a time on the frames' clock."""

from dataclasses import dataclass
from typing import Literal

from acquisition.frame import Frame
from device.errors import Trouble
from device.scanner import Identity


@dataclass(frozen=True)
class Connected:
    """The set-up has been read back. The current starts when the next event is asked for."""

    time_s: float
    identity: Identity
    address: str
    rate_hz: float


@dataclass(frozen=True)
class Disconnected:
    time_s: float
    reason: Trouble
    detail: str


@dataclass(frozen=True)
class Battery:
    time_s: float
    percent: int
    charging: bool


@dataclass(frozen=True)
class Loss:
    """Frames that came in part or not at all, or that were due while the scanner was away."""

    time_s: float
    frames: int
    cause: Literal["damaged", "offline"]


@dataclass(frozen=True)
class ClockStep:
    """The computer's clock was set forward, and the frames' clock followed. That time did not pass."""

    time_s: float
    by_s: float


Event = Frame | Connected | Disconnected | Battery | Loss | ClockStep
