"""One burst of a Sciospec's data messages, turned into samples."""

import math
from array import array

from device.scanner import FRAME_NUMBERS, ReadBack, Sample
from device.setup import Setup
from firmware_protocol import sciospec as wire
from firmware_protocol.sciospec import GROUP_CHANNELS

RANGE_CODE = 2  # ±5 V, the widest that battery units have
_RANGE_V = wire.RANGES_V[RANGE_CODE]
_LARGEST_POSSIBLE_V = 1.3 * _RANGE_V  # a fully clipped sine reads 4/π of the range


class Burst:
    """Gives frames the numbers that the wire lacks. Only a whole frame, in order and in time, gets one."""

    def __init__(self, setup: Setup, actual: ReadBack, first_frame: int, frames: int) -> None:
        self.next_frame = first_frame
        self.end_frame = first_frame + frames
        self._electrodes, self._current_a = setup.electrodes, actual.current_a
        self._period_ms = 1e3 / actual.rate_hz
        self._groups = math.ceil(setup.electrodes / GROUP_CHANNELS)
        self._order = [((a + 1, b + 1), g + 1) for a, b in setup.injections for g in range(self._groups)]
        self._parts: list[wire.Data] = []
        self._previous_start_ms = -self._period_ms

    def add(self, data: wire.Data) -> list[Sample]:
        if not 0 < data.group <= self._groups:
            return []  # the unit sends all its groups, wired or not
        if self._continues(data):
            self._parts.append(data)
        else:
            self._parts = []
            if self._continues(data):
                self._parts = [data]
        if len(self._parts) < len(self._order):
            return []
        parts, self._parts = self._parts, []
        return self._frame(parts)

    def _continues(self, data: wire.Data) -> bool:
        if (data.pair, data.group) != self._order[len(self._parts)] or data.row > 1:
            return False
        # Losing exactly a frame's worth of messages would splice two frames. The stamps show it.
        if data.group == 1 and self._parts and _since(self._parts[0], data) > self._period_ms + 1:
            return False
        return all(size <= _LARGEST_POSSIBLE_V for size in self._magnitudes(data))

    def _magnitudes(self, data: wire.Data) -> list[float]:
        wired = self._electrodes - GROUP_CHANNELS * (data.group - 1)
        return list(map(math.hypot, data.real_v[:wired], data.imaginary_v))

    def _frame(self, parts: list[wire.Data]) -> list[Sample]:
        steps = round((parts[0].time_ms - self._previous_start_ms) / self._period_ms)
        self._previous_start_ms = parts[0].time_ms
        # A burst's stamps need not start from 0.
        frame = self.next_frame + (steps - 1 if 1 <= steps <= self.end_frame - self.next_frame else 0)
        if frame >= self.end_frame:
            return []
        self.next_frame = frame + 1
        samples = []
        for injection in range(len(parts) // self._groups):
            groups = parts[injection * self._groups : (injection + 1) * self._groups]
            volts = array(
                "f", [value for data in groups for value in data.real_v][: self._electrodes]
            ).tobytes()
            sizes = [size for data in groups for size in self._magnitudes(data)]
            clipped = sum(1 << k for k, size in enumerate(sizes) if size >= _RANGE_V)
            samples.append(
                Sample(frame % FRAME_NUMBERS, injection, groups[0].time_ms, self._current_a, volts, clipped)
            )
        return samples


def _since(earlier: wire.Data, later: wire.Data) -> int:
    return (later.time_ms - earlier.time_ms) % 2**32
