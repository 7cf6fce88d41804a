"""Writes what a replay gives: readings.csv, events.csv and maps.npz."""

import csv
import math
import shutil
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from operator import attrgetter
from pathlib import Path

from vesica.maps.files import maps_file
from vesica.messages.events import Event, Happening
from vesica.messages.state import Reading
from vesica.monitor.replay import Replay

READING_COLUMNS = (
    "time_s",
    "volume_ml",
    "low_ml",
    "high_ml",
    "fill_ml_per_min",
    "reason",
    "wear",
    "simulated",
)
EVENT_COLUMNS = (
    *("time_s", "kind", "duration_s", "voided_ml", "residual_ml", "measured_ml"),
    *("ml", "verdict", "change", "alarm", "priority", "wear", "simulated"),
)
_reading_row = attrgetter(*READING_COLUMNS)


def write_analysis(
    replay: Replay, folder: Path, maps_every_s: float | None, progress: Callable[[], object]
) -> None:
    """A file that fails half-way leaves no results that look whole."""
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".partial-") as scratch:
        _write(replay, Path(scratch), maps_every_s, progress)
        folder.mkdir(mode=0o700, exist_ok=True)
        (folder / "maps.npz").unlink(missing_ok=True)
        for path in Path(scratch).iterdir():
            path.chmod(0o600)
            shutil.move(path, folder / path.name)


def _write(replay: Replay, folder: Path, maps_every_s: float | None, progress: Callable[[], object]) -> None:
    events: dict[str, Event] = {}
    next_map_s = math.inf
    with ExitStack() as stack:
        readings = csv.writer(stack.enter_context((folder / "readings.csv").open("w", newline="")))
        readings.writerow(READING_COLUMNS)
        if maps_every_s is not None:
            maps = maps_file(folder / "maps.npz", replay.monitor.model.grid, replay.file.simulated)
            add_map, next_map_s = stack.enter_context(maps), -math.inf
        for frame, outputs in replay:
            for output in outputs:
                if type(output) is Reading:
                    readings.writerow(_reading_row(output))
                elif isinstance(output, Happening):
                    events[output.id] = output
            if frame.time_s >= next_map_s and (probability := replay.monitor.probability()) is not None:
                add_map(frame.time_s, probability=probability)
                next_map_s = frame.time_s + (maps_every_s or 0) - 1e-6
            progress()
    with (folder / "events.csv").open("w", newline="") as file:
        rows = csv.DictWriter(file, EVENT_COLUMNS, extrasaction="ignore")
        rows.writeheader()
        rows.writerows(dict(event) for event in sorted(events.values(), key=lambda event: event.time_s))
