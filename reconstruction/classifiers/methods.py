"""The nine classifiers of doi:10.3390/s23031553, behind one function."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

from reconstruction.classifiers.calibration import best_calibrated
from reconstruction.classifiers.discriminant import fit_discriminant
from reconstruction.classifiers.fitted import Classifier, Floats
from reconstruction.classifiers.logistic import fit_logistic
from reconstruction.classifiers.moments import Batch, Moments

METHODS = {
    "ridge": "logistic regression, ridge",
    "lasso": "logistic regression, LASSO",
    "elastic-net": "logistic regression, elastic net",
    "lda": "LDA",
    "qda": "QDA",
    "rda": "RDA",
    "lda-pca": "LDA with PCA",
    "qda-pca": "QDA with PCA",
    "cart": "CART",
}
L1_RATIOS = {"ridge": 0.0, "lasso": 1.0, "elastic-net": 0.5}
RDA_ALPHAS, RDA_GAMMAS = (0.0, 0.5, 0.99), (0.5, 0.99, 1.0)
REGULARISATIONS = (0.0, 0.003, 0.02, 0.06, 0.15, 0.3, 0.5)
_BATCH_VALUES = 8_000_000


def check_method(method: str) -> None:
    if method not in METHODS:
        raise ValueError(f"there is no method {method!r}; choose one of {', '.join(METHODS)}")


def fit_classifier(
    method: str,
    fields: Floats,
    labels: NDArray[np.bool_],
    neighbours: NDArray[np.intp] | None = None,
    components: int | None = None,
) -> Classifier:
    """Fit to fields by case, and labels by case and element.

    A PCA keeps 2 components of an element's neighbours, or the paper's 8 of inputs that all elements share.
    """
    return next(_candidates(method, fields, labels, neighbours, components, [0.0]))


def fit_calibrated(
    method: str, fields: Floats, labels: NDArray[np.bool_], neighbours: NDArray[np.intp], held_out: Batch
) -> Classifier:
    """Fit to a learned field, and calibrate on held-out cases, which also pick the regularisation.

    The classes are not Gaussian, and an unregularised QDA takes the field's slope for a sign of an object.
    """
    candidates = _candidates(method, fields, labels, neighbours, None, REGULARISATIONS)
    return best_calibrated(candidates, *held_out)


def _candidates(
    method: str,
    fields: Floats,
    labels: NDArray[np.bool_],
    neighbours: NDArray[np.intp] | None,
    components: int | None,
    regularisations: Sequence[float],
) -> Iterator[Classifier]:
    check_method(method)
    if method in L1_RATIOS:
        yield fit_logistic(fields, labels, neighbours, L1_RATIOS[method])
    elif method == "cart":
        from reconstruction.classifiers.trees import fit_trees  # The others need no scikit-learn.

        yield fit_trees(fields, labels, neighbours)
    else:
        alpha, gamma = float(method.startswith("qda")), 1.0
        if method == "rda":
            alpha, gamma = _choose_shrinkage(fields, labels, neighbours)
        kept = (components or (8 if neighbours is None else 2)) if method.endswith("pca") else None
        moments = _moments(fields, labels, neighbours)
        for each in regularisations:
            yield fit_discriminant(
                moments, neighbours, alpha=alpha, gamma=gamma, components=kept, regularisation=each
            )


def _choose_shrinkage(
    fields: Floats, labels: NDArray[np.bool_], neighbours: NDArray[np.intp] | None
) -> tuple[float, float]:
    """The pair that errs least, over all elements, on cases that are left out of its fit."""
    held = min(500, -(-len(fields) // 5))
    moments = _moments(fields[held:], labels[held:], neighbours)

    def errors(pair: tuple[float, float]) -> int:
        classifier = fit_discriminant(moments, neighbours, alpha=pair[0], gamma=pair[1])
        return int(((classifier.all_log_odds(fields[:held]) > 0) != labels[:held]).sum())

    return min(product(RDA_ALPHAS, RDA_GAMMAS), key=errors)


def _moments(fields: Floats, labels: NDArray[np.bool_], neighbours: NDArray[np.intp] | None) -> Moments:
    size = len(fields) if neighbours is None else max(500, _BATCH_VALUES // fields.shape[1])
    starts = range(0, len(fields), size)
    return Moments.of(((fields[at : at + size], labels[at : at + size]) for at in starts), neighbours)
