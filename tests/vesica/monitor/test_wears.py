import pytest

from reconstruction.tracking.values import Reason
from vesica.messages.state import Wear

LAX = {"filling_ml": 700, "full_ml": 800}


@pytest.fixture
def calibrated(bed):
    """A named wear whose volumes are 50 mL above what a cold tracker says."""
    bed.tell("start_wear", person="Bed 4", limits=LAX)
    bed.hold(5, 200)
    assert bed.tell("enter", kind="volume", ml=250).verdict == "used"
    return bed


def belt_off_briefly(bed):
    bed.hold(1, reason=Reason.BELT_OFF)


def ten_minutes_without_frames(bed):
    bed.time_s += 600


def belt_off_and_restart(bed):
    belt_off_briefly(bed)
    bed.restart()


def long_restart(bed):
    bed.restart(after_s=600)


def test_a_wear_starts_by_itself_once_the_belt_is_on(bed):
    bed.hold(5, reason=Reason.BELT_OFF)
    assert bed.wear is None and bed.reading.reason == "belt_off"
    bed.hold(1, 100)
    assert bed.reading.wear == bed.wear.id and bed.reading.volume_ml == 100


def test_a_restart_keeps_the_calibration_the_latched_alarm_and_the_diary(calibrated):
    bed, wear = calibrated, calibrated.wear.id
    bed.hold(15, 900)
    bed.hold(30, 30)
    bed.restart(after_s=500)
    bed.hold(1, 30)
    assert (bed.reading.wear, bed.reading.volume_ml, bed.wear.limits.full_ml) == (wear, 80, 800)
    assert set(bed.alarms) == {"full"} and bed.alarms["full"].latched
    assert bed.tell("correct", entry=bed.events("volume")[0].id, ml=260).ok


@pytest.mark.parametrize(
    "pause", [belt_off_briefly, ten_minutes_without_frames, belt_off_and_restart, long_restart]
)
def test_after_a_break_it_asks_and_runs_cold_until_told_yes(calibrated, pause):
    bed, wear = calibrated, calibrated.wear.id
    pause(bed)
    bed.hold(3, 200)
    assert bed.reading.volume_ml == 200 and "confirm_person" in bed.alarms
    bed.restart()
    bed.hold(1, 200)
    assert bed.reading.volume_ml == 200
    assert bed.tell("confirm_person", same=True).ok
    bed.hold(1, 200)
    assert (bed.reading.volume_ml, bed.reading.wear, bed.alarms) == (250, wear, {})


def test_putting_the_belt_on_after_starting_the_wear_asks_nothing(bed):
    bed.tell("start_wear")
    bed.hold(1, reason=Reason.SETTLING)
    bed.hold(30, reason=Reason.BELT_OFF)
    bed.hold(30, 200)
    assert bed.alarms == {} and not bed.tell("confirm_person", same=True).ok


def test_until_told_the_last_persons_high_limit_does_not_hide_a_full_bladder(calibrated):
    belt_off_briefly(calibrated)
    calibrated.hold(15, 550)
    assert "full" in calibrated.alarms


def test_a_void_while_the_belt_was_off_counts_only_for_the_same_person(calibrated):
    belt_off_briefly(calibrated)
    calibrated.hold(3, 20)
    assert calibrated.events("void") == []
    calibrated.tell("confirm_person", same=True)
    assert [void.voided_ml for void in calibrated.events("void")] == [180]


def test_a_void_that_both_trackers_saw_is_one_void(calibrated):
    belt_off_briefly(calibrated)
    calibrated.hold(3, 200)
    calibrated.hold(3, 20)
    calibrated.tell("confirm_person", same=True)
    assert len(calibrated.events("void")) == 1


def test_a_new_person_inherits_nothing_and_takes_what_is_theirs(calibrated):
    bed, old = calibrated, calibrated.wear.id
    bed.hold(15, 900)
    belt_off_briefly(bed)
    belt_on_s = bed.time_s + 1
    bed.hold(40, 390)
    bed.hold(3, 210)
    bed.tell("enter", kind="drink", ml=150)
    bed.tell("confirm_person", same=False)
    bed.hold(1, 210)

    new = bed.wear
    assert (new.person, new.limits.full_ml, new.started_s, bed.reading.volume_ml) == (
        None,
        500,
        belt_on_s,
        210,
    )
    assert set(bed.alarms) == {"high_residual"}
    assert [e.wear for kind in ("volume", "void", "drink") for e in bed.events(kind)] == [old, new.id, new.id]
    assert {e.wear for e in bed.events("alarm") if e.alarm == "high_residual"} == {new.id}
    ended = [wear for wear in bed.said if isinstance(wear, Wear) and wear.id == old][-1]
    assert (ended.ended_s, ended.last_void_s) == (belt_on_s, None)


def test_what_happened_between_two_breaks_is_neither_persons(calibrated):
    bed, old = calibrated, calibrated.wear.id
    belt_off_briefly(bed)
    bed.hold(3, 200)
    bed.tell("enter", kind="drink", ml=150)
    belt_off_briefly(bed)
    bed.hold(3, 200)
    bed.tell("confirm_person", same=False)
    assert bed.events("drink")[0].wear not in (old, bed.wear.id)


def test_starting_a_wear_leaves_the_last_behind(calibrated):
    bed = calibrated
    bed.hold(15, 900)
    bed.tell("pause", minutes=60)
    bed.tell("start_wear")
    assert bed.alarms == {}
    bed.hold(15, 410)
    assert (bed.reading.volume_ml, bed.sounding, bed.events("void")) == (410, "low", [])


def test_a_new_wear_does_not_alarm_on_the_last_persons_seconds(bed):
    bed.hold(9, 600)
    bed.tell("start_wear")
    bed.hold(3, 600)
    assert bed.alarms == {}


def test_another_scanner_is_another_wear(calibrated):
    bed, old = calibrated, calibrated.wear.id
    bed.connect("B")
    bed.hold(1, 200)
    assert bed.wear.id != old and (bed.wear.serial, bed.reading.volume_ml) == ("B", 200)


def test_after_the_end_it_is_quiet_until_the_belt_goes_on_again(calibrated):
    bed = calibrated
    bed.tell("end_wear")
    bed.restart()
    bed.hold(100, 900)
    assert (bed.reading.reason, bed.reading.volume_ml, bed.monitor.probability()) == ("no_wear", None, None)
    bed.hold(100, reason=Reason.BELT_OFF)
    bed.tick(100, scanner_problem="gone")
    assert bed.alarms == {}
    bed.hold(1, 200)
    assert bed.reading.volume_ml == 200


def test_after_the_end_a_scanner_that_was_switched_off_starts_a_wear_when_it_returns(calibrated):
    bed = calibrated
    bed.tell("end_wear")
    bed.hold(3, 200)
    bed.restart(after_s=3600)
    bed.hold(1, 200)
    assert bed.reading.volume_ml == 200


def test_a_child_gets_no_volume_map_or_void_from_an_adult_model(bed):
    bed.tell("start_wear", child=True)
    bed.hold(70, 600)
    bed.hold(2, 250)
    assert (bed.reading.reason, bed.reading.volume_ml, bed.monitor.probability()) == ("child", None, None)
    assert set(bed.alarms) == {"no_reading"} and bed.events("void") == []


def test_a_clock_set_forward_is_neither_a_break_nor_hours_without_a_void(calibrated):
    bed = calibrated
    bed.time_s += 86400
    bed.monitor.clock_stepped(bed.time_s, 86400)
    bed.hold(5, 200)
    bed.restart()
    bed.hold(1, 50)
    assert (bed.alarms, bed.reading.volume_ml) == ({}, 100)
    assert bed.events("void")[0].time_s == bed.time_s


def test_a_command_for_another_wear_does_nothing(calibrated):
    old = calibrated.wear.id
    calibrated.tell("start_wear")
    assert "not the present" in calibrated.tell("enter", kind="volume", ml=100, wear=old).error


def test_limits_change_whole_or_not_at_all(calibrated):
    assert "below full_ml" in calibrated.tell("set_limits", full_ml=300, no_void_h=4).error
    assert calibrated.wear.limits.no_void_h == 6
    assert calibrated.tell("set_limits", full_ml=750).ok
    assert (calibrated.wear.limits.filling_ml, calibrated.wear.limits.full_ml) == (700, 750)
