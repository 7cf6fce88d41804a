"""Each electrode's contact, from the voltage that it takes to drive a current through it."""

import math

import numpy as np
from numpy.typing import ArrayLike

from reconstruction.classifiers.fitted import Floats

OPEN_OHM = 8000.0
SHORTED_OHM = 1.0
OFF_RATIO = 4.0
"""Of an electrode's impedance to that of the electrodes that it is driven against."""


def above_body(frame_ohm: Floats, ordered: Floats) -> Floats:
    """Flat, less each injection's median: the body's potential, which a floating electrode cannot move."""
    return (frame_ohm - ordered[:, ordered.shape[1] // 2, None]).ravel()


class Contacts:
    """An impedance here includes the tissue just under the electrode: on a belt, 300 to 2,000 Ω is usual."""

    def __init__(self, injections: ArrayLike, electrode_count: int) -> None:
        pairs = np.asarray(injections)
        sides = np.eye(electrode_count)[pairs]
        uses = sides.sum(axis=(0, 1))
        if not uses.all():
            raise ValueError(
                f"no injection drives electrode {uses.argmin()}, so its contact cannot be checked"
            )
        self._driven = (np.arange(len(pairs))[:, None] * electrode_count + pairs).T.ravel()
        self._mean = (sides.transpose(1, 0, 2) / uses).reshape(-1, electrode_count)
        self._against = self._mean - np.roll(self._mean, len(pairs), axis=0)

    def measure(self, frame_ohm: Floats) -> tuple[tuple[float, ...], tuple[int, ...]]:
        """Each electrode's impedance, infinite where no current passes, and the electrodes that are off."""
        return self.measure_centred(above_body(frame_ohm, np.sort(frame_ohm)))

    def measure_centred(self, above_body_ohm: Floats) -> tuple[tuple[float, ...], tuple[int, ...]]:
        sides = np.abs(above_body_ohm.take(self._driven), dtype=float)
        ohms = [ohm if ohm >= SHORTED_OHM else math.inf for ohm in sides.dot(self._mean).tolist()]
        log_ratios = np.log(sides + SHORTED_OHM).dot(self._against).tolist()
        most = math.log(OFF_RATIO)
        return tuple(ohms), tuple(k for k, ohm in enumerate(ohms) if ohm > OPEN_OHM or log_ratios[k] > most)
