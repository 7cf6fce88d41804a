"""The figures of docs/studies.md, and the classifiers' speed.

Example: python benchmarks/studies.py walk-through
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
from sklearn.datasets import load_breast_cancer, load_wine, make_classification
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


def fit_s(estimator: object, *data: np.ndarray) -> float:
    started_s = time.process_time()
    with threadpool_limits(1):
        estimator.fit(*data)
    return time.process_time() - started_s


def speed() -> None:
    rows, labels = load_wine(return_X_y=True)
    print(
        "\n| Forward search on the wine table | Vesica | `SequentialFeatureSelector` | Its time over ours |"
    )
    print("| --- " * 4 + "|")
    for ours, peer in (
        (MixtureBayesClassifier(), GaussianNB()),
        (NeighboursClassifier("forward"), KNeighborsClassifier()),
    ):
        ours_s, peer_s = (
            min(fit_s(each, scale(rows), labels) for _ in range(2))
            for each in (ours, SequentialFeatureSelector(peer, tol=0.002))
        )
        print(f"| `{type(ours).__name__}` | {ours_s:.2g} s | {peer_s:.2g} s | {peer_s / ours_s:.0f} |")

    def cost(estimator: object, count: int) -> tuple[float, float]:
        data = *make_classification(count, 20, n_informative=6, random_state=0), np.arange(count) % 40
        seconds = fit_s(estimator, *data)
        tracemalloc.start()
        estimator.fit(*data)
        peak_mb = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        return seconds, peak_mb

    print(
        "\n| One fit to 20 features of 40 people | 3,000 rows | 30,000 rows | Growth |\n" + "| --- " * 4 + "|"
    )
    for estimator in methods(2).values():
        (small_s, small_mb), (large_s, large_mb) = cost(estimator, 3_000), cost(estimator, 30_000)
        print(
            f"| `{type(estimator).__name__}` | {small_s:.2g} s, {small_mb:.0f} MB | {large_s:.2g} s, "
            f"{large_mb:.0f} MB | {large_s / small_s:.1f} in time, {large_mb / small_mb:.1f} in memory |"
        )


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
