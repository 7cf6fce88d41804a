"""A tank scene's simulated cases, ready to be measured by as many imperfect scanners as training wants."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from reconstruction.classifiers.fitted import Floats
from reconstruction.grid import Grid
from reconstruction.scenes import Scene
from reconstruction.scenes.tank import Tank, Target
from reconstruction.tank_geometry import tank_grid
from simulators.tank.cases import simulate_cases
from simulators.tank.scanner import measure
from vesica.training.tank.lattice import Lattice
from vesica.training.work import Chunk, folder_for, join_chunks, simulate_chunks

MAX_BYTES = 2_000_000_000
_CHUNK_CASES = 250
UNSEEN_MESH = 0.7  # Of the training mesh's size.
_SCANNER_ERRORS = {"gain", "gain_drift", "glitch", "imbalance", "crosstalk", "offset", "noise"}
REVISION = 1  # Raised whenever the simulator or the network changes, so that nothing cached outlives it.


@dataclass(frozen=True, eq=False)
class Cases:
    scene: Scene
    grid: Grid
    lattice: Lattice
    arrays: Chunk

    @classmethod
    def simulate(cls, scene: Scene, count: int, seed: int, work_dir: Path, *, unseen: bool = False) -> Self:
        """Unseen cases come from other random numbers and finer meshes than any training does."""
        tank, grid, lattice = scene.tank, tank_grid(scene.tank), Lattice.of(scene.tank)
        case_bytes = 8 * tank.electrode_count**2 + len(tank.targets) * (
            len(lattice.points_mm) + len(grid) // 8
        )
        if count * case_bytes > MAX_BYTES:
            raise ValueError(
                f"{count} cases of scene {scene.name!r} would pass the limit of {MAX_BYTES // 10**9} GB; "
                f"ask for at most {MAX_BYTES // case_bytes}"
            )
        mesh_mm, size = tank.mesh_mm * (UNSEEN_MESH if unseen else 1), min(count, _CHUNK_CASES)
        settings = tank.model_dump(exclude={"training": True, "errors": _SCANNER_ERRORS})
        folder = folder_for(work_dir, "cases", REVISION, settings, mesh_mm, size, seed, unseen)
        simulate = partial(_chunk, tank, size, mesh_mm, grid, lattice)
        description = "simulating unseen cases" if unseen else "simulating"
        paths = simulate_chunks(simulate, -(-count // size), (seed, 1 + unseen), folder, description)
        return cls(scene, grid, lattice, join_chunks(paths))[:count]

    def __len__(self) -> int:
        return len(self.arrays["reference_ohm"])

    def __getitem__(self, chosen: slice | NDArray[np.intp]) -> Self:
        arrays = {name: array[chosen] for name, array in self.arrays.items()}
        return type(self)(self.scene, self.grid, self.lattice, arrays)

    def turned(self, rng: np.random.Generator) -> Self:
        """Under one of the scene's symmetries. The map's grid does not share them, so its labels are gone."""
        electrodes, points = self.lattice.symmetries[rng.integers(len(self.lattice.symmetries))]
        pairs = electrodes[:, None] * len(electrodes) + electrodes
        arrays = {
            name: self.arrays[name].reshape(len(self), -1).take(pairs, axis=1)
            for name in ("reference_ohm", "later_ohm")
        }
        arrays["shares"] = self.arrays["shares"].take(points, axis=2)
        return type(self)(self.scene, self.grid, self.lattice, arrays)

    def measure(self, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """References and frames, in ohms."""
        return measure(self.scene, self.arrays["reference_ohm"], self.arrays["later_ohm"], rng)

    def exact(self) -> tuple[Floats, Floats]:
        """As a perfect scanner would measure them."""
        source, sink = np.asarray(self.scene.injections).T
        references, laters = self.arrays["reference_ohm"], self.arrays["later_ohm"]
        return references[:, source] - references[:, sink], laters[:, source] - laters[:, sink]

    def inside(self, target: Target) -> NDArray[np.bool_]:
        """By case and element: whether the element's centre lies in an object of this kind."""
        bits = self.arrays["inside"][:, self.scene.tank.targets.index(target)]
        return np.unpackbits(bits, axis=1, count=len(self.grid)).view(bool)


def _chunk(
    tank: Tank, count: int, mesh_mm: float, grid: Grid, lattice: Lattice, rng: np.random.Generator
) -> Chunk:
    labels = {"inside": (grid.centres_mm, grid.spacing_mm), "shares": (lattice.points_mm, lattice.spacing_mm)}
    arrays = simulate_cases(tank, count, mesh_mm, labels, rng)
    return arrays | {"inside": np.packbits(arrays["inside"] > 127, axis=2)}
