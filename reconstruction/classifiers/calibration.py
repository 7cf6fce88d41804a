"""One shift and one scale for the log-odds of all elements, set on simulated cases.

The classes are not Gaussian, so a discriminant marks too much and is too sure of it.
"""

from collections.abc import Iterable, Sequence
from typing import TypeVar

import numpy as np
from scipy.optimize import minimize_scalar

from reconstruction.classifiers.fitted import Classifier, logistic
from reconstruction.classifiers.moments import Batch

Fitted = TypeVar("Fitted", bound=Classifier)


def calibrate(classifier: Fitted, batches: Iterable[Batch]) -> Fitted:
    """Shift so that as many elements reach 0.5 as are truly inside; scale to the least Brier score."""
    return _calibrated(classifier, batches)[1]


def best_calibrated(candidates: Iterable[Fitted], batches: Sequence[Batch]) -> Fitted:
    """Calibrate each, and keep the one with the least Brier score."""
    return min((_calibrated(each, batches) for each in candidates), key=lambda scored: scored[0])[1]


def _calibrated(classifier: Fitted, batches: Iterable[Batch]) -> tuple[float, Fitted]:
    scored = [
        (classifier.log_odds(fields[start : start + 64]).ravel(), labels[start : start + 64].ravel())
        for fields, labels in batches
        for start in range(0, len(fields), 64)
    ]
    log_odds, truth = (np.concatenate(column) for column in zip(*scored, strict=True))
    threshold = np.quantile(log_odds, 1 - truth.mean())
    log_odds -= threshold

    def brier(log_scale: float) -> float:
        return float(np.square(logistic(np.float32(np.exp(log_scale)) * log_odds) - truth).mean())

    least = minimize_scalar(brier, bounds=(-10, 6), options={"xatol": 0.05})
    scale = float(np.exp(least.x))
    return least.fun, classifier.rescaled(scale, -scale * float(threshold))
