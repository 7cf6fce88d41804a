"""Logistic regression on interval features, after Levshinskii (2021)."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import block_diag
from scipy.special import log_expit, softmax
from sklearn.linear_model import LogisticRegression

from vesica.studies.estimators.base import (
    Floats,
    Indices,
    StudyClassifier,
    balanced_weights,
    brier_loss,
    inner_tests,
)
from vesica.studies.estimators.reasons import reason
from vesica.studies.estimators.rules import Rules, find_rules, holds

STRATEGIES = ("one-vs-rest", "one-vs-one", "multinomial", "hierarchical")

_LENIENCIES = (3, 10, 30, 100)
_TOLERANCE = 0.01  # of Brier loss, given up for a shorter list of rules


class IntervalClassifier(StudyClassifier):
    """Cuts features into informative intervals, selects among them by L1, and lets the rest vote.

    `strategy` is one of `STRATEGIES`; with two classes they are all the same. The hierarchical one first
    parts the class `normal` (by default the commonest) from the others, and then those one-vs-rest.

    `rules_` holds each interval's `feature`, `low`, `high` and `informativeness`. Each regression has a
    row in `coef_`, and one in `sides_` that gives the classes it speaks for (+) and against (-).
    """

    def __init__(self, strategy: str = "one-vs-rest", normal: Any = None, rules_per_feature: int = 3) -> None:
        self.strategy = strategy
        self.normal = normal
        self.rules_per_feature = rules_per_feature

    def explain(self, X: ArrayLike, columns: Sequence[str] | None = None, most: int = 3) -> list[list[str]]:
        """For each row, the reasons for its verdict, the weightiest first and one to a feature."""
        rows = self._checked(X)
        if columns is None:
            columns = getattr(self, "feature_names_in_", [f"feature {n}" for n in range(rows.shape[1])])
        support = (self.sides_.T @ self.coef_)[self._probability(rows).argmax(axis=1)]
        support *= np.where(holds(self.rules_, rows), 1, -1)
        rules = self.rules_.tolist()
        explanations = []
        for row, weights in zip(rows, support, strict=True):
            by_feature = np.bincount(self.rules_["feature"], weights)
            reasons = []
            for feature in np.argsort(-by_feature, kind="stable")[: min(most, np.sum(by_feature > 0))]:
                _, low, high, _ = rules[np.where(self.rules_["feature"] == feature, weights, 0).argmax()]
                reasons.append(reason(columns[feature], row[feature], low, high))
            explanations.append(reasons or ["no measurement speaks for this class, or clearly for another"])
        return explanations

    def _fit(self, rows: Floats, labels: Indices, people: Indices) -> None:
        if self.strategy not in STRATEGIES:
            raise ValueError(f"strategy must be one of {', '.join(STRATEGIES)}, not {self.strategy!r}")
        sides = self._sides(labels)
        if self.strategy == "multinomial" and len(sides) > 1:
            rules = np.concatenate([self._select(rows, side[labels] > 0, people) for side in sides])
            rules = rules[np.unique(rules[["feature", "low", "high"]], return_index=True)[1]]
            fits = [(rules, _regression(rules, rows, labels))]
        else:
            fits = []
            for side in sides:
                involved, is_for = side[labels] != 0, side[labels] > 0
                rules = self._select(rows[involved], is_for[involved], people[involved])
                fits.append((rules, _regression(rules, rows[involved], is_for[involved])))
        self.sides_ = sides / np.where(sides < 0, (sides < 0).sum(axis=1, keepdims=True), 1)
        self.rules_ = np.concatenate([rules for rules, _ in fits])
        self.coef_ = block_diag(*(regression.coef_ for _, regression in fits))
        self.intercept_ = np.concatenate([regression.intercept_ for _, regression in fits])
        weight = np.bincount(self.rules_["feature"], np.abs(self.coef_).sum(axis=0))
        self.features_ = np.argsort(-weight, kind="stable")[: np.count_nonzero(weight)]

    def _sides(self, labels: Indices) -> Floats:
        count = len(self.classes_)
        own = np.eye(count)
        if count == 2 or self.strategy == "one-vs-one":
            return np.array([own[first] - own[second] for first, second in combinations(range(count), 2)])
        sides = 2 * own - 1
        if self.strategy == "hierarchical":
            if self.normal is not None and self.normal not in self.classes_:
                raise ValueError(f"the normal class {self.normal!r} is not among the labels")
            normal = np.argmax(np.bincount(labels) if self.normal is None else self.classes_ == self.normal)
            sides[np.arange(count) != normal, normal] = 0
        return sides

    def _select(self, rows: Floats, is_for: Any, people: Indices) -> Rules:
        """The rules that an L1 penalty keeps, at the strength that does best on people held out."""
        labels = is_for.astype(np.intp)
        weights = balanced_weights(labels)
        losses = np.zeros(len(_LENIENCIES))
        for test in inner_tests(labels, people):
            rules = find_rules(rows[~test], labels[~test], self.rules_per_feature)
            coef, intercept = _l1_path(holds(rules, rows[~test]), labels[~test], _LENIENCIES)
            odds = coef @ holds(rules, rows[test]).T + intercept[:, None]
            probability = np.exp(log_expit(np.stack([-odds, odds], axis=1)))
            losses += brier_loss(probability, labels[test], weights[test])
        leniency = _LENIENCIES[np.argmax(losses <= losses.min() + _TOLERANCE)]
        rules = find_rules(rows, labels, self.rules_per_feature)
        coef, _ = _l1_path(holds(rules, rows), labels, [leniency])
        return rules[coef[0] != 0] if coef.any() else rules[:1]

    def _probability(self, rows: Floats) -> Floats:
        odds = holds(self.rules_, rows) @ self.coef_.T + self.intercept_
        log_agreement = np.where(self.sides_ == 0, 0, log_expit(odds[:, :, None] * np.sign(self.sides_)))
        if len(self.sides_) == 1 or self.strategy == "one-vs-one":
            # A class is as strong as its worst duel, so one that wins them all is the verdict.
            return np.asarray(softmax(log_agreement.min(axis=1), axis=1))
        if self.strategy == "multinomial":
            return np.asarray(softmax(odds, axis=1))
        if self.strategy == "one-vs-rest":
            return np.asarray(softmax(log_expit(odds), axis=1))
        is_normal = self.sides_.all(axis=1)
        normal = np.exp(log_expit(odds[:, is_normal]))
        others = softmax(np.where(is_normal, -np.inf, log_expit(odds)), axis=1)
        return np.asarray(np.where(is_normal, normal, (1 - normal) * others))


def _l1_path(inputs: Any, labels: Indices, leniencies: Sequence[float]) -> tuple[Floats, Floats]:
    """Coefficients and intercepts with the penalty so many times weaker than the one that keeps nothing."""
    weights = balanced_weights(labels) * len(labels)
    signs = inputs - 0.5
    strictest = 1 / max(np.abs((weights * (labels - 0.5)) @ signs).max(), 1e-3)
    fits = [
        LogisticRegression(
            l1_ratio=1, C=strictest * leniency, solver="liblinear", tol=1e-2, random_state=0
        ).fit(signs, labels, weights)
        for leniency in leniencies
    ]
    coef = np.vstack([fit.coef_ for fit in fits])
    return coef, np.concatenate([fit.intercept_ for fit in fits]) - coef.sum(axis=1) / 2


def _regression(rules: Rules, rows: Floats, labels: Any) -> Any:
    weights = balanced_weights(labels.astype(np.intp)) * len(labels)
    return LogisticRegression(solver="newton-cholesky").fit(holds(rules, rows).astype(float), labels, weights)
