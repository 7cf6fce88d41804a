"""Tables that go between studies and a spreadsheet."""

import csv
import math
import re
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from itertools import islice
from pathlib import Path

from acquisition.saving import draft_of
from acquisition.tables import Row, Table, read_table
from vesica.diary.spreadsheet import as_text

MAX_ROWS = 50_000
MAX_CELLS = 2_000_000
PERSON_COLUMNS = [
    f"{word}{suffix}"
    for word in ("person", "subject", "patient", "participant")
    for suffix in ("", "_id", "_no", "_number")
]

_NUMBER = re.compile(r"[-+]?[\d.,]+")


class Names:
    """One spelling, the first seen, for names that differ only as typing and spreadsheets make them."""

    def __init__(self) -> None:
        self._spellings = {"na": "", "n/a": "", "#n/a": "", "nan": ""}

    def of(self, cell: str) -> str:
        name = re.sub(r"^(-?\d+)[.,]0+$", r"\1", " ".join(unicodedata.normalize("NFKC", cell).split()))
        name = name.removeprefix("'")  # which marks a cell as text
        return self._spellings.setdefault(name.casefold(), name)


def open_table(path: Path) -> tuple[Table, list[Row]]:
    table = read_table(path)
    if not table.header:
        raise ValueError(f"{path} has no row of column names; add one")
    most = min(MAX_ROWS, MAX_CELLS // table.width)
    rows = list(islice(table.rows(), most + 1))
    if not rows:
        raise ValueError(f"{path} has no rows under its column names")
    if len(rows) > most:
        raise ValueError(f"{path} has more than {most:,} rows, the limit for its width; use fewer")
    return table, rows


def required_column(table: Table, *names: str) -> int:
    if (column := table.column(*names)) is not None:
        return column
    if close := get_close_matches(names[0], table.header, 1, cutoff=0.8):
        hint = f"did you mean {close[0]}?"
    else:
        hint = f"it has {', '.join(table.header[:40])}"
    raise ValueError(f"{table.path} has no column named {names[0]}; {hint}")


def refuse_to_overwrite(out: Path | None, *inputs: Path | None) -> None:
    if out and out.exists() and any(path and path.exists() and out.samefile(path) for path in inputs):
        raise ValueError(f"{out} is one of the inputs; choose another --out")


def write_table(path: Path | None, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write CSV to a file that is the owner's alone, or to standard output. Text never becomes a formula."""
    lines = [list(map(_cell, row)) for row in (header, *rows)]
    if path is None:
        csv.writer(sys.stdout, lineterminator="\n").writerows(lines)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    # Excel reads UTF-8 as such only after a byte order mark.
    encoding = "utf-8" if str(lines).isascii() else "utf-8-sig"
    with draft_of(path) as draft, draft.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(lines)


def _cell(value: object) -> object:
    if isinstance(value, str):
        return value if _NUMBER.fullmatch(value) else as_text(value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    return None if isinstance(value, float) and math.isnan(value) else value
