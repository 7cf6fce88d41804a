"""Payloads that say how things stand. Each outdates the one before it."""

import base64
from enum import StrEnum
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from reconstruction.tracking.values import Reason
from vesica.messages.base import Limits, Payload, Value


class Unmonitored(StrEnum):
    """Reasons for no reading that do not lie in the signal."""

    NO_SCANNER = "no_scanner"
    NO_WEAR = "no_wear"
    CHILD = "child"


class Wear(Value):
    """One person wearing the belt once."""

    id: str
    serial: str
    """The scanner that it is bound to."""
    simulated: bool
    started_s: float
    ended_s: float | None = None
    person: str | None = None
    """What staff call the wearer. It stays on the page and in the recording, and is never published."""
    child: bool = False
    indwelling_catheter: bool = False
    limits: Limits = Limits()
    last_void_s: float | None = None
    """The last void that was seen or entered."""
    unconfirmed_since_s: float | None = None
    """Set while the monitor asks whether this is still the same person."""


class ScannerState(Value):
    connected: bool = False
    """Whether frames are coming."""
    problem: str | None = None
    """Why they are not."""
    serial: str | None = None
    battery_percent: float | None = None
    last_frame_s: float | None = None
    frames: int = 0
    frames_lost: int = 0


class Status(Payload):
    """The bed's health, every two seconds. As the last will it is offline, and says nothing else."""

    topic = "status"
    retain = True

    online: bool
    daemon: str
    """A random id for this run of the daemon."""
    scanner: ScannerState = ScannerState()
    current_wear: Wear | None = None
    recording: bool = False
    frames_unrecorded: int = 0
    audible_page: bool = False
    """Whether a page that can sound alarms is open."""
    accepts_commands: bool = False
    """Whether commands over MQTT are switched on."""


class Grid(Payload):
    """Where the map's elements lie."""

    topic = "grid"
    retain = True

    id: str
    """Maps name their grid by this."""
    scene: str
    has_person: bool
    centres_mm: list[list[float]]
    """On a person: x to their left, y into the body, z toward the head. Two axes in a flat scene."""
    spacing_mm: float
    sizes: list[float]
    """Each element's volume in mm³, or in a flat scene its area in mm²."""


class Map(Payload):
    """For each element of the grid, the probability that it lies in the bladder."""

    topic = "map"
    qos = 0

    grid: str
    probability: str | None
    """Base64 of one byte for each element, 255 being certainty. Null without a trustworthy signal."""
    reason: Reason | Unmonitored | None = None

    @staticmethod
    def encode(probability: NDArray[np.floating]) -> str:
        return base64.b64encode((probability * 255 + 0.5).astype(np.uint8).tobytes()).decode()

    def decode(self) -> NDArray[np.float64] | None:
        if self.probability is None:
            return None
        return np.frombuffer(base64.b64decode(self.probability), np.uint8) / 255


class Reading(Payload):
    """How full the bladder is, with a 90% interval; or nulls and the reason."""

    topic = "reading"
    qos = 0

    volume_ml: float | None = None
    low_ml: float | None = None
    high_ml: float | None = None
    fill_ml_per_min: float | None = None
    time_to_limit_s: float | None = None
    """Until the volume reaches `full_ml`. Null when it is not rising."""
    reason: Reason | Unmonitored | None = None
    contact_ohm: tuple[int | None, ...] = ()
    """Each electrode's contact. Null where no current passes."""
    electrodes_off: tuple[int, ...] = ()
    """Counted from 0."""


class AlarmKind(StrEnum):
    FILLING = "filling"
    FULL = "full"
    NO_VOID = "no_void"
    HIGH_RESIDUAL = "high_residual"
    NO_SCANNER = "no_scanner"
    NO_READING = "no_reading"
    ELECTRODE_OFF = "electrode_off"
    CONFIRM_PERSON = "confirm_person"
    LOW_BATTERY = "low_battery"
    BROKER_AWAY = "broker_away"
    DISK_LOW = "disk_low"
    NOT_RECORDING = "not_recording"


Priority = Literal["low", "medium", "high"]


class Alarm(Value):
    kind: AlarmKind
    physiological: bool
    """About the person, not the equipment."""
    priority: Priority
    message: str
    since_s: float
    latched: bool = False
    """Its cause is over, and it waits to be acknowledged."""
    acknowledged_s: float | None = None
    """Goes back to null after 15 minutes if the cause lasts."""


class Alarms(Payload):
    """Every alarm that stands, the most urgent first."""

    topic = "alarms"
    retain = True

    active: tuple[Alarm, ...] = ()
    sounding: Priority | None = None
    """The highest priority that is neither acknowledged nor paused."""
    paused_until_s: float | None = None
