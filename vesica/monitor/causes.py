"""What is wrong right now, in words for the bedside. `lasting` alarms get their hysteresis here."""

from collections.abc import Collection
from dataclasses import dataclass

from reconstruction.tracking.values import Reason
from vesica.messages.base import Limits
from vesica.messages.state import AlarmKind, Reading, Unmonitored
from vesica.monitor.alarms import Cause

Causes = dict[AlarmKind, Cause]

VOLUME_CLEARS_AT = 0.9  # of the limit
BATTERY_LOW_PERCENT, BATTERY_EMPTY_PERCENT, BATTERY_CLEARS_PERCENT = 20, 5, 25
DISK_LOW_MB, DISK_CLEARS_MB = 500, 600  # a bed records about 250 MB a day

WHY_NO_READING: dict[Reason | Unmonitored, str] = {
    Reason.SETTLING: "the signal has not settled",
    Reason.ELECTRODE_OFF: "electrodes are off",
    Reason.BELT_OFF: "the belt is off",
    Reason.BELT_MISPLACED: "the belt is upside down or out of place",
    Reason.CLIPPING: "the signal is out of the scanner's range",
    Reason.MOVEMENT: "the wearer is moving",
    Reason.FROZEN: "the signal is frozen",
    Reason.NOISE: "the signal is noise",
    Reason.UNFAMILIAR: "the signal is unlike those that the model knows",
    Unmonitored.NO_SCANNER: "there is no scanner",
    Unmonitored.NO_WEAR: "nobody is being monitored",
    Unmonitored.CHILD: "the model is for adults",
}


@dataclass(frozen=True, slots=True)
class Equipment:
    """What the shell knows of the world. A problem is a line for people, and None when all is well."""

    scanner_problem: str | None = None
    broker_problem: str | None = None
    recording_problem: str | None = None
    battery_percent: float | None = None
    disk_free_mb: float | None = None


def of_equipment(equipment: Equipment, lasting: Collection[AlarmKind]) -> Causes:
    causes = {
        kind: Cause("medium", f"{title}: {problem}")
        for kind, title, problem in (
            (AlarmKind.NO_SCANNER, "No scanner", equipment.scanner_problem),
            (AlarmKind.BROKER_AWAY, "Not publishing", equipment.broker_problem),
            (AlarmKind.NOT_RECORDING, "Not recording", equipment.recording_problem),
        )
        if problem
    }
    if (percent := equipment.battery_percent) is not None:
        if percent <= BATTERY_EMPTY_PERCENT:
            causes[AlarmKind.LOW_BATTERY] = Cause("medium", "The scanner's battery is almost empty")
        elif percent <= (BATTERY_CLEARS_PERCENT if AlarmKind.LOW_BATTERY in lasting else BATTERY_LOW_PERCENT):
            causes[AlarmKind.LOW_BATTERY] = Cause("low", "The scanner's battery is low")
    free_mb = equipment.disk_free_mb
    if free_mb is not None and free_mb < (DISK_CLEARS_MB if AlarmKind.DISK_LOW in lasting else DISK_LOW_MB):
        causes[AlarmKind.DISK_LOW] = Cause("low", "The disk is nearly full: delete old wears or free space")
    return causes


def of_signal(reading: Reading, lasting: Collection[AlarmKind]) -> Causes:
    """Short outages count as no reading, or a link that comes and goes would blind the monitor unheard."""
    causes = {}
    if reading.reason and not (reading.reason is Unmonitored.NO_SCANNER and AlarmKind.NO_SCANNER in lasting):
        causes[AlarmKind.NO_READING] = Cause("medium", f"No reading: {WHY_NO_READING[reading.reason]}")
    if (off := reading.electrodes_off) and reading.reason is not Reason.BELT_OFF:
        numbers = ", ".join(map(str, off))
        message = f"Electrode {numbers} is off" if len(off) == 1 else f"Electrodes {numbers} are off"
        causes[AlarmKind.ELECTRODE_OFF] = Cause("low", message)
    return causes


def of_volume(volume_ml: float, high_ml: float, limits: Limits, lasting: Collection[AlarmKind]) -> Causes:
    """The top of the interval raises `full`, so that an uncertain reading cannot hide a full bladder."""
    if volume_ml >= limits.full_ml:
        return {AlarmKind.FULL: Cause("high", f"Bladder full: over {limits.full_ml:g} mL")}
    if high_ml >= limits.full_ml * (VOLUME_CLEARS_AT if AlarmKind.FULL in lasting else 1):
        return {AlarmKind.FULL: Cause("medium", f"Bladder may be full: possibly over {limits.full_ml:g} mL")}
    if volume_ml >= limits.filling_ml * (VOLUME_CLEARS_AT if AlarmKind.FILLING in lasting else 1):
        return {AlarmKind.FILLING: Cause("low", f"Bladder filling: over {limits.filling_ml:g} mL")}
    return {}
