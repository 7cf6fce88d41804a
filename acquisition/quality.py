"""What physics says of any frame, with no model of the body."""

import numpy as np
from numpy.typing import NDArray

Pairs = NDArray[np.int64]


def across_pairs(potentials: NDArray[np.floating], injections: Pairs) -> NDArray[np.float64]:
    """The voltage across each injection's pair (last axis) while each injection flows (the axis before)."""
    across = potentials[..., injections[:, 0]].astype(np.float64) - potentials[..., injections[:, 1]]
    return np.asarray(across)


def apart(injections: Pairs) -> NDArray[np.bool_]:
    """Which injections share no electrode, so that no contact impedance enters their reading."""
    return np.asarray((injections[:, None, :, None] != injections[None, :, None, :]).all(axis=(2, 3)))


def reciprocity_error(transfer_ohm: NDArray[np.floating], injections: Pairs) -> float:
    """The median relative change of a reading when the driven and the measuring pair swap; ideally 0.

    It is infinite for a frame with nothing to compare.
    """
    across = across_pairs(transfer_ohm, injections)
    size = (np.abs(across) + np.abs(across.T)) / 2
    usable = apart(injections) & (size > 0)
    return float(np.median(np.abs(across - across.T)[usable] / size[usable])) if usable.any() else np.inf


def driven_pairs(potentials: NDArray[np.floating]) -> Pairs:
    """The pairs that a frame shows: nothing is higher than a current's source or lower than its sink."""
    return np.stack([potentials.argmax(axis=1), potentials.argmin(axis=1)], axis=1)
