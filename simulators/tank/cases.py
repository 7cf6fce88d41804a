"""Simulated cases: a tank without objects, the same tank with them, and where they were."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reconstruction.forward.mesh import Floats
from reconstruction.scenes.tank import Tank
from reconstruction.tank_geometry import tank_mesh
from simulators.tank.objects import draw_objects
from simulators.tank.rig import Rig

_CASES_PER_RIG = 10


def simulate_cases(
    tank: Tank,
    count: int,
    mesh_mm: float,
    labels: Mapping[str, tuple[Floats, float]],
    rng: np.random.Generator,
) -> dict[str, NDArray[Any]]:
    """Resistance matrices by case, on a mesh that is drawn afresh, so that no model learns one mesh's errors.

    `labels` names sets of points, each with the size of its cells in mm. For each, the result holds the share
    of every cell that the objects cover, out of 255, by case, target and point.
    """
    mesh = tank_mesh(tank, mesh_mm * rng.uniform(0.93, 1.07), turns=rng.random(64))
    shape = count, tank.electrode_count, tank.electrode_count
    references, laters = np.empty(shape, np.float32), np.empty(shape, np.float32)
    shares = {
        name: np.zeros((count, len(tank.targets), len(points)), np.uint8)
        for name, (points, _) in labels.items()
    }
    for start in range(0, count, _CASES_PER_RIG):
        rig = Rig(tank, mesh, rng)
        references[start : start + _CASES_PER_RIG] = rig.reference_ohm()
        for case in range(start, min(start + _CASES_PER_RIG, count)):
            objects = draw_objects(tank, rig.room_mm, rng)
            laters[case] = rig.later_ohm(objects, rng)
            for name, (points_mm, cell_mm) in labels.items():
                for each in objects:
                    label = shares[name][case, tank.targets.index(each.kind)]
                    np.maximum(
                        label, np.rint(255 * each.shares(points_mm, cell_mm)).astype(np.uint8), out=label
                    )
    return {"reference_ohm": references, "later_ohm": laters} | shares
