"""A Bayes classifier with several Gaussians a class and a forward feature search, after Málek (2006)."""

from collections.abc import Sequence

import numpy as np
from scipy.cluster.vq import vq
from scipy.special import softmax

from vesica.studies.estimators.base import Floats, Indices, StudyClassifier, balanced_weights, brier_loss

_LEAST_GAIN = 0.002  # of Brier loss, for one more feature or for several Gaussians in place of one
_LEAST_ROWS = 8  # for a Gaussian that shares its class
_SEARCH_CELLS = 100_000  # the search thins the rows of a larger table


class MixtureBayesClassifier(StudyClassifier):
    """Each class is up to `max_gaussians` axis-aligned Gaussians, placed by vector quantisation.

    `priors` are the classes' probabilities, in sorted order; by default, their shares of the rows.
    Features are added while they help people who are left out, and `features_` has them in that order.
    `owners_` gives the class of each Gaussian.
    """

    def __init__(
        self, max_gaussians: int = 4, max_features: int = 10, priors: Sequence[float] | None = None
    ) -> None:
        self.max_gaussians = max_gaussians
        self.max_features = max_features
        self.priors = priors

    def _fit(self, rows: Floats, labels: Indices, people: Indices) -> None:
        priors = np.bincount(labels) if self.priors is None else np.asarray(self.priors, dtype=float)
        if priors.shape != self.classes_.shape or not np.all(priors > 0):
            raise ValueError(f"priors must be {len(self.classes_)} positive numbers, one for each class")
        self.priors_ = priors / priors.sum()
        rows = self._learn_scale(rows)

        # Features and Gaussians depend on each other. So search with one Gaussian a class, and again with
        # the clusters that show among the features found, and among all of them.
        gaussians = labels
        loss, self.features_ = self._search(rows, labels, people, gaussians)
        for space in (rows[:, self.features_], rows):
            clusters = self._quantise(space, labels)
            if clusters.max() > labels.max():
                new_loss, features = self._search(rows, labels, people, clusters)
                if new_loss < loss - _LEAST_GAIN:
                    loss, self.features_, gaussians = new_loss, features, clusters

        self.owners_ = labels[np.unique(gaussians, return_index=True)[1]]
        sums = _sums(rows[:, self.features_], gaussians)
        self.shares_, self.means_, self.variances_ = _estimate(sums, self.owners_)

    def _probability(self, rows: Floats) -> Floats:
        values = self._standardised(rows).T[:, None]
        log_density = _log_normal(values, self.means_[..., None], self.variances_[..., None]).sum(axis=0)
        return self._posterior(log_density + np.log(self.shares_)[:, None], self.owners_).T

    def _posterior(self, log_density: Floats, owners: Indices) -> Floats:
        """From (..., Gaussian, row) to (..., class, row)."""
        belongs = (np.arange(len(self.priors_))[:, None] == owners).astype(log_density.dtype)
        log_priors = np.log(self.priors_[owners, None]).astype(log_density.dtype)
        return np.asarray(belongs @ softmax(log_density + log_priors, axis=-2))

    def _search(
        self, rows: Floats, labels: Indices, people: Indices, gaussians: Indices
    ) -> tuple[float, Indices]:
        """Forward search, leaving each person out by taking their rows from the sums.

        Log densities add over features, so each step tries every remaining feature in one array operation.
        """
        owners = labels[np.unique(gaussians, return_index=True)[1]]
        stride = 1 + rows.size // _SEARCH_CELLS
        used = np.concatenate([np.flatnonzero(gaussians == each)[::stride] for each in range(len(owners))])
        used = used[np.argsort(people[used], kind="stable")]
        rows, labels = rows[used], labels[used]
        _, firsts, people = np.unique(people[used], return_index=True, return_inverse=True)
        own = np.add.reduceat(_moments(rows, gaussians[used]), firsts, axis=-1)
        shares, means, variances = _estimate(own.sum(axis=-1, keepdims=True) - own, owners)
        terms = _log_normal(rows.T[:, None], means[..., people], variances[..., people]).astype(np.float32)

        total = np.log(shares[:, people]).astype(np.float32)
        weights = balanced_weights(labels)
        chosen: list[int] = []
        loss = np.inf
        while len(chosen) < min(self.max_features, len(terms)):
            losses = brier_loss(self._posterior(total + terms, owners), labels, weights)
            losses[chosen] = np.inf
            if losses.min() > loss - _LEAST_GAIN:
                break
            chosen.append(int(losses.argmin()))
            loss, total = float(losses.min()), total + terms[chosen[-1]]
        return loss, np.array(chosen)

    def _quantise(self, rows: Floats, labels: Indices) -> Indices:
        """Each row's Gaussian, numbered across the classes."""
        gaussians = np.zeros_like(labels)
        for label in range(len(self.classes_)):
            clusters = _split_clusters(rows[labels == label], self.max_gaussians)
            gaussians[labels == label] = label * self.max_gaussians + clusters
        return np.unique(gaussians, return_inverse=True)[1]


def _split_clusters(rows: Floats, most: int) -> Indices:
    """Linde, Buzo and Gray's quantiser: split the widest cluster and settle, again and again. BIC picks."""
    clusters, best = np.zeros(len(rows), dtype=np.intp), np.inf
    trial = clusters
    for count in range(1, most + 1):
        sizes = np.bincount(trial, minlength=count)
        if sizes.min() < _LEAST_ROWS:
            break
        _, means, variances = _estimate(_sums(rows, trial), np.zeros(count, dtype=np.intp))
        bic = sizes @ (np.log(variances).sum(axis=0) - 2 * np.log(sizes / len(rows)))
        bic += count * (2 * rows.shape[1] + 1) * np.log(len(rows))
        if bic < best:
            clusters, best = trial, bic
        widest = (sizes * variances.sum(axis=0)).argmax()
        _, lengths, axes = np.linalg.svd(rows[trial == widest] - means[:, widest], full_matrices=False)
        step = axes[0] * lengths[0] / np.sqrt(sizes[widest])
        codebook = np.vstack([means.T, means[:, widest] + step])
        codebook[widest] -= step
        for _ in range(10):
            trial = vq(rows, codebook, check_finite=False)[0].astype(np.intp)
            members = np.arange(count + 1)[:, None] == trial
            codebook = members @ rows / np.maximum(members.sum(axis=1, keepdims=True), 1)
    return clusters


def _moments(rows: Floats, gaussians: Indices) -> Floats:
    """Each row's part in the count, sum and sum of squares, shaped (3, feature, Gaussian, row)."""
    return np.asarray(_powers(rows)[:, :, None] * (np.arange(gaussians.max() + 1)[:, None] == gaussians))


def _sums(rows: Floats, gaussians: Indices) -> Floats:
    """The sum of `_moments` over the rows, without holding them."""
    return np.asarray(_powers(rows) @ np.eye(gaussians.max() + 1)[gaussians])


def _powers(rows: Floats) -> Floats:
    return np.stack([np.ones_like(rows.T), rows.T, rows.T**2])


def _estimate(sums: Floats, owners: Indices) -> tuple[Floats, Floats, Floats]:
    """Each Gaussian's share of its class, and its means and variances, from sums of `_moments`."""
    counts = sums[0, 0] + 1e-9
    means = sums[1] / counts
    # One imagined row, a third of a standard deviation out, keeps a Gaussian from shrinking to a point.
    variances = (np.maximum(sums[2] - means * sums[1], 0) + 0.1) / (counts + 1)
    return counts / ((owners[:, None] == owners) @ counts), means, variances


def _log_normal(values: Floats, means: Floats, variances: Floats) -> Floats:
    return np.asarray(-0.5 * (np.log(2 * np.pi * variances) + (values - means) ** 2 / variances))
