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
from acquisition.tables import DAY_S, Row, Table, is_date_or_time, plain, read_table

DEFAULT_CURRENT_A = 1e-3
_FEWEST_READINGS = 16
_LATEST_S = 1e10  # the year 2286
_SLOWEST_S = 30  # between frames, on average; a scanner takes 10 at most

_TIME_NAMES = ("time", "t", "elapsed", "elapsed time", "timestamp", "datetime", "time utc", "utc", "seconds")
_CURRENT_NAME = re.compile(r"\D*current\D*|i[muμ]?a")
_AMPERES = {"ma": 1e-3, "ua": 1e-6, "μa": 1e-6}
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
    time, current = table.time_column(*_TIME_NAMES) or 0, _current_column(table)
    columns = _reading_columns(table, first, time, current)
    if len(columns) < _FEWEST_READINGS:
        raise FileError(f"{path} is not a table of frames, which has a time column and 256 voltages")
    units = dict(enumerate(table.units))
    volts = np.array(
        [_volts(f"{table.header[k]} {units.get(k, '')}") if table.header else 1.0 for k in columns]
    )
    simulated = table.column("simulated")
    count, last = deque(enumerate(table.rows(), 1), maxlen=1).pop()
    if _is_cut_in_its_last_cell(path, last):
        raise FileError(f"{path} seems cut short within its last number; copy it again, or end its last line")
    has_clock = is_date_or_time(first.cells[time])
    if not has_clock:
        _check_times(table, time, table.filled(first, time), table.filled(last, time), count)
    numeric = columns + [time] * (not has_clock) + ([] if current is None else [current])

    def blocks(pairs: int) -> Iterator[Block]:
        rows, previous_s = table.rows(), table.time_s(first, time) if has_clock else np.inf
        is_time_of_day = previous_s < DAY_S
        while batch := list(islice(rows, BLOCK_FRAMES // 4)):
            numbers = table.numbers(batch, numeric)
            for row, column in np.argwhere(np.isnan(numbers))[:1]:
                table.filled(batch[row], numeric[column])  # which names the empty cell
            if has_clock:
                times = np.array([table.time_s(row, time) for row in batch])
            else:
                times = numbers[:, len(columns)] * (table.seconds_per_unit(time) or 1)
            if is_time_of_day:  # midnight starts the count again
                times = np.unwrap(np.r_[previous_s, times], period=DAY_S)[1:]
                previous_s = times[-1]
            currents = np.full((len(batch), pairs), DEFAULT_CURRENT_A)
            if current is not None:
                currents[:] = numbers[:, -1:] * _AMPERES.get(table.unit(current).removeprefix("current"), 1)
            values = (volts * numbers[:, : len(columns)]).reshape(len(batch), pairs, -1)
            with np.errstate(over="ignore"):  # what overflows is refused as not finite
                block = Block(times, values.astype(np.float32), currents.astype(np.float32))
            yield block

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


def _current_column(table: Table) -> int | None:
    found = [k for k, name in enumerate(table.header) if _CURRENT_NAME.fullmatch(plain(name))]
    if len(found) > 1:
        raise FileError(f"{table.path} has {len(found)} columns of current; keep one")
    return found[0] if found else None


def _check_times(table: Table, column: int, first: float, last: float, count: int) -> None:
    """Refuse a column of numbers that are not what they would be taken for."""
    path, seconds = table.path, table.seconds_per_unit(column)
    name = plain(table.header[column]) if table.header else None
    if name in _ROW_NUMBERS or (name == "" and (first, last) == (0, count - 1)):
        raise FileError(f"{path} numbers its frames but gives no times; add a column time_s")
    if seconds in (None, 1) and 2e4 < first < last < min(8e4, first + 4e-3 * count):
        raise FileError(f"{path} gives its times in days, as spreadsheets do; format them as hh:mm:ss.000")
    if seconds is None and (first > _LATEST_S or last - first > _SLOWEST_S * count):
        raise FileError(f"{path} may not give its times in seconds; name their column time_s or time_ms")


def _reading_columns(table: Table, first: Row, time: int, current: int | None) -> list[int]:
    columns = [k for k in range(table.width) if k not in (time, current)]
    if not table.header:
        return columns
    columns = [k for k in columns if plain(table.header[k]) not in _NOT_READINGS]
    columns = [k for k in columns if table.header[k] or (first.cells[k] and k > time)]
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
