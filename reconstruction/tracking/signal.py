"""Whether a frame can be trusted, and its coordinates if so."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reconstruction.classifiers.fitted import Floats
from reconstruction.scenes import Scene
from reconstruction.tracking.contact import Contacts
from reconstruction.tracking.network import BladderNetwork
from reconstruction.tracking.space import centring, passive
from reconstruction.tracking.values import Reason

NOT_RECIPROCAL = 0.12
"""A body gives the same reading with drive and measurement swapped. Real scanners miss by up to 5%."""
FROZEN = 2e-5
"""No scanner is as quiet as this, relative to the frame, from one frame to the next."""
NO_SKIN_OHM = 2500.0
BRIDGE_S = 3600.0
"""How long a missing electrode's readings may be inferred from the last whole frame."""


class Signal(NamedTuple):
    reason: Reason | None
    contact_ohm: tuple[float, ...]
    electrodes_off: tuple[int, ...] = ()
    coordinates: Floats = np.empty(0, np.float32)


class SignalCheck:
    def __init__(self, scene: Scene, network: BladderNetwork) -> None:
        self._scene, self._arrays = scene, network.floats
        self._contacts = Contacts(scene.injections, scene.electrode_count)
        self._passive = passive(scene)
        self._row_means = (self._passive / self._passive.sum(axis=1, keepdims=True)).astype(np.float32)
        self._whole: tuple[float, Floats] | None = None
        self._bridge: tuple[int, Floats] | None = None
        self._last = np.zeros((2, self._passive.size), np.float32)
        self._variance = 0.0

    @property
    def noise_ohm(self) -> float:
        """Of one voltage, from how the part of a frame that no body can cause differs from frame to frame."""
        return float(np.sqrt(self._variance))

    def check(self, time_s: float, frame_ohm: Floats, clipped: NDArray[np.bool_] | None) -> Signal:
        if not np.isfinite(frame_ohm).all():
            return Signal(Reason.NOISE, (np.inf,) * self._scene.electrode_count)
        contact_ohm, off = self._contacts.measure(frame_ohm)
        if len(off) > 1:
            reason = Reason.BELT_OFF if 2 * len(off) >= len(contact_ohm) else Reason.ELECTRODE_OFF
            return Signal(reason, contact_ohm, off)
        if self._is_clipped(frame_ohm, clipped, off):
            return Signal(Reason.CLIPPING, contact_ohm, off)

        flat = ((frame_ohm - np.vecdot(frame_ohm, self._row_means)[:, None]) * self._passive).ravel()
        if off:
            if self._whole is None or time_s - self._whole[0] > BRIDGE_S:
                return Signal(Reason.ELECTRODE_OFF, contact_ohm, off)
            flat = self._whole[1] + self._bridging(off[0]) @ (flat - self._whole[1])
        coordinates = flat @ self._arrays["basis"]
        impossible = flat - self._arrays["basis"] @ coordinates
        energy = float(flat @ flat)
        if impossible @ impossible >= NOT_RECIPROCAL**2 * energy:
            no_skin = min(contact_ohm) > NO_SKIN_OHM
            return Signal(Reason.BELT_OFF if no_skin else Reason.NOISE, contact_ohm, off)

        now = np.array([flat, impossible])
        steps = now - self._last
        moved, jitter = np.vecdot(steps, steps).tolist()
        self._last = now
        if moved < FROZEN**2 * energy:
            return Signal(Reason.FROZEN, contact_ohm, off)
        if not off:
            if self._whole:
                self._learn_noise(
                    jitter / 2 / max(self._passive.sum() - len(frame_ohm) - len(coordinates), 1)
                )
            self._whole = time_s, flat
        return Signal(None, contact_ohm, off, coordinates)

    def _learn_noise(self, variance: float) -> None:
        # Capped, because a large change of the body leaks in through the scanner's gain errors.
        self._variance += (
            0.1 * min(variance - self._variance, 3 * self._variance) if self._variance else variance
        )

    def _is_clipped(self, frame_ohm: Floats, flags: NDArray[np.bool_] | None, off: tuple[int, ...]) -> bool:
        """A driven electrode may clip, as it is not read. Some scanners clip without saying so."""
        if off:
            return flags is not None and bool((flags & passive(self._scene, without=off[0])).any())
        if flags is not None and (flags & self._passive).any():
            return True
        # Nothing is as high as a current's source or as low as its sink, unless both hit the same rail.
        ordered = np.sort(frame_ohm)
        return bool((ordered[:, 0] == ordered[:, 1]).any() or (ordered[:, -1] == ordered[:, -2]).any())

    def _bridging(self, electrode: int) -> Floats:
        """From a change of the other electrodes to the likeliest change of the whole frame."""
        if self._bridge is None or self._bridge[0] != electrode:
            basis, whitening = self._arrays["basis"], self._arrays["change_whitening"].astype(float)
            seen = centring(passive(self._scene, without=electrode))
            visible = seen @ basis
            inferred = basis @ np.linalg.solve(
                visible.T @ visible + 1e-5 * whitening @ whitening.T, visible.T
            )
            self._bridge = electrode, (inferred + seen - seen @ inferred).astype(np.float32)
        return self._bridge[1]
