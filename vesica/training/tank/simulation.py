"""Simulated cases for judging a model, or for fitting estimators of one's own."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from reconstruction.classifiers.fitted import Floats
from reconstruction.grid import Grid
from reconstruction.model import Model
from reconstruction.scenes import Scene, load_scene
from reconstruction.tank_geometry import tank_grid
from vesica.training.tank.cases import Cases
from vesica.training.work import check_seed

MAX_VALUES = 250_000_000
"""Cases times elements."""


@dataclass(frozen=True, eq=False)
class Simulation:
    grid: Grid
    references_ohm: Floats
    """By case, injection and electrode: the tank before the objects go in."""
    frames_ohm: Floats
    inside: Mapping[str, NDArray[np.bool_]]
    """For each kind of object, by case and element."""

    def maps(self, model: Model) -> Floats:
        """The model's map of each case."""
        return np.stack([model.map(*pair) for pair in zip(self.references_ohm, self.frames_ohm, strict=True)])


def simulate(scene: Scene | str | Path, cases: int, seed: int = 0) -> Simulation:
    """Cases of a tank scene that no model has seen: no training uses these random numbers or meshes."""
    scene = scene if isinstance(scene, Scene) else load_scene(scene)
    check_seed(seed)
    most = MAX_VALUES // len(tank_grid(scene.tank))
    if not 1 <= cases <= most:
        raise ValueError(f"ask for 1 to {most} cases of scene {scene.name!r}, not {cases}")
    with tempfile.TemporaryDirectory() as scratch:
        simulated = Cases.simulate(scene, cases, seed, Path(scratch), unseen=True)
    references_ohm, frames_ohm = simulated.measure(np.random.default_rng([seed, 5]))
    inside: dict[str, NDArray[np.bool_]] = {target: simulated.inside(target) for target in scene.tank.targets}
    return Simulation(simulated.grid, references_ohm, frames_ohm, inside)
