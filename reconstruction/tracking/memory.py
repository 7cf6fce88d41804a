"""A wear's moments with the network's state after each, so that a late mark can go where it belongs."""

import math
from dataclasses import dataclass, replace

import numpy as np

from reconstruction.classifiers.fitted import Floats
from reconstruction.tracking.cutting import Moment
from reconstruction.tracking.moments import Moments
from reconstruction.tracking.network import Answer, BladderNetwork

KEPT_MOMENTS = 240
"""About two days. The state carries what came before, but no mark can reach back further."""
REPLACED_BELT = 0.2
"""A change, other than emptying, of this share of the frame: nothing learned of the old place holds."""
SMALLEST_VOID_ML = 25.0


@dataclass(frozen=True, eq=False)
class Entry:
    moment: Moment
    answer: Answer
    unmarked: Answer
    """The answer without this moment's own marks, which is what those are checked against."""
    state: Floats
    filling: Floats
    filling_s: float
    is_void: bool
    """Whether the monitor saw one. A void that only staff vouch for lasts no longer than their mark."""
    known_ml: float = np.nan
    voided_ml: float = np.nan


class Memory:
    def __init__(self, network: BladderNetwork) -> None:
        self._network = network
        self.entries: list[Entry] = []

    @property
    def settled_count(self) -> int:
        """Of the oldest entries, which stand for all that went before and take no more marks."""
        return 2 * (len(self.entries) >= KEPT_MOMENTS)

    @property
    def settled_s(self) -> float:
        return self.entries[self.settled_count - 1].moment.time_s if self.settled_count else -math.inf

    def preview(self, moment: Moment) -> Entry:
        """What `remember` would add."""
        return self._follow(self.entries[-1] if self.entries else None, moment)

    def remember(self, moment: Moment) -> None:
        self.entries = [*self.entries[1 - KEPT_MOMENTS :], self.preview(moment)]

    def apply_marks(self, index: int, known_ml: float, voided_ml: float) -> None:
        """Set one moment's marks, NaN for none, and think again from there."""
        entry = self.entries[index]
        same = _same(entry.known_ml, known_ml) and _same(entry.voided_ml, voided_ml)
        if index >= self.settled_count and not same:
            self.entries[index] = replace(entry, known_ml=known_ml, voided_ml=voided_ml)
            self.rethink(index)

    def rethink(self, start: int, stop: int | None = None) -> None:
        """Work out the entries again from `start`. What was a void stays one: it has been published."""
        for index in range(start, stop or len(self.entries)):
            old = self.entries[index]
            new = self._follow(
                self.entries[index - 1] if index else None, old.moment, old.known_ml, old.voided_ml
            )
            self.entries[index] = replace(new, is_void=old.is_void)

    def _follow(
        self, last: Entry | None, moment: Moment, known_ml: float = np.nan, voided_ml: float = np.nan
    ) -> Entry:
        nothing = np.zeros_like(moment.frame)
        if last is None or self._belt_was_replaced(last, moment):
            last, state = None, self._network.blank_state
            inputs = Moments.one(moment.frame, nothing, nothing, moment.noise)
        else:
            state, change, jump = last.state, moment.frame - last.moment.frame, moment.jump_s is not None
            began_s, ended_s = moment.jump_s or (last.moment.time_s, moment.time_s)
            step_s = max(ended_s - began_s, 1)
            emptied = last.is_void or math.isfinite(last.voided_ml)
            filling = (nothing if emptied else last.filling) + (nothing if jump else change)
            filling_s = (0 if emptied else last.filling_s) + step_s
            inputs = Moments.one(moment.frame, change, filling, moment.noise, step_s, filling_s, jump)

        answer, after = unmarked, _ = self._network.step(inputs, state)
        if np.isfinite(known_ml) or np.isfinite(voided_ml):
            marked = inputs._replace(known_ml=np.asarray(known_ml), voided_ml=np.asarray(voided_ml))
            answer, after = self._network.step(marked, state)
        # Without a jump the network is asked every few seconds, so it has many chances to be wrong.
        is_void = last is not None and unmarked.void_log_odds > (0 if moment.jump_s else 3)
        is_void &= unmarked.voided_ml >= SMALLEST_VOID_ML
        filling_s = float(inputs.filling_s)
        return Entry(moment, answer, unmarked, after, inputs.filling, filling_s, is_void, known_ml, voided_ml)

    def _belt_was_replaced(self, last: Entry, moment: Moment) -> bool:
        if moment.jump_s is None:
            return False
        change, emptying = moment.frame - last.moment.frame, self._network.floats["emptying"]
        other = change @ change - np.square(emptying @ change).max()
        return last.answer.doubt is not None or bool(other > REPLACED_BELT**2 * (moment.frame @ moment.frame))


def _same(old_ml: float, new_ml: float) -> bool:
    return abs(old_ml - new_ml) < 0.01 or (math.isnan(old_ml) and math.isnan(new_ml))
