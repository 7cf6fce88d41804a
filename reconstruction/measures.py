"""Measures of fit between a map and the truth: sections 3.8 and 4.4 of doi:10.3390/s23031553.

Each is computed for every case at once. One that a case leaves undefined, such as 0/0, is NaN.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Doubles = NDArray[np.float64]


def confusion_measures(tp: ArrayLike, fp: ArrayLike, fn: ArrayLike, tn: ArrayLike) -> dict[str, Doubles]:
    """Equations 24 to 34, from the counts of true and false positives and negatives."""
    tp, fp, fn, tn = (np.asarray(count, float) for count in (tp, fp, fn, tn))
    total = tp + fp + fn + tn
    with np.errstate(divide="ignore", invalid="ignore"):
        sensitivity, specificity = tp / (tp + fn), tn / (tn + fp)
        return {
            "accuracy": (tp + tn) / total,
            "sensitivity": sensitivity,
            "specificity": specificity,
            "precision": tp / (tp + fp),
            "negative_predictive_value": tn / (tn + fn),
            "f1": 2 * tp / (2 * tp + fp + fn),
            "prevalence": (tp + fn) / total,
            "detection_rate": tp / total,
            "detection_prevalence": (tp + fp) / total,
            "balanced_accuracy": (sensitivity + specificity) / 2,
            "kappa": 2 * (tp * tn - fn * fp) / ((tp + fp) * (fp + tn) + (tp + fn) * (fn + tn)),
            "mcnemar": (fp - fn) ** 2 / np.maximum(fp + fn, 1),
            "mcnemar_corrected": np.maximum(np.abs(fp - fn) - 1, 0) ** 2 / np.maximum(fp + fn, 1),
        }


def map_measures(probability: ArrayLike, inside: ArrayLike) -> dict[str, Doubles]:
    """Every measure, from maps and truths with the elements along the last axis. `f1` is the Dice overlap."""
    maps, truth = np.asarray(probability, float), np.asarray(inside, bool)
    if maps.shape != truth.shape:
        raise ValueError(f"the maps have the shape {maps.shape} but the truth has {truth.shape}")
    marked = maps >= 0.5
    counts = (
        each.sum(axis=-1) for each in (marked & truth, marked & ~truth, ~marked & truth, ~marked & ~truth)
    )
    mse = np.square(maps - truth).mean(axis=-1)
    with np.errstate(divide="ignore", invalid="ignore"):
        return confusion_measures(*counts) | {
            "auc": area_under_roc(maps, truth),
            "mae": np.abs(maps - truth).mean(axis=-1),
            "mse": mse,
            "psnr_db": -10 * np.log10(mse),
            "ssim": _structural_similarity(maps, truth.astype(float)),
        }


def area_under_roc(score: NDArray[Any], truth: NDArray[np.bool_]) -> Doubles:
    """The chance that an element inside scores above one outside."""
    from scipy.stats import rankdata  # Slow to import.

    inside = truth.sum(axis=-1)
    rank_sum = (rankdata(score, axis=-1) * truth).sum(axis=-1)
    area: Doubles = (rank_sum - inside * (inside + 1) / 2) / (inside * (truth.shape[-1] - inside))
    return area


def _structural_similarity(one: Doubles, other: Doubles) -> Doubles:
    """Equation 38 over the whole picture, with the usual constants for values from 0 to 1."""
    first, second = one.mean(axis=-1), other.mean(axis=-1)
    covariance = (one * other).mean(axis=-1) - first * second
    brightness = (2 * first * second + 0.01**2) / (first**2 + second**2 + 0.01**2)
    similarity: Doubles = (
        brightness * (2 * covariance + 0.03**2) / (one.var(axis=-1) + other.var(axis=-1) + 0.03**2)
    )
    return similarity
