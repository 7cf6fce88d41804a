"""Samples into frames. A frame with a missing or repeated part is dropped, never patched."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from acquisition.frame import Frame
from device.scanner import FRAME_NUMBERS, Sample

_LONGEST_GAP = 4096
"""A frame number further ahead than this is taken to be behind: a repeat, or left from an earlier run."""


class Assembled(NamedTuple):
    samples: list[Sample]
    lost_before: int

    def frame(self, time_s: float, volts: Callable[[bytes], NDArray[np.float32]]) -> Frame:
        *_, currents_a, readings, masks = zip(*self.samples, strict=True)
        voltages, clipped = volts(b"".join(readings)).reshape(len(readings), -1), None
        if any(masks):
            clipped = np.array([[mask >> k & 1 for k in range(voltages.shape[1])] for mask in masks], bool)
        return Frame(time_s, voltages, np.array(currents_a, np.float32), clipped)


class Assembler:
    """Follows one run of a scanner."""

    def __init__(self, injections: int) -> None:
        self._injections = injections
        self._next_frame = 0
        self._frame: int | None = None
        self._samples: list[Sample] | None = None  # None once the frame is spoilt

    def add(self, sample: Sample) -> Assembled | None:
        ahead = (sample.frame - self._next_frame) % FRAME_NUMBERS
        if ahead > _LONGEST_GAP:
            return None
        if sample.frame != self._frame:
            self._frame, self._samples = sample.frame, []
        samples = self._samples
        if samples is None or sample.injection != len(samples):
            self._samples = None
            return None
        samples.append(sample)
        if len(samples) < self._injections:
            return None
        self._next_frame, self._frame = sample.frame + 1, None
        return Assembled(samples, ahead)
