"""The shipped model on simulated people that it has not met, as a subscriber sees it."""

import csv

import numpy as np
import pytest
from support.beds import EVENING_S, until
from support.brokers import Subscriber, publishing
from support.night import (
    ELECTRODE,
    ELECTRODE_OFF_S,
    FULL_S,
    KILL_S,
    MORNING_S,
    VOIDED_S,
    Night,
    belt_model,
    sleeper,
)

from simulators.person import Person
from vesica.cli import main
from vesica.history import History


def table(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


async def test_a_whole_night_over_mqtt(mosquitto, tmp_path):
    async with Subscriber(mosquitto) as nurse, Night(tmp_path / "data", mqtt_commands=True) as night:
        truth = night.person.voids(MORNING_S)
        async with publishing(night.bed, mosquitto):
            await until(lambda: nurse["grid"])
            wear = (await nurse.tell("bed-1", "start_wear", last_void_s=EVENING_S - 3600))["wear"]
            await night.play(FULL_S)
            await until(lambda: "full" in nurse.alarms() and nurse.latest("alarms")["sounding"])
            await nurse.tell("bed-1", "acknowledge", wear=wear)
            await until(lambda: nurse.latest("alarms")["sounding"] is None)

            await night.play(VOIDED_S)
            reply = await nurse.tell("bed-1", "enter", kind="voided", ml=round(truth[0].voided_ml))
            assert reply["verdict"] == "used"
            await nurse.tell("bed-1", "acknowledge")
            await night.play(ELECTRODE_OFF_S + 300)
            await until(lambda: list(nurse.alarms()) == ["electrode_off"])
            assert nurse.alarms()["electrode_off"]["message"] == f"Electrode {ELECTRODE} is off"
            await night.play(KILL_S)
            before_ml = night.bed.reading.volume_ml

        await night.crash_and_restart()
        async with publishing(night.bed, mosquitto):
            await night.play(KILL_S + 120)
            assert night.bed.reading.volume_ml == pytest.approx(before_ml, abs=30)
            await night.play(MORNING_S)
            await until(lambda: nurse.latest("reading")["time_s"] == night.time_s)
            await until(lambda: len(night.bed.board.outbox) == 0)

    voids = nurse.events("void")
    assert [void["time_s"] - EVENING_S for void in voids] == pytest.approx(
        [v.start_s for v in truth], abs=120
    )
    assert [void["measured_ml"] for void in voids] == [round(truth[0].voided_ml), None]
    assert [void["voided_ml"] for void in voids] == pytest.approx([v.voided_ml for v in truth], rel=0.35)
    assert [void["residual_ml"] for void in voids] == pytest.approx([v.residual_ml for v in truth], abs=80)
    assert {event["wear"] for event in nurse["event"]} == {wear}
    raised = {event["alarm"] for event in nurse.events("alarm") if event["change"] == "raised"}
    assert {"full", "electrode_off"} <= raised <= {"filling", "full", "electrode_off", "no_reading"}

    with History(tmp_path / "data" / "bed-1.vesica") as history:
        assert [event.model_dump() for event in history.events(wear) if event.kind == "void"] == voids
        read = [r for r in history.readings(EVENING_S + VOIDED_S) if r.volume_ml is not None]
    errors_ml = [r.volume_ml - night.person.volume_ml(r.time_s - EVENING_S) for r in read]
    assert np.abs(errors_ml).mean() < 75 and len(read) > 0.9 * (MORNING_S - VOIDED_S) / 10
    assert (
        main(["report", str(tmp_path / "data" / "bed-1.vesica"), "--out", str(tmp_path / "diary.html")]) == 0
    )
    assert str(round(truth[0].voided_ml)) in (tmp_path / "diary.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("seed", [11, 12, 13])
async def test_a_belt_put_on_a_900_ml_bladder_alarms_within_five_minutes(tmp_path, seed):
    person = Person(belt_model().scene, seed, start_ml=900, void_at_ml=1200)
    async with Night(tmp_path, person) as night:
        await night.play(300, period_s=0.4)
        assert "full" in [alarm.kind for alarm in night.bed.alarms.active] and night.bed.alarms.sounding


def test_a_file_gives_a_row_for_each_frame_and_a_diary_and_its_marks_count_from_their_time(tmp_path, capsys):
    person, times_s = sleeper(), np.arange(0, VOIDED_S, 10.0)
    frames = {
        "time_s": times_s,
        "voltages": [1e-3 * person.transfer_ohm(time_s) for time_s in times_s],
        "injections": belt_model().scene.injections,
        "current_a": 1e-3,
    }
    np.savez(tmp_path / "plain", **frames)
    known_ml = person.volume_ml(3000)
    np.savez(tmp_path / "marked", **frames, mark_time_s=[3000], mark_kind=["volume"], mark_ml=[known_ml])
    files = [str(tmp_path / name) for name in ("plain.npz", "marked.npz")]
    assert main(["analyze", *files, "--out", str(tmp_path), "--maps-every", "600"]) == 0

    plain, marked = (table(tmp_path / name / "readings.csv") for name in ("plain", "marked"))
    assert [float(row["time_s"]) for row in marked] == times_s.tolist()
    assert [row["volume_ml"] for row in plain[:300]] == [row["volume_ml"] for row in marked[:300]]
    assert float(marked[301]["volume_ml"]) == pytest.approx(known_ml, abs=30)
    (void,) = (row for row in table(tmp_path / "marked" / "events.csv") if row["kind"] == "void")
    assert float(void["time_s"]) == pytest.approx(person.voids(VOIDED_S)[0].start_s, abs=120)
    with np.load(tmp_path / "marked" / "maps.npz") as maps:
        assert np.diff(maps["time_s"]).min() == 600
        assert maps["probability"].shape == (len(maps["time_s"]), len(maps["sizes_mm3"]))

    diary = "export", files[1], "--out", str(tmp_path / "diary.csv"), "--timezone", "Europe/Berlin"
    assert main(diary) == 1 and "--start" in capsys.readouterr().err
    assert main([*diary, "--start", "2027-01-01 23:00"]) == 0
    known, voided = table(tmp_path / "diary.csv")
    assert (known["time"], float(known["measured_ml"])) == ("2027-01-01T23:50:00+01:00", known_ml)
    assert float(voided["time_s"]) - EVENING_S == pytest.approx(float(void["time_s"]), abs=0.01)

    assert main(["analyze", files[0], "--out", str(tmp_path)]) == 0
    assert not (tmp_path / "plain" / "maps.npz").exists()
    assert main(["analyze", files[0], "--out", files[1]]) == 1
    assert main(["analyze", files[0], files[0], "--out", str(tmp_path)]) == 1
