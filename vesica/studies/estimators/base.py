"""What the estimators share: scikit-learn's contract, folds of whole people, and the loss they tune by."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]


class StudyClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Everything learned is a plain array in an attribute that ends in `_`, so it saves without pickle."""

    features_: Indices
    """The columns that the classifier uses, the most useful first where it ranks them."""

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """`groups` names each row's person. Without it, every row is a person of its own."""
        rows, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("the labels hold only 1 class; a classifier needs two or more")
        people = number_people(rows, groups)
        # The input is checked now. Checking it again in each of the many small inner fits is slow.
        with config_context(assume_finite=True, skip_parameter_validation=True):
            self._fit(rows, labels, people)
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        return self._probability(self._checked(X))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        return self._most_probable(self.predict_proba(X))

    def _fit(self, rows: Floats, labels: Indices, people: Indices) -> None:
        raise NotImplementedError

    def _probability(self, rows: Floats) -> Floats:
        raise NotImplementedError

    def _most_probable(self, probability: Floats) -> NDArray[Any]:
        return np.asarray(self.classes_[probability.argmax(axis=1)])

    def _checked(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return np.asarray(validate_data(self, X, dtype=np.float64, reset=False))

    def _learn_scale(self, rows: Floats) -> Floats:
        self.centre_ = rows.mean(axis=0)
        self.scale_ = np.where(np.ptp(rows, axis=0) > 1e-100, rows.std(axis=0), 1.0)
        return np.asarray((rows - self.centre_) / self.scale_)

    def _standardised(self, rows: Floats) -> Floats:
        return np.asarray(((rows - self.centre_) / self.scale_)[:, self.features_])


def number_people(rows: Floats, groups: ArrayLike | None) -> Indices:
    check_consistent_length(rows, groups)
    return np.arange(len(rows)) if groups is None else np.unique(groups, return_inverse=True)[1]


def deal_folds(labels: Indices, people: Indices, count: int) -> Indices:
    """Each row's fold. People are dealt out like cards, sorted by the rarest class that they have."""
    people = np.unique(people, return_inverse=True)[1]
    has_class = np.zeros((people.max() + 1, labels.max() + 1), dtype=bool)
    has_class[people, labels] = True
    rarest = np.where(has_class, has_class.sum(axis=0), np.inf).argmin(axis=1)
    order = np.lexsort((np.random.default_rng(0).random(len(rarest)), rarest))
    return np.asarray(np.argsort(order)[people] % count)


def inner_tests(labels: Indices, people: Indices) -> list[Mask]:
    """The test rows of three folds to tune on, less any that leaves a class nothing to learn from."""
    folds = deal_folds(labels, people, 3)
    tests = [folds == fold for fold in np.unique(folds)]
    return [test for test in tests if len(np.unique(labels[~test])) == len(np.unique(labels))]


def balanced_weights(labels: Indices) -> Floats:
    """Weights that sum to 1 and give each class the same say."""
    counts = np.bincount(labels)
    return np.asarray(1 / (counts[labels] * np.count_nonzero(counts)))


def brier_loss(probability: Floats, labels: Indices, weights: Floats) -> Floats:
    """The squared error of probabilities shaped (..., class, row).

    Searches minimise this rather than the error count, which is full of ties in a small study.
    """
    truth = np.arange(probability.shape[-2])[:, None] == labels
    return np.asarray(np.square(probability - truth).sum(axis=-2) @ weights)
