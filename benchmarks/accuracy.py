"""How far off is the volume, on simulated people that no model has met?

The bodies have other seeds and a finer mesh than training's, and their days run frame by frame through the
tracker. Each day is worn twice: with a known volume and a measured void, and cold with nothing entered.

Example: python benchmarks/accuracy.py --days 240
"""

import argparse
from collections import defaultdict

import numpy as np
from joblib import Parallel, delayed
from tqdm import tqdm

from reconstruction.model_file import load_model
from reconstruction.tracking.tracker import Tracker
from reconstruction.tracking.values import Mark
from simulators.pelvis.fills import Fill
from simulators.person import Mishap, Person

KINDS = ("still", "living", "living", "still", "living", "retention")
PHASES = ("referenced", "calibrated", "cold", "after-void")
MESH_MM = 7.5
SETTLE_S, SAME_VOID_S, MAP_EVERY_S = 120, 180, 1200
FAT_BANDS_MM = (0, 12, 21, 30, 51)
VOLUME_BANDS_ML = (0, 100, 300, 500, 800, 1501)
PROBABILITY_BANDS = (0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 1.01)


def simulate_day(scene, seed, kind):
    """Two fills of 300 mL or more and an hour of the third. A living day has an electrode off for a while."""
    rng = np.random.default_rng([seed, 3])
    fills = []
    while len(fills) < 3:
        fill = Fill.draw(scene.domain, rng, kind == "retention" and not fills, fills[-1] if fills else None)
        if fill.rate_ml_per_min >= 1 and fill.ends_at_ml >= max(300, fill.residual_ml + 100):
            fills.append(fill)
    off_s = rng.uniform(600, 20_000)
    lift = Mishap("electrode_off", off_s, off_s + rng.uniform(300, 1200), rng.integers(scene.electrode_count))
    finer = scene.model_copy(update={"domain": scene.domain.model_copy(update={"mesh_mm": MESH_MM})})
    living = kind != "still"
    person = Person(
        finer, seed, start_ml=rng.uniform(0, 50), living=living, fills=fills, mishaps=[lift] * living
    )
    voids = person.voids(200_000)
    return person, voids[:2], min(voids[1].start_s + 3600, voids[2].start_s - 300)


def wear(model, person, times_s, frames, marks):
    """The readings (time, volume, low, high), the voids, and maps by time."""
    tracker, readings, voids, maps, next_map_s = Tracker(model), [], {}, {}, times_s[0] + SETTLE_S
    for time_s, frame in zip(times_s.tolist(), frames, strict=True):
        while marks and marks[0].time_s <= time_s:
            tracker.mark(marks.pop(0))
        estimate = tracker.update(time_s, frame)
        voids |= {void.start_s: void for void in estimate.voids}
        volume = estimate.volume
        readings.append((volume.ml, volume.low_ml, volume.high_ml) if volume else (np.nan,) * 3)
        if volume and time_s >= next_map_s and person.volume_ml(time_s) >= 100:
            maps[time_s], next_map_s = tracker.probability(), time_s + MAP_EVERY_S
    return np.array(readings), list(voids.values()), maps


def judge_day(model_path, seed, period_s):
    model, kind = load_model(model_path), KINDS[seed % len(KINDS)]
    person, voids, end_s = simulate_day(model.scene, seed, kind)
    times_s = np.arange(0, end_s, period_s)
    frames = np.array([person.transfer_ohm(time_s) for time_s in times_s])
    truth_ml = np.array([person.volume_ml(time_s) for time_s in times_s])
    first_ends_s = voids[0].start_s + voids[0].duration_s
    marks = [
        Mark("a", 60, "volume", person.volume_ml(60)),
        Mark("b", first_ends_s + 90, "voided", voids[0].voided_ml),
    ]
    cold_s = np.random.default_rng(seed).uniform(0.55 if kind == "retention" else 0.1, 0.8) * voids[0].start_s

    phases = {}
    for names, start_s, entered in ((PHASES[:2], 0, marks), (PHASES[2:], cold_s, [])):
        worn = times_s >= start_s
        times, truth = times_s[worn], truth_ml[worn]
        readings, said, maps = wear(model, person, times, frames[worn], entered)
        scored = times > start_s + SETTLE_S
        for void in voids:
            scored &= (times < void.start_s) | (times > void.start_s + void.duration_s + SETTLE_S)
        for after, (name, void) in enumerate(zip(names, voids, strict=True)):
            due = scored & ((times > first_ends_s) == after)
            read = due & np.isfinite(readings[:, 0])
            (ml, low, high), true = readings[read].T, truth[read]
            late = [each for each in said if (each.start_s > first_ends_s + SAME_VOID_S) == after]
            hits = [
                each
                for each in late
                if -SAME_VOID_S < each.start_s - void.start_s < SAME_VOID_S + void.duration_s
            ]
            shown = {time_s: each for time_s, each in maps.items() if (time_s > first_ends_s) == after}
            phases[kind, name] = {
                "mae_ml": np.abs(ml - true),
                "read": read[due],
                "covered": (low <= true) & (true <= high),
                "width_ml": high - low,
                "missed_full": ml[true >= 500] < 350,
                "false_full": high[true < 350] >= 500,
                "voids_found": [bool(hits)],
                "false_voids": [len(late) - bool(hits)],
                "residual_ml": [abs(each.residual_ml - void.residual_ml) for each in hits[:1]],
                "true_ml": true,
                "fat_mm": np.full(len(true), person.body.fat_mm),
                **judge_maps(model.grid, person, shown),
            }
    return phases


def judge_maps(grid, person, maps):
    dice, bands = [], np.zeros((len(PROBABILITY_BANDS) - 1, 3))
    for time_s, probability in maps.items():
        inside, called = person.is_inside(time_s, grid.centres_mm), probability >= 0.5
        dice.append(
            2 * inside[called].sum() / (called.sum() + 1000 * person.volume_ml(time_s) / grid.sizes[0])
        )
        for column, weights in enumerate((None, probability, inside)):
            bands[:, column] += np.histogram(probability, PROBABILITY_BANDS, weights=weights)[0]
    return {"dice": dice, "bands": [bands]}


def print_table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(row), "|")
    print()


def report(days):
    def joined(key, wanted):
        return np.concatenate(
            [figures[key] for name, each in days.items() if wanted(name) for figures in each]
        )

    def mean(values, digits):
        return f"{values.mean():.{digits}f}" if len(values) else "-"

    columns = [
        "mae_ml",
        "read",
        "covered",
        "width_ml",
        "missed_full",
        "false_full",
        "dice",
        "voids_found",
        "false_voids",
        "residual_ml",
    ]
    names = [(kind, phase) for kind in dict.fromkeys(KINDS) for phase in PHASES if (kind, phase) in days]
    figures = [
        [mean(joined(key, name.__eq__), 0 if key.endswith("_ml") else 2) for key in columns] for name in names
    ]
    print_table(
        ["days", "phase", *columns], [[*name, *row] for name, row in zip(names, figures, strict=True)]
    )

    for key, edges, kinds in (
        ("fat_mm", FAT_BANDS_MM, ("still", "living")),
        ("true_ml", VOLUME_BANDS_ML, KINDS),
    ):
        rows = []
        for phase in PHASES:
            errors, by = (
                joined(each, {(kind, phase) for kind in kinds}.__contains__) for each in ("mae_ml", key)
            )
            rows.append(
                [phase, *(mean(errors[np.digitize(by, edges) == band], 0) for band in range(1, len(edges)))]
            )
        print_table([f"mae_ml by {key}", *(f"from {edge}" for edge in edges[:-1])], rows)

    count, said, inside = joined("bands", bool).sum(axis=0).T
    print_table(
        ["probability given", *(f"{x:.2f}" for x in said / count)],
        [["truly inside", *(f"{x:.2f}" for x in inside / count)]],
    )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--days", type=int, default=240)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--period", type=float, default=10.0, help="seconds between frames")
    parser.add_argument("--model", help="a belt model; by default the shipped one")
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.days)
    judged = Parallel(-1, return_as="generator")(
        delayed(judge_day)(args.model, seed, args.period) for seed in seeds
    )
    days = defaultdict(list)
    for phases in tqdm(judged, "wearing", args.days, unit="day"):
        for name, figures in phases.items():
            days[name].append(figures)
    report(days)


if __name__ == "__main__":
    main()
