"""A model: a scene, the grid of its maps, features and a classifier. Running one needs NumPy alone."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from reconstruction.classifiers.fitted import Arrays, Classifier, Floats
from reconstruction.grid import Grid
from reconstruction.scenes import Scene

_FRAMES_AT_ONCE = 64


class Features(Protocol):
    @property
    def arrays(self) -> Arrays:
        """All that a model file must hold to build these features again."""

    def field(self, reference_ohm: Floats, frames_ohm: Floats) -> Floats:
        """What the classifier reads, by frame, from one reference and frames along a leading axis."""


@dataclass(frozen=True, eq=False)
class Model:
    scene: Scene
    grid: Grid
    features: Features
    classifier: Classifier
    seed: int
    method: str = "qda-pca"
    target: str = "conductive"
    versions: Mapping[str, str] = field(default_factory=dict)
    """Of the software that trained it. Saving fills it in."""

    def map(self, reference_ohm: ArrayLike, frames_ohm: ArrayLike) -> Floats:
        """The probability that each element lies in the target, for one frame or a stack of frames.

        A frame is volts per ampere, by injection and electrode.
        """
        reference, frames = np.asarray(reference_ohm, np.float32), np.asarray(frames_ohm, np.float32)
        self.check_shapes(reference.shape, frames.shape[1:] if frames.ndim == 3 else frames.shape)
        if frames.ndim == 2:
            return self.classifier.probability(self.features.field(reference, frames[None])[0])
        maps = np.empty((len(frames), len(self.grid)), np.float32)
        for start in range(0, len(frames), _FRAMES_AT_ONCE):
            block = slice(start, start + _FRAMES_AT_ONCE)
            maps[block] = self.classifier.probability(self.features.field(reference, frames[block]))
        return maps

    def check_pattern(self, injections: ArrayLike, electrode_count: int | None = None) -> None:
        """Refuse frames that were measured with other injections or other electrodes than the scene's."""
        self.scene.check_pattern(injections, electrode_count)

    def check_shapes(self, reference: tuple[int, ...], frame: tuple[int, ...]) -> None:
        if not reference == frame == self.scene.frame_shape:
            injections, electrodes = self.scene.frame_shape
            raise ValueError(
                f"scene {self.scene.name!r} takes {injections} injections by {electrodes} electrodes, "
                f"but the reference has the shape {reference} and a frame {frame}"
            )
