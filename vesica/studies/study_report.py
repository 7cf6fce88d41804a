"""A study's findings, as a page to read and a table of verdicts."""

from pathlib import Path

import numpy as np

from vesica.html_report import Report
from vesica.studies.dataset import Dataset
from vesica.studies.estimators import IntervalClassifier, NeighboursClassifier, StudyClassifier
from vesica.studies.estimators.reasons import rule_in_words, words_and_unit
from vesica.studies.estimators.rules import holds
from vesica.studies.spreadsheets import write_table
from vesica.studies.validation import Outcome

_MOST_LISTED = 12


def design(data: Dataset, fold_count: int) -> list[str]:
    """What was studied and how, in sentences."""
    who = (
        f"of {data.person_count} people (column {data.subject})"
        if data.subject
        else "(each taken for a person)"
    )
    how = (
        "leaving one person out"
        if fold_count == data.person_count
        else f"in {fold_count} folds of whole people"
    )
    return [
        f"{len(data.rows)} rows {who}, {len(data.columns)} features, {len(data.classes)} classes.",
        *data.notes,
        f"Nested validation, {how}. Chance is {1 / len(data.classes):.3f}.",
    ]


def write_report(path: Path, title: str, data: Dataset, fold_count: int, outcomes: list[Outcome]) -> None:
    report = Report(title, simulated=data.simulated)
    report.paragraph(" ".join(design(data, fold_count)))
    report.paragraph(
        "Balanced accuracy is the share of a class's rows that get the right verdict, averaged over the "
        "classes. The best of several methods looks a little better than it is, and methods whose intervals "
        "overlap widely cannot be ranked by this study."
    )
    scores = np.array([[each.balanced_accuracy, *each.interval] for each in outcomes])
    report.table(
        ["method", "balanced accuracy", "95% interval"],
        [
            [each.method, f"{s[0]:.3f}", f"{s[1]:.3f} to {s[2]:.3f}"]
            for each, s in zip(outcomes, scores, strict=True)
        ],
    )
    own_people = [data.people[data.labels == name] for name in data.classes]
    report.table(
        ["class", "people", "rows"],
        [[name, len(set(own)), len(own)] for name, own in zip(data.classes, own_people, strict=True)],
    )
    with report.plot("Dashed: chance.", size_in=(8, 0.8 + 0.3 * len(outcomes))) as axes:
        spans = np.abs(scores[:, 1:] - scores[:, :1]).T
        axes.errorbar(scores[:, 0], [each.method for each in outcomes], xerr=spans, fmt="o", clip_on=False)
        axes.axvline(1 / len(data.classes), color="grey", linestyle="--")
        axes.set(
            xlim=(0, 1), ylim=(len(outcomes) - 0.5, -0.5), xlabel="balanced accuracy, with its 95% interval"
        )
    for outcome in outcomes:
        report.heading(outcome.method)
        report.paragraph(_settings(outcome, data))
        _matrices(report, outcome, data.classes)
        _features(report, outcome, data)
        if isinstance(outcome.classifier.estimator, IntervalClassifier):
            _rules(report, outcome.classifier.estimator, data)
            _examples(report, outcome, data)
    report.save(path)


def write_verdicts(path: Path, data: Dataset, outcomes: list[Outcome]) -> None:
    columns: dict[str, list[object]] = {"line": list(data.lines)}
    if data.subject:
        columns["person"] = data.people.tolist()
    columns["label"] = data.labels.tolist()
    for outcome in outcomes:
        columns[outcome.method] = np.array(data.classes)[outcome.verdicts].tolist()
        if any(outcome.reasons):
            columns[f"{outcome.method} reasons"] = ["; ".join(reasons) for reasons in outcome.reasons]
    if data.simulated:
        columns["simulated"] = ["yes"] * len(data.rows)
    write_table(path, list(columns), zip(*columns.values(), strict=True))


def _settings(outcome: Outcome, data: Dataset) -> str:
    estimator: StudyClassifier = outcome.classifier.estimator
    if isinstance(estimator, IntervalClassifier):
        same = " With two classes, its four strategies are one and the same." * (len(data.classes) == 2)
        return f"Logistic regression on {len(estimator.rules_)} intervals, when fitted on everyone.{same}"
    if isinstance(estimator, NeighboursClassifier):
        dependence = estimator.dependence()
        kept = round(len(data.rows) - dependence * (len(data.rows) - len(data.classes)))
        return (
            f"Fitted on everyone, k is {estimator.k_}. Gowda-Krishna reduction keeps {kept} of the "
            f"{len(data.rows)} rows, so the dependence of class on the chosen features is {dependence:.2f} "
            "(1 if one row a class would do, 0 if every row is needed)."
        )
    counts = zip(data.classes, np.bincount(estimator.owners_), strict=True)
    text = "Gaussians a class, when fitted on everyone: " + ", ".join(f"{k} {n}" for k, n in counts) + "."
    if outcome.classifier.pool_by:
        right = len(set(data.people[outcome.verdicts == data.class_numbers]))
        return (
            f"{text} Each person's rows give one verdict, which is right for {right} of {data.person_count}."
        )
    if outcome.method == "pooled" and data.person_count < len(data.rows):
        return f"{text} People here change class, so nothing is pooled: each row has its own verdict."
    return text


def _matrices(report: Report, outcome: Outcome, classes: list[str]) -> None:
    def shares(counts: np.ndarray) -> list[list[str]]:
        return [[f"{count / row.sum():.2f}" if row.any() else "–" for count in row] for row in counts]

    for corner, matrix, caption in (
        ("class", outcome.counts.tolist(), "R: rows of each class, by verdict"),
        ("class", shares(outcome.counts), "P: given the class, each verdict"),
        ("verdict", shares(outcome.counts.T), "Q: given the verdict, each class"),
    ):
        report.table(
            [corner, *classes], [[name, *row] for name, row in zip(classes, matrix, strict=True)], caption
        )


def _features(report: Report, outcome: Outcome, data: Dataset) -> None:
    if outcome.method == "pooled":
        report.paragraph("It uses every feature.")
        return
    chosen = [
        f"{words_and_unit(data.columns[feature])[0]} ({outcome.chosen_share[feature]:.0%})"
        for feature in outcome.classifier.estimator.features_
    ]
    report.paragraph(f"Chosen features, with the share of folds that also chose each: {', '.join(chosen)}.")


def _rules(report: Report, estimator: IntervalClassifier, data: Dataset) -> None:
    rules = estimator.rules_[np.argsort(-np.abs(estimator.coef_).sum(axis=0), kind="stable")[:_MOST_LISTED]]
    lines = [
        [rule_in_words(data.columns[feature], low, high), f"{informativeness:.1f}"]
        + [f"{held[data.labels == name].mean():.0%}" for name in data.classes]
        for (feature, low, high, informativeness), held in zip(
            rules.tolist(), holds(rules, data.rows).T, strict=True
        )
    ]
    caption = "The weightiest intervals, and the share of each class's rows that lie in them"
    report.table(
        ["interval", "informativeness", *data.classes], {line[0]: line for line in lines}.values(), caption
    )


def _examples(report: Report, outcome: Outcome, data: Dataset) -> None:
    _, firsts = np.unique(
        data.class_numbers * 2 + (outcome.verdicts != data.class_numbers), return_index=True
    )
    report.table(
        ["line", "class", "verdict", "why"],
        [
            [
                data.lines[row],
                data.labels[row],
                data.classes[outcome.verdicts[row]],
                "; ".join(outcome.reasons[row]),
            ]
            for row in firsts[:_MOST_LISTED]
        ],
        "Each class's first right and first wrong verdict, by the intervals fitted without that person. "
        "verdicts.csv has them all",
    )
