"""Raw features: the change in each channel's voltage, standardised. Every element reads all of them."""

from typing import Self

import numpy as np

from reconstruction.classifiers.fitted import Arrays, Floats
from reconstruction.features.channels import Channels
from reconstruction.scenes import Scene


class RawVoltages:
    def __init__(self, scene: Scene, arrays: Arrays) -> None:
        self.arrays = arrays
        self._channels = Channels(scene)

    @classmethod
    def fit(cls, scene: Scene, references_ohm: Floats, frames_ohm: Floats) -> Self:
        change = Channels(scene)(frames_ohm - references_ohm)
        return cls(scene, {"mean": change.mean(axis=0), "spread": change.std(axis=0) + np.float32(1e-12)})

    def field(self, reference_ohm: Floats, frames_ohm: Floats) -> Floats:
        change = self._channels(frames_ohm - reference_ohm)
        field: Floats = (change - self.arrays["mean"]) / self.arrays["spread"]
        return field
