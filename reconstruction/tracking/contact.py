"""Each electrode's contact, from the voltage that it takes to drive a current through it."""

import numpy as np
from numpy.typing import ArrayLike

from reconstruction.classifiers.fitted import Floats

OPEN_OHM = 8000.0
SHORTED_OHM = 1.0
OFF_RATIO = 4.0
"""Of an electrode's impedance to that of the electrodes that it is driven against."""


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
        self._driven = (np.arange(len(pairs))[:, None] * electrode_count + pairs).T
        self._mean = (sides.transpose(1, 0, 2) / uses).reshape(-1, electrode_count)
        self._against = self._mean - np.roll(self._mean, len(pairs), axis=0)
        self._middle = electrode_count // 2

    def measure(self, frame_ohm: Floats) -> tuple[tuple[float, ...], tuple[int, ...]]:
        """Each electrode's impedance, infinite where no current passes, and the electrodes that are off."""
        # The median stands for the body's potential, as a floating electrode cannot move it.
        body = np.sort(frame_ohm)[:, self._middle]
        sides = np.abs(frame_ohm.take(self._driven) - body).ravel()
        ohm = sides @ self._mean
        lopsided = np.log(sides + SHORTED_OHM) @ self._against > np.log(OFF_RATIO)
        ohm[ohm < SHORTED_OHM] = np.inf
        return tuple(ohm.tolist()), tuple((lopsided | (ohm > OPEN_OHM)).nonzero()[0].tolist())
