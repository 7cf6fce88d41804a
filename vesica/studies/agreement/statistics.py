"""Agreement between the monitor's readings and volumes measured another way. All intervals are at 95%."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtri, ndtri, stdtrit

Floats = NDArray[np.float64]
People = NDArray[np.str_]

_Z = float(ndtri(0.975))


class Figure(NamedTuple):
    """NaN stands for what the checks are too few to give."""

    value: float = np.nan
    low: float = np.nan
    high: float = np.nan


@dataclass(frozen=True)
class Limits:
    bias: Figure
    lower: Figure
    upper: Figure


def limits_of_agreement(errors: Floats, people: People) -> Limits:
    """Bland and Altman's limits for repeated measures of a changing volume, with intervals after Zou (2013).

    Each person counts once. The variance of an error is that of people's means, plus the part of the
    variance within people that averaging took out of those means.
    """
    _, person, counts = np.unique(people, return_inverse=True, return_counts=True)
    means = np.bincount(person, errors) / counts
    bias = float(means.mean())
    if len(means) < 2:
        half = _Z * errors.std(ddof=1) if len(errors) > 1 else np.nan
        return Limits(Figure(bias), Figure(bias - half), Figure(bias + half))
    freedom = np.array([len(means) - 1, max(len(errors) - len(means), 1)])
    within = np.sum((errors - means[person]) ** 2) / freedom[1]
    parts = np.array([means.var(ddof=1), (1 - np.mean(1 / counts)) * within])
    spread = np.sqrt(parts.sum())
    least = np.sqrt(max(parts.sum() - np.linalg.norm(parts * (1 - freedom / chdtri(freedom, 0.025))), 0))
    most = np.sqrt(parts.sum() + np.linalg.norm(parts * (freedom / chdtri(freedom, 0.975) - 1)))
    bias_error = np.sqrt(parts[0] / len(means))
    inward, outward = _Z * np.hypot(bias_error, [spread - least, most - spread])
    lower, upper, half = bias - _Z * spread, bias + _Z * spread, stdtrit(freedom[0], 0.975) * bias_error
    return Limits(
        Figure(bias, bias - half, bias + half),
        Figure(lower, lower - outward, lower + inward),
        Figure(upper, upper - inward, upper + outward),
    )


def share(hits: NDArray[np.bool_], people: People) -> Figure:
    """A proportion with Wilson's interval, on as many independent checks as the repeated ones are worth."""
    if not len(hits):
        return Figure()
    _, person, counts = np.unique(people, return_inverse=True, return_counts=True)
    value = float(hits.mean())
    if len(counts) < 2:
        return Figure(value)
    variance = np.sum((np.bincount(person, hits) - value * counts) ** 2) / len(hits) ** 2
    variance *= len(counts) / (len(counts) - 1)
    # With no misses or no hits, nothing shows how alike a person's checks are, so each person counts once.
    worth = len(counts) if value in (0, 1) else min(value * (1 - value) / max(variance, 1e-12), len(hits))
    half = _Z * np.sqrt(worth * value * (1 - value) + _Z**2 / 4)
    low, high = np.clip((worth * value + _Z**2 / 2 + np.array([-half, half])) / (worth + _Z**2), 0, 1)
    return Figure(value, float(low), float(high))
