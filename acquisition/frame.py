"""The frame: one potential for each electrode and each injection."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, slots=True, eq=False)
class Frame:
    time_s: float
    """UTC seconds for a live frame, any origin in a file. It always rises."""
    voltages: NDArray[np.float32]
    """Volts, signed, by injection and electrode. Each injection has an arbitrary common offset."""
    current_a: NDArray[np.float32]
    """The current of each injection."""
    clipped: NDArray[np.bool_] | None = None
    """Which voltages were out of range, shaped like `voltages`. None when none was."""

    @property
    def transfer_ohm(self) -> NDArray[np.float32]:
        return transfer_ohm(self.voltages, self.current_a)


def transfer_ohm(voltages: NDArray[np.float32], current_a: NDArray[np.float32]) -> NDArray[np.float32]:
    """Voltages per ampere, which is what models take. An open circuit counts as 1 nA."""
    return np.asarray(voltages / np.maximum(current_a, np.float32(1e-9))[..., None])
