import numpy as np
import pytest

from reconstruction.tracking.values import Reason


def test_a_filling_bladder_gives_a_notice_and_then_the_alarm(bed):
    bed.hold(60, 390)
    assert bed.alarms == {}
    bed.hold(15, 410)
    assert (set(bed.alarms), bed.sounding) == ({"filling"}, "low")
    assert bed.reading.time_to_limit_s == (500 - 410) / 2 * 60
    bed.hold(30, 505)
    assert (set(bed.alarms), bed.sounding) == ({"full"}, "high")


def test_a_spike_raises_nothing(bed):
    bed.hold(20, 380)
    bed.hold(5, 470, 50)
    bed.hold(20, 380)
    assert bed.events("alarm") == []


@pytest.mark.parametrize(("limit_ml", "alarm"), [(400, "filling"), (480, "full")])
def test_noise_at_a_threshold_does_not_chatter(bed, limit_ml, alarm):
    rng = np.random.default_rng(1)
    for _ in range(60):
        bed.hold(int(rng.integers(5, 60)), limit_ml + rng.uniform(-25, 19))
    assert bed.changes(alarm) == ["raised"]


def test_a_wide_interval_cannot_hide_a_full_bladder(bed):
    bed.hold(15, 350, spread_ml=160)
    assert bed.alarms["full"].priority == "medium"
    bed.tell("acknowledge")
    assert bed.sounding is None
    bed.hold(2, 510, spread_ml=160)
    assert (bed.sounding, bed.changes("full")) == ("high", ["raised", "acknowledged", "escalated"])


def test_a_doubt_that_passes_leaves_no_alarm(bed):
    bed.hold(15, 250, spread_ml=300)
    bed.hold(25, 250, spread_ml=40)
    assert bed.changes("full") == ["raised", "cleared"]


def test_losing_the_reading_does_not_clear_a_full_bladder(bed):
    bed.hold(15, 600)
    bed.tell("acknowledge")
    bed.hold(120, reason=Reason.NOISE)
    bed.tick(120, scanner_problem="gone")
    assert "full" in bed.alarms and not bed.alarms["full"].latched


def test_a_reading_that_comes_and_goes_still_raises_full(bed):
    for _ in range(5):
        bed.hold(2, 600)
        bed.hold(2, reason=Reason.MOVEMENT)
    assert "full" in bed.alarms


def test_full_latches_until_acknowledged_but_filling_does_not(bed):
    bed.hold(15, 420)
    bed.hold(30, 30)
    assert bed.alarms == {}
    bed.hold(15, 600)
    bed.hold(3000, 30)
    assert bed.alarms["full"].latched and bed.sounding == "high"
    bed.tell("acknowledge", alarm="full")
    assert bed.alarms == {}


def test_an_acknowledged_alarm_sounds_again_after_15_minutes(bed):
    bed.hold(15, 600)
    bed.tell("acknowledge")
    bed.hold(899, 600)
    assert bed.sounding is None
    bed.hold(1, 600)
    assert bed.sounding == "high"


def test_acknowledging_one_alarm_leaves_the_other_sounding(bed):
    bed.hold(15, 600, off=[3])
    bed.tell("acknowledge", alarm="full")
    assert bed.sounding == "low"


def test_a_pause_ends_by_itself(bed):
    bed.hold(15, 600)
    bed.tell("pause", minutes=2)
    bed.hold(119, 600)
    assert bed.sounding is None and "full" in bed.alarms
    bed.hold(1, 600)
    assert bed.sounding == "high"


def test_only_a_high_priority_alarm_breaks_a_pause(bed):
    bed.hold(1, 400)
    bed.tell("pause", minutes=60)
    bed.hold(15, 420)
    assert bed.sounding is None
    bed.hold(15, 600)
    assert bed.sounding == "high"


def test_no_void_counts_from_the_stated_last_void_and_clears_with_a_void(bed):
    bed.tell("start_wear", last_void_s=bed.time_s - 5 * 3600)
    bed.hold(3590, 300, step_s=10)
    assert bed.alarms == {}
    bed.hold(20, 300)
    assert set(bed.alarms) == {"no_void"}
    bed.hold(2, 30)
    assert bed.alarms == {}


def test_a_void_that_only_staff_saw_counts_until_it_is_withdrawn(bed):
    bed.tell("start_wear", last_void_s=bed.time_s - 7 * 3600)
    bed.hold(2, 100)
    entry = bed.tell("enter", kind="voided", ml=200).entry
    assert bed.alarms == {}
    bed.tell("correct", entry=entry, withdrawn=True)
    assert set(bed.alarms) == {"no_void"}


def test_with_a_catheter_no_void_is_expected_but_a_blocked_one_alarms(bed):
    bed.tell("start_wear", indwelling_catheter=True)
    bed.hold(7 * 3600, 20, step_s=60)
    assert bed.alarms == {}
    bed.hold(15, 550)
    assert set(bed.alarms) == {"full"}


def test_a_high_residual_is_raised_once_for_each_void(bed):
    bed.hold(5, 390)
    bed.hold(60, 230)
    assert bed.alarms["high_residual"].latched
    bed.tell("acknowledge")
    bed.tell("enter", kind="voided", ml=150)
    bed.hold(2000, 230)
    assert bed.changes("high_residual") == ["raised", "acknowledged", "cleared"]


def test_no_reading_names_its_reason_after_a_minute(bed):
    bed.hold(5, 100)
    bed.hold(55, reason=Reason.MOVEMENT)
    assert bed.alarms == {}
    assert (bed.reading.volume_ml, bed.reading.reason, bed.monitor.probability()) == (None, "movement", None)
    bed.hold(10, reason=Reason.BELT_MISPLACED)
    assert "upside down" in bed.alarms["no_reading"].message


def test_a_frame_ends_an_outage_at_once(bed):
    bed.tick(scanner_problem="connecting")
    bed.hold(10, 100, step_s=10)
    assert bed.events("alarm") == []


def test_a_link_that_never_stays_long_enough_for_a_reading_alarms(bed):
    bed.hold(5, 100)
    for _ in range(8):
        bed.tick(5, scanner_problem="gone")
        bed.tick()
        bed.hold(3, reason=Reason.SETTLING)
    assert set(bed.alarms) == {"no_reading"}
    bed.tick(30, scanner_problem="gone")
    assert set(bed.alarms) == {"no_scanner"}


def test_the_electrode_that_is_off_is_named(bed):
    bed.hold(15, off=[3])
    assert bed.alarms["electrode_off"].message == "Electrode 3 is off"
    assert bed.reading.contact_ohm[2:4] == (200, None)
    bed.hold(2, off=[3, 9])
    assert bed.alarms["electrode_off"].message == "Electrodes 3, 9 are off"


@pytest.mark.parametrize(
    ("alarm", "bad", "good"),
    [
        ("no_scanner", {"scanner_problem": "gone"}, {}),
        ("broker_away", {"broker_problem": "gone"}, {}),
        ("not_recording", {"recording_problem": "full"}, {}),
        ("low_battery", {"battery_percent": 20}, {"battery_percent": 26}),
        ("disk_low", {"disk_free_mb": 499}, {"disk_free_mb": 600}),
    ],
)
def test_technical_alarms_come_and_go_with_their_cause(bed, alarm, bad, good):
    bed.tick(12, **bad)
    assert set(bed.alarms) == {alarm} and not bed.alarms[alarm].physiological
    bed.tick(12, **good)
    assert bed.alarms == {}


def test_a_battery_that_wavers_does_not_chatter_and_an_empty_one_escalates(bed):
    for percent in (21, 20, 23, 20, 24, 5):
        bed.tick(30, battery_percent=percent)
    assert bed.changes("low_battery") == ["raised", "escalated"]


def test_without_a_scanner_the_last_volume_is_not_repeated(bed):
    bed.hold(5, 300)
    bed.tick(scanner_problem="gone")
    assert (bed.reading.volume_ml, bed.reading.reason, bed.monitor.probability()) == (
        None,
        "no_scanner",
        None,
    )


def test_a_later_doubt_does_not_take_away_a_full_alarm_that_nobody_has_seen(bed):
    bed.hold(15, 600)
    bed.hold(30, 30)
    bed.hold(15, 30, spread_ml=500)
    assert bed.sounding == "high"
    bed.hold(30, 30)
    assert bed.alarms["full"].latched and bed.sounding == "high"


def test_a_void_of_nothing_does_not_answer_the_alarm_for_no_void(bed):
    bed.tell("start_wear", last_void_s=bed.time_s - 7 * 3600)
    bed.hold(2, 100)
    assert bed.tell("enter", kind="voided", ml=0).ok
    assert set(bed.alarms) == {"no_void"}


def test_a_childs_entered_void_counts_whatever_the_adult_model_saw(bed):
    bed.tell("start_wear", child=True, last_void_s=bed.time_s - 7 * 3600)
    bed.hold(2, 200)
    bed.hold(2, 30)
    assert set(bed.alarms) == {"no_void"}
    assert bed.tell("enter", kind="voided", ml=150).verdict is None
    assert bed.alarms == {}
