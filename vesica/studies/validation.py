"""Nested validation: each estimator tunes itself on the training people, and is scored on the others."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from vesica.studies.dataset import Dataset
from vesica.studies.estimators import (
    IntervalClassifier,
    MixtureBayesClassifier,
    NeighboursClassifier,
    PooledMixtureClassifier,
    StudyClassifier,
)
from vesica.studies.estimators.base import Floats, Indices, deal_folds
from vesica.studies.estimators.intervals import STRATEGIES
from vesica.studies.saving import SavedClassifier

SMALL_STUDY_PEOPLE = 60


@dataclass(frozen=True)
class Outcome:
    """How one method did. Every verdict is from a fit that never saw the row's person."""

    method: str
    verdicts: Indices
    reasons: list[list[str]]
    counts: Indices
    """The R matrix: rows of each true class (down) that got each verdict (across)."""
    interval: tuple[float, float]
    """Of the balanced accuracy, at 95%."""
    chosen_share: Floats
    """The share of the folds that used each column."""
    classifier: SavedClassifier
    """Fitted on everyone."""

    @property
    def balanced_accuracy(self) -> float:
        return float(np.mean(self.counts.diagonal() / self.counts.sum(axis=1)))


def methods(
    class_count: int, normal: str | None = None, equal_priors: bool = True
) -> dict[str, StudyClassifier]:
    intervals = {f"intervals-{strategy}": IntervalClassifier(strategy, normal) for strategy in STRATEGIES}
    return {
        **(intervals if class_count > 2 else {"intervals": IntervalClassifier()}),
        "bayes": MixtureBayesClassifier(priors=[1] * class_count if equal_priors else None),
        "pooled": PooledMixtureClassifier(),
        "neighbours": NeighboursClassifier(),
    }


def outer_folds(data: Dataset, count: int | None = None) -> Indices:
    """Each row's fold: by default one to a person in a small study, and otherwise ten."""
    if count is None:
        count = data.person_count if data.person_count <= SMALL_STUDY_PEOPLE else 10
    if not 2 <= count <= data.person_count:
        raise ValueError(f"--folds must be from 2 to {data.person_count}, the number of people")
    folds = deal_folds(data.class_numbers, np.unique(data.people, return_inverse=True)[1], count)
    for name in data.classes:
        if len(np.unique(folds[data.labels == name])) < 2:
            raise ValueError(f"all the people of class '{name}' fall in one fold; use more --folds")
    return folds


def validate(
    method: str,
    estimator: StudyClassifier,
    data: Dataset,
    folds: Indices,
    on_fit: Callable[[], object] = lambda: None,
) -> Outcome:
    # Pooling rows whose classes differ would need their labels, which a test may not see.
    pools = isinstance(estimator, PooledMixtureClassifier) and data.can_pool
    verdicts, reasons = np.zeros(len(folds), dtype=np.intp), [list[str]() for _ in folds]
    chosen = np.zeros((folds.max() + 1, len(data.columns)))
    # One thread is quicker on arrays this small, and adds in the same order on every machine.
    with threadpool_limits(1):
        for fold, uses in enumerate(chosen):
            test = folds == fold
            fitted = clone(estimator).fit(data.rows[~test], data.labels[~test], data.people[~test])
            pooling = {"groups": data.people[test]} if pools else {}
            verdicts[test] = fitted.predict_proba(data.rows[test], **pooling).argmax(axis=1)
            if isinstance(fitted, IntervalClassifier):
                for row, why in zip(
                    np.flatnonzero(test), fitted.explain(data.rows[test], data.columns), strict=True
                ):
                    reasons[row] = why
            uses[fitted.features_] = 1
            on_fit()
        final = clone(estimator).fit(data.rows, data.labels, data.people)
        on_fit()
    truth = data.class_numbers
    counts = np.zeros((len(data.classes),) * 2, dtype=np.intp)
    np.add.at(counts, (truth, verdicts), 1)
    interval = accuracy_interval(truth, verdicts, np.unique(data.people, return_inverse=True)[1])
    saved = SavedClassifier(final, data.columns, data.subject if pools else None, data.simulated)
    return Outcome(method, verdicts, reasons, counts, interval, chosen.mean(axis=0), saved)


def accuracy_interval(truth: Indices, verdicts: Indices, people: Indices) -> tuple[float, float]:
    """The 95% interval of balanced accuracy, from a Bayesian bootstrap of people.

    A person counts as half, because the folds learn from each other's people and so share their luck, which
    can double the variance. Each class also has half a person who is always right and half who is always
    wrong (Jeffreys' prior), so a perfect score on a few people is not taken for certainty.
    """
    tallies = np.zeros((people.max() + 1, truth.max() + 1, 2))
    np.add.at(tallies, (people, truth, (verdicts == truth).astype(int)), 1)
    rows = tallies.sum(axis=2)
    score = np.mean(tallies[..., 1].sum(axis=0) / rows.sum(axis=0))
    alike, how_many = np.unique(tallies, axis=0, return_counts=True)
    random = np.random.default_rng(0)
    draws = np.tensordot(random.gamma(how_many / 2, size=(4000, len(alike))), alike, axes=1)
    draws += random.gamma(0.5, size=draws.shape) * (rows.sum(axis=0) / (rows > 0).sum(axis=0))[:, None]
    low, high = np.quantile((draws[..., 1] / draws.sum(axis=2)).mean(axis=1), [0.025, 0.975])
    return float(min(low, score)), float(max(high, score))
