"""What a virtual scanner is attached to."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Pairs = tuple[tuple[int, int], ...]
Ohms = NDArray[np.floating[Any]]
"""Each electrode's potential per ampere, by injection and electrode."""

Subject = Callable[[float, Pairs], Ohms]
"""Given the time in seconds and the injections."""


class Replay:
    """Stored frames, each a time and its ohms. One is used up for each frame measured, so none is skipped."""

    def __init__(
        self, frames: Callable[[], Iterable[tuple[float, Ohms]]], injections: ArrayLike, loop: bool = True
    ) -> None:
        self.injections: Pairs = tuple((a, b) for a, b in np.asarray(injections).tolist())
        self.electrodes: int = next(iter(frames()))[1].shape[1]
        self._frames = self._rounds(frames, loop)
        self._next = next(self._frames, None)

    @property
    def has_run_out(self) -> bool:
        return self._next is None

    def next_frame(self) -> tuple[float, Ohms]:
        assert self._next
        frame, self._next = self._next, next(self._frames, None)
        return frame

    @staticmethod
    def _rounds(
        frames: Callable[[], Iterable[tuple[float, Ohms]]], loop: bool
    ) -> Iterator[tuple[float, Ohms]]:
        time_s, step_s = 0.0, 0.4
        while True:
            previous_s = None
            for stored_s, ohms in frames():
                step_s = step_s if previous_s is None else stored_s - previous_s
                time_s, previous_s = time_s + step_s, stored_s
                yield time_s, ohms
            if not loop:
                return


def resistor_phantom(time_s: float, injections: Pairs) -> Ohms:
    """The phantom of docs/protocol.md, solved as a circuit."""
    potentials = _phantom_impedance()
    return np.array([potentials[source] - potentials[sink] for source, sink in injections])


@cache
def _phantom_impedance() -> NDArray[np.float64]:
    """Nodes 0 to 15 are the electrodes, and 16 to 31 the ring behind them."""
    conductance = np.zeros((32, 32))
    for k in range(16):
        for a, b, ohm in ((k, 16 + k, 100), (16 + k, 16 + (k + 1) % 16, 22 if k else 47)):
            conductance[[a, b, a, b], [a, b, b, a]] += np.array([1, 1, -1, -1]) / ohm
    return np.asarray(np.linalg.pinv(conductance)[:16, :16], np.float64)
