"""k nearest neighbours with feature selection and reference set reduction, after Sokolowska and Jozwik."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.validation import check_is_fitted

from vesica.studies.estimators.base import Floats, Indices, StudyClassifier, balanced_weights, brier_loss
from vesica.studies.estimators.reduction import reduce_references

SELECTIONS = {"forward": [1], "backward": [-1], "both": [1, -1], "none": []}

_SEARCH_CELLS = 4_000_000  # features × rows × rows in the search, which samples the rows of a larger table
_ONE_BY_ONE = 32  # beyond this many features, a step of the search moves a quarter of them


class NeighboursClassifier(StudyClassifier):
    """The k nearest rows vote, by Euclidean distance over standardised features.

    The features, by `selection` (forward, backward, both or none), and `k_`, up to `max_k`, are chosen by
    leave-one-out, where the one is a person. With `reduce`, only the Gowda-Krishna rows are kept and k is 1.
    """

    def __init__(self, selection: str = "both", max_k: int = 25, reduce: bool = False) -> None:
        self.selection = selection
        self.max_k = max_k
        self.reduce = reduce

    def dependence(self) -> float:
        """How closely class follows the features: 1 if one row a class would do, 0 if all are needed."""
        check_is_fitted(self)
        kept = len(self.labels_ if self.reduce else reduce_references(self.references_, self.labels_))
        return float((self.n_rows_ - kept) / max(self.n_rows_ - len(self.classes_), 1))

    def _fit(self, rows: Floats, labels: Indices, people: Indices) -> None:
        if self.selection not in SELECTIONS:
            raise ValueError(f"selection must be one of {', '.join(SELECTIONS)}, not {self.selection!r}")
        rows = self._learn_scale(rows)
        self.features_ = self._select(rows, labels, people)
        rows = rows[:, self.features_]
        self.n_rows_ = len(rows)
        if self.reduce:
            kept = reduce_references(rows, labels)
            self.k_, self.references_, self.labels_ = 1, rows[kept], labels[kept]
        else:
            asked, voters = _sample(labels, 1000), []
            for part in np.array_split(asked, 1 + len(asked) * len(rows) // _SEARCH_CELLS):
                distances = cdist(rows[part], rows, "sqeuclidean")
                distances[people[part, None] == people] = np.inf
                voters.append(self._voters(distances, labels, people))
            self.k_ = int(self._losses_by_k(np.vstack(voters), labels[asked]).argmin()) + 1
            self.references_, self.labels_ = rows, labels

    def _probability(self, rows: Floats) -> Floats:
        search = NearestNeighbors(n_neighbors=self.k_).fit(self.references_)
        nearest = search.kneighbors(self._standardised(rows), return_distance=False)
        return np.transpose(self._vote_shares(self.labels_[nearest])[-1])

    def _vote_shares(self, voters: Indices) -> Floats:
        """From each row's neighbours' classes, nearest first, to shares by k, class and row."""
        ballots = 1 + 1e-6 / np.arange(1, voters.shape[1] + 1)[:, None, None]  # the nearer breaks a tie
        votes = (voters.T[:, None] == np.arange(len(self.classes_))[:, None]) * ballots
        return np.asarray(votes.cumsum(axis=0) / ballots.cumsum(axis=0))

    def _losses_by_k(self, voters: Indices, truth: Indices) -> Floats:
        """The leave-one-out loss of every k at once."""
        return brier_loss(self._vote_shares(voters), truth, balanced_weights(truth))

    def _voters(self, distances: Floats, labels: Indices, people: Indices) -> Indices:
        """The classes of each row's nearest. A person is infinitely far from their own rows."""
        most = int(np.clip(len(people) - np.bincount(people).max(), 1, self.max_k))
        # Sorting plain numbers is several times faster than sorting indices. Positive floats order as
        # their bits do, so the class can ride along in the lowest ones.
        class_bits = (1 << (len(self.classes_) - 1).bit_length()) - 1
        keys = np.abs(distances, dtype=np.float32).view(np.int32) & ~class_bits | labels.astype(np.int32)
        keys.partition(most - 1, axis=1)
        return np.asarray(np.sort(keys[:, :most], axis=1) & class_bits, np.intp)

    def _select(self, rows: Floats, labels: Indices, people: Indices) -> Indices:
        """Of the sets of features that the searches pass through, the one with the best k."""
        sample = _sample(labels, int(np.sqrt(_SEARCH_CELLS / rows.shape[1])))
        values, labels, people = rows[sample].T.astype(np.float32, order="C"), labels[sample], people[sample]
        gaps = np.square(values[:, :, None] - values[:, None])
        own = np.where(people[:, None] == people, np.float32(np.inf), np.float32(0))
        best, chosen = np.inf, np.arange(len(gaps))
        for direction in SELECTIONS[self.selection]:
            for features, distances in _search(gaps, own, labels, direction):
                if (loss := self._losses_by_k(self._voters(distances, labels, people), labels).min()) < best:
                    best, chosen = loss, features
        return chosen


def _search(gaps: Floats, own: Floats, labels: Indices, direction: int) -> Iterator[tuple[Indices, Floats]]:
    """Add (1) or remove (-1) the best feature at each step; yield the features in use and their distances.

    Squared distances add over features, so trying one is a sum and a minimum. Steps are ranked by how much
    nearer each row is to its own class than to any other; `labels` must be sorted.
    """
    move = np.add if direction > 0 else np.subtract
    weights, rows = balanced_weights(labels), np.arange(len(labels))
    ends = np.r_[0, np.bincount(labels).cumsum()]
    distances = own.copy() if direction > 0 else own + gaps.sum(axis=0)
    trial, nearest = np.empty_like(own), np.empty((len(gaps), len(ends) - 1, len(labels)), dtype=own.dtype)
    waiting, moved = list(range(len(gaps))), list[int]()
    if direction < 0:
        yield np.array(waiting), distances
    while len(waiting) > 1:
        for slot, feature in zip(nearest, waiting, strict=False):
            move(distances, gaps[feature], out=trial)
            for label, out in enumerate(slot):
                trial[ends[label] : ends[label + 1]].min(axis=0, out=out)
        by_class = nearest[: len(waiting)].clip(1e-6, 1e6)
        same = by_class[:, labels, rows]
        by_class[:, labels, rows] = np.inf
        ranking = np.argsort((same / (same + by_class.min(axis=1))) ** 2 @ weights, kind="stable")
        in_use = len(moved) if direction > 0 else len(waiting)
        for feature in [waiting[rank] for rank in ranking[: 1 if in_use <= _ONE_BY_ONE else in_use // 4]]:
            move(distances, gaps[feature], out=distances)
            waiting.remove(feature)
            moved.append(feature)
        yield np.array(moved if direction > 0 else waiting), distances
    if direction > 0 and waiting:
        yield np.array(moved + waiting), distances + gaps[waiting[0]]


def _sample(labels: Indices, most: int) -> Indices:
    """About `most` rows at the most, sorted by class, evenly spread and with the rare classes whole."""
    order = np.argsort(labels, kind="stable")
    if len(order) <= most:
        return order
    by_class = np.split(order, np.bincount(labels).cumsum()[:-1])
    share = max(most // len(by_class), 2)
    return np.concatenate(
        [own[np.linspace(0, len(own) - 1, min(share, len(own)), dtype=int)] for own in by_class]
    )
