"""A table's columns, found by name, and their cells as numbers and times."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cached_property
from operator import itemgetter
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from acquisition.tables.cells import CLOCK, MISSING, WHOLE_DATE, YEAR_LAST, readings, seconds_of_day
from acquisition.tables.layout import (
    Row,
    TableError,
    first_rows,
    header_position,
    is_units,
    rows_of,
    separator_of,
)

_SPREADSHEET_DAY_0 = datetime(1899, 12, 30)


class Table:
    """A table's layout. Its rows stay in the file, and are read again each time they are asked for."""

    def __init__(
        self, path: Path, separator: str, headings: list[list[str]], first_line: int, columns: range
    ) -> None:
        self.path = path
        self.header, self.units = [*headings, [], []][:2]
        """The columns' names, and the row of units under them. Each is empty if the table lacks it."""
        self.width = len(columns)
        self._separator, self._first_line, self._columns = separator, first_line, columns
        self._decimal_marks: dict[int | None, str | None] = {}
        self._day_first: dict[int, bool | None] = {}

    def column(self, *names: str) -> int | None:
        """The column with the first of these names that the header has, however it is typed."""
        for name in names:
            found = [k for k, title in enumerate(self.header) if plain(title) == plain(name)]
            if len(found) > 1:
                raise TableError(f"{self.path} has {len(found)} columns named {name}; keep one")
            if found:
                return found[0]
        return None

    def rows(self) -> Iterator[Row]:
        start, stop = self._columns.start, self._columns.stop
        for line, cells in rows_of(self.path, self._separator):
            within = cells if (start, stop) == (0, len(cells)) else cells[start:stop]
            if line < self._first_line or within == self.header:
                continue
            if any(cells[:start]) or any(cells[stop:]):
                raise TableError(
                    f"{self.path}, line {line}: there are cells outside the table's {self.width} columns; "
                    "remove them, or put quotes round values that hold the separator"
                )
            within += [""] * (self.width - len(within))
            yield Row(line, within)

    def number(self, row: Row, column: int) -> float | None:
        if row.cells[column].lower() in MISSING:
            return None
        values_by_mark = readings(row.cells[column]) or readings(self._without_unit(row, column))
        if len(set(values_by_mark.values())) == 1:
            return values_by_mark.popitem()[1]
        if not values_by_mark:
            raise self.error(row, column, "is not a number; correct it")
        mark = self._decimal_mark(column) or self._decimal_mark(None)
        if mark is None and self._separator != ";" and "." in row.cells[column]:
            mark = "."
        if mark is None:
            choices = " or ".join(f"{value:g}" for value in values_by_mark.values())
            raise self.error(row, column, f"could be {choices}; save it with a different number of decimals")
        return values_by_mark[mark]

    def filled(self, row: Row, column: int) -> float:
        if (value := self.number(row, column)) is None:
            raise self.error(row, column, "is no value; the file is cut short, or the cell needs filling")
        return value

    def numbers(self, rows: Sequence[Row], columns: Sequence[int]) -> NDArray[np.float64]:
        """By row and column, with NaN for an empty cell. Many times quicker than `number` on each."""
        mark = self._decimal_mark(None)
        if len(columns) > 1:
            cells_of = itemgetter(*columns)
            lines = ["\t".join(cells_of(row.cells)) for row in rows]
            if mark == "." or not any("." in line for line in lines):
                lines = [line.replace(",", ".") for line in lines] if mark == "," else lines
                with suppress(ValueError):
                    values = np.loadtxt(lines, delimiter="\t", comments=None, ndmin=2)
                    if values.shape == (len(rows), len(columns)) and np.isfinite(values).all():
                        return values
            if len(rows) > 1:  # most rows may still be plain
                return np.vstack([self.numbers([row], columns) for row in rows])
        return np.array([[self.number(row, column) for column in columns] for row in rows], np.float64)

    def time_s(self, row: Row, column: int) -> float:
        """Seconds from a number, a time of day, or a date. A date without a zone is in local time.

        A time of day belongs to the row's date, if the table has a column of those.
        """
        time_s = self._time_s(row, column)
        if self._date is None or self._date == column or not CLOCK.fullmatch(row.cells[column]):
            return time_s
        day_s = self._time_s(row, self._date)
        if not readings(row.cells[self._date]):
            day = datetime.fromtimestamp(day_s)
        elif 2e4 < day_s < 8e4:  # a spreadsheet's count of days
            day = _SPREADSHEET_DAY_0 + timedelta(days=int(day_s))
        else:
            raise self.error(row, self._date, "is not a date; write it as 2025-01-31")
        return (day + timedelta(seconds=time_s)).timestamp()

    @cached_property
    def _date(self) -> int | None:
        return self.column("date")

    def _time_s(self, row: Row, column: int) -> float:
        text = row.cells[column]
        if readings(text) or text.lower() in MISSING or readings(self._without_unit(row, column)):
            return self.filled(row, column)
        if clock := CLOCK.fullmatch(text):
            return seconds_of_day(*clock.groups())
        with suppress(ValueError, OverflowError):
            return datetime.fromisoformat(text).timestamp()
        day_first: bool | None = False
        if year_last := YEAR_LAST.match(text):
            day_first = int(year_last[1]) == int(year_last[3]) or self._is_day_first(column)
        if day_first is None:
            raise self.error(row, column, "could be day/month or month/day; write dates as 2025-01-31")
        if year_last or WHOLE_DATE.match(text):
            import dateutil.parser  # the daemon loads this module, and reads no dates

            with suppress(ValueError, OverflowError):
                return float(dateutil.parser.parse(text, dayfirst=day_first).timestamp())
        raise self.error(row, column, "is not a time; write seconds, or 2025-01-31 14:05:00")

    def error(self, row: Row, column: int, problem: str) -> TableError:
        name = self.header[column] if self.header and self.header[column] else column + 1
        return TableError(
            f"{self.path}, line {row.line}, column {name}: {row.cells[column][:40]!r} {problem}"
        )

    def _without_unit(self, row: Row, column: int) -> str:
        """A cell may repeat the unit that its column's name ends in, such as 120 mL under volume_ml."""
        heading = " ".join(self.header[column : column + 1] + self.units[column : column + 1]).lower()
        unit = ["", *re.findall(r"[^\W\d_]+|%", heading)][-1]
        return row.cells[column].lower().removesuffix(unit).rstrip()

    def _decimal_mark(self, column: int | None) -> str | None:
        """The mark of the first number, in a column or in the table, that can be read in only one way."""
        if column not in self._decimal_marks:
            cells = (c for row in self.rows() for c in (row.cells if column is None else [row.cells[column]]))
            marks = (next(iter(found)) for found in map(readings, cells) if len(found) == 1)
            self._decimal_marks[column] = next(marks, None)
        return self._decimal_marks[column]

    def _is_day_first(self, column: int) -> bool | None:
        if column not in self._day_first:
            dates = filter(None, (YEAR_LAST.match(row.cells[column]) for row in self.rows()))
            orders = {int(d[3]) <= 12 for d in dates if d[2] == "." or max(int(d[1]), int(d[3])) > 12}
            self._day_first[column] = orders.pop() if len(orders) == 1 else None
        return self._day_first[column]


def read_table(path: Path) -> Table:
    path = Path(path)
    separator = separator_of(path)
    sample = first_rows(path, separator)
    if not sample:
        raise TableError(f"{path} is empty")
    at = header_position(sample)
    body = sample[at or 0 :]
    header = [] if at is None else body[0].cells
    # Without the header's word for it, a last column that is seldom filled would be cut off.
    filled = [k for row in (body[:1] if header else body) for k, cell in enumerate(row.cells) if cell]
    start = min(k for row in body for k, cell in enumerate(row.cells) if cell)
    columns = range(start, max(filled) + 1)
    headings = body[: 1 + (len(body) > 2 and is_units(body[1]))] if header else []
    first_line = headings[-1].line + 1 if headings else body[0].line
    return Table(path, separator, [row.cells[start : columns.stop] for row in headings], first_line, columns)


def plain(name: str) -> str:
    """A column's name without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())
