"""Moments: what the network reads. Training and the tracker encode them with the same function.

A wear is summed up as a few moments an hour. Each is the mean of some quiet frames. One is taken every
`MOMENT_EVERY_S`, and one on each side of a *jump*: a change of posture, a void or a gap in the frames.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reconstruction.classifiers.fitted import Arrays, Floats

MOMENT_EVERY_S = 900.0
QUANTILES = 0.05, 0.975
"""A little over 90%, to spare for real bodies. They lean high, as an overlooked full bladder does harm."""
TINY = 1e-5


class Moments(NamedTuple):
    """One moment, or many along leading axes. Frames are coordinates in `space.reciprocal_basis`."""

    frame: Floats
    change: Floats
    """Since the moment before."""
    filling: Floats
    """The sum of the changes since the last void that were not jumps."""
    noise: Floats
    """The standard deviation of one coordinate of `frame`."""
    step_s: Floats
    filling_s: Floats
    jump: NDArray[np.bool_]
    known_ml: Floats
    """What staff say the bladder holds, or NaN."""
    voided_ml: Floats
    """What staff measured of the void that ends here, or NaN."""

    @classmethod
    def one(
        cls,
        frame: Floats,
        change: Floats,
        filling: Floats,
        noise: float,
        step_s: float = 0,
        filling_s: float = 0,
        jump: bool = False,
        known_ml: float = np.nan,
        voided_ml: float = np.nan,
    ) -> "Moments":
        scalars = (noise, step_s, filling_s, jump, known_ml, voided_ml)
        return cls(frame, change, filling, *map(np.asarray, scalars))


class Outputs(NamedTuple):
    """Where each answer lies in the network's output. Volumes are `to_root` of mL."""

    volume: int = 0
    below: int = 1
    """From the median down to the lower of `QUANTILES`, before a softplus; `above` is up to the upper."""
    above: int = 2
    void_log_odds: int = 3
    voided: int = 4
    fill_rate: int = 5
    misplaced_log_odds: int = 6
    no_body_log_odds: int = 7
    outline: slice = slice(8, 14)
    hints: slice = slice(14, 16)
    """Urine and fat. Nothing reads them, but learning them helps the rest."""


OUT = Outputs()
OUTPUT_COUNT = OUT.hints.stop
ML_PER_ROOT_SQUARED = 100.0


def to_root(ml: Floats) -> Floats:
    """Errors grow with the volume, and are about even on this scale."""
    root: Floats = np.sqrt(ml / ML_PER_ROOT_SQUARED)
    return root


def to_ml(root: float) -> float:
    return ML_PER_ROOT_SQUARED * max(float(root), 0.0) ** 2


def encode(moments: Moments, arrays: Arrays) -> Floats:
    """The network's input. Each change is a whitened direction and a size, as sizes span three decades."""
    size = length(moments.frame)
    parts = [(moments.frame / size - arrays["frame_mean"]) @ arrays["frame_whitening"]]
    logs = [size / 300, moments.noise[..., None] / size / 1e-5]
    for name in ("change", "filling"):
        relative = getattr(moments, name) / size
        whitened = relative @ arrays[f"{name}_whitening"]
        spread = length(whitened) / np.float32(np.sqrt(whitened.shape[-1])) + TINY
        parts.append(whitened / spread)
        logs += [100 * spread, 100 * (length(relative) + TINY)]
    parts += [np.log(each) for each in logs]

    step_s, filling_s = moments.step_s, moments.filling_s
    scalars = [np.log((step_s + 3) / 100), np.minimum(step_s / 600, 8), np.log((filling_s + 60) / 3600)]
    scalars += [np.minimum(filling_s / 7200, 8), 2 * moments.jump, 2 * (step_s == 0)]
    for ml in (moments.known_ml, moments.voided_ml):
        given = np.isfinite(ml)
        scalars += [3 * given, 3 * to_root(np.where(given, ml, 0))]
    return np.concatenate([*parts, np.moveaxis(np.array(scalars), 0, -1)], axis=-1, dtype=np.float32)


def length(vectors: Floats) -> Floats:
    lengths: Floats = np.sqrt(np.vecdot(vectors, vectors))[..., None]
    return lengths
