"""What goes into the tracker, and what comes out."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal


class Reason(StrEnum):
    """Why there is no reading."""

    SETTLING = "settling"
    ELECTRODE_OFF = "electrode_off"
    BELT_OFF = "belt_off"
    BELT_MISPLACED = "belt_misplaced"
    CLIPPING = "clipping"
    MOVEMENT = "movement"
    FROZEN = "frozen"
    NOISE = "noise"
    UNFAMILIAR = "unfamiliar"


@dataclass(frozen=True, slots=True)
class Mark:
    """What staff entered. `volume`: the bladder held this much then. `voided`: the void before then did."""

    id: str
    time_s: float
    kind: Literal["volume", "voided"]
    ml: float
    confirmed: bool = False


class Verdict(StrEnum):
    """What became of a mark. One that is not `USED` calibrates only once it is confirmed."""

    USED = "used"
    NO_VOID = "no_void"
    IMPLAUSIBLE = "implausible"
    NO_SIGNAL = "no_signal"


@dataclass(frozen=True, slots=True)
class Void:
    """A void or a catheter's drainage. It keeps its `start_s` when it is revised."""

    start_s: float
    duration_s: float
    voided_ml: float
    residual_ml: float
    measured_ml: float | None = None
    """What staff measured, where they entered it. The other volumes are estimates."""


@dataclass(frozen=True, slots=True)
class Volume:
    """A volume with its 90% interval."""

    ml: float
    low_ml: float
    high_ml: float
    fill_ml_per_min: float

    def time_to_s(self, limit_ml: float) -> float | None:
        """Seconds until the volume reaches a limit, or None if the bladder is not filling."""
        if self.ml >= limit_ml:
            return 0.0
        return 60 * (limit_ml - self.ml) / self.fill_ml_per_min if self.fill_ml_per_min > 0.05 else None


@dataclass(frozen=True, slots=True)
class Estimate:
    """The tracker's answer to one frame: a volume or a reason, never both."""

    volume: Volume | None
    reason: Reason | None
    contact_ohm: tuple[float, ...]
    """Each electrode's contact impedance. Infinite where no current passes."""
    electrodes_off: tuple[int, ...] = ()
    """With one electrode off there can still be a volume, with a wider interval."""
    voids: tuple[Void, ...] = ()
    """Voids that were found or revised since the last estimate."""
