"""The figures of docs/studies.md.

Example: python benchmarks/studies.py walk-through
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits
from tqdm import trange

from vesica.studies.dataset import Dataset
from vesica.studies.estimators import MixtureBayesClassifier, NeighboursClassifier
from vesica.studies.validation import Outcome, methods, outer_folds, validate

ROOT = Path(__file__).parents[1]
SHUFFLES = 20


def dataset(rows: np.ndarray, labels: np.ndarray, people: np.ndarray) -> Dataset:
    columns = [f"column {n}" for n in range(rows.shape[1])]
    return Dataset(columns, rows, labels.astype(str), people.astype(str), list(range(len(rows))), "person")


def study(data: Dataset) -> list[Outcome]:
    return [validate(*method, data, outer_folds(data)) for method in methods(len(data.classes)).items()]


def tables() -> None:
    for load in (load_breast_cancer, load_wine):
        rows, labels = load(return_X_y=True)
        data = dataset(rows, labels, np.array([f"row {n + 1}" for n in range(len(rows))]))
        print(f"\n{load.__name__}: balanced accuracy, and with shuffled labels")
        for real, shuffled in zip(study(data), study(data.shuffled(0)), strict=True):
            print(f"{real.method:24}{real.balanced_accuracy:.3f}  {shuffled.balanced_accuracy:.3f}")


def chance() -> None:
    """Forty of the breast-cancer patients, each repeated with slight noise: a leak would score 1."""
    rows, labels = load_breast_cancer(return_X_y=True)
    outcomes = []
    for seed in trange(SHUFFLES, disable=None):
        random = np.random.default_rng(seed)
        people = np.repeat(random.choice(len(rows), 40, replace=False), 3)
        noisy = rows[people, :10] * random.normal(1, 0.01, (len(people), 10))
        outcomes.append(study(dataset(noisy, labels[people], people).shuffled(seed)))
    print(f"\n40 people, {SHUFFLES} shuffles: mean and SD of balanced accuracy, and intervals above 0.5")
    for runs in zip(*outcomes, strict=True):
        scores, above = [run.balanced_accuracy for run in runs], sum(run.interval[0] > 0.5 for run in runs)
        print(f"{runs[0].method:24}{np.mean(scores):.2f}  {np.std(scores):.2f}  {above}")


def speed() -> None:
    rows, labels = load_wine(return_X_y=True)

    def seconds(estimator: object) -> float:
        started_s = time.process_time()
        estimator.fit(scale(rows), labels)
        return time.process_time() - started_s

    print("\nA forward search on the wine table, against SequentialFeatureSelector with five folds")
    for ours, peer in (
        (MixtureBayesClassifier(), GaussianNB()),
        (NeighboursClassifier("forward"), KNeighborsClassifier()),
    ):
        with threadpool_limits(1):
            ours_s, peer_s = (
                min(seconds(each) for _ in range(3))
                for each in (ours, SequentialFeatureSelector(peer, tol=0.002))
            )
        print(f"{type(ours).__name__:24}{peer_s / ours_s:.0f} times as fast")


def walk_through() -> None:
    """Run the page's own commands."""
    page = (ROOT / "docs" / "studies.md").read_text(encoding="utf-8").partition("## A walk-through")[2]
    script = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL)).replace(
        "benchmarks/", '"$CLONE"/benchmarks/'
    )
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"PATH": path, "CLONE": str(ROOT.resolve())}
        subprocess.run(["sh", "-evc", script], cwd=folder, env=environment, check=True)


if __name__ == "__main__":
    parts = {"tables": tables, "chance": chance, "speed": speed, "walk-through": walk_through}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", nargs="?", choices=parts, help="default: all")
    chosen = parser.parse_args().part
    for name, part in parts.items():
        if chosen in (None, name):
            part()
            sys.stdout.flush()
