"""Tables as spreadsheets save them: any separator, decimal commas, titles, empty rows and dates."""

import csv
import math
import re
from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from datetime import datetime, timedelta
from functools import cached_property, partial
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

MAX_LINE_CHARACTERS = 2**20
DAY_S = 86_400
_SPREADSHEET_DAY_0 = datetime(1899, 12, 30)
_SAMPLE_ROWS = 60
_MISSING = {"", "-", "–", "?", "na", "n/a", "#n/a", "nan", "null", "none"}

_ONE_UNIT = r"([kcmµu]?(s|l|v|a|g|m|hz|ohm|Ω)|min|h|years|db|mmhg|°c|%)"
_LIKE_A_VALUE = re.compile(rf"[-+−]?[.,]?\d[\d\s.,:/'’+\-eTZ]*([ap]m|{_ONE_UNIT})?", re.IGNORECASE)
_UNIT = re.compile(rf"[(\[].*[)\]]|{_ONE_UNIT}(/{_ONE_UNIT})?|-|", re.IGNORECASE)
_SPELLING = {
    ".": re.compile(r"[-+]?((\d+|[1-9]\d{0,2}(,\d{3})+)(\.\d*)?|\.\d+)([eE][-+]?\d+)?", re.ASCII),
    ",": re.compile(r"[-+]?((\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?|,\d+)([eE][-+]?\d+)?", re.ASCII),
}
_GROUP_GAP = re.compile(r"(?<=\d)[\s'’](?=\d{3}(\D|$))")
_CLOCK = re.compile(r"(\d+):(\d\d)(?::(\d\d))?(?:[.,](\d+))?\s*(?:([ap])\.?m\.?)?", re.IGNORECASE)
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])\s?(\d\d?)\2\s?\d\d(\d\d)?\b")
_WHOLE_DATE = re.compile(r"\d{4}[-/.]\d\d?[-/.]\d|\d{8}T|.*[a-z]{3}.*\d\d.*\d\d", re.IGNORECASE)


class TableError(ValueError):
    """A table that cannot be read, or could be read in two ways."""


class Row(NamedTuple):
    line: int
    cells: list[str]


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
        for line, cells in _rows(self.path, self._separator):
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
        if row.cells[column].lower() in _MISSING:
            return None
        readings = _readings(row.cells[column]) or _readings(self._without_unit(row, column))
        if len(set(readings.values())) == 1:
            return readings.popitem()[1]
        if not readings:
            raise self.error(row, column, "is not a number; correct it")
        mark = self._decimal_mark(column) or self._decimal_mark(None)
        if mark is None and self._separator != ";" and "." in row.cells[column]:
            mark = "."
        if mark is None:
            choices = " or ".join(f"{value:g}" for value in readings.values())
            raise self.error(row, column, f"could be {choices}; save it with a different number of decimals")
        return readings[mark]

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
        if self._date is None or self._date == column or not _CLOCK.fullmatch(row.cells[column]):
            return time_s
        day_s = self._time_s(row, self._date)
        if not _readings(row.cells[self._date]):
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
        if _readings(text) or text.lower() in _MISSING or _readings(self._without_unit(row, column)):
            return self.filled(row, column)
        if clock := _CLOCK.fullmatch(text):
            return _seconds_of_day(*clock.groups())
        with suppress(ValueError, OverflowError):
            return datetime.fromisoformat(text).timestamp()
        day_first: bool | None = False
        if year_last := _YEAR_LAST.match(text):
            day_first = int(year_last[1]) == int(year_last[3]) or self._is_day_first(column)
        if day_first is None:
            raise self.error(row, column, "could be day/month or month/day; write dates as 2025-01-31")
        if year_last or _WHOLE_DATE.match(text):
            import dateutil.parser  # the daemon loads this module, and reads no dates

            with suppress(ValueError, OverflowError):
                return dateutil.parser.parse(text, dayfirst=day_first).timestamp()
        raise self.error(row, column, "is not a time; write seconds, or 2025-01-31 14:05:00")

    def error(self, row: Row, column: int, problem: str) -> TableError:
        name = self.header[column] if self.header and self.header[column] else column + 1
        return TableError(
            f"{self.path}, line {row.line}, column {name}: {row.cells[column][:40]!r} {problem}"
        )

    def _without_unit(self, row: Row, column: int) -> str:
        """A cell may repeat the unit that its column's name ends in, such as 120 mL under volume_ml."""
        heading = " ".join(line[column] for line in (self.header, self.units) if line).lower()
        unit = ["", *re.findall(r"[^\W\d_]+|%", heading)][-1]
        return row.cells[column].lower().removesuffix(unit).rstrip()

    def _decimal_mark(self, column: int | None) -> str | None:
        """The mark of the first number, in a column or in the table, that can be read in only one way."""
        if column not in self._decimal_marks:
            cells = (c for row in self.rows() for c in (row.cells if column is None else [row.cells[column]]))
            marks = (next(iter(found)) for found in map(_readings, cells) if len(found) == 1)
            self._decimal_marks[column] = next(marks, None)
        return self._decimal_marks[column]

    def _is_day_first(self, column: int) -> bool | None:
        if column not in self._day_first:
            dates = filter(None, (_YEAR_LAST.match(row.cells[column]) for row in self.rows()))
            orders = {int(d[3]) <= 12 for d in dates if d[2] == "." or max(int(d[1]), int(d[3])) > 12}
            self._day_first[column] = orders.pop() if len(orders) == 1 else None
        return self._day_first[column]


def read_table(path: Path) -> Table:
    path = Path(path)
    separator = _separator(path)
    sample = _sample(path, separator)
    if not sample:
        raise TableError(f"{path} is empty")
    at = _header_position(sample)
    body = sample[at or 0 :]
    header = [] if at is None else body[0].cells
    # Without the header's word for it, a last column that is seldom filled would be cut off.
    filled = [k for row in (body[:1] if header else body) for k, cell in enumerate(row.cells) if cell]
    start = min(k for row in body for k, cell in enumerate(row.cells) if cell)
    columns = range(start, max(filled) + 1)
    headings = body[: 1 + (len(body) > 2 and _is_units(body[1]))] if header else []
    first_line = headings[-1].line + 1 if headings else body[0].line
    return Table(path, separator, [row.cells[start : columns.stop] for row in headings], first_line, columns)


def is_date_or_time(cell: str) -> bool:
    is_like_one = _CLOCK.fullmatch(cell) or _YEAR_LAST.match(cell) or _WHOLE_DATE.match(cell)
    return bool(is_like_one) and not _readings(cell)


def plain(name: str) -> str:
    """A column's name without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


def _rows(path: Path, separator: str) -> Generator[Row, None, None]:
    with path.open(encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        lines = enumerate(_checked(path, iter(partial(file.readline, MAX_LINE_CHARACTERS), "")), 1)
        for number, line in lines:
            if '"' in line or " " in line or not line.isascii() or (separator != "\t" and "\t" in line):
                record = chain([line], (more for _, more in lines))  # a quoted cell can span lines
                try:
                    cells = list(
                        map(str.strip, next(csv.reader(record, delimiter=separator, skipinitialspace=True)))
                    )
                except csv.Error as error:
                    raise TableError(f"{path}, line {number}: {error}; look for an unclosed quote") from error
            else:  # as programs write long tables, and several times quicker
                cells = line.rstrip("\r\n").split(separator)
            is_comment = bool(cells) and cells[0].startswith("#") and not any(cells[2:])
            if any(cells) and not (is_comment and (len(cells) == 1 or cells[0].startswith("# "))):
                yield Row(number, cells)


def _checked(path: Path, lines: Iterable[str]) -> Iterator[str]:
    for line in lines:
        if "\0" in line or line.startswith("PK\3\4") or len(line) == MAX_LINE_CHARACTERS:
            raise TableError(f"{path} is not a table in UTF-8 text; save it as 'CSV UTF-8'")
        yield line


def _sample(path: Path, separator: str) -> list[Row]:
    with closing(_rows(path, separator)) as rows:
        return [row for row in islice(rows, _SAMPLE_ROWS) if not row.cells[0].lower().startswith("sep=")]


def _separator(path: Path) -> str:
    """The separator that cuts the most rows to one width. Commas and spaces also occur inside cells."""

    def score(separator: str, weight: float) -> float:
        widths = Counter(len(row.cells) for row in _sample(path, separator) if len(row.cells) > 1)
        return weight * max(widths.values(), default=0)

    weights = {",": 0.7, "\t": 1, ";": 1, "|": 1, " ": 0.1}
    return max(weights, key=lambda separator: score(separator, weights[separator]))


def _header_position(sample: list[Row]) -> int | None:
    """Find the fullest row that has words above columns of numbers. None if the table starts with data."""
    values = Counter(k for row in sample for k, cell in enumerate(row.cells) if _LIKE_A_VALUE.fullmatch(cell))
    numeric = {k for k, count in values.items() if 2 * count >= max(values.values())}
    filled = [sum(map(bool, row.cells)) for row in sample]
    if not numeric:
        return filled.index(max(filled))

    def words(row: Row) -> int:
        cells = [row.cells[k] for k in numeric if k < len(row.cells)]
        return sum(cell.lower() not in _MISSING and not _LIKE_A_VALUE.fullmatch(cell) for cell in cells)

    best = None
    for at, row in enumerate(sample):
        is_full = filled[at] >= max(filled) - (max(filled) > 3)
        if not words(row):
            if is_full and (best is None or filled[best] >= filled[at] - 1):
                break
        elif 2 * filled[at] > max(filled) and not (best is not None and _is_units(row)):
            if best is None or (filled[at], words(row)) > (filled[best], words(sample[best])):
                best = at
            elif (filled[at], words(row)) == (filled[best], words(sample[best])):
                may_be_title = max(filled) == 2 or sample[best].cells[0].startswith("#")
                best = at if may_be_title and all(map(words, sample[best:at])) else best
    return best


def _is_units(row: Row) -> bool:
    return all(_UNIT.fullmatch(cell) for cell in row.cells)


def _readings(text: str) -> dict[str, float]:
    """A cell's value with each decimal mark that it could have."""
    text = _GROUP_GAP.sub("", text.replace("−", "-"))
    values = {
        mark: float(text.replace("," if mark == "." else ".", "").replace(",", "."))
        for mark, spelling in _SPELLING.items()
        if spelling.fullmatch(text)
    }
    return {mark: value for mark, value in values.items() if math.isfinite(value)}


def _seconds_of_day(
    first: str, second: str, third: str | None, fraction: str | None, half: str | None
) -> float:
    part = float(f"0.{fraction or 0}")
    if third is None and fraction:  # how Excel shows a time with tenths: 03:04.4
        return 60 * int(first) + int(second) + part
    hours = int(first) % 12 + 12 * (half.lower() == "p") if half else int(first)
    return 3600 * hours + 60 * int(second) + int(third or 0) + part
