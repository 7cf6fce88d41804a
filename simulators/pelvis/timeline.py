"""A person's state at any time: straight lines between knots, which are made as they are needed."""

import itertools
from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from reconstruction.forward.mesh import Floats
from reconstruction.tracking.values import Void
from simulators.pelvis.body import DISTURBANCES
from simulators.pelvis.fills import Fill
from simulators.pelvis.habits import Habits

KNOT_S = 600.0
TURN_EVERY_S = 7200.0
FLOW_SHARES = (0.1, 0.42, 0.75, 0.94, 1)
"""How much of a void has left after each fifth of its time: the flow rises quickly and tails off."""


class State(NamedTuple):
    volume_ml: float
    urine_s_per_m: float
    bladder_posture: float
    disturbances: Floats


class Timeline:
    def __init__(
        self, start_ml: float, fills: Sequence[Fill], habits: Habits | None, rng: np.random.Generator
    ) -> None:
        """With no `habits` the person is perfectly still and fills evenly."""
        self._habits, self._rng = habits, rng
        self._fills = itertools.cycle(fills)
        self._fill = next(self._fills)
        self._volume_ml, self._urine = float(start_ml), self._fill.urine_s_per_m
        self._drift = self._posture = np.zeros(sum(DISTURBANCES.values()))
        self._bladder_posture = 0.5
        self._times_s, self._knots = [0.0], [self._knot()]
        self._voids: list[Void] = []

    def at(self, time_s: float) -> State:
        time_s = max(time_s, 0)
        while self._times_s[-1] <= time_s:
            self._go_on()
        after = bisect_right(self._times_s, time_s)
        share = (time_s - self._times_s[after - 1]) / (self._times_s[after] - self._times_s[after - 1])
        knot = (1 - share) * self._knots[after - 1] + share * self._knots[after]
        return State(float(knot[0]), float(knot[1]), float(knot[2]), knot[3:])

    def voids(self, until_s: float) -> list[Void]:
        self.at(until_s)
        return [void for void in self._voids if void.start_s <= until_s]

    def _go_on(self) -> None:
        fill, rng = self._fill, self._rng
        missing_ml = fill.ends_at_ml - self._volume_ml
        if missing_ml < 0.01:
            self._void()
            return
        rate_ml_per_s = fill.rate_ml_per_min / 60 * (rng.lognormal(0, 0.15) if self._habits else 1)
        step_s = min(KNOT_S * rng.uniform(0.7, 1.3), missing_ml / (rate_ml_per_s + 1e-12))
        self._urine += (
            (fill.urine_s_per_m - self._urine)
            * rate_ml_per_s
            * step_s
            / (self._volume_ml + rate_ml_per_s * step_s + 1)
        )
        self._step(step_s, rate_ml_per_s * step_s)
        if self._habits and rng.random() < step_s / TURN_EVERY_S:
            self._turn(self._habits)
            self._step(30)

    def _void(self) -> None:
        fill, rng = self._fill, self._rng
        gets_up = self._habits if rng.random() < 0.5 else None
        if gets_up:
            self._turn(gets_up)
            self._step(rng.uniform(20, 70))
        voided_ml = self._volume_ml - fill.residual_ml
        self._voids.append(Void(self._times_s[-1], fill.void_s, voided_ml, fill.residual_ml))
        for share in np.diff(FLOW_SHARES, prepend=0):
            self._step(fill.void_s / len(FLOW_SHARES), -share * voided_ml)
        if gets_up:
            self._step(rng.uniform(20, 70))
            self._turn(gets_up)
        self._fill = next(self._fills)

    def _turn(self, habits: Habits) -> None:
        disturbances, bladder = habits.postures(1, self._rng)
        self._posture, self._bladder_posture = disturbances[0, 0], float(bladder[0, 0])
        self._step(self._rng.uniform(4, 15))

    def _step(self, step_s: float, added_ml: float = 0) -> None:
        self._volume_ml += added_ml
        if self._habits:
            kept = np.exp(-step_s / self._habits.drift_time_s[0])
            # Over seconds, tissue follows its trend rather than a random walk's jitter.
            fresh = np.sqrt((1 - kept**2) * min(step_s / KNOT_S, 1)) * self._rng.normal(size=len(kept))
            self._drift = kept * self._drift + self._habits.drift[0] * fresh
        self._times_s.append(self._times_s[-1] + step_s)
        self._knots.append(self._knot())

    def _knot(self) -> Floats:
        return np.append([self._volume_ml, self._urine, self._bladder_posture], self._drift + self._posture)
