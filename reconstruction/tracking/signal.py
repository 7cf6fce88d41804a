"""Whether a frame can be trusted, and its coordinates if so."""

import math
from collections import deque
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reconstruction.classifiers.fitted import Floats
from reconstruction.tracking.contact import OPEN_OHM, Contacts, above_body
from reconstruction.tracking.network import BladderNetwork
from reconstruction.tracking.space import centring, passive
from reconstruction.tracking.values import Reason

NOT_RECIPROCAL = 0.12
"""A body gives the same reading with drive and measurement swapped. Real scanners miss by up to 5%."""
FROZEN = 2e-5
"""No scanner is as quiet as this, relative to the frame, from one frame to the next."""
LONGEST_LOOP = 64
"""Of frames that a stuck buffer may play round and round."""
NO_SKIN_OHM = 2500.0
BRIDGE_S = 3600.0
"""How long a missing electrode's readings may be inferred from the last whole frame."""


class Signal(NamedTuple):
    reason: Reason | None
    contact_ohm: tuple[float, ...]
    electrodes_off: tuple[int, ...] = ()
    coordinates: Floats = np.empty(0, np.float32)


class SignalCheck:
    """Works on a frame's coordinates in `network.full_basis`: those that a body can cause, then the rest."""

    def __init__(self, network: BladderNetwork) -> None:
        self._network, scene = network, network.scene
        self._contacts = Contacts(scene.injections, scene.electrode_count)
        self._passive = passive(scene)
        self._possible = network.floats["basis"].shape[1]
        self._whole: tuple[float, Floats] | None = None
        self._last = np.zeros(network.full_basis.shape[1], np.float32)
        self._recent: deque[int] = deque(maxlen=LONGEST_LOOP)
        self._variance = 0.0

    @property
    def noise_ohm(self) -> float:
        """Of one voltage, from how the part of a frame that no body can cause differs from frame to frame."""
        return math.sqrt(self._variance)

    def check(self, time_s: float, frame_ohm: Floats, clipped: NDArray[np.bool_] | None) -> Signal:
        ordered = np.sort(frame_ohm)
        # Sorting leaves anything that is not finite at one end.
        if not math.isfinite(sum(ordered[:, 0].tolist()) + sum(ordered[:, -1].tolist())):
            return Signal(Reason.NOISE, (math.inf,) * frame_ohm.shape[1])
        flat = above_body(frame_ohm, ordered)
        contact_ohm, off = self._contacts.measure_centred(flat)
        if reason := self._fault(ordered, clipped, contact_ohm, off):
            return Signal(reason, contact_ohm, off)

        now = flat @ self._network.full_basis
        if off:
            if self._whole is None or time_s - self._whole[0] > BRIDGE_S:
                return Signal(Reason.ELECTRODE_OFF, contact_ohm, off)
            now = self._whole[1] + _bridging(self._network, off[0]) @ (now - self._whole[1])
        impossible, energy = now[self._possible :], float(now.dot(now))
        if impossible.dot(impossible) >= NOT_RECIPROCAL**2 * energy:
            return Signal(
                Reason.BELT_OFF if min(contact_ohm) > NO_SKIN_OHM else Reason.NOISE, contact_ohm, off
            )

        step, self._last = now - self._last, now
        fingerprint = hash(flat.tobytes())
        repeated = fingerprint in self._recent
        self._recent.append(fingerprint)
        if repeated or step.dot(step) < FROZEN**2 * energy:
            return Signal(Reason.FROZEN, contact_ohm, off)
        if not off:
            if self._whole:
                self._learn_noise(step[self._possible :])
            self._whole = time_s, now
        return Signal(None, contact_ohm, off, now[: self._possible])

    def _fault(
        self,
        ordered: Floats,
        flags: NDArray[np.bool_] | None,
        contact_ohm: tuple[float, ...],
        off: tuple[int, ...],
    ) -> Reason | None:
        """A driven electrode may clip, as it is not read. Some scanners clip without saying so."""
        # Nothing is as high as a current's source or as low as its sink, unless both hit the same rail.
        railed = np.count_nonzero((ordered[:, 0] == ordered[:, 1]) | (ordered[:, -1] == ordered[:, -2]))
        # A lifted electrode may drive its own injections into the rail, but not most of them.
        if railed > (len(ordered) / 2 if off else 0) and max(contact_ohm) < OPEN_OHM:
            return Reason.CLIPPING
        if len(off) > 1:
            return Reason.BELT_OFF if 2 * len(off) >= len(contact_ohm) else Reason.ELECTRODE_OFF
        read = passive(self._network.scene, without=off[0]) if off else self._passive
        return Reason.CLIPPING if flags is not None and np.count_nonzero(flags & read) else None

    def _learn_noise(self, jitter: Floats) -> None:
        variance = float(jitter.dot(jitter)) / 2 / max(len(jitter), 1)
        # Capped, because a large change of the body leaks in through the scanner's gain errors.
        step = 0.1 * min(variance - self._variance, 3 * self._variance)
        self._variance += step if self._variance else variance


@lru_cache(maxsize=32)
def _bridging(network: BladderNetwork, electrode: int) -> Floats:
    """From a change of the other electrodes to the likeliest change of the whole frame."""
    basis, whitening = network.floats["basis"], network.floats["change_whitening"].astype(float)
    seen = centring(passive(network.scene, without=electrode))
    visible = seen @ basis
    inferred = basis @ np.linalg.solve(visible.T @ visible + 1e-5 * whitening @ whitening.T, visible.T)
    bridge = network.full_basis.T @ (inferred + seen - seen @ inferred) @ network.full_basis
    return np.asarray(bridge, np.float32)
