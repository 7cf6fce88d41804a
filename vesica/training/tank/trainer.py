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
from reconstruction.tank_geometry import tank_grid
from vesica.training.tank.cases import Cases

FeatureKind = Literal["learned", "raw"]

# Fitting holds a value for each case and element, so a finer map takes fewer cases, down to a floor.
_FITTING_VALUES, _SLOW_FITTING_VALUES, _LEAST_FITTING_CASES = 60_000_000, 16_000_000, 2000
_CALIBRATION_VALUES, _LEAST_CALIBRATION_CASES = 6_000_000, 200
MAX_RAW_ELEMENTS = 15_000


class TankTrainer:
    """Nothing is simulated or learned until a model needs it."""

    def __init__(self, scene: Scene, seed: int, work_dir: Path) -> None:
        self.scene, self.seed, self._work_dir = scene, seed, work_dir
        self.grid = tank_grid(scene.tank)

    def model(self, method: str, kind: FeatureKind, target: Target) -> Model:
        """On raw voltages the classifier is the paper's own, so its log-odds are left as they come."""
        features = self.features(kind, target)
        values = _SLOW_FITTING_VALUES if method in L1_RATIOS or method == "cart" else _FITTING_VALUES
        cases = self._cases[: max(values // len(self.grid), _LEAST_FITTING_CASES)]
        fields, labels = self._fields(features, cases), cases.inside(target)
        if kind == "raw":
            classifier = fit_classifier(method, fields, labels)
        else:
            held_out = self._fields(features, self._held_out), self._held_out.inside(target)
            classifier = fit_calibrated(method, fields, labels, self.grid.neighbours(), held_out)
        return Model(self.scene, self.grid, features, classifier, self.seed, method, target)

    def features(self, kind: FeatureKind, target: Target) -> Features:
        return self._networks[target] if kind == "learned" else self._raw

    def _fields(self, features: Features, cases: Cases) -> Floats:
        rng = np.random.default_rng([self.seed, 4])
        parts = (cases[start : start + 250].measure(rng) for start in range(0, len(cases), 250))
        return np.concatenate([features.field(*pairs) for pairs in parts])

    @cached_property
    def _simulated(self) -> Cases:
        return Cases.simulate(self.scene, self.scene.tank.training.cases, self.seed, self._work_dir)

    @property
    def _held_out(self) -> Cases:
        wanted = max(_CALIBRATION_VALUES // len(self.grid), _LEAST_CALIBRATION_CASES)
        return self._simulated[: min(wanted, len(self._simulated) // 10)]

    @property
    def _cases(self) -> Cases:
        return self._simulated[len(self._held_out) :]

    @cached_property
    def _networks(self) -> dict[Target, TankNetwork]:
        from vesica.training.tank.network import learn_features  # Raw features need no torch.

        return learn_features(self._cases, self.seed, self._work_dir)

    @cached_property
    def _raw(self) -> RawVoltages:
        if len(self.grid) > MAX_RAW_ELEMENTS:
            raise ValueError(
                f"raw features are limited to {MAX_RAW_ELEMENTS} elements and this map has {len(self.grid)}; "
                "raise the scene's spacing_mm"
            )
        pairs = self._cases[:10_000].measure(np.random.default_rng([self.seed, 3]))
        return RawVoltages.fit(self.scene, *pairs)
