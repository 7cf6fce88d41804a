"""Writes a recording from a thread of its own, so that a slow or full disk never holds up a frame."""

import errno
import json
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import NamedTuple

from acquisition.frame import Frame
from acquisition.recording import (
    APPLICATION_ID,
    FORMAT_VERSION,
    Source,
    StoredReading,
    check_format,
    microseconds,
)

BACKLOG_ROWS = 3000  # frames and readings kept for a disk that fails: ten minutes' worth
RETRY_S = 1.0
ERASED_AT_ONCE = 4000
"""Frames. Erasing a wear in one go would need as much free space as it takes, and hold up the next frames."""

# Seven frames nearly fill a page of 8 KB. Larger pages waste as much, and each commit writes two.
SCHEMA = f"""
PRAGMA page_size = 8192;
PRAGMA auto_vacuum = INCREMENTAL;
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE sources (
    time_us INTEGER PRIMARY KEY, serial TEXT, simulated INTEGER, frequency_hz REAL, injections TEXT);
CREATE TABLE frames (time_us INTEGER PRIMARY KEY, voltages BLOB, current_a BLOB, clipped BLOB);
CREATE TABLE readings (
    time_us INTEGER PRIMARY KEY, volume_ml REAL, low_ml REAL, high_ml REAL, fill_ml_per_min REAL,
    reason TEXT);
CREATE TABLE wears (id TEXT PRIMARY KEY, started_us INTEGER, ended_us INTEGER, document TEXT);
CREATE TABLE events (
    id TEXT, revision INTEGER, wear TEXT, time_us INTEGER, document TEXT, published INTEGER DEFAULT 0,
    PRIMARY KEY (id, revision));
CREATE INDEX unpublished ON events (published) WHERE NOT published;
CREATE TABLE monitor (id INTEGER PRIMARY KEY, document TEXT);
CREATE TABLE erasing (since_us INTEGER, until_us INTEGER);
COMMIT;
"""

_FRAME = "INSERT OR IGNORE INTO frames VALUES (?, ?, ?, ?)"
_READING = "INSERT OR REPLACE INTO readings VALUES (?, ?, ?, ?, ?, ?)"
_SNAPSHOT = "INSERT OR REPLACE INTO monitor VALUES (1, ?)"
# Frames after a wear's end may still be of its person, so everything up to the next wear goes with it.
_ERASE_WEAR = """INSERT INTO erasing SELECT started_us, coalesce(
    (SELECT min(started_us) FROM wears WHERE rowid > wear.rowid),
    1 + max((SELECT max(time_us) FROM frames), (SELECT max(time_us) FROM readings)), 1 + ended_us)
    FROM wears AS wear WHERE id = ?"""
_ERASE_UNOWNED = """INSERT INTO erasing VALUES (
    0, min(?1, coalesce((SELECT min(started_us) FROM wears), ?1)))"""
_ERASE_SOME = """DELETE FROM {0} WHERE time_us IN (
    SELECT time_us FROM {0} WHERE time_us >= ? AND time_us < ? LIMIT ?)"""

Statement = tuple[str, tuple[object, ...]]


class Resumption(NamedTuple):
    """Where the last run left off."""

    snapshot: str | None = None
    last_time_s: float = 0.0
    unpublished: tuple[str, ...] = ()


class RecordingWriter:
    """Methods gather rows, and `commit` has them written in one transaction. Neither waits."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.problem: str | None = None
        self.frames_dropped = 0
        self.resumption = Resumption()
        self._rows: list[Statement] = []
        self._queue: SimpleQueue[tuple[list[Statement], Callable[[], object] | None] | None] = SimpleQueue()
        self._lock: sqlite3.Connection | None = None
        self._database: sqlite3.Connection | None = None
        self._is_erasing = True  # the last run may not have finished
        try:
            self.resumption = _resumption(self._open())
        except (OSError, sqlite3.Error, ValueError) as error:
            self._disconnect()
            if not _is_disk_fault(error):
                raise _explained(error, path) from None
            self.problem = str(error)
        self._thread = threading.Thread(target=self._write, name=f"record {path.stem}", daemon=True)
        self._thread.start()

    def source(self, source: Source) -> None:
        row = source.serial, source.simulated, source.frequency_hz, json.dumps(source.injections)
        self._add("INSERT OR REPLACE INTO sources VALUES (?, ?, ?, ?, ?)", microseconds(source.since_s), *row)

    def frame(self, frame: Frame) -> None:
        self._add(
            _FRAME,
            microseconds(frame.time_s),
            frame.voltages.astype("<f4", copy=False).tobytes(),
            frame.current_a.astype("<f4", copy=False).tobytes(),
            None if frame.clipped is None else frame.clipped.tobytes(),
        )

    def reading(self, reading: StoredReading) -> None:
        self._add(_READING, microseconds(reading.time_s), *reading[1:])

    def wear(self, wear: str, started_s: float, ended_s: float | None, document: str) -> None:
        started_us = microseconds(started_s)
        if ended_s is None:  # a run that could not read the disk has left its predecessor's wear open
            self._add(
                "UPDATE wears SET ended_us = ?1, document = json_set(document, '$.ended_s', ?1 / 1e6)"
                " WHERE ended_us IS NULL AND id != ?2",
                started_us,
                wear,
            )
        self._add(
            "INSERT INTO wears VALUES (?1, ?2, ?3, ?4)"
            " ON CONFLICT (id) DO UPDATE SET ended_us = ?3, document = ?4",
            wear,
            started_us,
            None if ended_s is None else microseconds(ended_s),
            document,
        )

    def event(self, event: str, revision: int, wear: str | None, time_s: float, document: str) -> None:
        row = event, revision, wear, microseconds(time_s), document
        self._add("INSERT OR REPLACE INTO events VALUES (?, ?, ?, ?, ?, 0)", *row)

    def published(self, event: str, revision: int) -> None:
        self._add("UPDATE events SET published = 1 WHERE id = ? AND revision = ?", event, revision)

    def snapshot(self, document: str) -> None:
        self._add(_SNAPSHOT, document)

    def delete_wear(self, wear: str) -> None:
        """The wear and its events go at once. Its frames and readings follow, a part with each commit."""
        self._add(_ERASE_WEAR, wear)
        self._add(
            "DELETE FROM events WHERE wear = ?1 OR id IN (SELECT id FROM events AS e WHERE wear = ?1"
            " AND revision = (SELECT max(revision) FROM events WHERE id = e.id))",
            wear,
        )
        self._add("DELETE FROM wears WHERE id = ?", wear)

    def delete_unowned(self, before_s: float) -> None:
        """Delete the old frames that precede every wear, such as a tank's."""
        self._add(_ERASE_UNOWNED, microseconds(before_s))

    def commit(self, done: Callable[[], object] | None = None) -> None:
        """`done` is called, from the thread, once the rows are on the disk or `problem` is set."""
        rows, self._rows = self._rows, []
        if rows or done or self.problem or self._is_erasing:
            self._queue.put((rows, done))

    def close(self) -> None:
        self.commit()
        self._queue.put(None)
        self._thread.join()
        self._disconnect()

    def _add(self, statement: str, *values: object) -> None:
        self._rows.append((statement, values))

    def _open(self) -> sqlite3.Connection:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        for path in (self.path, lock_path := self.path.with_suffix(".lock")):
            if not path.exists():  # closing a descriptor of a file would drop this process's locks on it
                path.touch(mode=0o600)
        # SQLite's own lock works on every system, and dies with the process.
        self._disconnect()
        self._lock = sqlite3.connect(lock_path, timeout=1, isolation_level=None, check_same_thread=False)
        self._lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        with ExitStack() as undo:
            database = undo.enter_context(closing(sqlite3.connect(self.path, check_same_thread=False)))
            if not database.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
                database.executescript(SCHEMA)
            check_format(database, self.path)
            database.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;"
                "PRAGMA cache_size = -256; PRAGMA journal_size_limit = 20000000"
            )
            undo.pop_all()
        self._database = database
        return database

    def _disconnect(self) -> None:
        for connection in (self._database, self._lock):
            if connection:
                connection.close()
        self._database = self._lock = None

    def _write(self) -> None:
        backlog: list[Statement] = []
        retry_s = 0.0
        while True:
            job = self._queue.get()
            rows, done = job or ([], None)
            backlog += rows
            can_wait = job and not done and len(backlog) < 2 * BACKLOG_ROWS
            if can_wait and (not self._queue.empty() or time.monotonic() < retry_s):
                continue
            try:
                self._transact(backlog)
                backlog, self.problem = [], None
            except (OSError, sqlite3.Error, ValueError) as error:
                backlog, self.problem = self._trimmed(backlog), str(error)
                retry_s = time.monotonic() + RETRY_S
            if done:
                done()
            if job is None:
                return

    def _transact(self, rows: list[Statement]) -> None:
        database = self._database or self._open()
        statements = {statement for statement, _ in rows}
        # Frames may wait for the system to write them. What a restart needs must survive a power cut.
        if durable := _SNAPSHOT in statements:
            database.execute("PRAGMA synchronous = FULL")
        with database:
            for row in rows:
                database.execute(*row)
        if durable:
            database.execute("PRAGMA synchronous = NORMAL")
        self._is_erasing |= not statements.isdisjoint((_ERASE_WEAR, _ERASE_UNOWNED))
        if self._is_erasing:
            with suppress(sqlite3.Error):  # the next commit tries again
                self._is_erasing = _erase_some(database)

    def _trimmed(self, rows: list[Statement]) -> list[Statement]:
        """Keep every event, the last snapshot, and the newest frames and readings."""
        kept = []
        room = {_FRAME: BACKLOG_ROWS // 2, _READING: BACKLOG_ROWS // 2, _SNAPSHOT: 1}
        for row in reversed(rows):
            if room.get(row[0]) == 0:
                self.frames_dropped += row[0] == _FRAME
                continue
            if row[0] in room:
                room[row[0]] -= 1
            kept.append(row)
        return kept[::-1]


def _erase_some(database: sqlite3.Connection) -> bool:
    """Return whether more is to be erased."""
    if not (spans := database.execute("SELECT rowid, * FROM erasing").fetchall()):
        return False
    rowid, *span_us = spans[0]
    with database:
        erased = [
            database.execute(_ERASE_SOME.format(table), (*span_us, ERASED_AT_ONCE)).rowcount
            for table in ("frames", "readings")
        ]
        if is_done := max(erased) < ERASED_AT_ONCE:
            database.execute("DELETE FROM erasing WHERE rowid = ?", (rowid,))
    # Give the space back, and leave no copy in the log.
    database.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)")
    return not is_done or len(spans) > 1


def _resumption(database: sqlite3.Connection) -> Resumption:
    snapshot, last_us = database.execute(
        "SELECT (SELECT document FROM monitor), max("
        " coalesce((SELECT max(time_us) FROM frames), 0), coalesce((SELECT max(time_us) FROM readings), 0),"
        " coalesce((SELECT max(coalesce(ended_us, started_us)) FROM wears), 0))"
    ).fetchone()
    unpublished = database.execute("SELECT document FROM events WHERE NOT published ORDER BY rowid")
    return Resumption(snapshot, last_us / 1e6, tuple(row[0] for row in unpublished))


def _sqlite_code(error: Exception) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def _is_disk_fault(error: Exception) -> bool:
    """Not the user's mistake, and no reason to leave a person unmonitored."""
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EIO)
    return _sqlite_code(error) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)


def _explained(error: Exception, path: Path) -> Exception:
    if isinstance(error, ValueError):
        return error
    if _sqlite_code(error) == sqlite3.SQLITE_BUSY:
        return OSError(f"bed {path.stem} is in use by another daemon; stop it, or choose another --bed")
    if _sqlite_code(error) in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
        return ValueError(f"{path} is not a whole recording ({error}); move it away to start a new one")
    return OSError(f"cannot record to {path} ({error}); choose a --data-dir that you may write to")
