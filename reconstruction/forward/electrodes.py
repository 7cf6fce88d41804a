"""Electrodes as sets of points on the boundary, so that they need not follow the mesh's lines."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from reconstruction.forward.mesh import Floats, Indices, Mesh

CANDIDATE_FACETS = 6


@dataclass(frozen=True, eq=False)
class Electrodes:
    """Each point stands for an equal share of its electrode. Both arrays are (electrode, point, corner)."""

    nodes: Indices
    weights: Floats

    @classmethod
    def at(cls, mesh: Mesh, points_mm: Floats) -> Self:
        """Drop points (electrode, point, axis) on the nearest boundary. Use a few for each facet covered."""
        facets = mesh.topology.boundary
        corners = mesh.nodes_mm[facets].astype(float)
        points = points_mm.reshape(-1, points_mm.shape[-1])
        near = KDTree(corners.mean(axis=1)).query(points, CANDIDATE_FACETS)[1]

        sides = corners[:, 1:] - corners[:, :1]
        used = np.unique(near)
        to_weights = np.zeros_like(sides)
        to_weights[used] = np.linalg.solve(sides[used] @ sides[used].mT, sides[used])
        along = np.einsum("pfsd,pfd->pfs", to_weights[near], points[:, None] - corners[near, 0])
        weights = np.concatenate([1 - along.sum(axis=2, keepdims=True), along], axis=2).clip(0)
        weights /= weights.sum(axis=2, keepdims=True)

        miss = np.einsum("pfc,pfcd->pfd", weights, corners[near]) - points[:, None]
        best = np.arange(len(points)), np.einsum("pfd,pfd->pf", miss, miss).argmin(axis=1)
        shape = *points_mm.shape[:2], -1
        return cls(facets[near[best]].reshape(shape), weights[best].reshape(shape))

    def __len__(self) -> int:
        return len(self.nodes)

    def sample(self, fields: Floats) -> Floats:
        """Fields (node, k) at the points: (electrode, point, k)."""
        values: Floats = np.einsum("epc,epck->epk", self.weights, fields[self.nodes])
        return values
