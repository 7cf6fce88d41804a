"""The wears in a study's recordings, and the rows of a clinic's own tables that speak of them."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tqdm import tqdm

from acquisition.files import open_frames
from acquisition.files.opening import format_of
from acquisition.frame import Frame
from acquisition.tables import Row, Table
from reconstruction.model import Model
from vesica.history import History
from vesica.messages.base import Limits
from vesica.messages.state import Reading
from vesica.monitor.monitor import Monitor
from vesica.monitor.replay import Replay
from vesica.studies.spreadsheets import PERSON_COLUMNS, Names

_EARLIEST_DATE_S = 1e8


@dataclass(eq=False)
class Wearer:
    """One wear. A file that is not a recording holds one."""

    path: Path
    recording: str
    person: str
    simulated: bool
    start_s: float = -math.inf
    end_s: float = math.inf
    limit_ml: float = Limits().full_ml
    checks_ml: dict[float, float] = field(default_factory=dict)
    """By time."""
    is_dated: bool = True
    """Whether its times are UTC, and do not count from some moment of its own."""

    def time_s(self, table: Table, row: Row, column: int) -> float:
        return table.time_s(row, column, self.is_dated)


class Cohort:
    def __init__(self, paths: Sequence[Path], model: Model) -> None:
        if not model.scene.has_person:
            raise ValueError(f"scene {model.scene.name} has no person to study; use a belt's model")
        self.model = model
        self.notes: list[str] = []
        unique = {path.resolve(): path for path in paths}.values()
        stems = Counter(path.stem.casefold() for path in unique)
        self.wearers = {
            path: self._wearers(path, path.stem if stems[path.stem.casefold()] == 1 else str(path))
            for path in unique
        }

    def __iter__(self) -> Iterator[Wearer]:
        return (wearer for wearers in self.wearers.values() for wearer in wearers)

    def replay(self, path: Path) -> Iterator[tuple[Frame, Reading, Monitor]]:
        monitor = Monitor(self.model, "study")
        replay = Replay(path, monitor, same_person=not is_recording(path))
        for frame, outputs in tqdm(
            replay, path.name, replay.file.count, leave=False, disable=None, unit=" frames"
        ):
            yield frame, next(output for output in outputs if type(output) is Reading), monitor

    def rows_of(
        self, table: Table, rows: list[Row], time_at: int | None, end_at: int | None = None
    ) -> Iterator[tuple[Row, Wearer]]:
        """Match rows to wears by time, and by recording or else person. With both, rows name the wearer."""
        recording_at, person_at = table.column("recording", "file"), table.column(*PERSON_COLUMNS)
        key_at = person_at if recording_at is None else recording_at
        if key_at is None and len(self.wearers) > 1:
            raise ValueError(
                f"{table.path} needs a column named recording or person, to say whose each row is"
            )
        names, known = Names(), defaultdict(list)
        for wearer in self:
            spellings = [wearer.recording, wearer.path.name, str(wearer.path), wearer.person]
            for key in {names.of(spelling) for spelling in spellings}:
                known[key].append(wearer)
        unmatched, named = [], dict[Wearer, str]()
        for row in rows:
            wearers = list(self) if key_at is None else known[names.of(row.cells[key_at])]
            if time_at is not None:
                wearers = _at_the_time(wearers, table, row, time_at, end_at)
            if not wearers:
                unmatched.append(row.line)
            for wearer in wearers:
                if person_at not in (None, key_at) and (person := names.of(row.cells[person_at or 0])):
                    if named.setdefault(wearer, person) != person:
                        raise ValueError(
                            f"{table.path}, line {row.line}: {person} and {named[wearer]} share a wear of "
                            f"{wearer.recording}; correct the name, or give each row a time"
                        )
                    wearer.person = person
                yield row, wearer
        if len(unmatched) == len(rows):
            example = next(iter(self), None)
            hint = f"; the first is {example.recording}, worn by {example.person}" if example else ""
            hint += ". Write times as 2025-01-31 14:05" * (time_at is not None)
            raise ValueError(
                f"no row of {table.path} has the name and time of a wear in these recordings{hint}"
            )
        if unmatched:
            lines = ", ".join(map(str, unmatched[:10])) + " and more" * (len(unmatched) > 10)
            self.notes.append(f"{len(unmatched)} rows of {table.path.name} match no wear: lines {lines}.")

    def _wearers(self, path: Path, name: str) -> list[Wearer]:
        if not is_recording(path):
            file = open_frames(path, self.model.scene.injections)
            checks = {mark.time_s: mark.ml for mark in file.marks if mark.kind == "check"}
            is_dated = next(iter(file)).time_s > _EARLIEST_DATE_S
            return [Wearer(path, name, name, file.simulated, checks_ml=checks, is_dated=is_dated)]
        wearers = []
        with History(path) as history:
            wears = history.wears()
            for number, wear in enumerate(wears, 1):
                person = wear.person or (name if len(wears) == 1 else f"{name} wear {number}")
                # While the monitor asks who wears the belt, the frames may be someone else's.
                end_s = wear.unconfirmed_since_s or wear.ended_s or math.inf
                if wear.unconfirmed_since_s:
                    self.notes.append(
                        f"The end of {person}'s wear is left out: nobody confirmed who wore it."
                    )
                checks = {e.time_s: e.ml or 0.0 for e in history.entries(wear.id) if e.kind == "check"}
                limit_ml = wear.limits.full_ml
                wearers.append(
                    Wearer(path, name, person, wear.simulated, wear.started_s, end_s, limit_ml, checks)
                )
        return wearers


def _at_the_time(
    wearers: list[Wearer], table: Table, row: Row, time_at: int, end_at: int | None
) -> list[Wearer]:
    """Those at a row's time. People round, so a stretch may also begin before its wear does."""
    found = [each for each in wearers if each.start_s <= each.time_s(table, row, time_at) < each.end_s]
    if found or end_at is None:
        return found
    begun = [
        each
        for each in wearers
        if each.time_s(table, row, time_at) < each.start_s < each.time_s(table, row, end_at)
    ]
    return sorted(begun, key=lambda each: each.start_s)[:1]


def is_recording(path: Path) -> bool:
    return format_of(path) == "recording"
