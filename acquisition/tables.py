"""Tables as spreadsheets save them: any separator, decimal commas, titles, empty rows and dates."""

import csv
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from datetime import datetime
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

MAX_LINE_CHARACTERS = 2**20
_SAMPLE_ROWS = 60
_MISSING = {"", "-", "–", "?", "na", "n/a", "#n/a", "nan", "null", "none"}

_LIKE_A_VALUE = re.compile(r"[-+−]?[.,]?\d[\d\s.,:/'’+\-eETZ]*([AaPp][Mm])?")
_UNIT = re.compile(r"[(\[].*[)\]]|[mµu]?(s|l|v|a)|min|h|%|-|", re.IGNORECASE)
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
            if line < self._first_line or cells[start:stop] == self.header:
                continue
            if any(cells[:start]) or any(cells[stop:]):
                raise TableError(
                    f"{self.path}, line {line}: there are cells outside the table's {self.width} columns; "
                    "remove them, or put quotes round values that hold the separator"
                )
            yield Row(line, cells[start:stop] + [""] * (stop - max(start, len(cells))))

    def number(self, row: Row, column: int) -> float | None:
        if row.cells[column].lower() in _MISSING:
            return None
        readings = _readings(row.cells[column])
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

    def numbers(self, row: Row, columns: Sequence[int]) -> list[float]:
        """Cells that must all be filled. Many times quicker than `number` on each."""
        text = "\n".join([row.cells[column] for column in columns])
        mark = self._decimal_mark(None)
        if mark == "." or "." not in text:
            with suppress(ValueError):
                values = list(map(float, (text.replace(",", ".") if mark == "," else text).split("\n")))
                if math.isfinite(sum(values)) and len(values) == len(columns):
                    return values
        values = []
        for column in columns:
            if (value := self.number(row, column)) is None:
                raise self.error(row, column, "is no value; the file is cut short, or the cell needs filling")
            values.append(value)
        return values

    def time_s(self, row: Row, column: int) -> float:
        """Seconds from a number, a time of day, or a date. A date without a zone is in local time."""
        text = row.cells[column]
        if _readings(text) or text.lower() in _MISSING:
            return self.numbers(row, [column])[0]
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


def plain(name: str) -> str:
    """A column's name without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


def _rows(path: Path, separator: str) -> Iterator[Row]:
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        lines = _checked(path, iter(partial(file.readline, MAX_LINE_CHARACTERS), ""))
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        try:
            for cells in reader:
                cells = list(map(str.strip, cells))
                is_comment = bool(cells) and cells[0].startswith("#") and not any(cells[2:])
                if any(cells) and not (is_comment and (len(cells) == 1 or cells[0].startswith("# "))):
                    yield Row(reader.line_num, cells)
        except csv.Error as error:
            raise TableError(
                f"{path}, line {reader.line_num}: {error}; look for an unclosed quote"
            ) from error


def _checked(path: Path, lines: Iterable[str]) -> Iterator[str]:
    for line in lines:
        if "\0" in line or line.startswith("PK\3\4") or len(line) == MAX_LINE_CHARACTERS:
            raise TableError(f"{path} is not a table in UTF-8 text; save it as 'CSV UTF-8'")
        yield line


def _sample(path: Path, separator: str) -> list[Row]:
    rows = _rows(path, separator)
    with closing(rows):  # type: ignore[type-var]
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
