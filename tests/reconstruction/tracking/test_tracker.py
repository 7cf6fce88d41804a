"""The shipped model on simulated people. Its accuracy is measured in benchmarks/; these bounds are loose."""

import numpy as np
import pytest
from support.tracking import follow, last, person, shipped, voids, width_ml

from reconstruction.tracking import memory
from reconstruction.tracking.tracker import Tracker
from reconstruction.tracking.values import Mark, Reason, Verdict, Volume
from simulators.pelvis.fills import Fill
from simulators.person import Mishap

VOID_S = 3000  # of `filling`


@pytest.fixture(scope="module")
def filling():
    return person(start_ml=300, void_at_ml=500, residual_ml=40)


@pytest.fixture
def tracker():
    return Tracker(shipped())


def test_it_beats_a_constant_answer_by_far_and_its_intervals_hold():
    errors, constant, covered = [], [], []
    for seed in range(8):
        who = person(seed, start_ml=20 + 50 * seed, void_at_ml=650 - 25 * seed, living=seed % 2 == 1)
        estimates = follow(Tracker(shipped()), who, 0, 12_000)
        assert len(voids(estimates)) == len(who.voids(11_900))
        for time_s, estimate in estimates.items():
            if volume := estimate.volume:
                truth_ml = who.volume_ml(time_s)
                errors.append(abs(volume.ml - truth_ml))
                constant.append(abs(270 - truth_ml))
                covered.append(volume.low_ml <= truth_ml <= volume.high_ml)
    assert len(errors) > 0.98 * 8 * 1200
    assert np.mean(errors) < 0.5 * np.mean(constant)
    assert np.mean(covered) > 0.75


@pytest.mark.parametrize("period_s", [10, 2, 0.4, 0.05])
def test_a_void_is_found_at_any_frame_rate(tracker, filling, period_s):
    estimates = follow(tracker, filling, VOID_S - 150, VOID_S + 150, period_s)
    (void,) = voids(estimates)
    assert void.start_s == pytest.approx(VOID_S, abs=25)
    assert void.duration_s == pytest.approx(35, abs=35)
    assert void.voided_ml == pytest.approx(460, abs=150)
    assert void.residual_ml == pytest.approx(40, abs=40)
    assert last(estimates).volume.ml == pytest.approx(48, abs=40)


def test_the_second_frame_gives_the_first_reading(tracker, filling):
    first, second = follow(tracker, filling, 0, 0.5, 0.4).values()
    assert first.reason is Reason.SETTLING
    assert second.volume.low_ml < 300 < second.volume.high_ml


def test_a_catheters_slow_drainage_is_one_void(tracker):
    who = person(3, start_ml=1060, void_at_ml=1100)
    estimates = follow(tracker, who, 0, 1100, 5)
    (void,) = voids(estimates)
    assert estimates[500].volume.high_ml > 700
    assert void.voided_ml > 700
    assert void.duration_s == pytest.approx(200, abs=60)


def test_a_void_during_a_gap_is_found(tracker, filling):
    follow(tracker, filling, 2000, VOID_S - 100)
    estimates = follow(tracker, filling, VOID_S + 300, VOID_S + 400)
    (void,) = voids(estimates)
    assert void.start_s < VOID_S < void.start_s + void.duration_s
    assert last(estimates).volume.ml < 150


def test_it_does_not_drift_over_three_days(tracker):
    who = person(5, fill_ml_per_min=2, living=True)
    estimates = follow(tracker, who, 0, 3 * 86_400)
    errors = [
        abs(each.volume.ml - who.volume_ml(time_s)) for time_s, each in estimates.items() if each.volume
    ]
    first, _, third = (day.mean() for day in np.array_split(errors, 3))
    assert third < min(first + 25, 90)
    assert len(voids(estimates)) == len(who.voids(3 * 86_400 - 100))


def test_the_map_is_as_large_as_the_volume_and_lies_on_the_bladder(tracker, filling):
    assert tracker.probability() is None
    volume = last(follow(tracker, filling, 0, 2000)).volume
    grid, called = shipped().grid, tracker.probability() >= 0.5
    inside = filling.is_inside(2000, grid.centres_mm) > 0
    assert grid.sizes[called].sum() / 1000 == pytest.approx(volume.ml, abs=5)
    assert 2 * (called & inside).sum() / (called.sum() + inside.sum()) > 0.7


def test_a_known_volume_is_taken_up(tracker, filling):
    before = last(follow(tracker, filling, 0, 100))
    assert tracker.mark(Mark("a", 95, "volume", 306)) is Verdict.USED
    after = last(follow(tracker, filling, 100, 120))
    assert after.volume.ml == pytest.approx(308, abs=25)
    assert width_ml(after) < 0.5 * width_ml(before)


def test_a_measured_void_calibrates_the_same_however_late_it_is_entered(filling):
    ends = []
    for entered_s in (VOID_S + 200, VOID_S + 4000):
        tracker = Tracker(shipped())
        (found,) = voids(follow(tracker, filling, 0, entered_s))
        assert tracker.mark(Mark("a", entered_s - 5, "voided", 460)) is Verdict.USED
        estimates = follow(tracker, filling, entered_s, VOID_S + 5000)
        (revised,) = voids(estimates)
        assert (revised.start_s, found.measured_ml, revised.measured_ml) == (found.start_s, None, 460)
        ends.append(last(estimates))
    assert ends[0].volume.ml == pytest.approx(ends[1].volume.ml, abs=10)
    assert width_ml(ends[1]) < width_ml(last(follow(Tracker(shipped()), filling, 0, VOID_S + 5000)))


def test_a_mark_entered_during_its_void_waits_for_it(tracker, filling):
    follow(tracker, filling, 2500, VOID_S + 25)
    assert tracker.mark(Mark("a", VOID_S + 20, "voided", 460)) is Verdict.NO_VOID
    (void,) = voids(follow(tracker, filling, VOID_S + 30, VOID_S + 200))
    assert (tracker.verdict("a"), void.measured_ml) == (Verdict.USED, 460)


@pytest.mark.parametrize(("kind", "ml"), [("voided", 46), ("voided", 4600), ("volume", 1200)])
def test_an_implausible_mark_counts_only_once_confirmed_and_can_be_withdrawn(tracker, filling, kind, ml):
    def soon(start_s):
        return last(follow(tracker, filling, start_s, start_s + 20)).volume

    follow(tracker, filling, 2000, 4000)
    untouched = soon(4000)
    assert tracker.mark(Mark("a", 3990, kind, ml)) is Verdict.IMPLAUSIBLE
    assert soon(4020).ml == pytest.approx(untouched.ml + 1, abs=4)
    assert tracker.mark(Mark("a", 3990, kind, ml, confirmed=True)) is Verdict.USED
    assert abs(soon(4040).ml - (untouched.ml + 3)) > 8
    tracker.unmark("a")
    assert soon(4060).ml == pytest.approx(untouched.ml + 4, abs=4)


def test_a_measured_void_with_no_void_is_not_used(tracker, filling):
    follow(tracker, filling, 0, 1000)
    assert tracker.mark(Mark("a", 990, "voided", 300)) is Verdict.NO_VOID
    assert not voids(follow(tracker, filling, 1000, 1100))


def test_a_void_that_only_staff_vouch_for_counts_while_their_mark_stands_and_is_never_published(filling):
    untouched, tracker = Tracker(shipped()), Tracker(shipped())
    expected = follow(untouched, filling, 0, 2200)
    follow(tracker, filling, 0, 2000)
    assert tracker.mark(Mark("a", 1990, "voided", 300, confirmed=True)) is Verdict.NO_VOID
    marked = follow(tracker, filling, 2000, 2100)
    tracker.unmark("a")
    withdrawn = follow(tracker, filling, 2100, 2200)
    assert last(marked).volume.ml != pytest.approx(expected[2090].volume.ml, abs=10)
    assert last(withdrawn).volume.ml == pytest.approx(last(expected).volume.ml, abs=20)
    assert not voids(marked | withdrawn)


def test_a_void_measured_in_a_long_gap_does_not_calibrate_an_older_one(tracker):
    who = person(start_ml=300, fills=[Fill(4, 1.8, ends_at_ml, 40, 35) for ends_at_ml in (500, 400, 900)])
    follow(tracker, who, 2500, 3200)
    follow(tracker, who, 12_000, 12_200)
    assert tracker.mark(Mark("a", 8500, "voided", 360)) is Verdict.NO_VOID


def test_a_volume_scanned_in_a_gap_before_a_void_is_not_taken_for_the_residual(tracker):
    who = person(start_ml=300, void_at_ml=500, residual_ml=150)
    follow(tracker, who, 1000, VOID_S - 200)
    follow(tracker, who, VOID_S + 200, VOID_S + 300)
    assert tracker.mark(Mark("a", VOID_S - 120, "volume", 492, confirmed=True)) is Verdict.NO_SIGNAL


@pytest.mark.parametrize("seed", range(3))
def test_a_slow_drainage_is_never_published_with_what_it_had_left_half_way(tracker, seed):
    who = person(seed, start_ml=770, fills=[Fill(2, 1.8, 800, 20, void_s=600)], living=seed > 0)
    residuals_ml = [
        void.residual_ml for each in follow(tracker, who, 0, 2100, 4).values() for void in each.voids
    ]
    assert 0 < max(residuals_ml) < 200


@pytest.mark.parametrize("what", ["measured", "belt_off", "nothing"])
def test_a_void_that_leaves_much_waits_two_minutes_unless_it_is_measured_or_the_belt_comes_off(tracker, what):
    mishaps = [Mishap("belt_off", 1610)] if what == "belt_off" else []
    who = person(start_ml=500, void_at_ml=600, residual_ml=250, mishaps=mishaps)  # voids at 1500 s
    assert not voids(follow(tracker, who, 0, 1610, 5))
    if what == "measured":
        tracker.mark(Mark("a", 1605, "voided", 350))
    soon, later = (len(voids(follow(tracker, who, *span_s, 5))) for span_s in ((1610, 1615), (1615, 1700)))
    assert (soon, later) == ((0, 1) if what == "nothing" else (1, 0))


def test_marks_keep_their_verdicts_and_raise_no_void_as_their_moments_are_forgotten(
    tracker, filling, monkeypatch
):
    monkeypatch.setattr(memory, "KEPT_MOMENTS", 14)
    follow(tracker, filling, 0, 6000, 20)
    marks = Mark("a", 880, "volume", 359), Mark("b", 5900, "voided", 460, confirmed=True)
    assert {tracker.mark(mark) for mark in marks} == {Verdict.USED}
    later = voids(follow(tracker, filling, 6000, 16_000, 20))
    assert {tracker.verdict(mark.id) for mark in marks} == {Verdict.USED}
    assert [(void.start_s, void.measured_ml) for void in later] == [
        (pytest.approx(VOID_S, abs=60), 460),
        (pytest.approx(filling.voids(16_000)[1].start_s, abs=60), None),
    ]


def test_a_restored_tracker_goes_on_with_its_marks_and_repeats_no_void(tracker, filling):
    follow(tracker, filling, 0, 3500)
    tracker.mark(Mark("a", 3200, "voided", 460))
    follow(tracker, filling, 3500, 5000)
    restored = Tracker.restore(shipped(), tracker.snapshot())
    unbroken, resumed = (follow(each, filling, 5020, 5300) for each in (tracker, restored))
    assert resumed[5020].reason is Reason.SETTLING
    assert last(resumed).volume.ml == pytest.approx(last(unbroken).volume.ml, abs=10)
    assert restored.verdict("a") is Verdict.USED
    assert not voids(resumed)


def test_an_empty_snapshot_restores_and_a_damaged_one_is_refused(tracker):
    assert Tracker.restore(shipped(), tracker.snapshot()).probability() is None
    with pytest.raises(ValueError, match="damaged"):
        Tracker.restore(shipped(), tracker.snapshot()[:200])


def test_time_to_a_limit():
    assert Volume(380, 300, 450, 2).time_to_s(500) == 3600
    assert Volume(520, 400, 600, 2).time_to_s(500) == 0
    assert Volume(380, 300, 450, 0).time_to_s(500) is None
