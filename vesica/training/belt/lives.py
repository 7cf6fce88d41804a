"""What happens in a wear, moment by moment, as the tracker would cut it up. It fits any body."""

from collections.abc import Iterator
from itertools import islice
from math import nan
from typing import NamedTuple

import numpy as np

from reconstruction.forward.mesh import Floats
from reconstruction.scenes.pelvis import Pelvis
from reconstruction.tracking.moments import MOMENT_EVERY_S
from simulators.pelvis.fills import Fill

RETENTION_SHARE = 0.13
SUSPECTED_RETENTION_SHARE = 0.07
"""Of wears: the belt goes on because someone has not voided for long, and the bladder is already overfull."""


class Truth(NamedTuple):
    step_s: float
    volume_ml: float
    rate_ml_per_min: float
    urine_s_per_m: float
    jump: bool
    turned: bool
    voided_ml: float
    known_ml: float
    measured_ml: float


def simulate_lives(pelvis: Pelvis, count: int, moments: int, rng: np.random.Generator) -> dict[str, Floats]:
    living = rng.random(count) < 0.7
    lives = np.array([list(islice(_Life(pelvis, each, rng), moments)) for each in living], np.float32)
    return {
        "living": living.astype(np.float32),
        **dict(zip(Truth._fields, np.moveaxis(lives, 2, 0), strict=True)),
    }


class _Life:
    def __init__(self, pelvis: Pelvis, living: bool, rng: np.random.Generator) -> None:
        self.pelvis, self.rng = pelvis, rng
        self.turns_per_s = living * 10 ** rng.uniform(-0.6, 0.3) / 3600
        self.wander = rng.uniform(0.05, 0.4)
        self.mark_error = rng.choice([0.005, 0.02, 0.1], p=[0.55, 0.3, 0.15])
        self.measures = rng.choice([0, 0.3, 0.9], p=[0.4, 0.3, 0.3])
        self.checks = rng.choice([0, 0.04], p=[0.8, 0.2])
        self.fill = Fill.draw(pelvis, rng, rng.random() < RETENTION_SHARE)
        self.urine, self.volume_ml = self.fill.urine_s_per_m, 0.0

    def __iter__(self) -> Iterator[Truth]:
        rng = self.rng
        start = rng.random()
        just_voided = start < 0.42
        if start > 1 - SUSPECTED_RETENTION_SHARE:
            self.fill = Fill.draw(self.pelvis, rng, retention=True)
            self.urine, self.volume_ml = (
                self.fill.urine_s_per_m,
                rng.uniform(0.6, 0.97) * self.fill.ends_at_ml,
            )
        elif just_voided:
            self.volume_ml = min(Fill.draw(self.pelvis, rng, False).residual_ml, 0.6 * self.fill.ends_at_ml)
        else:
            self.volume_ml = rng.uniform(0.05, 0.97) * self.fill.ends_at_ml
        known = rng.random() < (0.85 if just_voided else 0.12)
        at_once = rng.random() < 0.3
        yield self._moment(0, known=known and at_once)
        if known and not at_once:
            yield self._wait(rng.uniform(10, 200), known=True)
        if just_voided and rng.random() < 0.06:  # an open catheter, or kidneys that make nothing
            for _ in range(rng.integers(3, 50)):
                yield self._moment(
                    MOMENT_EVERY_S * rng.uniform(0.3, 1), rate=0, known=rng.random() < self.checks
                )
        while True:
            yield from self._fill()
            yield from self._void()

    def _fill(self) -> Iterator[Truth]:
        rng = self.rng
        while (left_s := 60 * (self.fill.ends_at_ml - self.volume_ml) / self.fill.rate_ml_per_min) > 30:
            # A reading between two moments is the network's answer to a shorter step.
            step_s = min(MOMENT_EVERY_S * (1 if rng.random() < 0.65 else rng.uniform(0.01, 1)), left_s)
            if rng.random() < self.turns_per_s * step_s:
                yield self._wait(step_s * rng.uniform(0.02, 1))
                yield self._turn()
            elif rng.random() < 0.03:  # a jump with nothing behind it
                yield self._wait(min(10 ** rng.uniform(1, 2.5), left_s), jump=True)
            elif rng.random() < 0.012:
                yield self._gap(10 ** rng.uniform(1.5, 4))
            else:
                yield self._wait(step_s, known=rng.random() < self.checks)

    def _void(self) -> Iterator[Truth]:
        rng, fill = self.rng, self.fill
        gets_up = self.turns_per_s > 0 and rng.random() < 0.5
        blurred = gets_up and rng.random() < 0.15  # too close to the void to be told from it
        if gets_up and not blurred:
            yield self._turn()
            yield from self._pause()
        parts = int(rng.integers(2, 4)) if rng.random() < (0.25 if fill.void_s > 90 else 0.03) else 1
        for remaining in range(parts, 0, -1):
            share = 1 if remaining == 1 else rng.uniform(0.1, 0.7)
            voided_ml = share * max(self.volume_ml - fill.residual_ml, 0)
            self.volume_ml -= voided_ml
            unseen = not blurred and rng.random() < 0.04
            step_s = fill.void_s / parts + (
                rng.uniform(0, MOMENT_EVERY_S) if unseen else rng.uniform(2, 25 + 40 * blurred)
            )
            yield self._moment(
                step_s, jump=not unseen, turned=blurred, voided_ml=voided_ml, measured=parts == 1
            )
            if remaining > 1:
                yield from self._pause()
        self._next_fill()
        if gets_up and not blurred and rng.random() < 0.8:
            yield from self._pause()
            yield self._turn()

    def _pause(self) -> Iterator[Truth]:
        """Between two jumps. A short pause is the far side of one and the near side of the other."""
        if self.rng.random() < 0.35:
            yield self._wait(self.rng.uniform(17, 200))

    def _gap(self, step_s: float) -> Truth:
        """No frames for a while, which may hide a turn or a void."""
        turned = self.rng.random() < self.turns_per_s * step_s + 0.3 * (self.turns_per_s > 0)
        self.volume_ml += self.fill.rate_ml_per_min * step_s / 60
        voided_ml = 0.0
        if self.volume_ml > self.fill.ends_at_ml:
            voided_ml = self.fill.ends_at_ml - self.fill.residual_ml
            self.volume_ml = min(self.volume_ml - voided_ml, self.fill.ends_at_ml)
            self._next_fill()
        return self._moment(step_s, jump=True, turned=turned, voided_ml=voided_ml, measured=True)

    def _next_fill(self) -> None:
        self.fill = Fill.draw(self.pelvis, self.rng, self.rng.random() < RETENTION_SHARE / 2, self.fill)

    def _turn(self) -> Truth:
        return self._wait(
            self.rng.uniform(5, 35) if self.rng.random() < 0.85 else self.rng.uniform(35, 300),
            jump=True,
            turned=True,
        )

    def _wait(self, step_s: float, *, jump: bool = False, turned: bool = False, known: bool = False) -> Truth:
        added_ml = (
            self.fill.rate_ml_per_min * step_s / 60 * self.rng.lognormal(-(self.wander**2) / 2, self.wander)
        )
        self.volume_ml = min(self.volume_ml + added_ml, self.pelvis.largest_ml)
        self.urine += (self.fill.urine_s_per_m - self.urine) * min(1.5 * added_ml / (self.volume_ml + 1), 1)
        return self._moment(step_s, jump=jump, turned=turned, known=known)

    def _moment(
        self,
        step_s: float,
        *,
        rate: float | None = None,
        jump: bool = False,
        turned: bool = False,
        voided_ml: float = 0,
        known: bool = False,
        measured: bool = False,
    ) -> Truth:
        known_ml = self._entered(self.volume_ml) if known else nan
        measured_ml = (
            self._entered(voided_ml) if measured and voided_ml and self.rng.random() < self.measures else nan
        )
        rate = self.fill.rate_ml_per_min if rate is None else rate
        return Truth(step_s, self.volume_ml, rate, self.urine, jump, turned, voided_ml, known_ml, measured_ml)

    def _entered(self, ml: float) -> float:
        return max(ml + self.rng.normal(0, self.mark_error * (ml + 100)), 0)
