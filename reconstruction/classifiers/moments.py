"""Counts, means and covariances of both classes at every element, gathered batch by batch."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Doubles = NDArray[np.float64]
Batch = tuple[NDArray[Any], NDArray[Any]]
"""Fields by case, and labels by case and element."""

MAX_COVARIANCE_VALUES = 30_000_000
_BLOCK = 12


@dataclass(frozen=True)
class Moments:
    count: Doubles
    """By class (outside, inside) and element. The others add an axis or two for the inputs."""
    mean: Doubles
    scatter: Doubles
    """The sum of the outer products of the deviations from the class's mean."""

    @classmethod
    def of(cls, batches: Iterable[Batch], neighbours: NDArray[np.intp] | None) -> Self:
        origin, sums = None, np.zeros(())
        for fields, labels in batches:
            if origin is None:
                origin = np.mean(fields, axis=0, dtype=float)  # Sums about the mean lose no digits.
            sums = sums + _product_sums(fields, origin, np.asarray(labels, bool), neighbours)
        if origin is None:
            raise ValueError("there are no cases to fit the classifier to")
        count = sums[..., -1, -1]
        mean = sums[..., -1, :-1] / np.maximum(count, 1)[..., None]
        scatter = sums[..., :-1, :-1] - sums[..., -1, :-1, None] * mean[..., None, :]
        return cls(count, mean + (origin if neighbours is None else origin[neighbours]), scatter)

    @property
    def total_scatter(self) -> Doubles:
        gap = self.mean[1] - self.mean[0]
        weight = self.count.prod(axis=0) / self.count.sum(axis=0)
        total: Doubles = self.scatter.sum(axis=0) + weight[:, None, None] * gap[:, :, None] * gap[:, None, :]
        return total

    def projected(self, axes: Doubles) -> Self:
        """The moments of `inputs @ axes`, where each element has axes of its own."""
        return type(self)(
            self.count, (self.mean[..., None, :] @ axes)[..., 0, :], axes.mT @ self.scatter @ axes
        )


def _product_sums(
    fields: NDArray[Any], origin: Doubles, labels: NDArray[np.bool_], neighbours: NDArray[np.intp] | None
) -> Doubles:
    """Sums of products of the inputs, by class and element. A last input of 1 yields the sums and count."""
    cases, elements = labels.shape
    rows = np.empty((fields.shape[1] + 1, cases))
    rows[-1] = 1
    np.subtract(fields.T, origin[:, None], out=rows[:-1])
    inside = np.ascontiguousarray(labels.T)
    if neighbours is None:
        if elements * len(rows) ** 2 > MAX_COVARIANCE_VALUES:
            raise ValueError(
                f"{elements} elements with {len(rows) - 1} inputs each are too many; "
                "give each element its neighbours, or use fewer inputs or elements"
            )
        positive = np.stack([(chosen := rows[:, mask]) @ chosen.T for mask in inside])
        return np.stack([rows @ rows.T - positive, positive])

    reads = np.c_[neighbours, np.full(elements, -1)]
    sums = np.empty((2, elements, reads.shape[1], reads.shape[1]))
    for start in range(0, elements, _BLOCK):
        # Elements in a row share most of their inputs, and are inside in few cases, mostly the same ones.
        block = slice(start, start + _BLOCK)
        shared, places = np.unique(reads[block], return_inverse=True)
        inputs = rows[shared]
        sums[0, block] = (inputs @ inputs.T)[places[:, :, None], places[:, None, :]]
        occupied = np.flatnonzero(inside[block].any(axis=0))
        chosen = inputs.take(occupied, axis=1)[places]
        chosen *= inside[block].take(occupied, axis=1)[:, None]
        sums[1, block] = chosen @ chosen.mT
    sums[0] -= sums[1]
    return sums
