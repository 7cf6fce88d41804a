"""Notices when the frame moves faster than filling, drift and breathing can move it.

It only finds where something happens. The network then says whether that was a void.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from reconstruction.classifiers.fitted import Arrays, Floats

DIRECTIONS = 12
WARM_UP_BLOCKS = 8
REMEMBERED_BLOCKS = 50
SUDDEN_CHI_SQUARED = 60
# Speeds and sizes are shares of the frame's own size.
DRIFT_PER_S = 2.4e-5
SLOWEST_EMPTYING_PER_S = 1.2e-5
FIRST_BREATH = 0.002
RESTLESS = 0.015


class Block(NamedTuple):
    """The mean of a few seconds' frames, which makes all frame rates alike."""

    time_s: float
    frame: Floats
    noise: float


class Motion:
    """Learns how this person's quiet signal varies, which is mostly breathing, and measures against that."""

    def __init__(self, arrays: Arrays) -> None:
        emptying = arrays["emptying"]
        common = arrays["change_whitening"][:, : DIRECTIONS - len(emptying)]
        self._axes = np.linalg.qr(np.c_[emptying.T, common])[0]
        self._emptying = emptying @ self._axes
        self._identity = np.eye(DIRECTIONS)
        self._scatter = FIRST_BREATH**2 * self._identity
        self._precision = np.linalg.inv(self._scatter)
        self._size, self._seen = 1.0, 0

    @property
    def is_restless(self) -> bool:
        return bool(self._scatter.trace() > RESTLESS**2)

    def learn(self, blocks: Sequence[Block]) -> None:
        """From three blocks in a row. Their second difference hides any steady flow, even a void's."""
        first, middle, last = blocks
        self._size = float(np.sqrt(last.frame @ last.frame))
        wobble = (first.frame - 2 * middle.frame + last.frame) @ self._axes / (6**0.5 * self._size)
        # A change of posture must not pass for breathing, so no one wobble may count for much.
        wobble *= min(1, (1.5 * DIRECTIONS / (wobble @ self._precision @ wobble + 1e-9)) ** 0.5)
        self._seen += 1
        if self._seen == WARM_UP_BLOCKS:
            self._scatter -= FIRST_BREATH**2 * self._identity / WARM_UP_BLOCKS
        self._scatter += (wobble[:, None] * wobble - self._scatter) / min(self._seen + 1, REMEMBERED_BLOCKS)
        drift = DRIFT_PER_S * (last.time_s - middle.time_s)
        floor = 0.3 * (last.noise / self._size) ** 2 + drift**2
        self._precision = np.linalg.inv(self._scatter + floor * self._identity)

    def is_sudden(self, before: Block, after: Block) -> bool:
        step = (after.frame - before.frame) @ self._axes / np.sqrt(after.frame @ after.frame)
        return bool(step @ self._precision @ step > 2 * SUDDEN_CHI_SQUARED)

    def is_like_emptying(self, before: Block, after: Block) -> bool:
        step = after.frame - before.frame
        return bool((self._emptying @ (step @ self._axes)).max() > 0.7 * np.sqrt(step @ step))

    def emptying_sigmas(self, blocks: Sequence[Block]) -> float:
        """How surely the blocks' slope points the way of emptying: a matched filter for slow drainage."""
        times_s = np.array([block.time_s - blocks[0].time_s for block in blocks], float)
        times_s -= times_s.sum() / len(blocks)
        leverage = times_s @ times_s
        slope = times_s @ np.array([block.frame for block in blocks]) @ self._axes / (leverage * self._size)
        filters = self._emptying @ self._precision
        information = np.vecdot(filters, self._emptying)
        excess = filters @ slope / information - SLOWEST_EMPTYING_PER_S
        return float((excess * np.sqrt(information * leverage)).max())
