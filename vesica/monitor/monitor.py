"""The monitor of one bed: frames, commands and ticks go in; readings, events and alarms come out."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, ValidationError

from acquisition.frame import Frame
from reconstruction.model import Model
from reconstruction.tracking.tracker import Tracker
from reconstruction.tracking.values import Estimate, Reason
from vesica.messages import commands
from vesica.messages.base import Limits, explain
from vesica.messages.commands import Command, Reply, StartWear
from vesica.messages.events import AlarmEvent, Entry, WearEvent
from vesica.messages.state import AlarmKind, Reading, Unmonitored, Wear
from vesica.monitor import causes
from vesica.monitor.alarms import Cause, Panel, PanelState
from vesica.monitor.causes import Equipment
from vesica.monitor.diary import AHEAD_S
from vesica.monitor.journal import Journal, Output, make_id
from vesica.monitor.wearing import Wearing, WearState

REVIEW_S = 1.0  # alarms wait for ten seconds or so, and need no closer look than this
LINK_DELAY_S = 3.0
UNWATCHED_S = 120.0  # between wears, long enough for the belt to have gone to someone else unseen


class Snapshot(BaseModel):
    """What a restart continues from."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64", defer_build=True)

    version: Literal[1] = 1
    panel: PanelState
    wearing: WearState | None = None
    standing_by: bool = False
    belt_left: bool = True
    last_frame_s: float | None = None


class Monitor:
    """Each method takes its time, and returns all that follows from it."""

    def __init__(
        self,
        model: Model,
        bed: str,
        snapshot: str | None = None,
        reference_ohm: NDArray[np.float32] | None = None,
    ) -> None:
        saved = Snapshot.model_validate_json(snapshot) if snapshot else Snapshot(panel=PanelState())
        self.model = model
        self.journal = Journal(bed)
        self._has_person = model.scene.has_person
        self.panel = Panel(self.journal, saved.panel)
        self.wearing: Wearing | None = None
        self._reference_ohm = reference_ohm
        self._standing_by = saved.standing_by  # staff ended the wear, so silence is expected
        self._belt_left = saved.belt_left  # so the next body under it starts a wear
        self._last_frame_s = saved.last_frame_s
        self._equipment = Equipment()
        self._serial = ""
        self._frame: Frame | None = None
        self._reading: Reading | None = None
        self._reviewed_s = -math.inf
        if saved.wearing and self._has_person:
            self._wear(saved.wearing)
            self._serial, self.journal.simulated = saved.wearing.wear.serial, saved.wearing.wear.simulated

    @property
    def wear(self) -> Wear | None:
        return self.wearing.wear if self.wearing else None

    @property
    def asking(self) -> bool:
        """Whether it waits to be told if this is the same person."""
        return self.wearing is not None and bool(self.wearing.state.breaks_s)

    def snapshot(self) -> str:
        return Snapshot(
            panel=self.panel.state,
            wearing=self.wearing.save() if self.wearing else None,
            standing_by=self._standing_by,
            belt_left=self._belt_left,
            last_frame_s=self._last_frame_s,
        ).model_dump_json()

    def connected(self, time_s: float, serial: str, simulated: bool) -> list[Output]:
        """A wear is bound to its scanner, so another one ends it."""
        if self.wearing and self.wearing.wear.serial not in ("", serial):
            self._end_wear(time_s, time_s)
            self._belt_left = True
        self._serial, self.journal.simulated = serial, simulated
        self.panel.touch()
        if self.wearing:
            self.wearing.amend(serial=serial, simulated=simulated)
        return self._finish(time_s)

    def frame(self, frame: Frame) -> list[Output]:
        time_s = frame.time_s
        if self._last_frame_s is not None and time_s - self._last_frame_s >= UNWATCHED_S:
            self._belt_left = True
        self._frame, self._last_frame_s = frame, time_s
        if self._equipment.scanner_problem:
            self._equipment = replace(self._equipment, scanner_problem=None)
        if self._has_person:
            self._read(time_s, self._estimate(frame))
        elif self._reference_ohm is None:
            self._reference_ohm = frame.transfer_ohm
        if time_s - self._reviewed_s >= REVIEW_S:
            self._review(time_s)
        return self._finish(time_s)

    def probability(self) -> NDArray[np.float32] | None:
        """The map of the last frame, made only when asked for. None without a trustworthy signal."""
        if self._frame and self._reference_ohm is not None and not self._has_person:
            return self.model.map(self._reference_ohm, self._frame.transfer_ohm)
        if self.wearing and self._reading and self._reading.reason is None:
            return self.wearing.tracker.probability()
        return None

    def tick(self, time_s: float, equipment: Equipment) -> list[Output]:
        """Time passes with or without frames. Without a scanner, each tick gives an empty reading."""
        self._equipment = equipment
        if equipment.scanner_problem and self._has_person:
            self._reading = self.journal.make(Reading, time_s, reason=Unmonitored.NO_SCANNER)
            self.journal.add(self._reading)
        self._review(time_s)
        return self._finish(time_s)

    def clock_stepped(self, time_s: float, by_s: float) -> list[Output]:
        """The clock was set forward, and now reads `time_s`."""
        if self.wearing:
            self.wearing.state.timeline.steps.append((time_s, by_s))
            self.journal.add(self.wearing.wear)
        return self._finish(time_s)

    def command(self, time_s: float, command: Command) -> tuple[Reply, list[Output]]:
        try:
            entry = self._obey(time_s, command)
        except ValueError as error:
            reason = explain(error) if isinstance(error, ValidationError) else str(error)
            reply = self.journal.make(Reply, time_s, id=command.id, ok=False, error=reason)
        else:
            details = {"entry": entry.id, "verdict": entry.verdict} if entry else {}
            reply = self.journal.make(Reply, time_s, id=command.id, ok=True, **details)
            self._review(time_s)
        return reply, self._finish(time_s)

    def _obey(self, time_s: float, command: Command) -> Entry | None:
        if command.wear not in (None, self.journal.wear):
            raise ValueError(f"wear {command.wear} is not the present one, so nothing was done")
        match command, self.wearing:
            case commands.Acknowledge(alarm=alarm), _:
                self.panel.acknowledge(time_s, alarm)
            case commands.Pause(minutes=minutes), _:
                self.panel.pause(time_s, 60 * minutes)
            case commands.DeleteWear(delete=wear), _:
                if wear == self.journal.wear:
                    raise ValueError("the present wear cannot be deleted; end it first")
                self.journal.note(WearEvent, time_s, wear=wear, change="deleted")
            case _ if not self._has_person:
                raise ValueError(f"scene {self.model.scene.name} has no person, so it has no wears")
            case StartWear(last_void_s=last_void_s) as start, _:
                if last_void_s is not None and not time_s - 7 * 86400 <= last_void_s <= time_s + AHEAD_S:
                    raise ValueError("last_void_s must lie in the last seven days, in UTC seconds")
                boundary_s = self._boundary_s(time_s)
                self._end_wear(time_s, boundary_s)
                self._start_wear(boundary_s, start)
            case _, None:
                raise ValueError("there is no wear; start one first")
            case commands.EndWear(), _:
                self._belt_left = self.wearing.state.belt_was_off or self.wearing.state.worn_until_s is None
                self._end_wear(time_s, self._boundary_s(time_s))
                self._standing_by = True
            case commands.SetLimits(), Wearing() as wearing:
                changes = command.model_dump(include=set(Limits.model_fields), exclude_none=True)
                wearing.amend(limits=Limits(**dict(wearing.wear.limits) | changes))
                self.journal.note(WearEvent, time_s, change="limits_set", limits=wearing.wear.limits)
            case commands.ConfirmPerson(same=same), Wearing() as wearing:
                if not self.asking:
                    raise ValueError("the monitor is not asking who wears the belt")
                if same:
                    wearing.confirm(time_s)
                else:
                    self._change_person(time_s, wearing)
            case commands.Enter() | commands.Correct() as entry, Wearing() as wearing:
                return wearing.enter(time_s, entry)
        return None

    def _estimate(self, frame: Frame) -> Estimate:
        transfer_ohm = frame.transfer_ohm
        if self.wearing is None:
            estimate = self._idle_tracker.update(frame.time_s, transfer_ohm, frame.clipped)
            if estimate.reason is Reason.BELT_OFF:
                self._belt_left = True
            if estimate.reason is Reason.BELT_OFF or not self._belt_left:
                return estimate
        wearing = self.wearing or self._start_wear(frame.time_s)
        return wearing.update(frame.time_s, transfer_ohm, frame.clipped)

    @cached_property
    def _idle_tracker(self) -> Tracker:
        """Between wears it watches the contacts. Nothing that it learns is used."""
        return Tracker(self.model)

    def _read(self, time_s: float, estimate: Estimate) -> None:
        volume = estimate.volume
        if self.wearing is None:
            fields: dict[str, object] = {
                "reason": Unmonitored.NO_WEAR if self._standing_by else estimate.reason
            }
        elif not self.wearing.gives_volumes:
            fields = {"reason": Unmonitored.CHILD}
        elif volume is None:
            fields = {"reason": estimate.reason}
        else:
            time_to_limit_s = volume.time_to_s(self.wearing.limits.full_ml)
            fields = {
                "volume_ml": _tenths(volume.ml),
                "low_ml": _tenths(volume.low_ml),
                "high_ml": _tenths(volume.high_ml),
                "fill_ml_per_min": round(100 * volume.fill_ml_per_min) / 100,
                "time_to_limit_s": None if time_to_limit_s is None else round(time_to_limit_s),
            }
        self._reading = self.journal.make(
            Reading,
            time_s,
            contact_ohm=_whole_ohms(estimate.contact_ohm),
            electrodes_off=estimate.electrodes_off,
            **fields,
        )
        self.journal.add(self._reading)

    def _review(self, time_s: float) -> None:
        self._reviewed_s = time_s
        lasting, reading, wearing = self.panel.lasting(), self._reading, self.wearing
        found, unknown = causes.of_equipment(self._equipment, lasting), []
        if self._standing_by:
            found.pop(AlarmKind.NO_SCANNER, None)
        elif reading:
            found |= causes.of_signal(reading, lasting)
        if wearing:
            wearing.review_verdicts()
            limits = wearing.limits
            if reading and reading.volume_ml is not None and reading.high_ml is not None:
                found |= causes.of_volume(reading.volume_ml, reading.high_ml, limits, lasting)
            else:
                unknown = [AlarmKind.FILLING, AlarmKind.FULL]
            if (
                not wearing.wear.indwelling_catheter
                and wearing.hours_without_void(time_s) >= limits.no_void_h
            ):
                found[AlarmKind.NO_VOID] = Cause("medium", f"No void seen for over {limits.no_void_h:g} h")
            if self.asking:
                found[AlarmKind.CONFIRM_PERSON] = Cause("low", "Is this still the same person?")
        self.panel.update(time_s, found, unknown)

    def _boundary_s(self, time_s: float) -> float:
        """Where wears meet. A frame that is still on its way must fall on the later side."""
        if self._frame and time_s - self._frame.time_s < LINK_DELAY_S:
            return self._frame.time_s + 1e-4
        return time_s

    def _start_wear(self, started_s: float, details: StartWear | None = None) -> Wearing:
        wear = Wear(
            id=make_id(self.journal.bed, self._serial, started_s, details and details.id),
            serial=self._serial,
            simulated=self.journal.simulated,
            started_s=started_s,
            **details.model_dump(include=set(Wear.model_fields) - {"id"}) if details else {},
        )
        wearing = self._wear(WearState(wear, stated_void_s=wear.last_void_s))
        self._standing_by, self._reading = False, None
        self.__dict__.pop("_idle_tracker", None)
        self.journal.add(wear)
        self.journal.note(WearEvent, started_s, change="started", limits=wear.limits)
        self.panel.touch()
        return wearing

    def _wear(self, state: WearState) -> Wearing:
        self.journal.wear = state.wear.id
        self.wearing = Wearing(state, self.model, self.journal, self.panel)
        return self.wearing

    def _end_wear(self, time_s: float, ended_s: float, alarms_before_s: float = math.inf) -> None:
        if self.wearing:
            self.panel.leave_person(time_s, alarms_before_s)
            self.wearing.amend(ended_s=ended_s)
            self.journal.note(WearEvent, ended_s, change="ended")
            self.wearing = self.journal.wear = self._reading = None

    def _change_person(self, time_s: float, wearing: Wearing) -> None:
        """If the belt came back more than once, the time between is nobody's: it gets a wear of its own."""
        breaks_s = wearing.state.breaks_s
        wearing.amend(unconfirmed_since_s=None)
        for since_s in sorted({breaks_s[0], breaks_s[-1]}):
            self._end_wear(time_s, since_s, alarms_before_s=since_s)
            wearing.hand_over(successor := self._start_wear(since_s))
            wearing = successor

    def _finish(self, time_s: float) -> list[Output]:
        self.panel.announce(time_s)
        outputs = self.journal.take()
        if self.wearing and self.asking:
            doubtful = [o for o in outputs if isinstance(o, AlarmEvent)]
            self.wearing.state.diary.alarms |= {event.id: event for event in doubtful}
        return outputs


def _tenths(ml: float) -> float:
    return round(10 * ml) / 10  # several times quicker than round(ml, 1)


def _whole_ohms(contact_ohm: tuple[float, ...]) -> tuple[int | None, ...]:
    if sum(contact_ohm) < 1e9:
        return tuple(map(round, contact_ohm))
    return tuple(round(ohm) if ohm < 1e9 else None for ohm in contact_ohm)
