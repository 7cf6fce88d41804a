"""The lines of a diary. A void that the monitor saw and that staff measured is one line, and counts once."""

from collections.abc import Iterable
from dataclasses import dataclass

from reconstruction.tracking.marks import CLOCK_SLACK_S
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
        """Why the monitor did not calibrate by the entry."""
        return REMARKS.get(self.entry.verdict) if self.entry and self.entry.verdict else None


def lines_of(events: Iterable[Event]) -> list[Line]:
    """In order of time, without withdrawn entries."""
    events = sorted(events, key=lambda event: event.time_s)
    unmeasured = [event for event in events if isinstance(event, VoidEvent)]
    entries = [event for event in events if isinstance(event, Entry) and not event.withdrawn]
    lines = []
    for entry in sorted(entries, key=lambda entry: entry.verdict is not Verdict.USED):
        if void := _void_of(entry, unmeasured):
            unmeasured.remove(void)
        kind = "void" if entry.kind == "voided" else entry.kind
        lines.append(Line((void or entry).time_s, kind, void, entry))
    lines += [Line(void.time_s, "void", void) for void in unmeasured]
    return sorted(lines, key=lambda line: line.time_s)


def _void_of(entry: Entry, voids: list[VoidEvent]) -> VoidEvent | None:
    """A figure that the monitor doubts still belongs to the void that it saw."""
    if entry.kind != "voided" or entry.verdict not in (Verdict.USED, Verdict.IMPLAUSIBLE):
        return None
    used = entry.verdict is Verdict.USED
    fitting = [void for void in voids if (void.measured_ml is not None) == used]
    before = [void for void in fitting if void.time_s < entry.time_s + CLOCK_SLACK_S]
    return before[-1] if before else None
