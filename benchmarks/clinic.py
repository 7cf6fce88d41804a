"""Simulate the clinic of the walk-through in docs/studies.md.

Forty living people each wear the belt from one void to the next, with a check every half hour (fills/).
Each then wears it for two minutes in each condition, in random order, the belt having first been put on
rightly (signals/). Every other person has it misplaced, and also once from the very start (placings/).

Example: python benchmarks/clinic.py clinic
"""

import argparse
import csv
from pathlib import Path

import numpy as np
from tqdm import trange

from acquisition.files import Block, FileMark, FrameFile, write_npz
from reconstruction.scenes import Scene, load_scene
from simulators.person import Mishap, Person

PEOPLE = 40
FULL_ML = 400
CONDITIONS = {
    "good": "good",
    "movement": "movement",
    "electrode_off": "electrode off",
    "misplaced": "belt misplaced",
}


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


def simulate(folder: Path, period_s: float) -> None:
    scene = load_scene("belt")
    tables = {
        "checks": [["recording", "time_s", "ml"]],
        "fullness": [["recording", "start_s", "end_s", "bladder"]],
        "conditions": [["recording", "start_s", "end_s", "condition"]],
        "placings": [["recording", "person", "condition"]],
    }
    for seed in trange(PEOPLE, disable=None, unit=" people"):
        name, random = f"p{seed + 1:02}", np.random.default_rng(seed)
        start_ml, void_at_ml, fill_ml_per_min = random.uniform([10, 500, 1.5], [60, 750, 4])
        end_s = round(60 * (void_at_ml - start_ml) / fill_ml_per_min)
        spells = [
            Mishap(kind, end_s + 600 * turn, end_s + 600 * turn + 120, random.integers(scene.electrode_count))
            for turn, kind in enumerate(random.permutation(list(CONDITIONS)[: 3 + seed % 2]), 1)
        ]
        mishaps = [spell for spell in spells if spell.kind != "good"]
        person = Person(
            scene,
            seed,
            start_ml=start_ml,
            fill_ml_per_min=fill_ml_per_min,
            void_at_ml=void_at_ml,
            mishaps=mishaps,
        )

        time_s = np.arange(0, end_s, period_s)
        for check_s in range(10 * random.integers(30, 180), end_s, 1800):
            ml = round(person.volume_ml(check_s))
            tables["checks"].append([name, check_s, ml])
            tables["fullness"].append([name, check_s - 60, check_s, "full" if ml >= FULL_ML else "not full"])
            time_s = np.union1d(time_s, np.arange(check_s - 60, check_s + 1, 10))
        record(
            folder / "fills" / f"{name}.npz", scene, person, time_s, (FileMark(0, "volume", round(start_ml)),)
        )

        times_s = [np.arange(0, 30, 5.0)]
        for spell in spells:
            times_s.append(np.arange(spell.start_s, spell.end_s, 5.0))
            tables["conditions"].append([name, spell.start_s, spell.end_s, CONDITIONS[spell.kind]])
            if spell.kind in ("good", "misplaced"):
                record(folder / "placings" / f"{name}-{spell.kind}.npz", scene, person, times_s[-1])
                tables["placings"].append([f"{name}-{spell.kind}", name, CONDITIONS[spell.kind]])
        record(folder / "signals" / f"{name}.npz", scene, person, np.concatenate(times_s))

    for name, rows in tables.items():
        with (folder / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows(rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--period", type=float, default=10.0, metavar="SECONDS", help="between a fill's frames"
    )
    args = parser.parse_args()
    simulate(args.folder, args.period)
