"""A saved classifier applied to the rows of a new table."""

from pathlib import Path

import numpy as np

from vesica.studies.dataset import is_simulated
from vesica.studies.estimators import IntervalClassifier
from vesica.studies.saving import SavedClassifier
from vesica.studies.spreadsheets import Names, open_table, required_column


def classify_table(
    saved: SavedClassifier, path: Path, skip_empty: bool
) -> tuple[list[str], list[list[object]]]:
    """A header and a line for each row: its other columns, then the verdict, its probability and reasons."""
    table, rows = open_table(path)
    header = table.header
    inputs = [
        header.index(name) if header.count(name) == 1 else required_column(table, name)
        for name in saved.columns
    ]
    values = table.numbers(rows, inputs)
    empty, needed, pooling = np.isnan(values), list(inputs), {}
    if saved.pool_by:
        names = Names()
        needed.append(required_column(table, saved.pool_by))
        people = np.array([names.of(row.cells[needed[-1]]) for row in rows])
        empty = np.column_stack([empty, people == ""])
        pooling["groups"] = people[~empty.any(axis=1)]
    whole = np.asarray(~empty.any(axis=1))
    if not (whole.all() or (skip_empty and whole.any())):
        row, column = np.argwhere(empty)[0]
        raise ValueError(
            f"{path}, line {rows[row].line}: the cell under {header[needed[column]]} is empty; fill it, "
            "or give such rows no verdict with --skip-empty"
        )

    estimator = saved.estimator
    probability = estimator.predict_proba(values[whole], **pooling)
    answers = {
        "verdict": estimator.classes_[probability.argmax(axis=1)].tolist(),
        "probability": probability.max(axis=1).round(3).tolist(),
    }
    if isinstance(estimator, IntervalClassifier):
        answers["reasons"] = [
            "; ".join(reasons) for reasons in estimator.explain(values[whole], saved.columns)
        ]
    found = zip(*answers.values(), strict=True)
    kept = [column for column in range(table.width) if column not in {*inputs, table.column("simulated")}]
    simulated = saved.simulated or is_simulated(table, rows)
    return ["line", *(header[column] for column in kept), *answers] + ["simulated"] * simulated, [
        [
            row.line,
            *(row.cells[column] for column in kept),
            *(next(found) if is_whole else [""] * len(answers)),
        ]
        + ["yes"] * simulated
        for row, is_whole in zip(rows, whole, strict=True)
    ]
