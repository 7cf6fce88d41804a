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

from acquisition.tables.cells import CLOCK, MISSING, SECONDS, WHOLE_DATE, YEAR_LAST, readings, seconds_of_day
from acquisition.tables.layout import (
    Row,
    TableError,
    first_rows,
    header_position,
    is_units,
    rows_of,
    separator_of,
)

DAY_S = 86_400

_SPREADSHEET_DAY_0 = datetime(1899, 12, 30)
_FIRST_DAY, _LAST_DAY = 2e4, 8e4  # of a spreadsheet's count: the years 1954 to 2119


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

    def time_column(self, *names: str) -> int | None:
        """As `column`, but the name may end in a unit of time."""
        return self.column(*(name + unit for name in names for unit in (*SECONDS, "")))

    def unit(self, column: int) -> str:
        """The last word of a column's name, or of its cell in the row of units."""
        heading = " ".join(self.header[column : column + 1] + self.units[column : column + 1])
        return str(["", *re.findall(r"[^\W\d_]+|%", heading.casefold())][-1])

    def seconds_per_unit(self, column: int) -> float | None:
        """None if the column names no unit of time."""
        return SECONDS.get(re.sub("^(start|end|elapsed)?(time(stamp)?)?", "", self.unit(column)))

    def rows(self) -> Iterator[Row]:
        start, stop = self._columns.start, self._columns.stop
        header_text = self._separator.join(self.header)
        for row in rows_of(self.path, self._separator):
            fits = start == 0 and row.text.count(self._separator) == stop - 1
            if fits and row.line >= self._first_line and row.text not in ("", header_text):
                yield row
                continue
            line, cells = row.line, row.cells
            within = cells[start:stop]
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
            if mark == "." and all(row.text for row in rows):
                lines, separator, used = [row.text for row in rows], self._separator, columns
            else:
                cells_of = itemgetter(*columns)
                lines, separator, used = ["\t".join(cells_of(row.cells)) for row in rows], "\t", None
            if mark == "." or not any("." in line for line in lines):
                lines = [line.replace(",", ".") for line in lines] if mark == "," else lines
                with suppress(ValueError):
                    values = np.loadtxt(lines, delimiter=separator, usecols=used, comments=None, ndmin=2)
                    if values.shape == (len(rows), len(columns)) and np.isfinite(values).all():
                        return values
            if len(rows) > 1:  # most rows may still be plain
                return np.vstack([self.numbers([row], columns) for row in rows])
        return np.array([[self.number(row, column) for column in columns] for row in rows], np.float64)

    def time_s(self, row: Row, column: int, is_dated: bool = False) -> float:
        """Seconds from a number, a time of day, or a date. A date without a zone is in local time.

        A time of day belongs to the row's date, if the table has a column of those. Where the caller knows
        that the time `is_dated`, a number with no unit may be a spreadsheet's count of days.
        """
        time_s, text = self._time_s(row, column), row.cells[column]
        has_date, is_time_of_day = self._date not in (None, column), bool(CLOCK.fullmatch(text))
        if readings(text) and self.seconds_per_unit(column) is None:
            if _FIRST_DAY < time_s < _LAST_DAY and is_dated:
                return (_SPREADSHEET_DAY_0 + timedelta(seconds=round(time_s * DAY_S))).timestamp()
            if _FIRST_DAY < time_s < _LAST_DAY and time_s % 1:
                problem = "could be a spreadsheet's date, which these frames lack; for seconds, add _s"
                raise self.error(row, column, f"{problem} to the column's name")
            if is_dated and has_date and 0 <= time_s < 1:
                time_s, is_time_of_day = round(time_s * DAY_S), True
        if self._date is None or not (has_date and is_time_of_day):
            return time_s
        day_s = self._time_s(row, self._date)
        if not readings(row.cells[self._date]):
            day = datetime.combine(datetime.fromtimestamp(day_s), datetime.min.time())
        elif _FIRST_DAY < day_s < _LAST_DAY:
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
            return self.filled(row, column) * (self.seconds_per_unit(column) or 1)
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
        return row.cells[column].casefold().removesuffix(self.unit(column)).rstrip()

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
