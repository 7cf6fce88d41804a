"""Voids, and where in a wear each of the staff's marks belongs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from reconstruction.tracking.memory import Entry, Memory
from reconstruction.tracking.values import Mark, Verdict, Void

SAME_VOID_S = 120.0
"""Emptying that pauses for less than this is one void."""
UNSEEN_VOID_S = 90.0
CLOCK_SLACK_S = 120.0
"""Staff type whole minutes, so a mark may be timed a little before its void."""
NEAR_S = 600.0
CONFIRMED_REACH_S = 3600.0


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


def place_marks(memory: Memory, marks: Iterable[Mark], waiting_since_s: float) -> dict[str, Verdict]:
    """Give the memory every mark that fits, oldest first, as each changes what the next is checked against.

    A mark after `waiting_since_s` may belong to a jump that is still under way, and has to wait for it.
    """
    values = np.full((len(memory.entries), 2), np.nan)
    verdicts = {}
    for mark in sorted(marks, key=lambda mark: mark.time_s):
        column = int(mark.kind == "voided")
        shares: dict[int, float] = {}
        plausible = False
        if memory.entries and mark.time_s < waiting_since_s:
            taken = np.isfinite(values[:, 1]).tolist()
            shares, plausible = (
                _void_for(mark, memory.entries, taken) if column else _moment_for(mark, memory.entries)
            )
        if not shares:
            verdicts[mark.id] = Verdict.NO_VOID if column else Verdict.NO_SIGNAL
        elif plausible or mark.confirmed:
            verdicts[mark.id] = Verdict.USED
            for index, ml in shares.items():
                values[index, column] = ml
                held = [memory.entries[index].known_ml, memory.entries[index].voided_ml]
                held[column] = ml
                memory.apply_marks(index, *held)
        else:
            verdicts[mark.id] = Verdict.IMPLAUSIBLE
    for index, (known_ml, voided_ml) in enumerate(values.tolist()):
        memory.apply_marks(index, known_ml, voided_ml)
    return verdicts


def _moment_for(mark: Mark, entries: Sequence[Entry]) -> tuple[dict[int, float], bool]:
    """The nearest moment with no void between, and the volume then."""
    voids = find_voids(entries)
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
    return {index: ml}, root - 2 * below - 0.5 < (ml / 100) ** 0.5 < root + 2 * above + 0.5


def _void_for(mark: Mark, entries: Sequence[Entry], taken: list[bool]) -> tuple[dict[int, float], bool]:
    """The last void before the mark, unless another mark has it, and each of its parts' share."""
    before = [void for void in find_voids(entries) if void.start_s < mark.time_s + CLOCK_SLACK_S]
    shares, plausible = {}, False
    if before and not taken[before[-1].indices[0]]:
        estimates = {index: entries[index].unmarked.voided_ml + 1 for index in before[-1].indices}
        total_ml = sum(estimates.values())
        shares = {index: mark.ml * ml / total_ml for index, ml in estimates.items()}
        less, more = sorted((mark.ml, total_ml))
        plausible = more < 2.5 * less + 60
    if mark.confirmed and not (shares and (plausible or mark.time_s - before[-1].end_s < CONFIRMED_REACH_S)):
        # Staff saw a void that the monitor did not: it goes where one is likeliest.
        first = before[-1].indices[-1] + 1 if before else 1
        since_s, until_s = mark.time_s - CONFIRMED_REACH_S, mark.time_s + CLOCK_SLACK_S
        near = [i for i in range(first, len(entries)) if since_s < entries[i].moment.time_s < until_s]
        if near:
            return {max(near, key=lambda i: entries[i].unmarked.void_log_odds): mark.ml}, True
    return shares, plausible
