"""One shift and one scale for the log-odds of all elements, set on simulated cases.

The classes are not Gaussian, so a discriminant marks too much and is too sure of it.
"""

from collections.abc import Iterable
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar

from reconstruction.classifiers.fitted import Classifier, Floats, logistic

Fitted = TypeVar("Fitted", bound=Classifier)


def best_calibrated(candidates: Iterable[Fitted], fields: Floats, labels: NDArray[np.bool_]) -> Fitted:
    """Calibrate each, and keep the one with the least Brier score."""
    return min((_calibrated(each, fields, labels) for each in candidates), key=lambda scored: scored[0])[1]


def _calibrated(classifier: Fitted, fields: Floats, truth: NDArray[np.bool_]) -> tuple[float, Fitted]:
    """Shift so that as many elements reach 0.5 as are truly inside; scale to the least Brier score."""
    log_odds = classifier.all_log_odds(fields)
    threshold = np.quantile(log_odds, 1 - truth.mean())
    log_odds -= threshold

    def brier(log_scale: float) -> float:
        return float(np.square(logistic(np.float32(np.exp(log_scale)) * log_odds) - truth).mean())

    least = minimize_scalar(brier, bounds=(-10, 6), options={"xatol": 0.05})
    scale = float(np.exp(least.x))
    return least.fun, classifier.rescaled(scale, -scale * float(threshold))
