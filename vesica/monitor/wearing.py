"""A wear in progress: its tracker and diary, and the question whether it is still the same person.

When the belt comes back after a break, a fresh tracker takes over and the wear's own is held. The held one
goes on seeing every frame, unheard, so that it can take over again at once if the answer is yes.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reconstruction.model import Model
from reconstruction.tracking.tracker import Tracker
from reconstruction.tracking.values import Estimate, Mark, Reason, Void
from vesica.messages.base import Limits
from vesica.messages.commands import Correct, Enter
from vesica.messages.events import Entry, WearEvent
from vesica.messages.state import AlarmKind, Wear
from vesica.monitor.alarms import Cause, Panel
from vesica.monitor.diary import Diary
from vesica.monitor.journal import Journal
from vesica.monitor.timeline import Timeline

BREAK_S = 10 * 60  # without frames


@dataclass
class WearState:
    """All that a restart needs. The trackers are as of the last `save`."""

    wear: Wear
    stated_void_s: float | None = None
    diary: Diary = field(default_factory=Diary)
    timeline: Timeline = field(default_factory=Timeline)
    worn_until_s: float | None = None
    """When the present tracker last saw a body."""
    belt_was_off: bool = False
    breaks_s: list[float] = field(default_factory=list)
    """Each time that the belt came back since the person was last known."""
    held_voids: list[Void] = field(default_factory=list)
    trackers: list[bytes] = field(default_factory=list)


class Wearing:
    def __init__(self, state: WearState, model: Model, journal: Journal, panel: Panel) -> None:
        self.state = state
        self._model, self._journal, self._panel = model, journal, panel
        self.tracker, *held = [self._restored(snapshot) for snapshot in state.trackers] or [
            Tracker(self._model)
        ]
        self._held = held[0] if held else None

    @property
    def wear(self) -> Wear:
        return self.state.wear

    @property
    def limits(self) -> Limits:
        """While it may be someone else, the stricter of this person's and the defaults."""
        if self._held is None:
            return self.wear.limits
        return Limits(**{name: min(value, getattr(self.wear.limits, name)) for name, value in Limits()})

    def save(self) -> WearState:
        self.state.trackers = [tracker.snapshot() for tracker in (self.tracker, self._held) if tracker]
        return self.state

    def amend(self, **changes: Any) -> None:
        if (wear := self.wear.model_copy(update=changes)) != self.wear:
            self.state.wear = wear
            self._journal.add(wear)

    def update(
        self, time_s: float, transfer_ohm: NDArray[np.float32], clipped: NDArray[np.bool_] | None
    ) -> Estimate:
        state = self.state
        steady_s = state.timeline.steady_s(time_s)
        if self._held:
            state.held_voids += self._held.update(steady_s, transfer_ohm, clipped).voids
        estimate = self.tracker.update(steady_s, transfer_ohm, clipped)
        if estimate.reason is Reason.BELT_OFF:
            if state.worn_until_s is not None and not state.belt_was_off:
                state.belt_was_off = True
                self._journal.add(self.wear)  # has the state stored now, so that a restart remembers
        elif state.worn_until_s is not None and (
            state.belt_was_off or steady_s - state.worn_until_s >= BREAK_S
        ):
            self._question(time_s, estimate.voids)
            estimate = self.tracker.update(steady_s, transfer_ohm, clipped)
        elif estimate.reason is not Reason.SETTLING or state.worn_until_s is not None:
            state.worn_until_s = steady_s
        if estimate.voids:
            self._add_voids(time_s, estimate.voids)
        return estimate

    def enter(self, time_s: float, command: Enter | Correct) -> Entry:
        entry = self.state.diary.draft(self._journal, command, time_s, self.wear.started_s)
        if self.gives_volumes and (entry.kind == "volume" or entry.kind == "voided"):
            steady_s = self.state.timeline.steady_s(entry.time_s)
            mark = Mark(entry.id, steady_s, entry.kind, entry.ml or 0, entry.confirmed)
            if (known := self.state.diary.entries.get(entry.id)) and not known.withdrawn:
                for tracker in self._trackers_of(known):
                    if entry.withdrawn or tracker not in self._trackers_of(entry):
                        tracker.unmark(entry.id)
            verdicts = [] if entry.withdrawn else [tracker.mark(mark) for tracker in self._trackers_of(entry)]
            entry = entry.model_copy(update={"verdict": verdicts[0] if verdicts else None})
        entry = self.state.diary.keep(self._journal, entry)
        self._find_last_void()
        return entry

    def review_verdicts(self) -> None:
        """A mark that fitted nothing may fit once its void, or the signal, has been seen."""
        diary = self.state.diary
        for entry in diary.entries.values():
            if entry.verdict and (verdict := self._trackers_of(entry)[0].verdict(entry.id)) != entry.verdict:
                diary.keep(self._journal, entry.model_copy(update={"verdict": verdict}))
                self._find_last_void()

    def hours_without_void(self, time_s: float) -> float:
        steady_s = self.state.timeline.steady_s
        since_s = self.wear.started_s if self.wear.last_void_s is None else self.wear.last_void_s
        return (steady_s(time_s) - steady_s(since_s)) / 3600

    def confirm(self, time_s: float) -> None:
        """It is the same person."""
        state = self.state
        self.tracker, self._held = self._held or self.tracker, None
        voids, state.held_voids, state.breaks_s, state.diary.alarms = state.held_voids, [], [], {}
        self.amend(unconfirmed_since_s=None)
        self._journal.note(WearEvent, time_s, change="confirmed")
        self._add_voids(time_s, tuple(voids))

    def hand_over(self, successor: "Wearing") -> None:
        """It is someone else: what came since their wear's start is theirs."""
        successor.tracker = self.tracker
        successor.state.diary = self.state.diary.hand_over(self._journal, successor.wear.started_s)
        successor.state.timeline = self.state.timeline
        successor.state.worn_until_s = self.state.worn_until_s
        successor.state.belt_was_off = self.state.belt_was_off
        successor._find_last_void()
        self._find_last_void()

    def _question(self, time_s: float, voids: tuple[Void, ...]) -> None:
        state = self.state
        if self._held is None:
            self._held, state.held_voids = self.tracker, list(voids)
            self.amend(unconfirmed_since_s=time_s)
        self.tracker = Tracker(self._model)
        state.breaks_s.append(time_s)
        state.worn_until_s, state.belt_was_off = None, False
        self._journal.note(WearEvent, time_s, change="questioned")

    def _trackers_of(self, entry: Entry) -> list[Tracker]:
        """The fresh tracker knows nothing from before the break, not even by hearsay."""
        if self._held is None:
            return [self.tracker]
        return [self.tracker, self._held] if entry.time_s >= self.state.breaks_s[-1] else [self._held]

    def _add_voids(self, time_s: float, voids: tuple[Void, ...]) -> None:
        limit_ml = self.limits.residual_ml
        for void in voids if self.gives_volumes else ():
            start_s = self.state.timeline.utc_s(void.start_s)
            event, before = self.state.diary.add_void(self._journal, void, start_s)
            if event.residual_ml >= limit_ml and (before is None or before.residual_ml < limit_ml):
                cause = Cause("medium", f"High residual: over {limit_ml:g} mL was left after a void")
                self._panel.strike(time_s, AlarmKind.HIGH_RESIDUAL, cause)
        self._find_last_void()

    @property
    def gives_volumes(self) -> bool:
        return not self.wear.child or self._model.scene.covers_children

    def _find_last_void(self) -> None:
        stated = [] if self.state.stated_void_s is None else [self.state.stated_void_s]
        self.amend(last_void_s=max([*stated, *self.state.diary.void_times_s()], default=None))

    def _restored(self, snapshot: bytes) -> Tracker:
        try:
            return Tracker.restore(self._model, snapshot)
        except ValueError:
            # Another model: the diary, limits and alarms go on, and the volume starts cold.
            return Tracker(self._model)
