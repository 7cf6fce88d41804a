import numpy as np

from reconstruction.classifiers.calibration import best_calibrated
from reconstruction.classifiers.fitted import Quadratic


def reading(column):
    """A classifier whose log-odds are one column of the field."""
    zero = np.zeros((1, 1), np.float32)
    projection = np.eye(2, dtype=np.float32)[column].reshape(2, 1, 1)
    return Quadratic(projection=projection, centre=zero, curvature=zero, slope=zero + 1, offset=zero[0])


def cases():
    rng = np.random.default_rng(0)
    log_odds = rng.normal(0, 3, (40_000, 2)).astype(np.float32)
    return log_odds, rng.logistic(size=(40_000, 1)) < log_odds[:, :1]


def test_calibration_recovers_true_log_odds():
    fields, labels = cases()
    mended = best_calibrated([reading(0).rescaled(7, 20)], fields, labels)
    np.testing.assert_allclose(mended.log_odds(np.float32([[-3, 0], [3, 0]])), [[-3], [3]], atol=0.2)
    assert abs((mended.probability(fields) >= 0.5).sum() - labels.sum()) <= 1


def test_the_informative_candidate_is_kept():
    best = best_calibrated([reading(1), reading(0), reading(1)], *cases())
    np.testing.assert_array_equal(best.projection, reading(0).projection)
