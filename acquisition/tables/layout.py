"""A file's rows, and where the table lies in them: its separator, its header and its units."""

import csv
from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path

from acquisition.tables.cells import LIKE_A_VALUE, MISSING, UNIT

MAX_LINE_CHARACTERS = 2**20
_SAMPLE_ROWS = 60
_FEWEST_NUMBERED = 16


class TableError(ValueError):
    """A table that cannot be read, or could be read in two ways."""


class Row:
    """One that a program wrote keeps its `text`, as cutting it into cells costs more than parsing it."""

    def __init__(self, line: int, cells: Sequence[str] = (), text: str = "", separator: str = "") -> None:
        self.line, self.text = line, text
        self._cells, self._separator = cells, separator

    @cached_property
    def cells(self) -> list[str]:
        return list(self._cells) or self.text.split(self._separator)


def rows_of(path: Path, separator: str) -> Generator[Row, None, None]:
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
            elif line[0].isdigit():
                yield Row(number, text=line.rstrip("\r\n"), separator=separator)
                continue
            else:
                cells = line.rstrip("\r\n").split(separator)
            is_comment = bool(cells) and cells[0].startswith("#") and not any(cells[2:])
            if any(cells) and not (is_comment and (len(cells) == 1 or cells[0].startswith("# "))):
                yield Row(number, cells)


def _checked(path: Path, lines: Iterable[str]) -> Iterator[str]:
    for line in lines:
        if "\0" in line or line.startswith("PK\3\4") or len(line) == MAX_LINE_CHARACTERS:
            raise TableError(f"{path} is not a table in UTF-8 text; save it as 'CSV UTF-8'")
        yield line


def first_rows(path: Path, separator: str) -> list[Row]:
    with closing(rows_of(path, separator)) as rows:
        return [row for row in islice(rows, _SAMPLE_ROWS) if not row.cells[0].lower().startswith("sep=")]


def separator_of(path: Path) -> str:
    """The separator that cuts the most rows to one width. Commas and spaces also occur inside cells."""

    def score(separator: str, weight: float) -> float:
        widths = Counter(len(row.cells) for row in first_rows(path, separator) if len(row.cells) > 1)
        return weight * max(widths.values(), default=0)

    weights = {",": 0.7, "\t": 1, ";": 1, "|": 1, " ": 0.1}
    return max(weights, key=lambda separator: score(separator, weights[separator]))


def header_position(sample: list[Row]) -> int | None:
    """Find the fullest row that has words above columns of numbers. None if the table starts with data."""
    if _is_numbered(sample[0]):
        return 0
    values = Counter(k for row in sample for k, cell in enumerate(row.cells) if LIKE_A_VALUE.fullmatch(cell))
    numeric = {k for k, count in values.items() if 2 * count >= max(values.values())}
    filled = [sum(map(bool, row.cells)) for row in sample]
    if not numeric:
        return filled.index(max(filled))

    def words(row: Row) -> int:
        cells = [row.cells[k] for k in numeric if k < len(row.cells)]
        return sum(cell.lower() not in MISSING and not LIKE_A_VALUE.fullmatch(cell) for cell in cells)

    best = None
    for at, row in enumerate(sample):
        is_full = filled[at] >= max(filled) - (max(filled) > 3)
        if not words(row):
            if is_full and (best is None or filled[best] >= filled[at] - 1):
                break
        elif 2 * filled[at] > max(filled) and not (best is not None and is_units(row)):
            if best is None or (filled[at], words(row)) > (filled[best], words(sample[best])):
                best = at
            elif (filled[at], words(row)) == (filled[best], words(sample[best])):
                may_be_title = max(filled) == 2 or sample[best].cells[0].startswith("#")
                best = at if may_be_title and all(map(words, sample[best:at])) else best
    return best


def _is_numbered(row: Row) -> bool:
    """As pandas heads the columns of a wide array, after an empty cell above its index."""
    names = row.cells[not row.cells[0] :]
    return len(names) >= _FEWEST_NUMBERED and names == list(map(str, range(len(names))))


def is_units(row: Row) -> bool:
    return all(UNIT.fullmatch(cell) for cell in row.cells)
