"""Triangles or tetrahedra, seen as the resistor network that linear finite elements amount to."""

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.intp]


class Topology:
    """What stays the same when a mesh's nodes move, and so is worked out once."""

    def __init__(self, cells: Indices) -> None:
        self.cells = cells
        self.corners = np.ascontiguousarray(cells.T)
        self.node_count = int(cells.max()) + 1
        self.corner_pairs = list(itertools.combinations(range(cells.shape[1]), 2))
        ends = np.sort(cells[:, self.corner_pairs], axis=2)
        keys, edge_of = np.unique(ends[..., 0] * self.node_count + ends[..., 1], return_inverse=True)
        self.low, self.high = np.divmod(keys, self.node_count)
        self.cell_edges = edge_of.reshape(len(cells), -1).astype(np.int32)
        self.bandwidth = int((self.high - self.low).max())

    @cached_property
    def difference(self) -> sparse.csr_array:
        """From a potential at each node to the voltage along each edge."""
        count = len(self.low)
        parts = (
            np.tile(np.array([1, -1], np.float32), count),
            np.c_[self.low, self.high].ravel(),
            2 * np.arange(count + 1),
        )
        return sparse.csr_array(parts, shape=(count, self.node_count))

    @cached_property
    def boundary(self) -> Indices:
        """The nodes of each facet that belongs to one cell only."""
        corners = self.cells.shape[1]
        facets = self.cells[:, list(itertools.combinations(range(corners), corners - 1))]
        facets = np.sort(facets.reshape(-1, corners - 1), axis=1)
        keys = np.ravel_multi_index(tuple(facets.T), (self.node_count,) * (corners - 1))
        _, first, counts = np.unique(keys, return_index=True, return_counts=True)
        outer: Indices = facets.take(first[counts == 1], axis=0)
        return outer


@dataclass(frozen=True, eq=False)
class Mesh:
    """Solving costs the square of the topology's bandwidth. float32 nodes make it twice as fast."""

    nodes_mm: Floats
    topology: Topology
    thickness_mm: float = 1000.0

    @classmethod
    def with_narrow_band(cls, nodes_mm: Floats, cells: Indices, thickness_mm: float = 1000.0) -> Self:
        """Renumber the nodes so that neighbours are close. The cells keep their order."""
        difference = Topology(cells).difference
        order = reverse_cuthill_mckee((difference.T @ difference).tocsr(), symmetric_mode=True)
        return cls(nodes_mm[order], Topology(np.argsort(order)[cells]), thickness_mm)

    def moved(self, nodes_mm: Floats) -> Self:
        return type(self)(nodes_mm.astype(self.nodes_mm.dtype), self.topology, self.thickness_mm)

    @property
    def cells(self) -> Indices:
        return self.topology.cells

    @cached_property
    def centres_mm(self) -> Floats:
        centres: Floats = self.nodes_mm[self.cells].mean(axis=1)
        return centres

    @property
    def sizes(self) -> Floats:
        """Each cell's area in mm² or volume in mm³."""
        return self._shape[1]

    def conductance(self, conductivity: ArrayLike, extra_along_z: ArrayLike | None = None) -> Floats:
        """Each edge's conductance in siemens. Muscle also conducts `extra_along_z`, along its fibres."""
        per_cell = self._weights * np.asarray(conductivity, self.nodes_mm.dtype)
        if extra_along_z is not None:
            per_cell += self._couplings(self._shape[0][:, 2:]) * np.asarray(extra_along_z, per_cell.dtype)
        total = np.bincount(self.topology.cell_edges.T.ravel(), per_cell.ravel())
        return total.astype(per_cell.dtype)

    @cached_property
    def to_edges(self) -> sparse.csc_array:
        """`conductance` as a matrix, edges by cells, for many isotropic conductivities at once."""
        edges = self.topology.cell_edges
        starts = np.arange(0, edges.size + 1, edges.shape[1], dtype=np.int32)
        shape = len(self.topology.low), len(edges)
        return sparse.csc_array((self._weights.T.ravel(), edges.ravel(), starts), shape=shape)

    @cached_property
    def _weights(self) -> Floats:
        return self._couplings(self._shape[0])

    def _couplings(self, gradients: Floats) -> Floats:
        """Minus the off-diagonal entries of each cell's stiffness matrix, for 1 S/m."""
        scale = -1e-3 * self.sizes * (self.thickness_mm if self.nodes_mm.shape[1] == 2 else 1)
        products = [np.einsum("dc,dc->c", gradients[i], gradients[j]) for i, j in self.topology.corner_pairs]
        couplings: Floats = np.stack(products) * scale
        return couplings

    @cached_property
    def _shape(self) -> tuple[Floats, Floats]:
        """The gradients of the hat functions (corner, axis, cell), and the cells' sizes.

        Cofactors written out are ten times faster than inverting thousands of small matrices.
        """
        corners = np.stack([axis.take(self.topology.corners) for axis in self.nodes_mm.T.copy()], axis=1)
        sides = corners[1:] - corners[0]
        gradients = np.empty_like(corners)
        if len(sides) == 2:
            gradients[1:] = [[sides[1, 1], -sides[1, 0]], [-sides[0, 1], sides[0, 0]]]
        else:
            for i, axis in itertools.product(range(3), repeat=2):
                a, b = sides[i - 2], sides[i - 1]
                gradients[i + 1, axis] = a[axis - 2] * b[axis - 1] - a[axis - 1] * b[axis - 2]
        determinant = np.einsum("dc,dc->c", sides[0], gradients[1])
        gradients[1:] /= determinant
        gradients[0] = -gradients[1:].sum(axis=0)
        return gradients, np.abs(determinant) / (2 if len(sides) == 2 else 6)


def lattice_cells(shape: tuple[int, ...]) -> Indices:
    """Cut each box of a lattice of nodes, numbered in C order, into 2 triangles or 6 tetrahedra in a row."""
    numbers = np.arange(np.prod(shape)).reshape(shape)
    origins = numbers[(slice(-1),) * len(shape)].ravel()
    steps = np.array(numbers.strides) // numbers.itemsize
    paths = np.array([np.r_[0, np.cumsum(path)] for path in itertools.permutations(steps)])
    cells: Indices = (origins[:, None, None] + paths).reshape(-1, len(shape) + 1)
    return cells
