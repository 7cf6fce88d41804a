"""Train every method on a scene, with both kinds of features, and score each on unseen cases."""

import time
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import roc_curve
from tqdm import tqdm

from reconstruction.classifiers.fitted import Floats, logistic
from reconstruction.classifiers.methods import METHODS
from reconstruction.features.channels import Channels
from reconstruction.gauss_newton import GaussNewton
from reconstruction.grid import Grid
from reconstruction.measures import Doubles, area_under_roc, map_measures
from reconstruction.model import Model
from reconstruction.scenes import Scene
from reconstruction.scenes.tank import Target
from vesica.training.tank.simulation import simulate
from vesica.training.tank.trainer import FeatureKind, TankTrainer

KINDS: tuple[FeatureKind, ...] = ("raw", "learned")
FALSE_POSITIVE_RATES = np.geomspace(1e-4, 1, 81)
PICTURED_CASES = 4
MAX_VALUES = 20_000_000
"""Unseen cases times elements."""


@dataclass(frozen=True, eq=False)
class Result:
    measures: dict[str, Doubles]
    """By case."""
    roc: Doubles
    """The sensitivity at each of `FALSE_POSITIVE_RATES`, over all cases' elements together."""
    pictures: Floats
    fit_s: float


@dataclass(frozen=True, eq=False)
class Comparison:
    scene: Scene
    grid: Grid
    target: Target
    seed: int
    truth: NDArray[np.bool_]
    results: dict[tuple[FeatureKind, str], Result]
    explained: dict[FeatureKind, Doubles]
    """The share of the variance in the first one, two... principal components."""
    conductivity: dict[str, Floats]
    """Gauss-Newton images of the pictured cases, plain and hybrid."""

    def measure(self, kind: FeatureKind, method: str, name: str) -> Doubles:
        """Its values in the cases that define it."""
        values = self.results[kind, method].measures[name]
        return values[np.isfinite(values)]


def compare(scene: Scene, target: Target, cases: int, seed: int, work_dir: Path) -> Comparison:
    trainer = TankTrainer(scene, seed, work_dir)
    most = MAX_VALUES // len(trainer.grid)
    if not 10 <= cases <= most:
        raise ValueError(f"give --cases 10 to {most} for scene {scene.name!r}, not {cases}")
    extractors = {kind: trainer.features(kind, target) for kind in KINDS}
    unseen = simulate(scene, cases, seed)
    scored = unseen.inside[target].any(axis=1)
    if not scored.any():
        raise ValueError(f"no unseen case holds a {target} object; ask for more cases")
    references, frames = unseen.references_ohm[scored], unseen.frames_ohm[scored]
    truth = unseen.inside[target][scored]
    fields = {kind: features.field(references, frames) for kind, features in extractors.items()}

    results = {}
    for kind, method in tqdm(list(product(KINDS, METHODS)), "comparing", unit="method"):
        started_s = time.perf_counter()
        model = trainer.model(method, kind, target)
        fit_s = time.perf_counter() - started_s
        results[kind, method] = _score(model, fields[kind], truth, fit_s)

    imager = GaussNewton(model)
    priors = results["learned", "qda-pca"].pictures
    pictured = list(zip(references, frames, priors, strict=False))
    conductivity = {
        "plain": np.stack([imager.image(reference, frame) for reference, frame, _ in pictured]),
        "hybrid": np.stack([imager.image(*case) for case in pictured]),
    }
    change = Channels(scene)(frames - references)
    neighbourhoods = fields["learned"][:100, trainer.grid.neighbours()]
    explained: dict[FeatureKind, Doubles] = {
        "raw": _explained(change / change.std(axis=0)),
        "learned": _explained(neighbourhoods.reshape(-1, neighbourhoods.shape[-1])),
    }
    return Comparison(scene, trainer.grid, target, seed, truth, results, explained, conductivity)


def _score(model: Model, fields: Floats, truth: NDArray[np.bool_], fit_s: float) -> Result:
    log_odds = model.classifier.all_log_odds(fields)
    maps = logistic(log_odds)
    # Probabilities round to 0 and 1, so ranks come from the log-odds.
    measures = map_measures(maps, truth) | {"auc": area_under_roc(log_odds, truth)}
    false_positive_rates, sensitivities, _ = roc_curve(truth.ravel(), log_odds.ravel())
    roc = np.interp(FALSE_POSITIVE_RATES, false_positive_rates, sensitivities)
    return Result(measures, roc, maps[:PICTURED_CASES].copy(), fit_s)


def _explained(values: Floats) -> Doubles:
    variances = np.linalg.eigvalsh(np.cov(values, rowvar=False))[::-1]
    return np.asarray(variances.cumsum() / variances.sum(), float)
