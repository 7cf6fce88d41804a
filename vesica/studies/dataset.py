"""A study's table: rows of numbers, each with a class and a person."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from acquisition.tables import Row, Table, TableError, is_date_or_time, plain
from vesica.studies.estimators.base import Floats, Indices
from vesica.studies.spreadsheets import PERSON_COLUMNS, Names, open_table, required_column

MAX_CLASSES = 20
MAX_FEATURES = 1000
MAX_VALUE = 1e100  # its square must be a number too

# With no column of people, rows that share one of these are surely one person's.
_IDENTIFIERS = ["id", "pid", "mrn", "study_id", "patient_name", "patient_code", "name", "recording"]
# These say which row it is. As features they would only tell who was recorded when.
_BOOKKEEPING = {
    *map(plain, PERSON_COLUMNS + _IDENTIFIERS),
    *("", "index", "row", "line", "no", "unnamed0", "simulated"),
    *("date", "datetime", "timestamp", "time", "times", "starts", "ends"),
}
_STARTS_AS_NUMBER = re.compile(r"\W*\d")


@dataclass(frozen=True)
class Dataset:
    columns: list[str]
    rows: Floats
    labels: NDArray[np.str_]
    people: NDArray[np.str_]
    """Without a `subject` column, each row is a person."""
    lines: list[int]
    """Where each row stands in the file."""
    subject: str | None = None
    simulated: bool = False
    notes: list[str] = field(default_factory=list)
    """What was left out, and why."""

    def __post_init__(self) -> None:
        if len(self.classes) < 2:
            raise ValueError(
                f"every row has the label '{self.classes[0]}'; a study needs two classes or more"
            )
        if len(self.classes) > MAX_CLASSES:
            raise ValueError(
                f"the label has {len(self.classes)} values; choose one with at most {MAX_CLASSES}"
            )
        for name in self.classes:
            if len(people := np.unique(self.people[self.labels == name])) < 2:
                raise ValueError(
                    f"class '{name}' has only one person ({people[0]}), who cannot be both learned from and "
                    "tested; add people, or merge the class with another"
                )

    @property
    def classes(self) -> list[str]:
        return list(np.unique(self.labels).tolist())

    @property
    def class_numbers(self) -> Indices:
        return np.unique(self.labels, return_inverse=True)[1]

    @property
    def person_count(self) -> int:
        return len(np.unique(self.people))

    @property
    def can_pool(self) -> bool:
        """Whether people have several rows but one class, so that one verdict can stand for them all."""
        return len(set(zip(self.people, self.labels, strict=True))) == self.person_count < len(self.rows)

    def shuffled(self, seed: int) -> "Dataset":
        """The labels dealt out at random: between people, or between rows where people change class."""
        units = self.people if self.can_pool else np.arange(len(self.rows))
        _, firsts, unit = np.unique(units, return_index=True, return_inverse=True)
        labels = np.random.default_rng(seed).permutation(self.labels[firsts])[unit]
        return replace(self, labels=labels, notes=[*self.notes, "The labels are shuffled."])


def read_dataset(
    path: Path, label: str, subject: str | None = None, ignore: Sequence[str] = (), skip_empty: bool = False
) -> Dataset:
    """Every column of numbers is a feature, except the bookkeeping and those that match `ignore`."""
    table, rows = open_table(path)
    label_at = required_column(table, label)
    subject_at = required_column(table, subject) if subject else table.column(*PERSON_COLUMNS)
    if subject_at == label_at:
        raise ValueError(f"{table.header[label_at]} cannot be both the label and the person")
    taken = {label_at, subject_at}.union(*(_matching(table, pattern) for pattern in ignore))
    if subject_at is None:
        subject_at = _repeated_identifier(table, rows, taken)
    others = [column for column in range(table.width) if column not in {*taken, subject_at}]
    features = [
        column
        for column in others
        if plain(table.header[column]) not in _BOOKKEEPING
        and any(_is_like_a_number(row.cells[column]) for row in rows)
    ]
    if not 0 < len(features) <= MAX_FEATURES:
        raise ValueError(
            f"{path} has {len(features)} columns of measurements; a study needs 1 to {MAX_FEATURES}"
        )
    columns = [table.header[column] for column in features]
    if twice := [name for name in columns if columns.count(name) > 1]:
        raise ValueError(f"{path} has more than one column named {twice[0]}; rename or remove one")
    notes = []
    if unused := [table.header[column] or "(no name)" for column in others if column not in features]:
        notes.append(f"Not measurements, so not used: {', '.join(unused)}.")

    try:
        values = table.numbers(rows, features)
    except TableError as error:
        raise TableError(f"{error}, or leave the column out with --ignore") from None
    for row, column in np.argwhere(np.abs(values) > MAX_VALUE)[:1]:
        raise table.error(rows[row], features[column], "is too large for a measurement; correct it")
    names = Names(), Names()
    labels = np.array([names[0].of(row.cells[label_at]) for row in rows])
    people = np.array(
        [
            f"row {n}" if subject_at is None else names[1].of(row.cells[subject_at])
            for n, row in enumerate(rows, 1)
        ]
    )
    empty = np.column_stack([labels == "", people == "", np.isnan(values)])
    whole = ~empty.any(axis=1)
    if not whole.all():
        if not (skip_empty and whole.any()):
            row, column = np.argwhere(empty)[0]
            raise ValueError(
                f"{path}, line {rows[row].line}: the cell under "
                f"{table.header[[label_at, subject_at or 0, *features][column]]} is empty; fill it, leave "
                f"the column out with --ignore, or the {np.sum(~whole)} incomplete rows with --skip-empty"
            )
        lost = zip(*np.unique(labels[~whole], return_counts=True), strict=True)
        counts = ", ".join(
            f"{count} of '{name}'" if name else f"{count} with no label" for name, count in lost
        )
        notes.append(f"Rows left out for an empty cell: {counts}.")
    lines = [rows[at].line for at in np.flatnonzero(whole)]
    subject = None if subject_at is None else table.header[subject_at]
    return Dataset(
        columns, values[whole], labels[whole], people[whole], lines, subject, is_simulated(table, rows), notes
    )


def is_simulated(table: Table, rows: list[Row]) -> bool:
    column = table.column("simulated")
    return column is not None and any(row.cells[column].lower() in ("yes", "true", "1") for row in rows)


def _repeated_identifier(table: Table, rows: list[Row], taken: set[int | None]) -> int | None:
    for column in map(table.column, _IDENTIFIERS):
        if column is None or column in taken:
            continue
        if 1 < len({Names().of(row.cells[column]).casefold() for row in rows}) < len(rows):
            return column
    return None


def _is_like_a_number(cell: str) -> bool:
    return bool(_STARTS_AS_NUMBER.match(cell)) and not is_date_or_time(cell)


def _matching(table: Table, pattern: str) -> list[int]:
    found = [at for at, name in enumerate(table.header) if fnmatchcase(name.casefold(), pattern.casefold())]
    return found or [required_column(table, pattern)]
