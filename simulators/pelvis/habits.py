"""How much a living body disturbs the measurement: drift, changes of posture and breathing."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from reconstruction.forward.mesh import Floats
from simulators.pelvis.body import DISTURBANCES

# The largest standard deviation that any person has, by kind of disturbance, in the order and units of
# DISTURBANCES: layer, patch, bowel, wall, belt, electrode.
DRIFT = (0.05, 0.025, 2.0, 0.015, 0.4, 0.03)
POSTURE = (0.025, 0.02, 1.0, 0.08, 3.5, 0.3)
BREATH = (0.006, 0.003, 0.2, 0.008, 0.15, 0.01)
BUILD = (0.11, 0.04, 0.7, 0.07, 1.5, 1.0)
"""Lasting departures from the body as solved. They leave the bladder's part of a frame as it is, so they
also teach a network that the rest of the frame says less about that part than one simulator suggests."""


def by_row(by_kind: tuple[float, ...] | Floats) -> Floats:
    return np.repeat(by_kind, list(DISTURBANCES.values()), axis=-1)


@dataclass(frozen=True, eq=False)
class Habits:
    """Each array is by person and then, but for the last, by disturbance."""

    drift: Floats
    drift_time_s: Floats
    posture: Floats
    breath: Floats
    bladder_shift: Floats

    @classmethod
    def draw(cls, living: Floats, rng: np.random.Generator) -> Self:
        """`living` is 1 for a person who breathes, drifts and turns, and 0 for one who is perfectly still."""

        def sizes(largest: tuple[float, ...]) -> Floats:
            shape = len(living), len(largest)
            share = 10 ** rng.uniform(-1, 0, shape) * (rng.random(shape) < 0.75)
            return by_row(living[:, None] * share * largest)

        rows = len(living), sum(DISTURBANCES.values())
        return cls(
            drift=sizes(DRIFT),
            drift_time_s=by_row(3600 * 10 ** rng.uniform(-0.2, 1.1, (len(living), len(DRIFT)))),
            posture=sizes(POSTURE),
            breath=sizes(BREATH) * rng.normal(size=rows),
            bladder_shift=living * rng.uniform(0, 1, len(living)),
        )

    def drifting(self, steps_s: Floats, rng: np.random.Generator) -> Floats:
        """An Ornstein-Uhlenbeck path after each of the steps (person, step): (person, step, disturbance)."""
        kept = np.exp(-steps_s[..., None] / self.drift_time_s[:, None])
        path = rng.standard_normal(kept.shape, np.float32)
        path[:, 1:] *= np.sqrt(1 - kept[:, 1:] ** 2)
        for step in range(1, steps_s.shape[1]):
            path[:, step] += kept[:, step] * path[:, step - 1]
        return path * self.drift[:, None]

    def postures(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """For each person and posture, the disturbances and where the bladder lies (see `table_weights`)."""
        people, rows = self.posture.shape
        disturbances = self.posture[:, None] * rng.standard_normal((people, count, rows), np.float32)
        return disturbances, 0.5 + self.bladder_shift[:, None] * rng.normal(size=(people, count))

    @staticmethod
    def jolt(rng: np.random.Generator) -> Floats:
        """The disturbances of one instant of restless movement."""
        sizes = by_row(POSTURE)
        return 0.7 * sizes * rng.normal(size=len(sizes))
