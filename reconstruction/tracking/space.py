"""The part of a frame that tells of the body.

The two driven electrodes mostly show their own contact, and each injection has an arbitrary offset. Of what
remains, reciprocity makes half redundant: the belt's 256 voltages come down to 103 coordinates.
"""

import numpy as np
from numpy.typing import NDArray

from reconstruction.scenes import Scene

Doubles = NDArray[np.float64]


def passive(scene: Scene, without: int | None = None) -> NDArray[np.bool_]:
    """Which voltages no driven electrode enters, nor the electrode `without`."""
    driven = (np.array(scene.injections)[..., None] == np.arange(scene.electrode_count)).any(axis=1)
    kept: NDArray[np.bool_] = ~driven
    if without is not None:
        kept[:, without] = kept[driven[:, without]] = False
    return kept


def centring(kept: NDArray[np.bool_]) -> Doubles:
    """The projection of flat frames that keeps only `kept`, less each injection's mean."""
    flat, injection = kept.ravel(), np.arange(kept.size) // kept.shape[1]
    together = (injection[:, None] == injection) & flat[:, None] & flat
    projection: Doubles = np.diag(flat) - together / np.maximum(together.sum(axis=1), 1)
    return projection


def frames_of_triangles(scene: Scene) -> Doubles:
    """From the upper triangle of a resistance matrix to its flat frame."""
    rows, columns = np.triu_indices(scene.electrode_count)
    matrices = np.zeros((len(rows), scene.electrode_count, scene.electrode_count))
    matrices[range(len(rows)), rows, columns] = matrices[range(len(rows)), columns, rows] = 1
    source, sink = np.array(scene.injections).T
    return (matrices[:, source] - matrices[:, sink]).reshape(len(rows), -1)


def reciprocal_basis(scene: Scene) -> Doubles:
    """Orthonormal columns that span what a body can give. Every model of one pattern gets the same ones."""
    possible = centring(passive(scene)) @ frames_of_triangles(scene).T
    vectors, sizes, _ = np.linalg.svd(possible, full_matrices=False)
    vectors = vectors[:, sizes > 1e-8]
    # An SVD picks its basis arbitrarily. The basis nearest to a fixed matrix is unique.
    fixed = np.cos(np.arange(vectors.size, dtype=float) ** 2).reshape(vectors.shape)
    left, _, right = np.linalg.svd(vectors.T @ fixed)
    basis: Doubles = vectors @ left @ right
    return basis


def completed(scene: Scene, basis: NDArray[np.floating]) -> Doubles:
    """The basis, followed by orthonormal columns for what only a scanner's errors and noise can give."""
    kept = passive(scene)
    sizes, vectors = np.linalg.eigh(centring(kept) - basis @ basis.T)
    axes: Doubles = np.c_[basis, vectors[:, sizes > 0.5]]
    # Exact zeros, or the huge voltage of a lifted electrode's injection would leak in.
    return np.where(kept.reshape(-1, 1), axes, 0)
