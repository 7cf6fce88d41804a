"""Cuts the stream of blocks into moments: quiet stretches, and the jumps between them."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from reconstruction.classifiers.fitted import Arrays, Floats
from reconstruction.tracking.moments import MOMENT_EVERY_S
from reconstruction.tracking.motion import Block, Motion

GAP_S = 35.0
AVERAGE_S = 60.0
SETTLE_S = 45.0
"""A jump's far side is the mean of this much quiet, unless the next jump comes sooner."""
ONSET_S, ONSET_SIGMAS = 32.0, 3.5
CALM_S, CALM_SIGMAS = 17.0, 1.0
LURCH_S = 9.0
"""There is no reading for this long after a sudden movement."""


class Moment(NamedTuple):
    time_s: float
    frame: Floats
    noise: float
    jump_s: tuple[float, float] | None
    """When the jump that led here began and ended, or None if the frame only drifted."""


class Cutter:
    def __init__(self, arrays: Arrays, last_moment_s: float | None = None) -> None:
        """`last_moment_s` continues a wear: what happened since then is a jump."""
        self._motion = Motion(arrays)
        self._recent: deque[Block] = deque(maxlen=3)
        self._stretch: list[Block] = []
        """The newest blocks since anything sudden."""
        self._cut_s = last_moment_s
        self.jump_began_s = last_moment_s
        """Set from a jump's beginning until its far side has been cut."""
        self._jump_ended_s = -np.inf
        self.is_jumping = False
        self._lurched_s = -np.inf

    @property
    def is_new(self) -> bool:
        return self._cut_s is None and not self._recent

    @property
    def is_moving(self) -> bool:
        """Whether the person moves too much for a reading. A void is no such movement."""
        lurched = bool(self._recent) and self._recent[-1].time_s - self._lurched_s < LURCH_S
        return lurched or self._motion.is_restless

    def add(self, block: Block) -> list[Moment]:
        """The moments that this block completes."""
        if not self._recent or block.time_s - self._recent[-1].time_s > GAP_S:
            cut = self._begin_jump(len(self._stretch)) if self._stretch else []
            self._recent.clear()
            self._stretch = [block]
            self._end_jump(block.time_s)
        elif self._motion.is_sudden(self._recent[-1], block):
            # Amid restless movement, some steps look like emptying by chance.
            if self.is_moving or not self._motion.is_like_emptying(self._recent[-1], block):
                self._lurched_s = block.time_s
            # The block before may already hold the movement's first part.
            cut = self._begin_jump(max(len(self._stretch) - 1, 1))
            self._stretch = [block]
        else:
            self._stretch.append(block)
            cut = self._go_on(block.time_s)
        self._recent.append(block)
        if len(self._recent) == 3:
            self._motion.learn(self._recent)
        return cut

    def present(self) -> Moment:
        """The moment that would be cut now."""
        return self._moment(self._stretch[-1:] if self.is_jumping else self._stretch)

    def cut_now(self) -> list[Moment]:
        """Cut at once, unless a jump is under way."""
        fresh = self._stretch and not self.is_jumping and self._stretch[-1].time_s != self._cut_s
        return [self._cut(self._stretch)] if fresh else []

    def _go_on(self, now_s: float) -> list[Moment]:
        self._stretch = _last(self._stretch, AVERAGE_S + ONSET_S)
        if self.is_jumping:
            calm = _last(self._stretch, CALM_S)
            if len(calm) >= 3 and self._motion.emptying_sigmas(calm) < CALM_SIGMAS:
                self._stretch = calm[1:]
                self._end_jump(calm[0].time_s)
            return []
        onset = _last(self._stretch, ONSET_S)
        if len(onset) >= 3 and self._motion.emptying_sigmas(onset) > ONSET_SIGMAS:
            return self._begin_jump(max(len(self._stretch) - len(onset) // 2 - 2, 1))
        if self.jump_began_s is not None or self._cut_s is None:
            return self.cut_now() if now_s - self._jump_ended_s >= SETTLE_S else []
        return self.cut_now() if now_s - self._cut_s >= MOMENT_EVERY_S else []

    def _begin_jump(self, quiet_count: int) -> list[Moment]:
        """Cut the near side from the stretch's first blocks."""
        if self.is_jumping:
            return []
        quiet = self._stretch[:quiet_count]
        began_s = quiet[-1].time_s
        due = self.jump_began_s is not None or self._cut_s is None or began_s - self._cut_s > CALM_S
        cut = [self._cut(quiet)] if due else []
        self.jump_began_s, self.is_jumping = began_s, True
        return cut

    def _end_jump(self, time_s: float) -> None:
        self._jump_ended_s, self.is_jumping = time_s, False

    def _cut(self, blocks: Sequence[Block]) -> Moment:
        moment = self._moment(blocks)
        self._cut_s, self.jump_began_s = moment.time_s, None
        return moment

    def _moment(self, blocks: Sequence[Block]) -> Moment:
        blocks = _last(blocks, AVERAGE_S, least=1)
        time_s = blocks[-1].time_s
        ended_s = time_s if self.is_jumping else self._jump_ended_s
        jump_s = None if self.jump_began_s is None else (self.jump_began_s, ended_s)
        frame = np.array([block.frame for block in blocks]).sum(axis=0) / len(blocks)
        return Moment(time_s, frame, blocks[-1].noise / len(blocks) ** 0.5, jump_s)


def _last(blocks: Sequence[Block], span_s: float, least: int = 3) -> list[Block]:
    since_s = blocks[-1].time_s - span_s
    return [
        block for back, block in enumerate(blocks, 1 - len(blocks)) if block.time_s > since_s or -back < least
    ]
