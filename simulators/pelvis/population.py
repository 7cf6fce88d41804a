"""Many bodies as plain arrays, which is how training stores them."""

from dataclasses import astuple

import numpy as np

from reconstruction.forward.mesh import Floats
from reconstruction.scenes.pelvis import Pelvis
from simulators.pelvis.body import VOLUME_SHARES, Placement, simulate_body

PEOPLE = {Placement.RIGHT: 0.92, Placement.UPSIDE_DOWN: 0.04, Placement.MISPLACED: 0.04}
WRONG_PLACES = {Placement.MISPLACED: 0.7, Placement.ON_SALINE: 0.3}


def simulate_population(
    pelvis: Pelvis, count: int, rng: np.random.Generator, shares: dict[Placement, float] = PEOPLE
) -> dict[str, Floats]:
    """`table_ohm` holds the upper triangle of each row; `outlines` is by posture and volume, from empty."""
    placements = [list(shares)[each] for each in rng.choice(len(shares), count, p=list(shares.values()))]
    bodies = [simulate_body(pelvis, rng, placement) for placement in placements]
    rows, columns = np.triu_indices(pelvis.electrode_count)
    volumes_ml = pelvis.largest_ml * np.r_[0.003, VOLUME_SHARES]
    arrays = {
        "table_ohm": [body.table_ohm[:, rows, columns] for body in bodies],
        "bladder": [astuple(body.bladders[0]) for body in bodies],
        "outlines": [[list(map(each.outline, volumes_ml)) for each in body.bladders] for body in bodies],
        "fat_mm": [body.fat_mm for body in bodies],
        "misplaced": [placement is not Placement.RIGHT for placement in placements],
    }
    return {name: np.array(values, np.float32) for name, values in arrays.items()}
