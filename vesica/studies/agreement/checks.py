"""Checks, which are volumes measured another way, each paired with what the monitor read at the time."""

import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from acquisition.recording import StoredReading
from acquisition.tables import is_date_or_time
from vesica.history import History
from vesica.messages.state import Reading
from vesica.studies.cohort import Cohort, Wearer, is_recording
from vesica.studies.spreadsheets import Names, open_table, required_column

MAX_CHECK_ML = 5000
FRESH_S = 60  # an ultrasound probe needs the belt out of the way, so the last reading is a little earlier


class Pair(NamedTuple):
    """The reading and its interval are NaN where there was none."""

    person: str
    recording: str
    time_s: float
    check_ml: float
    volume_ml: float
    low_ml: float
    high_ml: float
    limit_ml: float
    no_reading: str
    simulated: bool


def add_checks(cohort: Cohort, path: Path) -> None:
    table, rows = open_table(path)
    if (time_at := table.time_column("time", "datetime", "timestamp")) is None:
        time_at = required_column(table, "time", "date")
    ml_at = required_column(table, "ml", "volume_ml", "check_ml", "reference_ml", "volume")
    for row, wearer in cohort.rows_of(table, rows, time_at):
        time_s, ml = wearer.time_s(table, row, time_at), table.filled(row, ml_at)
        if is_date_or_time(row.cells[time_at]) and not re.search(r":|\dT\d", row.cells[time_at]):
            raise table.error(row, time_at, "has no time of day; write it as 2025-01-31 14:05")
        if not 0 <= ml <= MAX_CHECK_ML:
            raise table.error(row, ml_at, f"is not a volume from 0 to {MAX_CHECK_ML} mL; correct it")
        if wearer.checks_ml.setdefault(time_s, ml) != ml:
            other = wearer.checks_ml[time_s]
            raise table.error(row, ml_at, f"differs from the check of {other:g} mL at that time; keep one")


def pair_checks(cohort: Cohort, replay_all: bool) -> list[Pair]:
    """A recording gives the readings that it stored, unless `replay_all`. Other files are always replayed."""
    pairs, names = [], Names()
    for path, wearers in cohort.wearers.items():
        checks = sorted(((time_s, each) for each in wearers for time_s in each.checks_ml), key=lambda c: c[0])
        if is_recording(path) and not replay_all:
            readings: Iterable[Reading | StoredReading] = _stored(path, [time_s for time_s, _ in checks])
        else:
            readings = (reading for _, reading, _ in cohort.replay(path))
        for time_s, wearer, answer in _answers(checks, iter(readings)):
            *volumes, reason = answer
            check = (
                names.of(wearer.person) or wearer.person,
                wearer.recording,
                time_s,
                wearer.checks_ml[time_s],
            )
            pairs.append(Pair._make([*check, *volumes, wearer.limit_ml, reason, wearer.simulated]))
    if not pairs:
        raise ValueError("the recordings hold no marks of kind check; give a table of them with --checks")
    if all(pair.no_reading for pair in pairs):
        raise ValueError(
            f"none of the {len(pairs)} checks has a reading in the {FRESH_S} s before it (the first: "
            f"{pairs[0].no_reading}); are their times on the recordings' clock?"
        )
    return pairs


def _stored(path: Path, times_s: list[float]) -> Iterator[StoredReading]:
    since_s = -math.inf
    with History(path) as history:
        for time_s in times_s:
            yield from history.readings(max(since_s, time_s - FRESH_S), since_s := time_s + 1e-6)


def _answers(
    checks: list[tuple[float, Wearer]], readings: Iterator[Reading | StoredReading]
) -> Iterator[tuple[float, Wearer, tuple[float | str | None, ...]]]:
    """For each check, in order of time, the last fresh volume of its own wear or the reason for none."""
    last = last_volume = None
    upcoming = next(readings, None) if checks else None
    for time_s, wearer in checks:
        while upcoming and upcoming.time_s <= time_s + 1e-6:
            last, upcoming = upcoming, next(readings, None)
            last_volume = last_volume if last.volume_ml is None else last
        since_s = max(time_s - FRESH_S, wearer.start_s)
        if time_s >= wearer.end_s:
            reason = "person not confirmed"
        elif last_volume and last_volume.time_s >= since_s:
            yield time_s, wearer, (last_volume.volume_ml, last_volume.low_ml, last_volume.high_ml, "")
            continue
        else:
            reason = str(last.reason).replace("_", " ") if last and last.time_s >= since_s else "no frames"
        yield time_s, wearer, (math.nan, math.nan, math.nan, reason)
