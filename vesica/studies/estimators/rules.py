"""Rules of the form "this feature lies in this interval", found by statistical informativeness."""

import numpy as np
from scipy.special import gammaln

from vesica.studies.estimators.base import Floats, Indices, Mask

RULE = np.dtype([("feature", np.intp), ("low", float), ("high", float), ("informativeness", float)])
Rules = np.ndarray[tuple[int, ...], np.dtype[np.void]]

_QUANTILES = 20
_LEAST_INFORMATIVENESS = np.log(20)  # counts that chance gives less than once in twenty
_LEAST_DIFFERENCE = 0.08  # the share of rows on which two rules of one feature must disagree


def holds(rules: Rules, rows: Floats) -> Mask:
    """By row and rule: is the value above `low` and at most `high`?"""
    values = rows[:, rules["feature"]]
    return np.asarray((values > rules["low"]) & (values <= rules["high"]))


def informativeness(inside: Indices, totals: Indices) -> Floats:
    """Minus the log of the chance that as many rows drawn at random have these counts, shaped (class, ...).

    This is the multivariate hypergeometric probability, equation 10 in Levshinskii (2021).
    """
    log_factorial = gammaln(np.arange(totals.sum() + 1) + 1)

    def log_ways(total: int, drawn: Indices) -> Floats:
        return np.asarray(
            (log_factorial[total] - log_factorial[: total + 1] - log_factorial[total::-1])[drawn]
        )

    by_class = sum(log_ways(total, drawn) for total, drawn in zip(totals, inside, strict=True))
    return np.asarray(log_ways(totals.sum(), inside.sum(axis=0)) - by_class)


def find_rules(rows: Floats, labels: Indices, per_feature: int) -> Rules:
    """Score every interval of every feature at once, and keep each feature's best few that differ."""
    totals = np.bincount(labels)
    cuts = _cuts(rows, totals)
    at_most = np.stack([(rows[labels == k, None] <= cuts).sum(axis=0) for k in range(len(totals))])
    # No interval is open below: "at most 9" is the same evidence as "above 9".
    low, high = np.triu_indices(len(cuts), 1)
    scores = informativeness(at_most[:, high] - at_most[:, low], totals)
    # A second end is a second chance to fit noise, so it has to pay for the choice.
    merit = scores - np.log(len(cuts)) * (high < len(cuts) - 1)[:, None]
    start, end = (at_most.sum(axis=0)[side] / len(rows) for side in (low, high))

    features = np.arange(rows.shape[1])
    rules = np.zeros((per_feature, len(features)), RULE)
    useful = np.zeros(rules.shape, dtype=bool)
    for found, is_useful in zip(rules, useful, strict=True):
        best = merit.argmax(axis=0)
        found["feature"], found["informativeness"] = features, scores[best, features]
        found["low"], found["high"] = cuts[low[best], features], cuts[high[best], features]
        is_useful[:] = merit[best, features] >= _LEAST_INFORMATIVENESS
        best_start, best_end = start[best, features], end[best, features]
        shared = np.maximum(np.minimum(end, best_end) - np.maximum(start, best_start), 0)
        different = (end - start) + (best_end - best_start) - 2 * shared
        merit[np.minimum(different, 1 - different) < _LEAST_DIFFERENCE] = -np.inf
    useful[0, rules[0]["informativeness"].argmax()] = True  # a regression needs one input, however poor
    return rules[useful]


def _cuts(rows: Floats, totals: Indices) -> Floats:
    """Rising candidate ends for each feature, as round numbers, so that a stated reason is the exact rule."""
    count = len(rows)
    # A feature that parts one class from the rest does so at that class's size from either end.
    ranks = np.r_[np.linspace(0, count, _QUANTILES + 1).astype(int), totals, count - totals]
    ranks = np.unique(ranks.clip(1, count - 1))
    ordered = np.sort(rows, axis=0)
    middle = (ordered[ranks - 1] + ordered[ranks]) / 2
    reach = count // 100
    leeway = ordered[np.minimum(ranks + reach, count - 1)] - ordered[np.maximum(ranks - 1 - reach, 0)]
    exponent = np.floor(np.log10(np.maximum(leeway, 1e-300) / 2))
    up, down = 10 ** np.maximum(-exponent.clip(-22), 0), 10 ** np.maximum(exponent, 0)
    rounded = np.where(exponent >= -22, np.round(middle * up / down) * down / up, middle)
    return np.vstack([np.sort(rounded, axis=0), np.full(rows.shape[1], np.inf)])
