"""From a tank scene to models. Cases and network are made once, whatever the methods and targets."""

from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from reconstruction.classifiers.fitted import Floats
from reconstruction.classifiers.methods import L1_RATIOS, fit_calibrated, fit_classifier
from reconstruction.features.network import TankNetwork
from reconstruction.features.raw import RawVoltages
from reconstruction.model import Features, Model
from reconstruction.scenes import Scene
from reconstruction.scenes.tank import Target
from vesica.training.tank.cases import Cases

FeatureKind = Literal["learned", "raw"]

# Fitting holds a value for each case and element. The slow methods get fewer.
_FITTING_VALUES = 60_000_000
_SLOW_FITTING_VALUES = 16_000_000
_CALIBRATION_VALUES = 6_000_000


class TankTrainer:
    def __init__(self, scene: Scene, seed: int, work_dir: Path) -> None:
        self.scene, self.seed, self._work_dir = scene, seed, work_dir
        cases = Cases.simulate(scene, scene.tank.training.cases, seed, work_dir)
        self.grid = cases.grid
        held_out = min(len(cases) // 10, _CALIBRATION_VALUES // len(self.grid))
        self.cases, self._held_out = cases[held_out:], cases[:held_out]

    def model(self, method: str, kind: FeatureKind, target: Target) -> Model:
        """On raw voltages the classifier is the paper's own, so its log-odds are left as they come."""
        slow = method in L1_RATIOS or method == "cart"
        cases = self.cases[: (_SLOW_FITTING_VALUES if slow else _FITTING_VALUES) // len(self.grid)]
        features = self.features(kind, target)
        fields, labels = self.fields(features, cases), cases.inside(target)
        if kind == "raw":
            classifier = fit_classifier(method, fields, labels)
        else:
            held_out = self.fields(features, self._held_out), self._held_out.inside(target)
            classifier = fit_calibrated(method, fields, labels, self.grid.neighbours(), held_out)
        return Model(self.scene, self.grid, features, classifier, self.seed, method, target)

    def features(self, kind: FeatureKind, target: Target) -> Features:
        return self._networks[target] if kind == "learned" else self._raw

    def fields(self, features: Features, cases: Cases) -> Floats:
        rng = np.random.default_rng([self.seed, 4])
        parts = (cases[start : start + 250].measure(rng) for start in range(0, len(cases), 250))
        return np.concatenate([features.field(*pairs) for pairs in parts])

    @cached_property
    def _networks(self) -> dict[Target, TankNetwork]:
        from vesica.training.tank.network import learn_features  # Raw features need no torch.

        return learn_features(self.cases, self.seed, self._work_dir)

    @cached_property
    def _raw(self) -> RawVoltages:
        return RawVoltages.fit(
            self.scene, *self.cases[:10_000].measure(np.random.default_rng([self.seed, 3]))
        )
