"""How a bladder fills and empties: to what volume, how fast, with what urine, and what a void leaves."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from reconstruction.scenes.pelvis import Pelvis


@dataclass(frozen=True)
class Fill:
    rate_ml_per_min: float
    urine_s_per_m: float
    ends_at_ml: float
    residual_ml: float
    void_s: float

    @classmethod
    def draw(
        cls, pelvis: Pelvis, rng: np.random.Generator, retention: bool, last: Self | None = None
    ) -> Self:
        """A fill tends to resemble the `last`. In `retention` it goes on far past the usual volume."""
        rate, urine = pelvis.fill_ml_per_min.draw(rng), rng.uniform(*pelvis.urine_s_per_m)
        if last and rng.random() < 0.5:
            rate = last.rate_ml_per_min * rng.lognormal(0, 0.25)
        if last and rng.random() < 0.75:
            urine = last.urine_s_per_m * rng.lognormal(0, rng.uniform(0.05, 0.4))
        scale = pelvis.largest_ml / 1500
        ends_at = rng.uniform(780, 1450) * scale if retention else pelvis.void_at_ml.draw(rng)
        ends_at = min(ends_at, pelvis.largest_ml)
        # Either way of emptying happens at any volume, so that how long it takes says little of how much.
        if rng.random() < (0.8 if retention else 0.2):
            residual, void_s = rng.uniform(0, 50), 70 * 10 ** rng.uniform(0, 0.9)
        else:
            left = [(0, 45), (45, 260), (0, 0.85 * ends_at / scale)][rng.choice(3, p=[0.45, 0.43, 0.12])]
            residual, void_s = rng.uniform(*left), rng.uniform(15, 70)
        rate = min(max(rate, pelvis.fill_ml_per_min.widest[0]), pelvis.fill_ml_per_min.widest[1])
        urine = min(max(urine, pelvis.urine_s_per_m[0]), pelvis.urine_s_per_m[1])
        return cls(rate, urine, ends_at, min(residual * scale, 0.85 * ends_at), void_s)
