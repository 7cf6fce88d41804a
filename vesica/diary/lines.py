"""The lines of a diary. A void that the monitor saw and that staff measured is one line, and counts once."""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass

from reconstruction.tracking.marks import CLOCK_SLACK_S, CONFIRMED_REACH_S
from reconstruction.tracking.values import Verdict
from vesica.messages.events import Entry, Event, VoidEvent

REMARKS = {
    Verdict.NO_VOID: "The monitor saw no void then",
    Verdict.IMPLAUSIBLE: "Far from the monitor’s estimate",
    Verdict.NO_SIGNAL: "The monitor had no reading then",
}


@dataclass(frozen=True, slots=True)
class Line:
    time_s: float
    kind: str
    """`void`, or an entry's kind other than `voided`."""
    void: VoidEvent | None = None
    entry: Entry | None = None

    @property
    def measured_ml(self) -> float | None:
        return self.entry.ml if self.entry else None

    @property
    def estimated_ml(self) -> float | None:
        return self.void.voided_ml if self.void else None

    @property
    def residual_ml(self) -> float | None:
        """Always an estimate."""
        return self.void.residual_ml if self.void else None

    @property
    def text(self) -> str | None:
        return self.entry.text if self.entry else None

    @property
    def remark(self) -> str | None:
        """What the monitor has against the entry."""
        verdict = self.entry.verdict if self.entry else None
        return None if verdict is None or (self.void and verdict is Verdict.NO_VOID) else REMARKS.get(verdict)


def lines_of(events: Iterable[Event]) -> list[Line]:
    """In order of time, without withdrawn entries."""
    events = sorted(events, key=lambda event: event.time_s)
    voids = [event for event in events if isinstance(event, VoidEvent)]
    entries = [event for event in events if isinstance(event, Entry) and not event.withdrawn]
    unmeasured = {void.id: void for void in voids}
    lines = []
    for entry in sorted(entries, key=lambda entry: entry.verdict is not Verdict.USED):
        void = unmeasured.pop(_void_id(entry, voids), None)
        kind = "void" if entry.kind == "voided" else entry.kind
        lines.append(Line((void or entry).time_s, kind, void, entry))
    lines += [Line(void.time_s, "void", void) for void in unmeasured.values()]
    return sorted(lines, key=lambda line: line.time_s)


def _void_id(entry: Entry, voids: list[VoidEvent]) -> str:
    """A measurement is of the last void. So is one that the monitor doubts, unless that void is long past."""
    before = bisect_left(voids, entry.time_s + CLOCK_SLACK_S, key=lambda void: void.time_s)
    if entry.kind != "voided" or not before:
        return ""
    void = voids[before - 1]
    if entry.verdict is Verdict.USED:
        return void.id
    if not entry.ml:
        return ""
    # The tracker forgets voids after about two days, and then has no place for their measurements.
    forgotten = void.measured_ml is not None or entry.time_s < void.time_s + void.duration_s + CLOCK_SLACK_S
    doubted = entry.verdict is Verdict.IMPLAUSIBLE and entry.time_s - void.time_s < CONFIRMED_REACH_S
    return void.id if doubted or forgotten else ""
