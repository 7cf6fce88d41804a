"""`vesica agreement` and `vesica features` on what a real bed recorded: two people, one after the other."""

import asyncio
import csv
from datetime import datetime

import numpy as np
import pytest
from support.beds import EVENING_S, Bedside
from support.frame_files import csv_rows, save_csv, save_npz

from reconstruction.model_file import load_model
from simulators.person import Mishap, Person
from vesica.cli import main
from vesica.history import History
from vesica.studies.features.measurements import Belt

SECOND_WEAR_S = EVENING_S + 1200


async def record(folder, check_ml):
    model = load_model()
    belt_off = Mishap("belt_off", 700, 1000)
    person = Person(model.scene, 3, start_ml=100, fill_ml_per_min=4, living=False, mishaps=[belt_off])
    async with Bedside(model, folder) as bedside:
        for name in ("=Ann", "Bo"):
            assert (await bedside.tell("start_wear", person=name)).ok
            for time_s in range(10, 1201, 10):
                await bedside.frame(person.transfer_ohm(time_s))
                if time_s in (300, 600, 900):
                    assert (await bedside.tell("enter", kind="check", ml=check_ml)).ok
            assert (await bedside.tell("end_wear")).ok
    return folder / "bed-1.vesica"


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return asyncio.run(record(tmp_path_factory.mktemp("bed"), check_ml=150))


def rows_of(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def stored(recording):
    with History(recording) as history:
        return {reading.time_s: reading for reading in history.readings()}


def local(time_s):
    return f"{datetime.fromtimestamp(time_s):%d.%m.%Y %H:%M:%S}"


def test_the_monitor_learns_nothing_from_a_check(recording, tmp_path):
    assert stored(asyncio.run(record(tmp_path, check_ml=900))) == stored(recording)


def test_checks_are_paired_with_what_the_bed_showed(recording, tmp_path, capsys):
    assert main(["agreement", str(recording), "--out", str(tmp_path), "--limit-ml", "140"]) == 0
    printed, readings = capsys.readouterr().out, stored(recording)
    pairs = rows_of(tmp_path / "pairs.csv")
    assert [pair["person"] for pair in pairs] == ["'=Ann"] * 3 + ["Bo"] * 3
    assert [bool(pair["no_reading"]) for pair in pairs] == [False, False, True] * 2
    volumes_ml = [readings[float(pair["time_s"])].volume_ml for pair in pairs if pair["volume_ml"]]
    assert [float(pair["volume_ml"]) for pair in pairs if pair["volume_ml"]] == volumes_ml
    assert "Simulated data" in printed
    assert "2 more have none" in printed and "2 of them at or over the limit" in printed
    assert f"{np.mean(volumes_ml) - 150:+z.0f} mL" in printed.partition("bias")[2].splitlines()[0]
    assert (tmp_path / "report.html").read_text(encoding="utf-8").count("<img") == 3


def test_checks_from_a_spreadsheet_find_their_wear(recording, tmp_path, capsys):
    lines = [["Ultrasound"], ["Patient", "Time", "Volume (mL)"]]
    lines += [["bo", local(SECOND_WEAR_S + 405), "210,5"], ["Bo", local(EVENING_S + 400), "99"]]
    checks = save_csv(tmp_path / "checks.csv", lines, ";")
    assert main(["agreement", str(recording), "--checks", str(checks), "--out", str(tmp_path)]) == 0
    assert "match no wear: lines 4" in capsys.readouterr().out
    (added,) = [pair for pair in rows_of(tmp_path / "pairs.csv") if pair["check_ml"] != "150.0"]
    assert (added["person"], added["check_ml"]) == ("Bo", "210.5")
    assert float(added["volume_ml"]) == stored(recording)[SECOND_WEAR_S + 400].volume_ml


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("person,time\nBo,1\n", "no column named ml"),
        (f"person,time,ml\nBo,{SECOND_WEAR_S + 5},\n", "line 2, column ml"),
        (f"person,time,ml\nBo,{SECOND_WEAR_S + 5},9000\n", "not a volume from 0 to 5000"),
        (f"person,time,ml\nBo,{SECOND_WEAR_S + 300},80\n", "differs from the check of 150 mL"),
        ("person,time,ml\nBo,45730.5,80\n", "Write times as"),
    ],
)
def test_a_fault_in_the_checks_is_named(recording, tmp_path, capsys, text, message):
    (checks := tmp_path / "checks.csv").write_text(text)
    assert main(["agreement", str(recording), "--checks", str(checks), "--out", str(tmp_path)]) == 1
    assert message in capsys.readouterr().err


def test_features_have_a_row_for_each_window_and_no_map_without_a_reading(recording, tmp_path):
    assert main(["features", str(recording), "--window", "100", "--out", str(tmp_path / "f.csv")]) == 0
    rows = [row for row in rows_of(tmp_path / "f.csv") if row["person"] == "Bo"]
    assert [float(row["start_s"]) - SECOND_WEAR_S for row in rows[:9]] == list(range(0, 900, 100))
    assert rows[5]["map_entropy"] and not rows[8]["map_entropy"]
    assert float(rows[8]["unsteadiness_db"]) > float(rows[5]["unsteadiness_db"]) + 20
    assert abs(float(rows[6]["change_pct"])) > abs(float(rows[1]["change_pct"]))


def test_labels_cut_out_their_stretches(recording, tmp_path, capsys):
    spans = [
        ["=ann", EVENING_S + 100, EVENING_S + 220, "early"],
        ["Bo", SECOND_WEAR_S + 500, SECOND_WEAR_S + 560, "late"],
    ]
    lines = [
        ["person", "start", "end", "stage"],
        *([who, local(a), local(b), what] for who, a, b, what in spans),
    ]
    command = [
        "features",
        str(recording),
        "--labels",
        str(tmp_path / "l.csv"),
        "--out",
        str(tmp_path / "f.csv"),
    ]
    save_csv(tmp_path / "l.csv", lines)
    assert main(command) == 0
    assert [row["stage"] for row in rows_of(tmp_path / "f.csv")] == ["early", "early", "late"]
    save_csv(tmp_path / "l.csv", [*lines, lines[1]])
    assert main(command) == 1
    assert "lines 2 and 4 overlap" in capsys.readouterr().err


def in_days(time_s):
    return f"{(datetime.fromtimestamp(time_s) - datetime(1899, 12, 30)).total_seconds() / 86_400:.6f}"


@pytest.mark.parametrize(
    ("start", "end", "spelt"), [("start", "end", in_days), ("Start time", "Stop time", local)]
)
def test_a_label_may_begin_before_its_wear_and_be_spelt_otherwise(recording, tmp_path, start, end, spelt):
    lines = [
        ["person", start, end, "stage"],
        ["Bo", spelt(SECOND_WEAR_S - 30), spelt(SECOND_WEAR_S + 120), "x"],
    ]
    labels, out = save_csv(tmp_path / "l.csv", lines), tmp_path / "f.csv"
    assert main(["features", str(recording), "--labels", str(labels), "--out", str(out)]) == 0
    assert [float(row["start_s"]) - SECOND_WEAR_S for row in rows_of(out)] == [0, 60]


def test_checks_on_a_dated_file_may_be_day_numbers_but_not_bare_dates(tmp_path, capsys):
    scene, began_s = load_model().scene, datetime(2025, 3, 13, 23, 58).timestamp()
    person, time_s = Person(scene, 3, living=False), np.arange(0, 300, 10.0)
    volts = np.array([1e-3 * person.transfer_ohm(each) for each in time_s])
    frames = save_npz(tmp_path / "cy.npz", volts, time_s=began_s + time_s, injections=scene.injections)
    command = ["agreement", str(frames), "--checks", str(tmp_path / "c.csv"), "--out", str(tmp_path)]
    save_csv(tmp_path / "c.csv", [["time", "ml"], [in_days(began_s + 200), "60"]])
    assert main(command) == 0
    assert [float(pair["time_s"]) for pair in rows_of(tmp_path / "pairs.csv")] == [began_s + 200]
    save_csv(tmp_path / "c.csv", [["time", "ml"], ["2025-03-14", "60"]])
    assert main(command) == 1
    assert "no time of day" in capsys.readouterr().err


def test_a_csv_of_frames_serves_as_a_recording(tmp_path, capsys):
    person = Person(load_model().scene, 3, living=False)
    volts = np.array([1e-3 * person.transfer_ohm(0.4 * k) for k in range(50)])
    assert main(["features", str(save_csv(tmp_path / "cy.csv", csv_rows(volts))), "--window", "10"]) == 0
    assert [line.split(",")[:3] for line in capsys.readouterr().out.splitlines()[1:]] == [
        ["cy", "cy", "0.0"],
        ["cy", "cy", "10.0"],
    ]


def test_features_measure_what_their_names_say():
    scene = load_model().scene
    belt, time_s = Belt(scene.domain.electrodes_mm, scene.injections), np.arange(0, 60, 5.0)
    is_driven = (np.array(scene.injections)[:, :, None] == np.arange(16)).any(axis=1)
    # Neighbours in a row have opposite signs, and each pair drives one of each, so no offset arises.
    even = np.where(is_driven, 100, 1) * np.resize([1.0, -1.0], 16)

    def features(frames):
        return belt.features(time_s, frames * np.ones((len(time_s), 1, 1)), even)

    plain = features(even)
    assert plain["spread_pct"] == plain["left_right_difference_pct"] == pytest.approx(0, abs=1e-6)
    upper = features(even * np.repeat([0.9, 1.1], 8))
    assert (upper["row_gradient_pct"], upper["left_right_difference_pct"]) == pytest.approx((20, 0), abs=0.01)
    left = features(even * np.tile(np.repeat([0.93, 1.07], 4), 2))
    assert (left["row_gradient_pct"], left["left_right_difference_pct"]) == pytest.approx((0, 14), abs=0.3)
    rising = features(even * (1 + 0.02 * (time_s - time_s.mean()) / 60)[:, None, None])
    assert rising["slope_pct_per_min"] == pytest.approx(2, abs=0.01)
    assert features(10 * even)["signal_energy_db"] - plain["signal_energy_db"] == pytest.approx(20, abs=0.01)
