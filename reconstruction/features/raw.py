"""Raw features: the change in each channel's voltage, standardised. Every element reads all of them."""

from typing import Self

import numpy as np

from reconstruction.classifiers.fitted import Arrays, Floats
from reconstruction.features.channels import Channels
from reconstruction.scenes import Scene

# A QDA on 256 inputs takes a gigabyte for a map, so more channels are cut to their principal components.
MAX_INPUTS = 40


class RawVoltages:
    def __init__(self, scene: Scene, arrays: Arrays) -> None:
        self.arrays = arrays
        self._channels = Channels(scene)

    @classmethod
    def fit(cls, scene: Scene, references_ohm: Floats, frames_ohm: Floats) -> Self:
        change = Channels(scene)(frames_ohm - references_ohm).astype(float)
        mean, axes = change.mean(axis=0), np.diag(1 / (change.std(axis=0) + 1e-12))
        if len(axes) > MAX_INPUTS:
            axes = axes @ np.linalg.eigh(np.cov(change @ axes, rowvar=False))[1][:, -MAX_INPUTS:]
        return cls(scene, {"mean": mean.astype(np.float32), "axes": axes.astype(np.float32)})

    def field(self, reference_ohm: Floats, frames_ohm: Floats) -> Floats:
        change = self._channels(frames_ohm - reference_ohm)
        field: Floats = (change - self.arrays["mean"]) @ self.arrays["axes"]
        return field
