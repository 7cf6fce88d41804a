"""What a bed keeps: the monitor's messages as rows of its recording, and the way back after a restart."""

import asyncio
import math
import shutil
from collections.abc import Callable
from contextlib import suppress
from operator import attrgetter
from pathlib import Path
from typing import TypeVar

from acquisition.recording import StoredReading
from acquisition.recording_writer import RecordingWriter
from vesica.history import History
from vesica.messages.events import Event, WearEvent, event_adapter
from vesica.messages.state import Alarms, Reading, Unmonitored, Wear
from vesica.monitor.journal import Output

SNAPSHOT_EVERY_S = 60

T = TypeVar("T")
_stored_fields = attrgetter(*StoredReading._fields)


class Archive(RecordingWriter):
    def __init__(self, path: Path, state: Callable[[], str]) -> None:
        super().__init__(path)
        self.state_changed = False
        self._state = state
        self._snapshot_s = -math.inf
        self._scanner_away = False

    def unpublished(self) -> list[Event]:
        """The events that the last run could not deliver."""
        return [event_adapter().validate_json(document) for document in self.resumption.unpublished]

    def store(self, time_s: float, outputs: list[Output]) -> None:
        changed = time_s - self._snapshot_s >= SNAPSHOT_EVERY_S
        for output in outputs:
            if isinstance(output, Reading):
                self._store_reading(output)
                continue
            changed = True
            if isinstance(output, Wear):
                self.wear(output.id, output.started_s, output.ended_s, output.model_dump_json())
            elif not isinstance(output, Alarms):
                if isinstance(output, WearEvent) and output.change == "deleted" and output.wear:
                    self.delete_wear(output.wear)
                self.event(output.id, output.revision, output.wear, output.time_s, output.model_dump_json())
        if changed:
            self.state_changed, self._snapshot_s = True, time_s

    def commit(self, done: Callable[[], object] | None = None) -> None:
        """Whatever changes the wear or the alarms is stored in one transaction with the state it led to."""
        if self.state_changed:
            self.state_changed = False
            self.snapshot(self._state())
        super().commit(done)

    async def written(self) -> None:
        loop, done = asyncio.get_running_loop(), asyncio.Event()
        self.commit(lambda: loop.call_soon_threadsafe(done.set))
        await done.wait()

    async def read(self, query: Callable[[History], list[T]]) -> list[T]:
        """Nothing, if the recording cannot be read: that is an alarm already."""

        def read() -> list[T]:
            with suppress(OSError, ValueError), History(self.path) as history:
                return query(history)
            return []

        await self.written()
        return await asyncio.to_thread(read)

    def free_mb(self) -> float | None:
        with suppress(OSError):
            return shutil.disk_usage(self.path.parent).free / 1e6
        return None

    def _store_reading(self, reading: Reading) -> None:
        away = reading.reason is Unmonitored.NO_SCANNER
        if not (away and self._scanner_away):  # one row marks the start of a gap
            self.reading(StoredReading(*_stored_fields(reading)))
        self._scanner_away = away
