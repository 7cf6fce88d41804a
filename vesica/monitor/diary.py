"""One wear's voids and entries, and the rules for adding to them."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from reconstruction.tracking.values import Verdict, Void
from vesica.messages.commands import Correct, Enter
from vesica.messages.events import AlarmEvent, Entry, VoidEvent
from vesica.monitor.journal import Journal, make_id

MAX_ENTRIES = 2000
SAME_VOID_S = 60  # two trackers do not time a void's start alike
AHEAD_S = 60  # the sender's clock may be a little fast
BEFORE_WEAR_S = 24 * 3600


@dataclass
class Diary:
    voids: dict[str, VoidEvent] = field(default_factory=dict)
    entries: dict[str, Entry] = field(default_factory=dict)
    alarms: dict[str, AlarmEvent] = field(default_factory=dict)
    """Only those noted while it is not known whose they are."""

    def add_void(self, journal: Journal, void: Void, start_s: float) -> tuple[VoidEvent, VoidEvent | None]:
        """Note a void or revise it. Returns it, and what was known of it before."""
        figures = {
            "duration_s": round(void.duration_s, 1),
            "voided_ml": round(void.voided_ml, 1),
            "residual_ml": round(void.residual_ml, 1),
            "measured_ml": void.measured_ml,
        }
        known = next((v for v in self.voids.values() if abs(v.time_s - start_s) < SAME_VOID_S), None)
        if known:
            event = journal.revise(known, **figures)
        else:
            event = journal.note(VoidEvent, start_s, id=make_id(journal.wear, round(start_s)), **figures)
        self.voids[event.id] = event
        return event, known

    def draft(self, journal: Journal, command: Enter | Correct, now_s: float, started_s: float) -> Entry:
        """The entry that a command asks for, checked but not yet noted."""
        changes = command.model_dump(include=set(Entry.model_fields) - {"id", "wear"}, exclude_none=True)
        if isinstance(command, Correct):
            if command.entry not in self.entries:
                raise ValueError(f"the present wear has no entry {command.entry}")
            entry = self.entries[command.entry].model_copy(
                update={"confirmed": False} if "ml" in changes else {}
            )
            entry = entry.model_copy(update=changes)
        elif (entry_id := make_id(journal.wear, command.id)) in self.entries:
            raise ValueError(f"command {command.id} has been carried out already; give each a new id")
        elif len(self.entries) >= MAX_ENTRIES:
            raise ValueError(f"a wear holds at most {MAX_ENTRIES} entries; start a new one")
        else:
            stamp = {"bed": journal.bed, "wear": journal.wear, "simulated": journal.simulated, "seq": 0}
            entry = Entry.model_validate({**stamp, "id": entry_id, "time_s": now_s, **changes})
        if entry.kind == "note" and (entry.text is None or entry.ml is not None):
            raise ValueError("a note has text and no ml")
        if entry.kind not in ("note", "leak") and entry.ml is None:
            raise ValueError(f"an entry of kind {entry.kind} needs ml")
        if not started_s - BEFORE_WEAR_S <= entry.time_s <= now_s + AHEAD_S:
            raise ValueError("time_s must lie between a day before the wear began and now, in UTC seconds")
        return entry.model_copy(update={"time_s": min(entry.time_s, now_s)})

    def keep(self, journal: Journal, entry: Entry) -> Entry:
        fields = entry.model_dump(include={"time_s", "ml", "text", "verdict", "confirmed", "withdrawn"})
        if known := self.entries.get(entry.id):
            self.entries[entry.id] = journal.revise(known, **fields)
        else:
            self.entries[entry.id] = journal.note(Entry, id=entry.id, kind=entry.kind, **fields)
        return self.entries[entry.id]

    def void_times_s(self) -> Iterator[float]:
        """Of the voids that the monitor saw, and of those that only staff did. Passing 0 mL is no void."""
        yield from (void.time_s for void in self.voids.values())
        for entry in self.entries.values():
            if entry.kind == "voided" and entry.ml and not (entry.withdrawn or entry.verdict is Verdict.USED):
                yield entry.time_s

    def hand_over(self, journal: Journal, since_s: float) -> "Diary":
        """Move what happened from then on to the journal's present wear."""
        moved = Diary()
        for name, events in vars(self).items():
            for event in [event for event in events.values() if event.time_s >= since_s]:
                getattr(moved, name)[event.id] = journal.revise(events.pop(event.id), wear=journal.wear)
        return moved
