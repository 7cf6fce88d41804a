"""Score models on frames measured in real tanks.

DATA holds any of the folders kit4 (doi:10.5281/zenodo.1203914, with outlines of its objects),
ktc2023-train (doi:10.5281/zenodo.10986692) and ottawa-tank-3d. MODELS holds SCENE-TARGET.model for each.

Example: python benchmarks/measured_tanks.py DATA MODELS
"""

import argparse
import json
from itertools import permutations
from pathlib import Path

import numpy as np
from matplotlib.path import Path as Polygon
from scipy.io import loadmat
from scipy.signal import fftconvolve
from scipy.spatial import KDTree

import vesica

TARGETS = ("conductive", "resistive")
# The experimenter's notes. The set's second case was measured with a fault in the current.
BALLS_MM = {
    "vvAvg1": [(0, 0, 150)],
    "vvAvg3": [(70, 0, 100), (0, 70, 100)],
    "vvAvg4": [(70, 0, 100), (0, 70, 200)],
}


def frame_from(steps_ohm):
    """From the first 15 of each injection's steps U(k) - U(k + 1)."""
    return np.pad(-steps_ohm[:, :15].cumsum(axis=1), ((0, 0), (1, 0)))


def picture_mm(radius_mm):
    rows, columns = np.mgrid[1:-1:257j, -1:1:257j][:, :-1, :-1].reshape(2, -1) * radius_mm
    return np.c_[columns + radius_mm / 256, rows - radius_mm / 256]


def kit4_cases(folder):
    def read(name):
        file = loadmat(folder / "data" / f"datamat_{name}.mat")
        return frame_from(file["Uel"].T[:16] / (1e-3 * file["CurrentPattern"].max()))

    pixels_mm = picture_mm(140)
    for name, case in json.loads((folder / "labels-model-labelled.json").read_text())["cases"].items():
        truth = {target: np.zeros(len(pixels_mm), bool) for target in TARGETS}
        for each in case["objects"] if case["reference"] else ():
            if each["shape"] == "circle":
                truth[each["kind"]] |= np.hypot(*(pixels_mm - each["centre_mm"]).T) < each["radius_mm"]
            else:
                truth[each["kind"]] |= Polygon(each["vertices_mm"]).contains_points(pixels_mm)
        if case["reference"]:
            yield read(case["reference"]), read(name), truth


def ktc2023_cases(folder):
    def read(name, ending=""):
        file = loadmat(folder / f"{name}.mat")
        steps_ohm = file["Uel" + ending].reshape(76, 31).T / (1e-3 * file["Inj" + ending].max(axis=0))
        return frame_from(steps_ohm.T[:16, :30].reshape(16, 15, 2).sum(axis=2))

    for number in range(1, 5):
        classes = loadmat(folder / f"true{number}.mat")["truth"].ravel()
        yield (
            read("ref", "ref"),
            read(f"data{number}"),
            {"resistive": classes == 1, "conductive": classes == 2},
        )


def challenge_score(one, other):
    """The challenge's SSIM: a Gaussian window of 80 pixels, cut at 160 and renormalised at the edge."""
    bell = np.exp(-0.5 * (np.arange(-160, 161) / 80) ** 2)
    x, y = one.reshape(256, 256) * 1.0, other.reshape(256, 256) * 1.0
    weight, *sums = (fftconvolve(each, np.outer(bell, bell), "same") for each in (x * 0 + 1, x, y, x * y))
    mean_x, mean_y, mean_xy = np.array(sums) / weight
    variances = mean_x * (1 - mean_x) + mean_y * (1 - mean_y)  # The pictures are binary.
    brightness = (2 * mean_x * mean_y + 1e-4) / (mean_x**2 + mean_y**2 + 1e-4)
    return (brightness * (2 * (mean_xy - mean_x * mean_y) + 9e-4) / (variances + 9e-4)).mean()


def score_outlines(model, cases):
    radius_mm = model.scene.tank.radius_mm[0]
    pixels_mm = picture_mm(radius_mm)
    water, element = np.hypot(*pixels_mm.T) < radius_mm, KDTree(model.grid.centres_mm).query(pixels_mm)[1]
    marked = np.array(
        [(model.map(reference, frame) >= 0.5)[element] & water for reference, frame, _ in cases]
    )
    truth = np.array([case[2][model.target] for case in cases])
    held = truth.any(axis=1)
    dice = vesica.map_measures(marked[held], truth[held])["f1"]
    area_error = np.abs(marked[held].sum(axis=1) / truth[held].sum(axis=1) - 1)
    stray = marked[~held].sum(axis=1).max(initial=0) / water.sum()
    print(
        f"{model.scene.name:8} {model.target:10} {held.sum():2} cases  Dice {dice.mean():.3f}"
        f"  area error {area_error.mean():.3f}  stray {stray:.3f}"
        f"  SSIM {np.mean(list(map(challenge_score, marked, truth))):.3f}"
    )


def score_balls(model, folder):
    """The readings are magnitudes, so their signs come from a simulation."""
    file = loadmat(folder / "avgdata_ph2t1.mat")
    simulated = vesica.simulate(model.scene, 1).references_ohm[0]
    signs = np.sign(simulated - np.roll(simulated, -1, axis=1))

    def read(name):
        steps_ohm = signs * file[name].reshape(16, 16)
        return frame_from(steps_ohm - np.diag(steps_ohm.sum(axis=1)))  # The driven pair closes the loop.

    centres_mm = model.grid.centres_mm
    for name, noted_mm in BALLS_MM.items():
        left, found_mm, peaks = model.map(read("vvRef"), read(name)), [], []
        for _ in noted_mm:  # A ball is the centre of what lies within 60 mm of the highest peak left.
            near = np.linalg.norm(centres_mm - centres_mm[left.argmax()], axis=1) < 60
            found_mm.append(np.average(centres_mm[near], axis=0, weights=left[near]))
            peaks.append(left.max())
            left[near] = 0
        order = min(
            map(list, permutations(range(len(noted_mm)))),
            key=lambda order: np.linalg.norm(np.array(found_mm)[order] - noted_mm, axis=1).sum(),
        )
        for ball_mm, index in zip(noted_mm, order, strict=True):
            miss_mm = np.linalg.norm(found_mm[index] - ball_mm)
            print(
                f"ottawa   {name} ball at {ball_mm} found at {found_mm[index].round()}:"
                f" {miss_mm:.0f} mm off, peak probability {peaks[index]:.2f}"
            )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("models", type=Path)
    args = parser.parse_args()
    for scene, name, targets, read in [
        ("kit4", "kit4", TARGETS, kit4_cases),
        ("ktc2023", "ktc2023-train", TARGETS, ktc2023_cases),
        ("ottawa", "ottawa-tank-3d", ["resistive"], None),
    ]:
        for target in targets:
            folder, path = args.data / name, args.models / f"{scene}-{target}.model"
            if missing := [each for each in (folder, path) if not each.exists()]:
                print(f"{scene:8} {target:10} skipped: there is no {missing[0]}")
            elif read:
                score_outlines(vesica.load_model(path), list(read(folder)))
            else:
                score_balls(vesica.load_model(path), folder)


if __name__ == "__main__":
    main()
