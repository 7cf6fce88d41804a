"""Linear, quadratic and regularised discriminant analysis, with or without a PCA before it."""

import numpy as np
from numpy.typing import NDArray

from reconstruction.classifiers.fitted import Quadratic
from reconstruction.classifiers.moments import Doubles, Moments

# A share of the inputs' variance, added in every direction so that no covariance is singular.
_VARIANCE_FLOOR = 1e-9


def fit_discriminant(
    moments: Moments,
    neighbours: NDArray[np.intp] | None,
    *,
    alpha: float = 1.0,
    gamma: float = 1.0,
    components: int | None = None,
    regularisation: float = 0.0,
) -> Quadratic:
    """Equations 15 to 20 of doi:10.3390/s23031553, with the usual sign on the log-determinant.

    `alpha` blends each class's own covariance (1, QDA) with the pooled one (0, LDA).
    `gamma` blends the pooled covariance (1) with a multiple of the identity (0).
    `regularisation` then blends each covariance with the identity, as scikit-learn's `reg_param` does.
    """
    inputs = moments.mean.shape[-1]
    axes = np.eye(inputs)
    if components is not None:
        axes = np.linalg.eigh(moments.total_scatter)[1][..., -components:]
        moments = moments.projected(axes)
    covariance = (1 - regularisation) * _covariances(moments, alpha, gamma)
    covariance += regularisation * np.eye(axes.shape[-1])
    precision = np.linalg.inv(covariance)
    log_determinant = np.linalg.slogdet(covariance)[1]

    # The log-odds about the mean of the outside class: u'Au + slope'u + offset.
    gap = (moments.mean[1] - moments.mean[0])[..., None]
    slope = precision[1] @ gap
    evidence = (log_determinant[0] - log_determinant[1] - (gap * slope).sum(axis=(1, 2))) / 2
    both_seen = moments.count.min(axis=0) > 0
    offset = log_prior_odds(moments.count) + np.where(both_seen, evidence, 0)
    if alpha == 0:
        turn, curvature, slope = slope, np.zeros((len(gap), 1)), np.ones((len(gap), 1, 1))
    else:
        curvature, turn = np.linalg.eigh((precision[0] - precision[1]) / 2)
        slope = turn.mT @ slope
    return Quadratic(
        neighbours=None if neighbours is None else np.ascontiguousarray(neighbours.T),
        projection=_by_element_last(axes @ turn),
        centre=_by_element_last((moments.mean[0][:, None, :] @ turn)[:, 0]),
        curvature=_by_element_last(curvature * both_seen[:, None]),
        slope=_by_element_last(slope[..., 0] * both_seen[:, None]),
        offset=offset.astype(np.float32),
    )


def log_prior_odds(count: Doubles) -> Doubles:
    """A class that never occurred counts as half a case, which keeps the odds finite."""
    outside, inside = np.log(np.maximum(count, 0.5))
    odds: Doubles = inside - outside
    return odds


def _covariances(moments: Moments, alpha: float, gamma: float) -> Doubles:
    count, inputs = moments.count[..., None, None], moments.mean.shape[-1]
    identity = np.eye(inputs)
    pooled = moments.scatter.sum(axis=0) / np.maximum(count.sum(axis=0) - 2, 1)
    variance = np.trace(pooled, axis1=1, axis2=2)[:, None, None] / inputs
    pooled = gamma * pooled + (1 - gamma) * variance * identity
    # A class with too few cases to span the inputs has no covariance of its own.
    own = np.where(count > inputs, moments.scatter / np.maximum(count - 1, 1), pooled)
    spread = np.trace(moments.total_scatter, axis1=1, axis2=2)[:, None, None] / count.sum(axis=0) / inputs
    covariance: Doubles = alpha * own + (1 - alpha) * pooled + (_VARIANCE_FLOOR * spread + 1e-20) * identity
    return covariance


def _by_element_last(values: Doubles) -> NDArray[np.float32]:
    return np.ascontiguousarray(np.moveaxis(values, 0, -1), np.float32)
