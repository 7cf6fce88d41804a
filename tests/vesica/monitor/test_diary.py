import pytest


@pytest.fixture(autouse=True)
def worn(bed):
    bed.hold(5, 200)


def volume_ml(bed):
    bed.hold(1, 200)
    return bed.reading.volume_ml


def test_an_implausible_mark_is_kept_and_calibrates_only_once_confirmed(bed):
    reply = bed.tell("enter", kind="volume", ml=450)
    assert (reply.verdict, volume_ml(bed)) == ("implausible", 200)
    assert bed.tell("correct", entry=reply.entry, confirmed=True).verdict == "used"
    assert volume_ml(bed) == 450


def test_a_changed_figure_needs_confirming_again(bed):
    entry = bed.tell("enter", kind="volume", ml=450).entry
    bed.tell("correct", entry=entry, confirmed=True)
    assert bed.tell("correct", entry=entry, ml=4500).verdict == "implausible"


def test_a_correction_keeps_the_id_and_a_withdrawal_undoes_the_calibration(bed):
    entry = bed.tell("enter", kind="volume", ml=320).entry
    bed.tell("correct", entry=entry, ml=230)
    assert volume_ml(bed) == 230
    bed.tell("correct", entry=entry, withdrawn=True)
    assert volume_ml(bed) == 200
    assert [(e.id, e.revision, e.ml, e.withdrawn) for e in bed.events("volume")] == [(entry, 3, 230, True)]


def test_a_check_is_recorded_and_never_learned_from(bed):
    assert bed.tell("enter", kind="check", ml=260).verdict is None
    assert (volume_ml(bed), bed.events("check")[0].ml) == (200, 260)


def test_a_measured_void_stands_beside_the_estimate(bed):
    bed.hold(1, 20)
    bed.tell("enter", kind="voided", ml=210)
    bed.hold(1, 20)
    assert [(v.revision, v.voided_ml, v.measured_ml) for v in bed.events("void")] == [(2, 180, 210)]


def test_a_verdict_follows_the_tracker(bed):
    assert bed.tell("enter", kind="voided", ml=210).verdict == "no_void"
    bed.hold(2, 20)
    assert bed.events("voided")[0].verdict == "used"


def test_an_entry_is_not_made_twice_even_across_a_restart(bed):
    bed.tell("enter", kind="drink", ml=200, id="once")
    bed.restart()
    assert not bed.tell("enter", kind="drink", ml=200, id="once").ok
    assert len(bed.events("drink")) == 1


@pytest.mark.parametrize(
    ("command", "fields", "cause"),
    [
        ("enter", {"kind": "voided"}, "needs ml"),
        ("enter", {"kind": "note"}, "has text"),
        ("enter", {"kind": "drink", "ml": 1, "time_s": 2e12}, "UTC seconds"),
        ("enter", {"kind": "drink", "ml": 1, "time_s": 5}, "UTC seconds"),
        ("correct", {"entry": "none", "ml": 1}, "no entry"),
        ("start_wear", {"last_void_s": 2e12}, "last_void_s"),
    ],
)
def test_a_wrong_command_is_refused_and_changes_nothing(bed, command, fields, cause):
    before = bed.monitor.snapshot()
    assert cause in bed.tell(command, **fields).error
    assert bed.monitor.snapshot() == before
