"""Frames as CSV: a row for each, with a time column and a column for each reading."""

import re
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from acquisition.files.content import BLOCK_FRAMES, Block, FileError, FrameFile
from acquisition.quality import Pairs
from acquisition.tables import Row, Table, plain, read_table

DEFAULT_CURRENT_A = 1e-3
_FEWEST_READINGS = 16
_DAY_S = 86_400

_SECONDS = dict.fromkeys(["times", "time", "ts", "t", "seconds", "timesec", "timeseconds"], 1.0)
_SECONDS |= {"timems": 1e-3, "tms": 1e-3, "timestampms": 1e-3, "timemin": 60.0, "timeh": 3600.0}
_SECONDS |= dict.fromkeys(["timestamp", "datetime", "timeutc", "utc"], 1.0)
_AMPERES = {"currenta": 1.0, "currentma": 1e-3, "current": 1.0}
_VOLTS = {"mv": 1e-3, "uv": 1e-6, "μv": 1e-6}
_ROW_NUMBERS = {"frame", "framenumber", "index", "row", "no", "nr", "n", "id", "unnamed0"}
_NOT_READINGS = _ROW_NUMBERS | {"simulated", "date"}


@dataclass(frozen=True)
class Sheet:
    """A CSV's frames. It names no pairs, so `blocks` is told into how many injections to cut each row."""

    readings: int
    count: int
    blocks: Callable[[int], Iterator[Block]]
    simulated: bool

    def as_file(self, name: str, injections: Pairs) -> FrameFile:
        return FrameFile(
            name=name,
            injections=injections,
            electrodes=self.readings // len(injections),
            count=self.count,
            blocks=lambda: self.blocks(len(injections)),
            simulated=self.simulated,
        )


def read_sheet(path: Path) -> Sheet:
    table = read_table(path)
    first = next(table.rows(), None)
    if first is None:
        raise FileError(f"{path} has a header but no frames")
    units = dict(enumerate(table.units))
    time, seconds = _named(table, _SECONDS) or (0, 1.0)
    seconds = _SECONDS.get(f"time{plain(units.get(time, ''))}" if units.get(time) else "", seconds)
    current = _named(table, _AMPERES)
    columns = _reading_columns(table, first, taken={time, current[0] if current else time})
    volts = np.array(
        [_volts(f"{table.header[k]} {units.get(k, '')}") if table.header else 1.0 for k in columns]
    )
    simulated = table.column("simulated")

    def time_s(row: Row) -> float:
        return table.time_s(row, time) * (1 if ":" in row.cells[time] else seconds)

    def blocks(pairs: int) -> Iterator[Block]:
        rows, previous_s = table.rows(), time_s(first)
        is_time_of_day = ":" in first.cells[time] and previous_s < _DAY_S
        while batch := list(islice(rows, BLOCK_FRAMES // 4)):
            times = np.array([time_s(row) for row in batch])
            if is_time_of_day:  # midnight starts the count again
                times = np.unwrap(np.r_[previous_s, times], period=_DAY_S)[1:]
                previous_s = times[-1]
            currents = np.full((len(batch), pairs), DEFAULT_CURRENT_A)
            if current:
                currents[:] = current[1] * np.array([[table.filled(row, current[0])] for row in batch])
            readings = table.numbers(batch, columns)
            for row, column in np.argwhere(np.isnan(readings))[:1]:
                table.filled(batch[row], columns[column])  # which names the empty cell
            values = (volts * readings).reshape(len(batch), pairs, -1)
            with np.errstate(over="ignore"):  # what overflows is refused as not finite
                block = Block(times, values.astype(np.float32), currents.astype(np.float32))
            yield block

    if len(columns) < _FEWEST_READINGS:
        raise FileError(f"{path} is not a table of frames, which has a time column and 256 voltages")
    count, last = deque(enumerate(table.rows(), 1), maxlen=1).pop()
    if _is_cut_in_its_last_cell(path, last):
        raise FileError(f"{path} seems cut short within its last number; copy it again, or end its last line")
    if (
        count > 1
        and seconds == 1
        and 2e4 < time_s(first) < time_s(last) < min(8e4, time_s(first) + 4e-3 * count)
    ):
        raise FileError(f"{path} gives its times in days, as spreadsheets do; format them as hh:mm:ss.000")
    return Sheet(
        readings=len(columns),
        count=count,
        blocks=blocks,
        simulated=simulated is not None and first.cells[simulated].lower() not in ("", "0", "false", "no"),
    )


def _is_cut_in_its_last_cell(path: Path, last: Row) -> bool:
    """A last line with no end is common, but not with a last number far shorter than all beside it."""
    with path.open("rb") as file:
        file.seek(-1, 2)
        is_open_ended = file.read().isdigit()
    *others, final = (len(cell.lstrip("-")) for cell in last.cells[-17:])
    return is_open_ended and last.cells[-1] != "0" and 0 < final < min(others, default=0) - 2


def _named(table: Table, units: dict[str, float]) -> tuple[int, float] | None:
    column = table.column(*units)
    return None if column is None else (column, units[plain(table.header[column])])


def _reading_columns(table: Table, first: Row, taken: set[int]) -> list[int]:
    columns = [k for k in range(table.width) if k not in taken]
    if not table.header:
        return columns
    columns = [k for k in columns if plain(table.header[k]) not in _NOT_READINGS]
    columns = [k for k in columns if table.header[k] or (first.cells[k] and k > min(taken))]
    numbered = {k: tuple(map(int, re.findall(r"\d+", table.header[k]))) for k in columns}
    numbered = {k: numbers for k, numbers in numbered.items() if numbers}
    if 2 * len(numbered) < len(columns):
        return columns
    # Names such as v17 or v_3_12 give the order, whatever a spreadsheet did to the columns.
    is_sortable = (
        len(set(numbered.values())) == len(numbered) and max(map(len, numbered.values()), default=0) <= 2
    )
    return sorted(numbered, key=numbered.__getitem__) if is_sortable else list(numbered)


def _volts(name: str) -> float:
    unit = re.search(r"(?<![a-z])[muμ]v(?![a-z])", name.casefold())
    return _VOLTS[unit[0]] if unit else 1.0
