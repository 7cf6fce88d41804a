"""A Gaussian mixture per class, with a person's evidence pooled into one verdict, after Tesař and Smutek."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import solve_triangular
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from vesica.studies.estimators.base import (
    Floats,
    Indices,
    StudyClassifier,
    balanced_weights,
    brier_loss,
    inner_tests,
    number_people,
)

_RIDGES = (0.3, 1.0, 0.1, 0.03, 0.003)  # the first stands when there are too few people to choose
_LEAST_ROWS = 10  # of a class, for each of its Gaussians


class PooledMixtureClassifier(StudyClassifier):
    """Each class is a mixture of full Gaussians over all features, fitted by EM. Priors are equal.

    The number of Gaussians, up to `max_gaussians`, and the variance `ridge_` added to each standardised
    feature are those that do best on people held out. `owners_` gives the class of each Gaussian.
    """

    def __init__(self, max_gaussians: int = 4) -> None:
        self.max_gaussians = max_gaussians

    def predict_proba(self, X: ArrayLike, groups: ArrayLike | None = None) -> Floats:
        """With `groups`, the likelihoods of a person's rows are multiplied, and all get the one result."""
        return self._probability(self._checked(X), groups)

    def predict(self, X: ArrayLike, groups: ArrayLike | None = None) -> NDArray[Any]:
        return self._most_probable(self.predict_proba(X, groups))

    def _probability(self, rows: Floats, groups: ArrayLike | None = None) -> Floats:
        people = number_people(rows, groups)
        mixtures = self.owners_, self.shares_, self.means_, self.covariances_
        evidence = _log_likelihoods(self._standardised(rows), *mixtures)
        return np.asarray(softmax([np.bincount(people, each) for each in evidence], axis=0).T[people])

    def _fit(self, rows: Floats, labels: Indices, people: Indices) -> None:
        rows = self._learn_scale(rows)
        tests, weights = inner_tests(labels, people), balanced_weights(labels)

        best, ridges = np.inf, np.multiply.outer(_RIDGES, np.eye(rows.shape[1]))
        for count in range(1, self.max_gaussians + 1):
            losses = np.zeros(len(ridges))
            for test in tests:
                owners, shares, means, covariances = _mixtures(rows[~test], labels[~test], count)
                evidence = [
                    _log_likelihoods(rows[test], owners, shares, means, covariances + r) for r in ridges
                ]
                losses += brier_loss(softmax(evidence, axis=1), labels[test], weights[test])
            if losses.min() >= best:
                break
            best, best_count, best_ridge = losses.min(), count, losses.argmin()
        self.features_, self.ridge_ = np.arange(rows.shape[1]), _RIDGES[best_ridge]
        self.owners_, self.shares_, self.means_, covariances = _mixtures(rows, labels, best_count)
        self.covariances_ = covariances + ridges[best_ridge]


def _mixtures(rows: Floats, labels: Indices, count: int) -> list[NDArray[Any]]:
    """The owners, shares, means and covariances of all the classes' Gaussians."""
    parts: list[tuple[Any, ...]] = []
    for label in np.unique(labels):
        own = rows[labels == label]
        if (affordable := min(count, len(own) // _LEAST_ROWS)) > 1:
            mixture = GaussianMixture(
                affordable, reg_covar=min(_RIDGES), tol=0.01, max_iter=30, random_state=0
            )
            # An unfinished fit is still a mixture, and the people held out judge it like any other.
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                mixture.fit(own)
            parts.append(([label] * affordable, mixture.weights_, mixture.means_, mixture.covariances_))
        else:
            parts.append(([label], [1.0], [own.mean(axis=0)], [np.atleast_2d(np.cov(own.T, bias=True))]))
    return [np.concatenate(each) for each in zip(*parts, strict=True)]


def _log_likelihoods(
    rows: Floats, owners: Indices, shares: Floats, means: Floats, covariances: Floats
) -> Floats:
    """By class and row, less a constant."""
    result = np.full((owners.max() + 1, len(rows)), -np.inf)
    for owner, share, mean, root in zip(owners, shares, means, np.linalg.cholesky(covariances), strict=True):
        whitened = solve_triangular(root, (rows - mean).T, lower=True, check_finite=False)
        log_density = np.log(share) - np.log(root.diagonal()).sum() - 0.5 * (whitened**2).sum(axis=0)
        result[owner] = np.logaddexp(result[owner], log_density)
    return result
