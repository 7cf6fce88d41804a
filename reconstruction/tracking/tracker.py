"""The tracker: frames and marks in, volumes and voids out. It has no clock and does no I/O.

frame → signal check → block → cutter → moments → memory (the network) → volume, voids, map
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from reconstruction.classifiers.fitted import Floats, logistic
from reconstruction.model import Model
from reconstruction.tracking import snapshot
from reconstruction.tracking.cutting import GAP_S, Cutter, Moment
from reconstruction.tracking.marks import SAME_VOID_S, Placing, describe_void, find_voids, place_marks
from reconstruction.tracking.memory import Entry, Memory
from reconstruction.tracking.moments import to_ml
from reconstruction.tracking.motion import Block
from reconstruction.tracking.network import Answer, BladderNetwork
from reconstruction.tracking.signal import SignalCheck
from reconstruction.tracking.values import Estimate, Mark, Reason, Verdict, Void, Volume

BLOCK_S = 4.0
THINK_EVERY_S = 30.0
"""A bladder fills by a mL or so in this time. Between answers the volume follows the fill rate."""
TOO_STRANGE = 2.5
NEWEST_SHARE = 0.3
"""Of the newest answer in what is shown. One minute's frames alone would make the reading jitter."""
ELECTRODE_OFF_WIDENING = 1.3
REVISE_ML = 5.0
SURELY_EMPTIED_ML = 100.0


class _Shown(NamedTuple):
    answer: Answer
    time_s: float

    def toward(self, newer: "_Shown") -> "_Shown":
        outputs = self.answer.outputs + NEWEST_SHARE * (newer.answer.outputs - self.answer.outputs)
        return _Shown(Answer(outputs), self.time_s + NEWEST_SHARE * (newer.time_s - self.time_s))

    def volume(self, time_s: float, widening: float) -> Volume:
        root, below, above = self.answer.roots
        rate = self.answer.fill_ml_per_min
        since_ml = rate * (time_s - self.time_s) / 60
        roots = root, root - widening * below, root + widening * above
        ml, low_ml, high_ml = (to_ml(each) + since_ml for each in roots)
        return Volume(ml, max(low_ml - 1, 0), high_ml, rate)


class Tracker:
    """One wear's volume. A new tracker is a cold start."""

    def __init__(self, model: Model) -> None:
        if not isinstance(model.features, BladderNetwork):
            raise ValueError(
                f"scene {model.scene.name!r} has no person in it, so there is no volume to track"
            )
        self._model, self._network = model, model.features
        self._signal = SignalCheck(self._network)
        self._cutter = Cutter(self._network.floats)
        self._memory = Memory(self._network)
        self._marks: dict[str, Mark] = {}
        self._placings: dict[str, Placing] = {}
        self._published: dict[float, Void] = {}
        self._news: dict[float, Void] = {}
        self._is_withholding = False

        self._frames: list[Floats] = []
        self._block_began_s = self._last_frame_s = -np.inf
        self._strangeness = 0.0
        self._doubt: Reason | None = Reason.SETTLING
        self._present: Entry | None = None
        self._shown: _Shown | None = None
        self._has_volume = False
        self._map: Floats | None = None

    def update(
        self, time_s: float, transfer_ohm: Floats, clipped: NDArray[np.bool_] | None = None
    ) -> Estimate:
        signal = self._signal.check(time_s, transfer_ohm, clipped)
        if signal.reason is None:
            self._collect(time_s, signal.coordinates)
        elif self._is_withholding:
            self._announce(can_wait=False)
        reason, volume = signal.reason or self._doubt, None
        if reason is None:
            shown = self._think()
            widening = max(self._strangeness, 1) * (ELECTRODE_OFF_WIDENING if signal.electrodes_off else 1)
            reason = shown.answer.doubt
            volume = None if reason else shown.volume(time_s, widening)
        self._has_volume = volume is not None
        voids, self._news = tuple(self._news.values()), {}
        return Estimate(volume, reason, signal.contact_ohm, signal.electrodes_off, voids)

    def probability(self) -> Floats | None:
        """The map for the last frame, or None if it had no volume. Its part above 0.5 is that volume."""
        if not self._has_volume:
            return None
        answer = self._think().answer
        if self._map is None:
            log_odds = self._model.classifier.log_odds(answer.field(self._network.axes_mm))
            inside = np.clip(round(1000 * answer.volume_ml / self._model.grid.sizes[0]), 1, len(log_odds) - 1)
            edge = np.partition(log_odds, [-inside - 1, -inside])[[-inside - 1, -inside]].mean()
            self._map = logistic(log_odds - edge)
        return self._map

    def mark(self, mark: Mark) -> Verdict:
        """Take a mark, which may lie in the past. One with a known id replaces the old."""
        self._marks[mark.id] = mark
        self._placings.pop(mark.id, None)
        self._remember(self._cutter.cut_now() if self._doubt is None else [])
        return self.verdict(mark.id)

    def unmark(self, mark_id: str) -> None:
        self._marks.pop(mark_id, None)
        self._placings.pop(mark_id, None)
        self._remember([])

    def verdict(self, mark_id: str) -> Verdict:
        """It can change: a mark may be entered before its void has been recognised."""
        return self._placings[mark_id].verdict if mark_id in self._placings else Verdict.NO_SIGNAL

    def snapshot(self) -> bytes:
        """All that `restore` needs to go on with this wear."""
        # With the present as its last moment, a restart's gap is no longer than it really was.
        entries, present = self._memory.entries, self._present
        if present and not (present.moment.jump_s or present.is_void or present in entries[-1:]):
            entries = [*entries, present]
        return snapshot.pack(
            self._network, snapshot.Wear(entries, self._marks, self._placings, self._published)
        )

    @classmethod
    def restore(cls, model: Model, stored: bytes) -> Self:
        """Go on from a snapshot, with this or any other model of the same pattern of injections."""
        tracker = cls(model)
        wear = snapshot.unpack(tracker._network, stored)
        tracker._memory.entries, tracker._marks, tracker._placings, tracker._published = wear
        if wear.entries:
            tracker._cutter = Cutter(tracker._network.floats, wear.entries[-1].moment.time_s)
        return tracker

    def _collect(self, time_s: float, coordinates: Floats) -> None:
        if time_s - self._last_frame_s > GAP_S:
            self._frames, self._block_began_s, self._doubt = [], time_s, Reason.SETTLING
        self._last_frame_s = time_s
        self._frames.append(coordinates)
        count = len(self._frames)
        # Two frames show the noise, and that is enough for a wear's first reading.
        is_first = count == 2 and self._cutter.is_new
        if time_s - self._block_began_s < BLOCK_S - 0.01 and not is_first:
            return
        block = Block(time_s, np.add.reduce(self._frames) / count, self._signal.noise_ohm / count**0.5)
        self._frames, self._block_began_s = [], time_s
        self._strangeness = self._network.strangeness(block.frame)
        if self._strangeness > TOO_STRANGE:
            self._doubt = Reason.UNFAMILIAR
            return

        if moments := self._cutter.add(block):
            self._remember(moments)
        elif self._is_withholding:
            self._announce()
        was_doubtful, self._doubt = self._doubt, Reason.MOVEMENT if self._cutter.is_moving else None
        stale = self._present and time_s - self._present.moment.time_s >= THINK_EVERY_S
        if stale or was_doubtful or self._cutter.is_jumping:
            self._present = None

    def _think(self) -> _Shown:
        """The network is asked only once `_present` has been dropped as out of date."""
        if self._present and self._shown:
            return self._shown
        moment, entries = self._cutter.present(), self._memory.entries
        just_cut = entries and entries[-1].moment.time_s == moment.time_s
        present = entries[-1] if just_cut else self._memory.preview(moment)
        if present.is_void and not moment.jump_s and not just_cut:
            self._remember(self._cutter.cut_now())  # an emptying too gentle for the cutter
        shown = _Shown(present.answer, present.moment.time_s)
        if self._shown and not moment.jump_s:
            shown = self._shown.toward(shown)
        self._present, self._shown, self._map = present, shown, None
        return shown

    def _remember(self, moments: list[Moment]) -> None:
        for moment in moments:
            self._memory.remember(moment)
        self._present = self._shown = None
        # A mark that bears on a settled moment stays as it was taken.
        self._marks = {
            mark.id: mark
            for mark in self._marks.values()
            if mark.id not in self._placings or self._placings[mark.id].reaches_s > self._memory.settled_s
        }
        waiting_since_s = np.inf if self._cutter.jump_began_s is None else self._cutter.jump_began_s
        self._placings |= place_marks(self._memory, self._marks.values(), waiting_since_s)
        self._announce()

    def _announce(self, can_wait: bool = True) -> None:
        entries = self._memory.entries
        found = (parts for parts in find_voids(entries) if parts.start_s > self._memory.settled_s)
        voids = [describe_void(entries, parts) for parts in found]
        self._is_withholding = can_wait and bool(voids) and self._may_go_on(voids[-1])
        voids = voids[:-1] if self._is_withholding else voids
        self._news |= {
            void.start_s: void for void in voids if _differs(void, self._published.get(void.start_s))
        }
        self._published = {
            void.start_s: self._news.get(void.start_s) or self._published[void.start_s] for void in voids
        }

    def _may_go_on(self, void: Void) -> bool:
        """A slow drainage seems to pause, and what it has left by then must not pass for a residual."""
        if (
            void.start_s in self._published
            or void.measured_ml is not None
            or void.residual_ml < SURELY_EMPTIED_ML
        ):
            return False
        jumped_s = self._cutter.jump_began_s
        quiet_until_s = self._last_frame_s if jumped_s is None else jumped_s
        return quiet_until_s - (void.start_s + void.duration_s) < SAME_VOID_S


def _differs(void: Void, published: Void | None) -> bool:
    if published is None or (void.measured_ml, void.duration_s) != (
        published.measured_ml,
        published.duration_s,
    ):
        return True
    return (
        max(abs(void.voided_ml - published.voided_ml), abs(void.residual_ml - published.residual_ml))
        > REVISE_ML
    )
