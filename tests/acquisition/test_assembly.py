import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from acquisition.assembly import Assembler
from device.scanner import Sample


def assemble(parts):
    assembler = Assembler(3)
    results = (assembler.add(Sample(f, i, 0, 1e-3, np.float64([f, i, 0]).tobytes(), 0)) for f, i in parts)
    return [result for result in results if result]


def whole(*frames):
    return [(frame, injection) for frame in frames for injection in range(3)]


@pytest.mark.parametrize(
    "middle",
    [[], [(1, 0), (1, 2)], [(1, 0), (1, 1), (1, 1), (1, 2)], [(1, 1), (1, 0), (1, 2)], [(1, 0), *whole(1)]],
)
def test_a_frame_with_a_missing_or_repeated_part_is_counted_and_dropped(middle):
    results = assemble(whole(0) + middle + whole(2))
    assert [(result.samples[0].frame, result.lost_before) for result in results] == [(0, 0), (2, 1)]


def test_a_whole_frame_that_comes_twice_is_taken_once():
    assert [result.samples[0].frame for result in assemble(whole(0, 0, 1, 0, 1, 2))] == [0, 1, 2]


def test_the_host_s_own_count_wraps():
    frames = [*range(0, 65536, 4000), 65535, 1]
    assert [result.lost_before for result in assemble(whole(*frames))][-2:] == [1534, 1]


@given(st.lists(st.sampled_from([0, 1, 1, 1, 1, 2]), min_size=30, max_size=30))
def test_no_frame_is_ever_patched(copies):
    parts = [part for part, count in zip(whole(*range(10)), copies, strict=True) for _ in range(count)]
    results = assemble(parts + whole(10))
    for result in results:
        number = result.samples[0].frame
        assert result.frame(0, np.frombuffer).voltages.tolist() == [
            [number, injection, 0] for injection in range(3)
        ]
    assert sum(1 + result.lost_before for result in results) == 11
