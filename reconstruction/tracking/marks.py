"""Voids, and where in a wear each of the staff's marks belongs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reconstruction.tracking.memory import Entry, Memory
from reconstruction.tracking.moments import to_root
from reconstruction.tracking.values import Mark, Verdict, Void

SAME_VOID_S = 120.0
"""Emptying that pauses for less than this is one void."""
UNSEEN_VOID_S = 90.0
CLOCK_SLACK_S = 120.0
"""Staff type whole minutes, so a mark may be timed a little before its void."""
NEAR_S = 600.0
CONFIRMED_REACH_S = 3600.0
LONG_S = 120.0
GAP_HIDES_VOID_S = 900.0
"""After so long without frames, a measured void may be one that nobody saw, and not the last one seen."""


class Placing(NamedTuple):
    verdict: Verdict
    reaches_s: float
    """The earliest time that the mark bears on."""


@dataclass(frozen=True)
class Parts:
    """One void: the entries that it spans, with its start and end."""

    indices: list[int]
    start_s: float
    end_s: float


def find_voids(entries: Sequence[Entry]) -> list[Parts]:
    voids: list[Parts] = []
    for index, entry in enumerate(entries):
        if entry.is_void and not entry.answer.doubt:
            time_s = entry.moment.time_s
            start_s, end_s = entry.moment.jump_s or (time_s - UNSEEN_VOID_S, time_s)
            earlier = (
                voids.pop()
                if voids and start_s - voids[-1].end_s < SAME_VOID_S
                else Parts([], start_s, end_s)
            )
            voids.append(Parts([*earlier.indices, index], earlier.start_s, end_s))
    return voids


def describe_void(entries: Sequence[Entry], void: Parts) -> Void:
    parts = [entries[index] for index in void.indices]
    measured_ml = float(np.sum([part.voided_ml for part in parts]))
    return Void(
        start_s=void.start_s,
        duration_s=void.end_s - void.start_s,
        voided_ml=round(sum(part.unmarked.voided_ml for part in parts), 1),
        residual_ml=round(parts[-1].answer.volume_ml, 1),
        measured_ml=round(measured_ml, 1) if np.isfinite(measured_ml) else None,
    )


def place_marks(memory: Memory, marks: Iterable[Mark], waiting_since_s: float) -> dict[str, Placing]:
    """Give the memory every mark that fits, oldest first, as each changes what the next is checked against.

    A mark after `waiting_since_s` may belong to a jump that is still under way, and has to wait for it.
    """
    values = np.full((len(memory.entries), 2), np.nan)
    placings = {}
    for mark in sorted(marks, key=lambda mark: mark.time_s):
        column, entries = int(mark.kind == "voided"), memory.entries
        shares: dict[int, float] = {}
        verdict = Verdict.NO_VOID if column else Verdict.NO_SIGNAL
        if entries and mark.time_s < waiting_since_s:
            taken = np.isfinite(values[:, 1]) | (np.arange(len(entries)) < memory.settled_count)
            shares, plausible = _void_for(mark, entries, taken) if column else _moment_for(mark, entries)
            if shares:
                verdict = Verdict.USED if plausible or mark.confirmed else Verdict.IMPLAUSIBLE
            elif column and mark.confirmed:
                shares = _unseen_void_for(mark, entries, taken)
        shares = {} if verdict is Verdict.IMPLAUSIBLE else shares
        placings[mark.id] = Placing(verdict, min([mark.time_s, *(entries[i].moment.time_s for i in shares)]))
        for index, ml in shares.items():
            values[index, column] = ml
            held = [entries[index].known_ml, entries[index].voided_ml]
            held[column] = ml
            memory.apply_marks(index, *held)
    for index, (known_ml, voided_ml) in enumerate(values.tolist()):
        memory.apply_marks(index, known_ml, voided_ml)
    return placings


def _moment_for(mark: Mark, entries: Sequence[Entry]) -> tuple[dict[int, float], bool]:
    """The nearest moment with no void between, and the volume then."""
    voids = find_voids(entries)
    # Within a long drainage, or a gap that hides a void, the bladder may have held anything.
    if any(void.start_s < mark.time_s < void.end_s and void.end_s - void.start_s > LONG_S for void in voids):
        return {}, False
    since_s = max((void.start_s for void in voids if void.start_s < mark.time_s), default=-np.inf)
    until_s = min((void.start_s for void in voids if void.start_s >= mark.time_s), default=np.inf)
    times_s = np.array([entry.moment.time_s for entry in entries])
    distance_s = np.where((since_s < times_s) & (times_s <= until_s), np.abs(times_s - mark.time_s), np.inf)
    index = int(distance_s.argmin())
    if distance_s[index] > NEAR_S:
        return {}, False
    expected = entries[index].unmarked
    ml = max(mark.ml + expected.fill_ml_per_min * float(times_s[index] - mark.time_s) / 60, 0)
    root, below, above = expected.roots
    marked_root = float(to_root(np.asarray(ml)))
    return {index: ml}, root - 2 * below - 0.5 < marked_root < root + 2 * above + 0.5


def _void_for(
    mark: Mark, entries: Sequence[Entry], taken: NDArray[np.bool_]
) -> tuple[dict[int, float], bool]:
    """The last void before the mark, with each of its parts' share, and whether the volume is plausible."""
    void = _last_void(mark, entries)
    if void is None or taken[void.indices[0]]:
        return {}, False
    jumps_s = (entry.moment.jump_s for entry in entries[void.indices[-1] + 1 :] if entry.moment.jump_s)
    if any(began_s < mark.time_s and ended_s - began_s > GAP_HIDES_VOID_S for began_s, ended_s in jumps_s):
        return {}, False
    estimates = {index: entries[index].unmarked.voided_ml + 1 for index in void.indices}
    total_ml = sum(estimates.values())
    less, more = sorted((mark.ml, total_ml))
    plausible = more < 1.7 * less + 50
    if mark.confirmed and not plausible and mark.time_s - void.end_s > CONFIRMED_REACH_S:
        return {}, False
    return {index: mark.ml * ml / total_ml for index, ml in estimates.items()}, plausible


def _unseen_void_for(mark: Mark, entries: Sequence[Entry], taken: NDArray[np.bool_]) -> dict[int, float]:
    """Staff vouch for a void that the monitor did not see. It goes where one is likeliest."""
    void = _last_void(mark, entries)
    near = [
        index
        for index in range(void.indices[-1] + 1 if void else 1, len(entries))
        if not taken[index]
        and entries[index - 1].moment.time_s < mark.time_s
        and entries[index].moment.time_s > mark.time_s - CONFIRMED_REACH_S
    ]
    return {max(near, key=lambda index: entries[index].unmarked.void_log_odds): mark.ml} if near else {}


def _last_void(mark: Mark, entries: Sequence[Entry]) -> Parts | None:
    before = [void for void in find_voids(entries) if void.start_s < mark.time_s + CLOCK_SLACK_S]
    return before[-1] if before else None
