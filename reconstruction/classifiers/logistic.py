"""Logistic regression with an elastic-net penalty (equations 5 and 6 of doi:10.3390/s23031553).

A block of elements takes each Newton step together. The penalised minimum of a step's quadratic model comes
from ADMM, which unlike coordinate descent is not slowed by inputs as collinear as EIT's.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from reconstruction.classifiers.discriminant import log_prior_odds
from reconstruction.classifiers.fitted import Floats, Quadratic, logistic
from reconstruction.classifiers.moments import Doubles

STRENGTHS = (1e-2, 1e-3, 1e-4, 1e-5)
_BLOCK = 64
_NEWTON_STEPS = 40
_ADMM_STEPS = 40


def fit_logistic(
    fields: Floats,
    labels: NDArray[np.bool_],
    neighbours: NDArray[np.intp] | None,
    l1_ratio: float,
    strengths: Sequence[float] = STRENGTHS,
    folds: int = 3,
    tolerance: float = 1e-5,
) -> Quadratic:
    """Each element takes the strength with the best cross-validated accuracy; of equals, the strongest.

    A strength weighs the penalty against the mean log-likelihood. `l1_ratio` is 0 for ridge and 1 for LASSO.
    """
    strengths = sorted(strengths, reverse=True)
    rows = np.vstack([fields.T, np.ones(len(fields))]).astype(np.float32)
    reads = None if neighbours is None else np.c_[neighbours, np.full(len(neighbours), -1)]
    inside = labels.sum(axis=0)
    weights = np.zeros((len(inside), len(rows) if reads is None else reads.shape[1]))
    weights[:, -1] = log_prior_odds(np.stack([len(labels) - inside, inside]))
    mixed = np.flatnonzero((inside > 0) & (inside < len(labels)))
    fold_of = np.arange(len(labels)) % folds
    parts = [fold_of >= 0, *(mask for fold in range(folds) for mask in (fold_of != fold, fold_of == fold))]
    designs = [_Design(rows[:, part], shared=reads is None) for part in parts]

    starts = range(0, len(mixed), _BLOCK)
    for start in tqdm(starts, "fitting", unit="block", leave=False, delay=2):
        block = mixed[start : start + _BLOCK]
        whole, *pieces = (
            _Problem(design, None if reads is None else reads[block], labels[:, block][part].T)
            for design, part in zip(designs, parts, strict=True)
        )
        path = whole.path(weights[block], strengths, l1_ratio, tolerance)
        correct = np.zeros(path.shape[:2])
        for training, held_out in zip(pieces[::2], pieces[1::2], strict=True):
            for index, strength in enumerate(strengths if len(strengths) > 1 else ()):
                fitted = training.minimise(path[index], strength, l1_ratio, tolerance)
                correct[index] += ((held_out.log_odds(fitted) > 0) == held_out.labels).sum(axis=1)
        weights[block] = path[correct.argmax(axis=0), np.arange(len(block))]

    nothing = np.zeros((1, len(weights)), np.float32)
    return Quadratic(
        neighbours=None if neighbours is None else np.ascontiguousarray(neighbours.T),
        projection=np.ascontiguousarray(weights[:, :-1].T[:, None], np.float32),
        centre=nothing,
        curvature=nothing,
        slope=nothing + 1,
        offset=weights[:, -1].astype(np.float32),
    )


class _Design:
    """Inputs by case. Where all elements share them, their products make every Hessian one matrix product."""

    def __init__(self, rows: Floats, shared: bool) -> None:
        self.rows = np.ascontiguousarray(rows)
        if shared:
            first, second = np.triu_indices(len(rows))
            self.products = rows[first] * rows[second]
            self.place = np.empty((len(rows), len(rows)), np.intp)
            self.place[first, second] = self.place[second, first] = np.arange(len(first))


class _Problem:
    def __init__(self, design: _Design, reads: NDArray[np.intp] | None, labels: NDArray[np.bool_]) -> None:
        self.design, self.reads, self.labels = design, reads, np.ascontiguousarray(labels)
        self.inputs = design.rows if reads is None else design.rows[reads]

    def path(
        self, weights: Doubles, strengths: Sequence[float], l1_ratio: float, tolerance: float
    ) -> Doubles:
        """The minimum at each strength, each starting from the one before."""
        return np.stack([weights := self.minimise(weights, each, l1_ratio, tolerance) for each in strengths])

    def log_odds(self, weights: Doubles) -> Floats:
        single = weights.astype(np.float32)
        return single @ self.inputs if self.reads is None else (single[:, None] @ self.inputs)[:, 0]

    def minimise(self, start: Doubles, strength: float, l1_ratio: float, tolerance: float) -> Doubles:
        penalised = np.r_[np.ones(start.shape[1] - 1), 0]  # The intercept is free.
        l1, l2 = strength * l1_ratio * penalised, strength * (1 - l1_ratio) * penalised
        best, lowest = start.copy(), np.full(len(start), np.inf)
        problem, active, trial = self, np.arange(len(start)), start
        for _ in range(_NEWTON_STEPS):
            log_odds = problem.log_odds(trial)
            cost = problem._loss(log_odds) + np.abs(trial) @ l1 + trial**2 @ l2 / 2
            gain = lowest[active] - cost
            better = gain > 0
            best[active[better]], lowest[active[better]] = trial[better], cost[better]
            going = np.abs(gain) > tolerance * (cost + 0.1)
            if not going.any():
                break
            if not going.all():
                reads = None if problem.reads is None else problem.reads[going]
                problem = _Problem(self.design, reads, problem.labels[going])
                active, trial, better, log_odds = active[going], trial[going], better[going], log_odds[going]
            gradient, hessian = problem._derivatives(log_odds)
            newton = _penalised_step(trial, gradient + l2 * trial, hessian + np.diag(l2 + 1e-9), l1)
            trial = np.where(better[:, None], newton, (trial + best[active]) / 2)
        return best

    def _loss(self, log_odds: Floats) -> Doubles:
        losses = np.log(1 + np.exp(-np.abs(log_odds).clip(max=30))) + log_odds * (
            (log_odds > 0) - np.float32(self.labels)
        )
        mean: Doubles = losses.mean(axis=1).astype(float)
        return mean

    def _derivatives(self, log_odds: Floats) -> tuple[Doubles, Doubles]:
        probability = logistic(log_odds)
        error, spread = probability - self.labels, probability * (1 - probability)
        if self.reads is None:
            gradient, hessian = error @ self.inputs.T, (spread @ self.design.products.T)[:, self.design.place]
        else:
            gradient = (self.inputs @ error[..., None])[..., 0]
            hessian = (self.inputs * spread[:, None]) @ self.inputs.mT
        return gradient.astype(float) / error.shape[1], hessian.astype(float) / error.shape[1]


def _penalised_step(weights: Doubles, gradient: Doubles, hessian: Doubles, l1: Doubles) -> Doubles:
    """The minimum of the quadratic model about the weights, plus `l1 @ abs(weights)`."""
    if not l1.any():
        return weights - np.linalg.solve(hessian, gradient[..., None])[..., 0]
    # This stiffness makes the soft threshold about as large as the weights, where ADMM is quickest.
    stiffness = 3 * l1 / (np.abs(weights[:, :-1]).mean(axis=1, keepdims=True) + 0.05)
    inverse = np.linalg.inv(hessian + stiffness[..., None] * np.eye(len(l1)))
    threshold = l1 / np.maximum(stiffness, 1e-300)
    sparse, dual = weights, (-gradient / np.maximum(stiffness, 1e-300)).clip(-threshold, threshold)
    for _ in range(_ADMM_STEPS):
        pull = stiffness * (sparse - dual - weights) - gradient
        ahead = weights + (inverse @ pull[..., None])[..., 0] + dual
        dual = ahead.clip(-threshold, threshold)
        sparse = ahead - dual
    return sparse
