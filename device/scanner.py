"""The one interface to any scanner. The rules on current live here, so that no driver can leave them out."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from device.errors import ScannerError, Trouble
from device.links import Link
from device.setup import Setup

__all__ = ["Charge", "Identity", "ReadBack", "Sample", "Scanner", "Setup", "Trace"]

Trace = Callable[[str], None]

FRAME_NUMBERS = 2**16
TRIP_RATIO = 1.1
"""The measured current that stops a scanner, as a multiple of the limit. Measuring it has an error too."""


@dataclass(frozen=True)
class Identity:
    serial_number: str
    model: str
    firmware: str
    simulated: bool
    time_lapse: bool = False
    """Whether the scanner's clock is a simulation's, which keeps no pace with real time."""

    def __str__(self) -> str:
        return (
            f"{self.serial_number}: {self.model}, firmware {self.firmware}" + ", simulated" * self.simulated
        )


class ReadBack(NamedTuple):
    current_a: float
    frequency_hz: float
    rate_hz: float


class Sample(NamedTuple):
    """Each electrode's potential for one injection."""

    frame: int
    """Counts from 0 at each start, and wraps at `FRAME_NUMBERS`."""
    injection: int
    time_ms: int
    current_a: float
    readings: bytes
    """One for each electrode, in the form that the driver's `volts` takes."""
    clipped: int
    """Bit k is set when electrode k was out of range."""


class Charge(NamedTuple):
    percent: int
    charging: bool


class Scanner(ABC):
    """Call `identify`, `configure` and `start`, then `receive` over and over, then `stop`."""

    def __init__(self, link: Link, trace: Trace | None = None) -> None:
        self._link, self._trace = link, trace
        self._trip_a: float | None = None

    @property
    @abstractmethod
    def bad_packets(self) -> int: ...

    @staticmethod
    @abstractmethod
    def volts(readings: bytes) -> NDArray[np.float32]:
        """The readings of any number of samples, joined, as a flat array."""

    @abstractmethod
    async def identify(self) -> Identity: ...

    async def configure(self, setup: Setup) -> ReadBack:
        """Stop any earlier run, set the scanner up, and return what it will really do."""
        self._trip_a = None
        actual = await self._configure(setup)
        is_as_asked = (
            0.95 <= actual.current_a / setup.current_a <= 1.00001
            and 0.99 <= actual.frequency_hz / setup.frequency_hz <= 1.01
            and 0.5 <= actual.rate_hz / setup.rate_hz <= 2
        )
        if not (is_as_asked and setup.allows(actual.current_a, actual.frequency_hz)):
            raise ScannerError(
                Trouble.REFUSED,
                f"the scanner was not started: it read back {_describe(actual)} for {_describe(setup)}",
            )
        self._trip_a = TRIP_RATIO * setup.limit_a(actual.frequency_hz)
        return actual

    async def start(self) -> None:
        if self._trip_a is None:
            raise RuntimeError("a scanner starts only after its set-up has been read back")
        await self._start()

    async def receive(self) -> list[Sample | Charge]:
        """What has come, after waiting half a second at most. These calls keep the scanner running."""
        received = await self._receive()
        for item in received:
            if isinstance(item, Sample) and item.current_a > (self._trip_a or 0):
                raise overcurrent(f"it measured {item.current_a * 1e3:.3g} mA")
        return received

    @abstractmethod
    async def stop(self) -> None: ...

    @abstractmethod
    async def _configure(self, setup: Setup) -> ReadBack: ...

    @abstractmethod
    async def _start(self) -> None: ...

    @abstractmethod
    async def _receive(self) -> list[Sample | Charge]: ...


def overcurrent(evidence: str) -> ScannerError:
    return ScannerError(
        Trouble.OVERCURRENT,
        f"the scanner's current was over the limit ({evidence}); take the belt off, and have it checked",
    )


def _describe(values: ReadBack | Setup) -> str:
    return f"{values.current_a * 1e3:g} mA, {values.frequency_hz / 1e3:g} kHz, {values.rate_hz:g} frames/s"
