"""What does the tracker say when the belt or the body is not as it was trained to expect?

Each simulated person wears the belt from cold, with nothing entered, for half an hour at 150 to 700 mL.

Example: python benchmarks/strangers.py --people 30
"""

import argparse

import numpy as np
from accuracy import print_table
from tqdm import tqdm

from reconstruction.model_file import load_model
from reconstruction.scenes.pelvis import spread
from reconstruction.tracking.tracker import Tracker
from simulators.person import Mishap, Person


def between(**ranges):
    return {name: spread(low, low, high, high) for name, (low, high) in ranges.items()}


CASES = {
    "An adult, rightly belted": ({}, None),
    "The belt upside down": ({}, "upside_down"),
    "The belt 45 to 95 mm out of place": ({}, "misplaced"),
    "The belt on a tank of saline": ({}, "on_saline"),
    "Fat of 60 to 90 mm": (between(fat_mm=(60, 90), width_mm=(420, 520), depth_mm=(320, 400)), None),
    "A child's trunk": (
        between(
            fat_mm=(2, 6), muscle_mm=(4, 7), width_mm=(190, 240), depth_mm=(130, 170), bladder_gap_mm=(2, 8)
        ),
        None,
    ),
}


def wear(model, settings, mishap, seed):
    scene = model.scene.model_copy(update={"domain": model.scene.domain.model_copy(update=settings)})
    start_ml = np.random.default_rng(seed).uniform(150, 640)
    person = Person(
        scene, seed, start_ml=start_ml, void_at_ml=800, mishaps=[Mishap(mishap)] if mishap else []
    )
    tracker = Tracker(model)
    for time_s in range(0, 1801, 10):
        volume = tracker.update(time_s, person.transfer_ohm(time_s)).volume
    return volume, person.volume_ml(time_s)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--people", type=int, default=30, help="in each case (default: 30)")
    parser.add_argument("--model", help="a belt model; by default the shipped one")
    args = parser.parse_args()
    model, rows = load_model(args.model), []
    for name, case in tqdm(CASES.items(), "wearing", disable=None):
        ends = [wear(model, *case, seed) for seed in range(1000, 1000 + args.people)]
        read = [(volume, ml) for volume, ml in ends if volume]
        right = sum(volume.low_ml <= ml <= volume.high_ml for volume, ml in read)
        width = f"{np.mean([volume.high_ml - volume.low_ml for volume, _ in read]):.0f}" if read else "-"
        rows.append([name, *map(str, (len(ends) - len(read), right, len(read) - right)), width])
    print_table(["case", "no reading", "interval holds", "interval misses", "mean width, mL"], rows)


if __name__ == "__main__":
    main()
