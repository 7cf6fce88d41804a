"""Fitted classifiers. Every method ends as one of two forms, and both run on NumPy alone.

A field is what the features make of a frame. With `neighbours`, it has a value for each element, and each
element's classifier reads the values around it. Without, every element reads the whole field.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Arrays = Mapping[str, NDArray[Any]]


@dataclass(frozen=True, eq=False, kw_only=True)
class Classifier(ABC):
    neighbours: NDArray[np.intp] | None = None
    """Which values of the field each element reads, by input and element."""

    @abstractmethod
    def log_odds(self, field: Floats) -> Floats:
        """By element, for one field or for fields along leading axes."""

    @abstractmethod
    def rescaled(self, scale: float, shift: float) -> Self:
        """The classifier whose log-odds are `scale * log_odds + shift`."""

    def all_log_odds(self, fields: Floats) -> Floats:
        """By case and element, a few cases at a time, so that the work stays in the processor's cache."""
        return np.concatenate([self.log_odds(fields[at : at + 64]) for at in range(0, len(fields), 64)])

    def probability(self, field: Floats) -> Floats:
        return logistic(self.log_odds(field))

    @property
    def arrays(self) -> Arrays:
        return {f.name: array for f in fields(self) if (array := getattr(self, f.name)) is not None}

    @staticmethod
    def from_arrays(arrays: Arrays) -> "Classifier":
        return Trees(**arrays) if "threshold" in arrays else Quadratic(**arrays)


@dataclass(frozen=True, eq=False, kw_only=True)
class Quadratic(Classifier):
    """Log-odds of `offset + sum(z * (curvature * z + slope))`, where `z = projection @ inputs - centre`.

    The projection holds a PCA, turned so that the quadratic form has no cross terms.
    A linear method has one term and no curvature.
    """

    projection: Floats
    """By input, term and element. The next three are by term and element."""
    centre: Floats
    curvature: Floats
    slope: Floats
    offset: Floats

    def log_odds(self, field: Floats) -> Floats:
        if self.neighbours is None:
            terms = np.tensordot(field, self.projection, axes=1)
        else:
            terms = np.einsum("...ie,ite->...te", field.take(self.neighbours, axis=-1), self.projection)
        terms -= self.centre
        terms *= self.curvature * terms + self.slope
        log_odds: Floats = terms.sum(axis=-2) + self.offset
        return log_odds

    def rescaled(self, scale: float, shift: float) -> Self:
        gain = np.float32(scale)
        offset = gain * self.offset + np.float32(shift)
        return replace(self, curvature=gain * self.curvature, slope=gain * self.slope, offset=offset)


@dataclass(frozen=True, eq=False, kw_only=True)
class Trees(Classifier):
    """A decision tree for each element, all in one table of nodes. A leaf's children are itself."""

    roots: NDArray[np.int32]
    position: NDArray[np.int32]
    """Which value of the field a node compares with its threshold."""
    threshold: Floats
    children: NDArray[np.int32]
    """By node: where to go at or below the threshold, and above it."""
    leaf_log_odds: Floats

    MAX_DEPTH = 32

    def log_odds(self, field: Floats) -> Floats:
        nodes = np.broadcast_to(self.roots, (*field.shape[:-1], len(self.roots)))
        for _ in range(self.MAX_DEPTH):
            above = np.take_along_axis(field, self.position[nodes], axis=-1) > self.threshold[nodes]
            nodes, previous = self.children.take(2 * nodes + above), nodes
            if np.array_equal(nodes, previous):
                break
        return self.leaf_log_odds[nodes]

    def rescaled(self, scale: float, shift: float) -> Self:
        return replace(self, leaf_log_odds=np.float32(scale) * self.leaf_log_odds + np.float32(shift))


def logistic(log_odds: Floats) -> Floats:
    """Written with tanh, which never overflows."""
    probability: Floats = np.tanh(log_odds * np.float32(0.5))
    probability += 1
    probability *= 0.5
    return probability
