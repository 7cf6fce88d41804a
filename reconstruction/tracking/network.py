"""The volume network on NumPy: two layers that read a moment, an LSTM, and two layers that answer."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reconstruction.classifiers.fitted import Arrays, Floats, logistic
from reconstruction.grid import Grid
from reconstruction.scenes import Scene
from reconstruction.tracking.moments import OUT, Moments, encode, length, to_ml
from reconstruction.tracking.outline import OUTLINE_CENTRE, OUTLINE_UNIT, outline_field
from reconstruction.tracking.space import completed
from reconstruction.tracking.values import Reason

UNKNOWN_GAP_S = 1800.0
NO_BODY_LOG_ODDS, MISPLACED_LOG_ODDS = -1.0, 2.5
"""Each declines under 1% of the moments of unseen, rightly belted people."""


@dataclass(frozen=True, eq=False)
class Answer:
    """The network's outputs for one moment, by name."""

    outputs: Floats

    @cached_property
    def roots(self) -> tuple[float, float, float]:
        """The volume, and how far the 90% interval reaches below and above it, as `to_root` of mL."""
        below, above = np.logaddexp(0, self.outputs[[OUT.below, OUT.above]] - 1).tolist()
        return max(float(self.outputs[OUT.volume]), 0), below, above

    @property
    def volume_ml(self) -> float:
        return to_ml(self.roots[0])

    @property
    def voided_ml(self) -> float:
        return to_ml(self.outputs[OUT.voided])

    @cached_property
    def fill_ml_per_min(self) -> float:
        return max(2 * float(self.outputs[OUT.fill_rate]), 0)

    @property
    def void_log_odds(self) -> float:
        return float(self.outputs[OUT.void_log_odds])

    @cached_property
    def doubt(self) -> Reason | None:
        """Whether the belt is not where it belongs."""
        if self.outputs[OUT.no_body_log_odds] > NO_BODY_LOG_ODDS:
            return Reason.UNFAMILIAR
        return Reason.BELT_MISPLACED if self.outputs[OUT.misplaced_log_odds] > MISPLACED_LOG_ODDS else None

    def field(self, axes_mm: Floats) -> Floats:
        outline = OUTLINE_CENTRE + OUTLINE_UNIT * self.outputs[OUT.outline]
        return outline_field(axes_mm, outline, self.volume_ml, doubt=sum(self.roots[1:]))


class BladderNetwork:
    """A pelvis model's features. Many trackers can share one: each keeps its own state."""

    def __init__(self, scene: Scene, grid: Grid, arrays: Arrays) -> None:
        self.scene, self.arrays = scene, arrays
        self.floats = {name: array.astype(np.float32, copy=False) for name, array in arrays.items()}
        self.full_basis = completed(scene, self.floats["basis"]).astype(np.float32)
        self.axes_mm = np.ascontiguousarray(grid.centres_mm.T)
        self.blank_state = np.zeros((2, len(arrays["memory.bias"]) // 4), np.float32)

    def step(self, moment: Moments, state: Floats) -> tuple[Answer, Floats]:
        seen = _silu(self._layer("read2", _silu(self._layer("read1", encode(moment, self.floats)))))
        take, keep, new, show = self._layer("memory", np.concatenate([seen, state[0]])).reshape(4, -1)
        cell = logistic(keep) * state[1] + logistic(take) * np.tanh(new)
        shown = logistic(show) * np.tanh(cell)
        outputs = self._layer("answer2", _silu(self._layer("answer1", np.concatenate([seen, shown]))))
        return Answer(outputs), np.stack([shown, cell])

    def field(self, reference_ohm: Floats, frames_ohm: Floats) -> Floats:
        """With no tracking: as if the reference had been taken a while before, and nothing since."""
        reference = reference_ohm.ravel() @ self.floats["basis"]
        noise, nothing = 7e-5 * length(reference)[0], np.zeros_like(reference)
        state = self.step(Moments.one(reference, nothing, nothing, noise), self.blank_state)[1]
        frames = frames_ohm.reshape(len(frames_ohm), -1) @ self.floats["basis"]
        gap = UNKNOWN_GAP_S, UNKNOWN_GAP_S, True
        moments = (Moments.one(frame, frame - reference, nothing, noise, *gap) for frame in frames)
        return np.array([self.step(moment, state)[0].field(self.axes_mm) for moment in moments])

    def strangeness(self, frame: Floats) -> float:
        """How unlike the training bodies a frame is. 99 in 100 of their own frames stay under 1."""
        size = length(frame)
        whitened = (frame / size - self.floats["frame_mean"]) @ self.floats["frame_whitening"]
        by_shape = length(whitened) / self.floats["usual_distance"]
        middle, reach = map(float, self.floats["usual_log_size"])
        return max(by_shape.item(), abs(math.log(size.item()) - middle) / reach)

    def _layer(self, name: str, inputs: Floats) -> Floats:
        outputs: Floats = self.floats[f"{name}.weight"] @ inputs + self.floats[f"{name}.bias"]
        return outputs


def _silu(values: Floats) -> Floats:
    return values * logistic(values)
