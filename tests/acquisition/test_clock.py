import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from acquisition.clock import FrameClock


class World:
    def __init__(self):
        self.steady_s, self.wall_error_s = 50.0, 0.0
        self.clock = FrameClock(lambda: self.steady_s, lambda: self.utc_s + self.wall_error_s)

    @property
    def utc_s(self):
        return 1.8e9 + self.steady_s

    def frame(self, at_s, counter_ms):
        self.steady_s = at_s
        self.clock.follow_wall()
        return self.clock.stamp(counter_ms % 2**32)


@pytest.mark.parametrize("drift", [-5e-3, -1e-4, 0, 1e-4, 5e-3])
def test_an_hour_of_drift_jitter_and_a_wrap(drift):
    world, chance = World(), random.Random(0)
    true_s = 50 + 0.4 * np.arange(9000)
    counters_ms = (true_s * (1 + drift) * 1e3).astype(int) + 2**32 - 600_000
    times_s = np.array(
        [world.frame(t + chance.uniform(0, 0.1), int(ms)) for t, ms in zip(true_s, counters_ms, strict=True)]
    )
    assert np.abs(times_s - 1.8e9 - true_s).max() < 0.1
    assert np.diff(times_s).std() < 0.015  # the arrivals' own is 0.04


def test_a_clock_set_back_is_met_gently():
    world = World()
    world.wall_error_s = -30
    times_s = [world.frame(50 + 0.4 * k, 400 * k) for k in range(4000)]
    assert np.diff(times_s).min() > 0.39
    assert times_s[-1] == pytest.approx(world.utc_s - 30, abs=0.01)


@given(st.lists(st.tuples(st.floats(0, 100), st.integers(0, 2**32), st.floats(-1e6, 1e6), st.booleans())))
def test_time_rises_whatever_the_clocks_do(steps):
    world, frames_s, nows_s = World(), [], []
    for wait_s, counter_ms, wall_error_s, time_lapse in steps:
        world.wall_error_s = wall_error_s
        if counter_ms % 5 == 0:
            world.clock.begin_run(time_lapse)
        frames_s.append(world.frame(world.steady_s + wait_s, counter_ms))
        nows_s.append(world.clock.now_s())
    assert (np.diff(frames_s) > 1e-6).all()
    assert (np.diff(nows_s) >= 0).all()
