"""Simulate the clinic of the walk-through in docs/studies.md: python benchmarks/clinic.py FOLDER

Forty living people each wear the belt from one void to the next, with a check every twenty minutes. Each then
wears it for two minutes in each of three conditions, and every other one also with the belt misplaced.
"""

import csv
import sys
from pathlib import Path

import numpy as np
from tqdm import trange

from acquisition.files import Block, FileMark, FrameFile, write_npz
from reconstruction.scenes import Scene, load_scene
from simulators.person import Mishap, Person

PEOPLE = 40
FULL_ML = 400


def record(
    path: Path, scene: Scene, person: Person, time_s: np.ndarray, marks: tuple[FileMark, ...] = ()
) -> None:
    voltages = np.array([person.transfer_ohm(each) for each in time_s]) * np.float32(scene.current_a)
    block = Block(time_s, voltages, np.full(voltages.shape[:2], scene.current_a, np.float32))
    file = FrameFile(
        name=path.stem,
        injections=np.array(scene.injections),
        electrodes=scene.electrode_count,
        count=len(time_s),
        blocks=lambda: iter([block]),
        simulated=True,
        marks=marks,
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    write_npz(path, file)


def simulate(folder: Path) -> None:
    scene = load_scene("belt")
    checks: list[list[object]] = [["recording", "time_s", "ml"]]
    fullness: list[list[object]] = [["recording", "start_s", "end_s", "bladder"]]
    conditions: list[list[object]] = [["recording", "person", "start_s", "end_s", "condition"]]
    for seed in trange(PEOPLE, disable=None, unit=" people"):
        name, random = f"p{seed + 1:02}", np.random.default_rng(seed)
        start_ml, void_at_ml, fill_ml_per_min = random.uniform([10, 500, 3], [60, 750, 5])
        end_s = 60 * (void_at_ml - start_ml) / fill_ml_per_min
        mishaps = []
        for number, kind in enumerate(["good", "movement", "electrode_off", "misplaced"][: 3 + seed % 2]):
            start_s = round(end_s) + 600 * (number + 1)
            recording = f"{name}-{kind}"
            mishaps.append(Mishap(kind, start_s, start_s + 130, random.integers(scene.electrode_count)))
            conditions.append([recording, name, start_s + 10, start_s + 130, kind.replace("_", " ")])
        person = Person(
            scene,
            seed,
            start_ml=start_ml,
            fill_ml_per_min=fill_ml_per_min,
            void_at_ml=void_at_ml,
            mishaps=mishaps[1:],
        )

        start = FileMark(0, "volume", round(start_ml))
        record(folder / "fills" / f"{name}.npz", scene, person, np.arange(0, end_s, 10.0), (start,))
        for time_s in range(int(random.integers(30, 120)) * 10, int(end_s), 1200):
            ml = round(person.volume_ml(time_s))
            checks.append([name, time_s, ml])
            fullness.append([name, time_s - 60, time_s, "full" if ml >= FULL_ML else "not full"])
        for mishap in mishaps:
            time_s = np.arange(mishap.start_s, mishap.end_s, 5.0)
            record(folder / "signals" / f"{name}-{mishap.kind}.npz", scene, person, time_s)

    for name, rows in (("checks", checks), ("fullness", fullness), ("conditions", conditions)):
        with (folder / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows(rows)


if __name__ == "__main__":
    simulate(Path(sys.argv[1])) if len(sys.argv) == 2 else sys.exit(__doc__)
