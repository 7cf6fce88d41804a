"""Gowda and Krishna's (1979) reduction of a reference set to the rows that its class boundaries need."""

import numpy as np
from scipy.spatial.distance import cdist

from vesica.studies.estimators.base import Floats, Indices


def reduce_references(rows: Floats, labels: Indices) -> Indices:
    """Rows from which the nearest-neighbour rule classifies all the others correctly.

    Distances are taken a row at a time, so memory grows with the rows and not with their square.
    """

    def distances(row: int) -> Floats:
        return np.asarray(cdist(rows[[row]], rows, "sqeuclidean")[0])

    # A row is on a boundary if its nearest row of another class has few such rows that are nearer still.
    mutual_rank, gap = np.zeros((2, len(rows)))
    for row, label in enumerate(labels):
        rival = int(np.where(labels != label, distances(row), np.inf).argmin())
        from_rival = distances(rival)
        gap[row] = from_rival[row]
        mutual_rank[row] = np.sum(from_rival[labels != labels[rival]] < gap[row])
    order = np.lexsort((gap, mutual_rank))

    # Hart's condensing, boundary first: keep each row that those kept so far get wrong.
    kept = np.zeros(len(rows), dtype=bool)
    nearest, distance = np.zeros(len(rows), dtype=np.intp), np.full(len(rows), np.inf)
    before = -1
    while kept.sum() > before:
        before = int(kept.sum())
        for row in order:
            if not kept[row] and (distance[row] == np.inf or labels[nearest[row]] != labels[row]):
                kept[row], from_row = True, distances(row)
                nearest[from_row < distance] = row
                distance = np.minimum(distance, from_row)

    # Then drop each kept row that later ones have made needless.
    for row in order[kept[order]]:
        kept[row] = False
        others, served = np.flatnonzero(kept), np.flatnonzero(nearest == row)
        instead = others[cdist(rows[served], rows[others], "sqeuclidean").argmin(axis=1)]
        if labels[row] in labels[others] and np.array_equal(labels[instead], labels[served]):
            nearest[served] = instead
        else:
            kept[row] = True
    return np.flatnonzero(kept)
