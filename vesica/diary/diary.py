"""One wear of a recording, cut into days by the clock on the wall."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import groupby
from zoneinfo import ZoneInfo

from acquisition.recording import StoredReading
from vesica.diary.lines import Line, lines_of
from vesica.history import History, span
from vesica.messages.events import WearEvent

STEP_S = 60
LONG_GAP_S = 10 * 60
_FAR_FUTURE_S = 1e12


@dataclass(frozen=True, slots=True)
class Gap:
    """A time without a reading, long enough to hide a void."""

    since_s: float
    until_s: float
    reason: str | None
    """The commonest. None where nothing was recorded."""


@dataclass(frozen=True, slots=True)
class Day:
    """23, 24 or 25 hours, of which the wear covers `since_s` to `until_s`."""

    start_s: float
    end_s: float
    since_s: float
    until_s: float
    lines: list[Line]
    minutes: list[StoredReading | None]
    """The last reading of each minute from `since_s`."""

    def stretches(self) -> Iterator[tuple[float, bool, list[StoredReading | None]]]:
        """Runs of minutes with and without a volume: when each starts, which it is, and its minutes."""
        since_s = self.since_s
        for read, run in groupby(self.minutes, key=lambda each: bool(each and each.volume_ml is not None)):
            yield since_s, read, (minutes := list(run))
            since_s += STEP_S * len(minutes)

    @property
    def read_s(self) -> float:
        return sum(STEP_S * len(minutes) for _, read, minutes in self.stretches() if read)

    @property
    def gaps(self) -> Iterator[Gap]:
        for since_s, read, minutes in self.stretches():
            if not read and STEP_S * len(minutes) >= LONG_GAP_S:
                reasons = [reading and reading.reason for reading in minutes]
                yield Gap(since_s, since_s + STEP_S * len(minutes), max(reasons, key=reasons.count))


class Diary:
    """A diary is one person's, so it never spans two wears."""

    def __init__(self, history: History, wear_id: str | None = None, zone: str | None = None) -> None:
        """By default the latest wear, in this computer's time zone."""
        wears = [wear for wear in history.wears() if wear.id.startswith(wear_id or "")]
        if not wears and not wear_id:
            raise ValueError(f"nobody wore the belt in {history.path}, so it has no diary")
        if wear_id and len(wears) != 1:
            raise ValueError(f"{history.path} has {len(wears) or 'no'} wears named {wear_id}; see --list")
        self.history, self.wear, self._zone = history, wears[-1], find_zone(zone)
        self.events = history.events(self.wear.id)
        self.bed = self.events[-1].bed if self.events else history.path.stem
        self.lines = lines_of(self.events)
        self.since_s, until_s = span(self.wear)
        last = history.trend(self.since_s, min(until_s, _FAR_FUTURE_S), 1)
        # The daemon may be adding to the wear, so an open one is read up to here.
        self.until_s = self.wear.ended_s or 1e-3 + max(
            [self.since_s, *(each.time_s for each in last), *(line.time_s for line in self.lines)]
        )
        self.simulated = self.wear.simulated or any(
            source.simulated for source in history.sources(self.since_s, self.until_s)
        )

    def local(self, time_s: float) -> datetime:
        return datetime.fromtimestamp(time_s, self._zone).astimezone(self._zone)

    def in_doubt(self, time_s: float) -> bool:
        """Whether the belt had come back by then, and nobody has said that it is on the same person."""
        return time_s >= (self.wear.unconfirmed_since_s or math.inf)

    def full_limits(self) -> list[tuple[float, float]]:
        """Each full limit in mL, after the time from which it held."""
        changes = [event for event in self.events if isinstance(event, WearEvent)]
        limits = [(event.time_s, event.limits.full_ml) for event in changes if event.limits]
        return limits or [(self.since_s, self.wear.limits.full_ml)]

    def days(self, first_hour: int | None = None) -> Iterator[Day]:
        """Days on which anything was recorded. By default they start at the hour when the wear did."""
        hour = self.local(self.since_s).hour if first_hour is None else first_hour
        next_s: float | None = min([self.since_s, *(line.time_s for line in self.lines)])
        while next_s is not None:
            start_s, end_s = self._day_around(next_s, hour)
            since_s = min(max(start_s, self.since_s), end_s)
            until_s = max(since_s, min(end_s, self.until_s))
            lines = [line for line in self.lines if start_s <= line.time_s < end_s]
            yield Day(start_s, end_s, since_s, until_s, lines, self._minutes(since_s, until_s))
            later = [line.time_s for line in self.lines if line.time_s >= end_s]
            reading = next(self.history.readings(max(end_s, self.since_s), self.until_s), None)
            next_s = min([*later, reading.time_s] if reading else later, default=None)

    def _day_around(self, time_s: float, hour: int) -> tuple[float, float]:
        def start_s(day: date) -> float:
            return datetime.combine(day, time(hour), self._zone).timestamp()

        day = self.local(time_s).date()
        day -= timedelta(days=start_s(day) > time_s)
        return start_s(day), start_s(day + timedelta(days=1))

    def _minutes(self, since_s: float, until_s: float) -> list[StoredReading | None]:
        count = round((until_s - since_s) / STEP_S)
        readings = self.history.trend(since_s, min(until_s, since_s + STEP_S * count), count)
        by_minute = {(reading.time_s - since_s) // STEP_S: reading for reading in readings}
        return [by_minute.get(minute) for minute in range(count)]


def find_zone(name: str | None) -> ZoneInfo | None:
    """None stands for this computer's zone."""
    try:
        return ZoneInfo(name) if name else None
    except (KeyError, ValueError, OSError):
        raise ValueError(f"there is no time zone {name!r}; name one like Europe/London or UTC") from None
