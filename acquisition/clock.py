"""The frames' clock: UTC seconds that always rise, from three clocks of which none can be trusted alone.

The scanner's counter spaces frames evenly, but drifts, wraps and restarts. The computer's steady clock
does none of that, but knows no date. Its wall clock knows the date, but jumps.
"""

from collections.abc import Callable

_STEP_S = 2.0  # a wall clock further ahead than this has been set, or the computer has slept
_SLEW = 0.02  # the most that the clock runs fast or slow to meet another
_DRIFT_GAIN = 0.05  # the share of a frame's apparent delay that is put down to drift
_REANCHOR_S = 5.0
_TICK_S = 1e-4


class FrameClock:
    def __init__(self, steady: Callable[[], float], wall: Callable[[], float]) -> None:
        self._steady, self._wall = steady, wall
        self._followed_s = steady()
        self._offset_s = wall() - self._followed_s
        self._latest_s = self._frame_s = 0.0
        self._counter_ms: int | None = None
        self._time_lapse = False

    def now_s(self) -> float:
        self._latest_s = max(self._latest_s, self._steady() + self._offset_s)
        return self._latest_s

    def not_before(self, time_s: float) -> None:
        self._frame_s = max(self._frame_s, time_s)
        self._offset_s = max(self._offset_s, time_s - self._steady())

    def follow_wall(self) -> float:
        """Move toward the wall clock. Return the size of a step forward, or 0."""
        steady_s = self._steady()
        most_s, self._followed_s = _SLEW * (steady_s - self._followed_s), steady_s
        if self._time_lapse:
            return 0.0
        ahead_s = self._wall() - self._steady() - self._offset_s
        step_s = ahead_s if ahead_s > _STEP_S else 0.0
        self._offset_s += step_s or min(max(ahead_s, -most_s), most_s)
        self._frame_s += step_s
        return step_s

    def begin_run(self, time_lapse: bool) -> None:
        self._counter_ms, self._time_lapse = None, time_lapse

    def stamp(self, counter_ms: int) -> float:
        """The time of a frame that has just come."""
        time_s = self.now_s()
        if self._counter_ms is not None:
            step_s = (counter_ms - self._counter_ms) % 2**32 / 1e3
            delay_s = time_s - (self._frame_s + step_s)
            if self._time_lapse:
                time_s -= delay_s
                self._offset_s = time_s - self._steady()
            elif -_REANCHOR_S < delay_s < 0:  # no frame comes before it is measured
                time_s = max(time_s, self._frame_s + step_s / 2)
            elif 0 <= delay_s < _REANCHOR_S:
                time_s += min(_DRIFT_GAIN * delay_s, _SLEW * step_s) - delay_s
        self._counter_ms, self._frame_s = counter_ms, max(time_s, self._frame_s + _TICK_S)
        return self._frame_s
