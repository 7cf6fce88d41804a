"""A bed's recording: one SQLite file, readable while it is written. docs/recordings.md has the format.

Wears and events are JSON documents here. Their meaning belongs to the program.
"""

import json
import math
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from acquisition.files.content import Block, FileMark, FrameFile
from acquisition.frame import Frame

APPLICATION_ID = int.from_bytes(b"VESI")
FORMAT_VERSION = 1
ROWS_PER_READ = 1024  # a read that stays open would make the writer's log grow


class StoredReading(NamedTuple):
    time_s: float
    volume_ml: float | None
    low_ml: float | None
    high_ml: float | None
    fill_ml_per_min: float | None
    reason: str | None


@dataclass(frozen=True, slots=True)
class Source:
    """The scanner and set-up that frames came from, until the next source."""

    since_s: float
    serial: str
    simulated: bool
    frequency_hz: float
    injections: list[list[int]]


def microseconds(time_s: float) -> int:
    """A time as a key. Infinity stands for either end."""
    return round(max(-9e18, min(time_s * 1e6, 9e18)))


def check_format(database: sqlite3.Connection, path: Path) -> None:
    if database.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise ValueError(f"{path} is a database, but not a Vesica recording; name a .vesica file")
    if (version := database.execute("PRAGMA user_version").fetchone()[0]) > FORMAT_VERSION:
        raise ValueError(f"{path} is a recording of format {version}, from a later release; upgrade Vesica")


class Recording:
    """Reads a recording. Spans of time include their start and not their end."""

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        if not self.path.is_file():
            raise FileNotFoundError(f"there is no recording at {path}; name a .vesica file")
        with self._explained():
            self._database = sqlite3.connect(f"{self.path.resolve().as_uri()}?mode=ro", uri=True)
            try:
                check_format(self._database, self.path)
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def sources(self, since_s: float = -math.inf, until_s: float = math.inf) -> list[Source]:
        """Those in force during a span, in order."""
        rows = self._query(
            "SELECT * FROM sources WHERE time_us < ?2 AND time_us >="
            " coalesce((SELECT max(time_us) FROM sources WHERE time_us <= ?1), ?1)",
            microseconds(since_s),
            microseconds(until_s),
        )
        return [
            Source(time_us / 1e6, serial, bool(simulated), frequency_hz, json.loads(injections))
            for time_us, serial, simulated, frequency_hz, injections in rows
        ]

    def frame_count(self, since_s: float = -math.inf, until_s: float = math.inf) -> int:
        query = "SELECT count(*) FROM frames WHERE time_us >= ? AND time_us < ?"
        return int(self._query(query, microseconds(since_s), microseconds(until_s))[0][0])

    def frames_end_s(self) -> float:
        """Just after the last frame."""
        return float(self._query("SELECT coalesce(max(time_us), 0) + 2 FROM frames")[0][0]) / 1e6

    def frames(self, since_s: float = -math.inf, until_s: float = math.inf) -> Iterator[Frame]:
        for block in self.blocks(since_s, until_s):
            yield from block

    def blocks(self, since_s: float = -math.inf, until_s: float = math.inf) -> Iterator[Block]:
        """Of a span that has one pattern of injections."""
        for rows in self._pages("frames", since_s, until_s):
            times_us, voltages, currents, clipped = zip(*rows, strict=True)
            current_a = np.frombuffer(b"".join(currents), "<f4").reshape(len(rows), -1)
            volts = np.frombuffer(b"".join(voltages), "<f4").reshape(*current_a.shape, -1)
            flags = None
            if any(clipped):
                joined = b"".join(each or bytes(volts[0].size) for each in clipped)
                flags = np.frombuffer(joined, np.bool_).reshape(volts.shape)
            yield Block(np.array(times_us) / 1e6, volts, current_a, flags)

    def readings(self, since_s: float = -math.inf, until_s: float = math.inf) -> Iterator[StoredReading]:
        for time_us, *values in chain.from_iterable(self._pages("readings", since_s, until_s)):
            yield StoredReading(time_us / 1e6, *values)

    def trend(self, since_s: float, until_s: float, points: int = 720) -> list[StoredReading]:
        """The last reading in each of so many equal steps. Its cost does not grow with the span."""
        edges = [microseconds(edge) for edge in np.linspace(since_s, until_s, points + 1).tolist()]
        query = "SELECT * FROM readings WHERE time_us >= ? AND time_us < ? ORDER BY time_us DESC LIMIT 1"
        rows = [row for step in pairwise(edges) for row in self._query(query, *step)]
        return [StoredReading(time_us / 1e6, *values) for time_us, *values in rows]

    def wear_documents(self) -> list[str]:
        return [row[0] for row in self._query("SELECT document FROM wears ORDER BY started_us, rowid")]

    def event_documents(self, wear: str | None = None) -> list[str]:
        """The latest revision of each event, in order of time: all of them, or one wear's."""
        rows = self._query(
            "SELECT document FROM events AS e WHERE (?1 IS NULL OR wear = ?1) AND"
            " revision = (SELECT max(revision) FROM events WHERE id = e.id) ORDER BY time_us, rowid",
            wear,
        )
        return [row[0] for row in rows]

    def _pages(self, table: str, since_s: float, until_s: float) -> Iterator[list[Any]]:
        query = f"SELECT * FROM {table} WHERE time_us >= ? AND time_us < ? ORDER BY time_us LIMIT ?"
        since_us = microseconds(since_s)
        while rows := self._query(query, since_us, microseconds(until_s), ROWS_PER_READ):
            yield rows
            since_us = rows[-1][0] + 1

    def _query(self, query: str, *values: object) -> list[Any]:
        with self._explained():
            return self._database.execute(query, values).fetchall()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise ValueError(
                f"{self.path} cannot be read as a recording ({error}); name a whole .vesica file"
            ) from None


def read_frames(path: Path, since_s: float = -math.inf, until_s: float = math.inf) -> FrameFile:
    """A recording as a file of frames, with the volumes that staff entered as its marks."""
    with Recording(path) as recording:
        end_s = min(until_s, recording.frames_end_s())  # the daemon may be adding to it
        sources, count = recording.sources(since_s, end_s), recording.frame_count(since_s, end_s)
        if any(source.injections != sources[0].injections for source in sources):
            raise ValueError(f"{path} holds frames of several injection patterns; export one wear from it")
        first = next(recording.frames(since_s, end_s), None)
        events = [json.loads(document) for document in recording.event_documents()]
        began_s = {wear["id"]: wear["started_s"] for wear in map(json.loads, recording.wear_documents())}
    if first is None:
        raise ValueError(f"{path} holds no frames yet; let the daemon reach its scanner first")

    def blocks() -> Iterator[Block]:
        with Recording(path) as recording:
            yield from recording.blocks(since_s, end_s)

    return FrameFile(
        name=path.stem,
        injections=np.array(sources[0].injections),
        electrodes=first.voltages.shape[1],
        count=count,
        blocks=blocks,
        frequency_hz=sources[0].frequency_hz,
        simulated=any(source.simulated for source in sources),
        marks=tuple(
            FileMark(event["time_s"], event["kind"], event["ml"])
            for event in events
            if event["kind"] in ("volume", "voided", "check")
            and not event["withdrawn"]
            # An entry may be timed before its wear began, when the frames were someone else's.
            and max(since_s, began_s.get(event["wear"], since_s)) <= event["time_s"] < until_s
        ),
    )
