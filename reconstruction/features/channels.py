"""The measurements in a frame: differences between consecutive electrodes, which have no common offset."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from reconstruction.classifiers.fitted import Floats
from reconstruction.scenes import Scene
from reconstruction.scenes.tank import Tank


class Channels:
    """Channel (injection, k) is U(k) - U(k + 1), with the last electrode followed by the first."""

    def __init__(self, scene: Scene) -> None:
        injection, first = np.indices(scene.frame_shape).reshape(2, -1)
        second = (first + 1) % scene.electrode_count
        pairs = np.asarray(scene.injections)[injection]
        driven = ((pairs == first[:, None]) | (pairs == second[:, None])).any(axis=1)
        measured = not isinstance(scene.domain, Tank) or scene.domain.electrodes.driven_are_measured
        keep = ~driven | measured
        self.driven = driven[keep]
        """Which channels touch an electrode that carries current."""
        self._first = (injection * scene.electrode_count + first)[keep]
        self._second = (injection * scene.electrode_count + second)[keep]

    def __len__(self) -> int:
        return len(self.driven)

    def __call__(self, frames: NDArray[Any]) -> Floats:
        flat = frames.reshape(*frames.shape[:-2], -1)
        steps: Floats = flat.take(self._first, axis=-1) - flat.take(self._second, axis=-1)
        return steps
