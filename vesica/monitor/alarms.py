"""The life of an alarm, whatever its cause.

A cause that lasts raises an alarm. Acknowledging silences it, for 15 minutes if the cause goes on. When the
cause has been over for a while the alarm clears, unless it latches: then it waits to be acknowledged. Its
priority can rise while it stands, which sounds it anew, but never falls.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from vesica.messages.events import AlarmEvent
from vesica.messages.state import Alarm, AlarmKind, Alarms, Priority
from vesica.monitor.journal import Journal

REMINDER_S = 15 * 60
URGENCY: dict[Priority, int] = {"low": 1, "medium": 2, "high": 3}


class Rule(NamedTuple):
    raise_after_s: float
    clear_after_s: float
    physiological: bool = False
    latches_at: Priority | None = None
    """A bladder that only may have been full, and is not now, asks nothing of anybody."""


RULES = {
    AlarmKind.FILLING: Rule(10, 20, physiological=True),
    AlarmKind.FULL: Rule(10, 20, physiological=True, latches_at="high"),
    AlarmKind.NO_VOID: Rule(0, 0, physiological=True),
    AlarmKind.HIGH_RESIDUAL: Rule(0, 0, physiological=True, latches_at="medium"),
    AlarmKind.NO_SCANNER: Rule(10, 5),
    AlarmKind.NO_READING: Rule(60, 10),
    AlarmKind.ELECTRODE_OFF: Rule(10, 10),
    AlarmKind.CONFIRM_PERSON: Rule(0, 0),
    AlarmKind.LOW_BATTERY: Rule(0, 10),
    AlarmKind.BROKER_AWAY: Rule(10, 5),
    AlarmKind.DISK_LOW: Rule(0, 10),
    AlarmKind.NOT_RECORDING: Rule(0, 10),
}


class Cause(NamedTuple):
    priority: Priority
    message: str


@dataclass
class PanelState:
    standing: dict[AlarmKind, Alarm] = field(default_factory=dict)
    paused_until_s: float | None = None


class Panel:
    def __init__(self, journal: Journal, state: PanelState) -> None:
        self.state = state
        self._journal = journal
        self._caused_since_s: dict[AlarmKind, float] = {}
        self._caused_until_s: dict[AlarmKind, float] = {}
        self._changed = True

    def lasting(self) -> set[AlarmKind]:
        """The alarms whose cause goes on."""
        return {kind for kind, alarm in self.state.standing.items() if not alarm.latched}

    def update(
        self, time_s: float, causes: Mapping[AlarmKind, Cause], unknown: Collection[AlarmKind] = ()
    ) -> None:
        """Losing the reading must not clear a full bladder, so an `unknown` cause stays as it was."""
        if self.state.paused_until_s is not None and time_s >= self.state.paused_until_s:
            self.pause(time_s, 0)
        if not (causes or self._caused_since_s or self.state.standing):
            return
        for kind in [kind for kind in self._caused_since_s if kind not in causes and kind not in unknown]:
            del self._caused_since_s[kind]
        for kind, cause in causes.items():
            if time_s - self._caused_since_s.setdefault(kind, time_s) >= RULES[kind].raise_after_s:
                self._sustain(time_s, kind, cause)
        for kind in sorted(self.lasting()):
            if kind in causes or kind in unknown:
                self._caused_until_s[kind] = time_s
                self._remind(time_s, self.state.standing[kind])
            elif time_s - self._caused_until_s.setdefault(kind, time_s) >= RULES[kind].clear_after_s:
                self._release(time_s, self.state.standing[kind])

    def strike(self, time_s: float, kind: AlarmKind, cause: Cause) -> None:
        """Raise a latching alarm for something that is already over."""
        self._sustain(time_s, kind, cause)
        self._release(time_s, self.state.standing[kind])

    def acknowledge(self, time_s: float, only: AlarmKind | None) -> None:
        for alarm in list(self.state.standing.values()):
            if only in (None, alarm.kind) and alarm.acknowledged_s is None:
                self._change(time_s, alarm, "acknowledged", acknowledged_s=time_s)
                if alarm.latched:
                    self._clear(time_s, alarm)

    def pause(self, time_s: float, duration_s: float) -> None:
        if duration_s or self.state.paused_until_s is not None:
            self.state.paused_until_s = time_s + duration_s if duration_s else None
            self._journal.note(AlarmEvent, time_s, change="paused" if duration_s else "resumed")
            self._changed = True

    def leave_person(self, time_s: float, raised_before_s: float) -> None:
        """One person's alarms, and their pause, are not the next one's."""
        self.pause(time_s, 0)
        self._caused_since_s = {k: s for k, s in self._caused_since_s.items() if not RULES[k].physiological}
        for alarm in list(self.state.standing.values()):
            if alarm.physiological and alarm.since_s < raised_before_s:
                self._clear(time_s, alarm)
        self.touch()

    def touch(self) -> None:
        """Have the state announced again, because its wear or its source changed."""
        self._changed = True

    def announce(self, time_s: float) -> None:
        """Put the present state in the journal, if it is news."""
        if self._changed:
            self._changed = False
            self._journal.add(self.describe(time_s))

    def describe(self, time_s: float) -> Alarms:
        active = sorted(self.state.standing.values(), key=lambda a: (-URGENCY[a.priority], a.since_s))
        loudest = next((alarm.priority for alarm in active if alarm.acknowledged_s is None), None)
        paused_until_s = self.state.paused_until_s
        sounding = loudest if paused_until_s is None else None
        return self._journal.make(
            Alarms, time_s, active=active, sounding=sounding, paused_until_s=paused_until_s
        )

    def _sustain(self, time_s: float, kind: AlarmKind, cause: Cause) -> None:
        alarm = self.state.standing.get(kind)
        if alarm and alarm.latched and URGENCY[cause.priority] < URGENCY[alarm.priority]:
            self._change(time_s, alarm, None, latched=False)  # it still waits to be acknowledged
        elif alarm is None or alarm.latched:
            alarm = Alarm(
                kind=kind, physiological=RULES[kind].physiological, since_s=time_s, **cause._asdict()
            )
            self._change(time_s, alarm, "raised")
        elif URGENCY[cause.priority] > URGENCY[alarm.priority]:
            self._change(time_s, alarm, "escalated", acknowledged_s=None, **cause._asdict())
        else:
            if cause.priority == alarm.priority and cause.message != alarm.message:
                self._change(time_s, alarm, None, message=cause.message)
            return
        if cause.priority == "high":
            self.pause(time_s, 0)

    def _remind(self, time_s: float, alarm: Alarm) -> None:
        if alarm.acknowledged_s is not None and time_s - alarm.acknowledged_s >= REMINDER_S:
            self._change(time_s, alarm, "reminded", acknowledged_s=None)

    def _release(self, time_s: float, alarm: Alarm) -> None:
        if RULES[alarm.kind].latches_at == alarm.priority and alarm.acknowledged_s is None:
            self._change(time_s, alarm, None, latched=True)
        else:
            self._clear(time_s, alarm)

    def _clear(self, time_s: float, alarm: Alarm) -> None:
        self._change(time_s, alarm, "cleared")
        del self.state.standing[alarm.kind]
        self._caused_since_s.pop(alarm.kind, None)

    def _change(self, time_s: float, alarm: Alarm, change: str | None, **fields: Any) -> None:
        self.state.standing[alarm.kind] = alarm = alarm.model_copy(update=fields)
        self._changed = True
        if change:
            self._journal.note(
                AlarmEvent,
                time_s,
                change=change,
                alarm=alarm.kind,
                priority=alarm.priority,
                message=alarm.message,
            )
