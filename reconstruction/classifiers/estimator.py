"""The per-element classifiers as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from reconstruction.classifiers.calibration import best_calibrated
from reconstruction.classifiers.methods import fit_classifier


class ElementClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """One binary classifier for each column of `y`, all fitted and evaluated at once.

    Parameters
    ----------
    method : ridge, lasso, elastic-net, lda, qda, rda, lda-pca, qda-pca or cart.
        The logistic methods expect standardised inputs.
    components : how many the PCA keeps. By default 8, or 2 with `neighbours`.
    neighbours : for each column of `y`, the columns of `X` that it reads. By default each reads all.
    calibrated : shift and scale the log-odds, so that the training cases get their true area.

    `y` is 0 or 1 by case and element, or a single column with any two labels.
    """

    def __init__(
        self,
        method: str = "qda-pca",
        *,
        components: int | None = None,
        neighbours: ArrayLike | None = None,
        calibrated: bool = False,
    ) -> None:
        self.method = method
        self.components = components
        self.neighbours = neighbours
        self.calibrated = calibrated

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        fields, targets = validate_data(self, X, y, multi_output=True, dtype=np.float32, ensure_min_samples=2)
        self._one_column = targets.ndim == 1
        if targets.dtype != bool:  # These checks sort all labels, which takes as long as the fit.
            check_classification_targets(targets)
            if type_of_target(targets) not in ("binary", "multilabel-indicator"):
                raise ValueError(
                    "Only binary classification is supported. Give y two labels, or columns of 0 and 1"
                )
        self.classes_ = np.unique(targets) if self._one_column else np.array([0, 1], targets.dtype)
        if len(self.classes_) < 2:
            raise ValueError("y holds one class only")
        labels = (targets == self.classes_[1]).reshape(len(fields), -1)
        if self.components is not None and self.components < 1:
            raise ValueError(f"components must be 1 or more, not {self.components}")
        neighbours = None if self.neighbours is None else np.asarray(self.neighbours, np.intp)
        if neighbours is not None and (
            neighbours.shape[:-1] != labels.shape[1:] or not np.isin(neighbours, range(fields.shape[1])).all()
        ):
            raise ValueError("neighbours must have a row for each column of y, and name columns of X")
        self.classifier_ = fit_classifier(self.method, fields, labels, neighbours, self.components)
        if self.calibrated:
            self.classifier_ = best_calibrated([self.classifier_], fields, labels)
        return self

    def decision_function(self, X: ArrayLike) -> NDArray[np.float64]:
        """The log-odds, shaped like `y`."""
        check_is_fitted(self)
        # Summed in double precision, a case's log-odds do not depend on which cases come with it.
        fields = validate_data(self, X, reset=False, dtype=np.float32).astype(float)
        log_odds = self.classifier_.all_log_odds(fields).astype(float, copy=False)
        return log_odds[:, 0] if self._one_column else log_odds

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """Of each element being inside; for a single column of labels, of each of the two classes."""
        probability: NDArray[np.float64] = expit(self.decision_function(X))
        return np.column_stack([1 - probability, probability]) if self._one_column else probability

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        inside = self.decision_function(X) > 0
        return np.asarray(self.classes_[inside.astype(int)])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.classifier_tags.multi_label = tags.target_tags.multi_output = True
        return tags
