"""Many bodies as plain arrays, which is how training stores them."""

from dataclasses import astuple

import numpy as np

from reconstruction.forward.mesh import Floats
from reconstruction.scenes.pelvis import Pelvis
from simulators.pelvis.body import VOLUME_SHARES, Placement, simulate_body

PLACEMENT_SHARES = {Placement.RIGHT: 0.92, Placement.UPSIDE_DOWN: 0.04, Placement.MISPLACED: 0.04}


def simulate_population(pelvis: Pelvis, count: int, rng: np.random.Generator) -> dict[str, Floats]:
    """`table_ohm` holds the upper triangle of each row; `outlines` is by posture and volume, from empty."""
    chosen = rng.choice(len(PLACEMENT_SHARES), count, p=list(PLACEMENT_SHARES.values()))
    bodies = [simulate_body(pelvis, rng, list(PLACEMENT_SHARES)[each]) for each in chosen]
    rows, columns = np.triu_indices(pelvis.electrode_count)
    volumes_ml = pelvis.largest_ml * np.r_[0.003, VOLUME_SHARES]
    arrays = {
        "table_ohm": [body.table_ohm[:, rows, columns] for body in bodies],
        "bladder": [astuple(body.bladders[0]) for body in bodies],
        "outlines": [[list(map(each.outline, volumes_ml)) for each in body.bladders] for body in bodies],
        "fat_mm": [body.fat_mm for body in bodies],
        "misplaced": chosen > 0,
    }
    return {name: np.array(values, np.float32) for name, values in arrays.items()}
