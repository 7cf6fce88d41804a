import csv
import json
import shutil
from copy import deepcopy
from datetime import datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.node import run_node
from support.pages import MARKUP, show

from reconstruction.tracking.values import Reason
from vesica import open_frames
from vesica.cli import main
from vesica.diary.spreadsheet import as_text

VALIDATE = """
const validator = new (require("fhir").Fhir)();
const faults = (bundle) => validator.validate(bundle, { errorOnUnexpected: true }).messages
  .filter((message) => ["error", "fatal"].includes(message.severity)).map((message) => message.message);
console.log(JSON.stringify(JSON.parse(require("fs").readFileSync(0)).map(faults)));
"""


def export(recording, out, *options):
    assert main(["export", str(recording), f"--out={out}", "--timezone=Europe/London", *options]) == 0
    return out


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def observations(bundle, code=None):
    found = [
        entry["resource"] for entry in bundle["entry"] if entry["resource"]["resourceType"] == "Observation"
    ]
    return [each for each in found if code in (None, *(coding["code"] for coding in each["code"]["coding"]))]


@pytest.fixture(scope="module")
def bundle(autumn_night, tmp_path_factory):
    return json.loads(export(autumn_night, tmp_path_factory.mktemp("fhir") / "night.json").read_bytes())


def test_the_diary_as_csv(autumn_night, tmp_path):
    rows = rows_of(export(autumn_night, tmp_path / "diary.CSV"))
    assert [(row["kind"], row["measured_ml"], row["estimated_ml"], row["text"]) for row in rows] == [
        ("drink", "250.0", "", "'=1+1"),
        ("void", "505.0", "480.0", ""),
        ("void", "", "300.0", ""),
        ("leak", "", "", f"'{MARKUP}"),
        ("note", "", "", "Zoë slept;' -5° outside"),
        ("check", "95.0", "", ""),
    ]
    assert [row["time"] for row in rows[1:3]] == ["2026-10-25T01:30:10+01:00", "2026-10-25T01:30:10+00:00"]
    assert all(datetime.fromisoformat(row["time"]).timestamp() == int(float(row["time_s"])) for row in rows)
    assert {row["simulated"] for row in rows} == {"true"}


def test_a_reading_without_a_volume_is_empty_with_its_reason(autumn_night, tmp_path):
    rows = rows_of(export(autumn_night, tmp_path / "readings.csv", "--readings"))
    assert len(rows) == 6 * 309
    assert [row["reason"] for row in rows if not row["estimated_ml"]] == ["movement"] * 6 * 25
    assert (rows[0]["low_ml"], rows[0]["estimated_ml"], rows[0]["high_ml"]) == ("500.0", "520.0", "540.0")


@given(st.text('=+-@;\t\r\n "a1', min_size=1))
def test_no_separator_makes_a_formula_of_typed_text(typed):
    written = as_text(typed)
    assert written.replace("'", "") == typed
    for separator in ";\t\r\n":
        assert not any(cell.lstrip(' "').startswith(tuple("=+-@")) for cell in written.split(separator))


def test_frames_of_one_wear_with_its_marks(autumn_night, tmp_path):
    with np.load(export(autumn_night, tmp_path / "night.npz")) as arrays:
        volumes_ml = arrays["voltages"][:, 0, 0] / arrays["current_a"]
        assert volumes_ml.shape == (6 * 309,)
        assert volumes_ml[[0, -1]] == pytest.approx([520, 90], rel=1e-5)
        assert list(zip(arrays["mark_kind"], arrays["mark_ml"], strict=True)) == [
            ("voided", 505),
            ("check", 95),
        ]
        assert arrays["simulated"]


def test_a_validator_accepts_the_fhir_and_would_not_accept_less(bundle, program):
    spoilt = [deepcopy(bundle) for _ in range(3)]
    observations(spoilt[0])[0]["status"] = "done"
    observations(spoilt[1])[0]["colour"] = "yellow"
    del observations(spoilt[2])[0]["code"]
    faults, *others = json.loads(run_node(program("node"), "fhir", VALIDATE, json.dumps([bundle, *spoilt])))
    assert faults == []
    assert all(others)


def test_the_fhir_rules_that_the_validator_leaves_out(bundle):
    urls = [entry["fullUrl"] for entry in bundle["entry"]]
    assert len(set(urls)) == len(urls)
    for each in observations(bundle):
        answers = each.keys() & {"valueQuantity", "valueString", "dataAbsentReason"}
        assert len(answers) == (each["status"] != "entered-in-error")
        assert datetime.fromisoformat(each["effectiveDateTime"]).tzinfo
        assert each["meta"]["security"][0]["code"] == "HTEST"
        assert "device" not in each or each["device"]["reference"] in urls
    assert not any(empty in json.dumps(bundle) for empty in ("null", "[]", "{}", ': ""'))


def test_in_fhir_only_what_was_measured_is_urine_output(bundle):
    def figures(code):
        return [
            (each["effectiveDateTime"][11:], each["valueQuantity"]["value"])
            for each in observations(bundle, code)
        ]

    assert figures("9187-6") == [("01:30:10+01:00", 505)]
    assert figures("estimated-void") == [("01:30:10+01:00", 480), ("01:30:10+00:00", 300)]
    assert [each["status"] for each in observations(bundle, "drink")] == ["final", "entered-in-error"]
    volumes = observations(bundle, "estimated-bladder-volume")
    assert [part["valueQuantity"]["value"] for part in volumes[0]["component"]] == [500, 540]
    assert [each["dataAbsentReason"]["text"] for each in volumes if "valueQuantity" not in each] == [
        "movement"
    ] * 5


def test_a_later_export_keeps_the_ids_and_can_name_the_patient(autumn_night, bundle, tmp_path):
    again = json.loads(export(autumn_night, tmp_path / "again.json", "--patient=Patient/7").read_bytes())
    assert [each["id"] for each in observations(again)] == [each["id"] for each in observations(bundle)]
    assert {each["subject"]["reference"] for each in observations(again)} == {"Patient/7"}


def test_what_may_be_someone_elses_is_marked(record, tmp_path):
    async def script(bedside):
        await bedside.tell("start_wear", person="A name")
        await show(bedside, 100)
        await bedside.tell("enter", kind="drink", ml=100)
        await show(bedside, reason=Reason.BELT_OFF)
        await show(bedside, 100)
        await bedside.tell("enter", kind="drink", ml=200)

    recording = record(script, serial="REAL-1")
    text = export(recording, tmp_path / "a.json").read_text()
    assert [each["status"] for each in observations(json.loads(text), "drink")] == ["final", "preliminary"]
    assert "HTEST" not in text and "A name" not in text
    rows = rows_of(export(recording, tmp_path / "a.csv"))
    assert [(row["person_confirmed"], row["simulated"]) for row in rows] == [
        ("true", "false"),
        ("false", "false"),
    ]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ([], "ends in .csv"),
        (["--out=kept.xlsx"], "ends in .csv"),
        (["--out=kept.json", "--readings"], "--readings goes with .csv"),
        (["--out=kept.json", "--patient=Ann"], "such as Patient/123"),
        (["--out=recording.npz"], "would replace a recording"),
    ],
)
def test_a_mistake_costs_no_file(autumn_night, tmp_path, monkeypatch, capsys, options, complaint):
    monkeypatch.chdir(tmp_path)
    shutil.copy(autumn_night, "recording.npz")
    (tmp_path / "kept.json").write_text("{}")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert main(["export", str(autumn_night), *options]) == 1
    assert complaint in capsys.readouterr().err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_an_entry_timed_before_its_wear_is_no_mark_on_the_last_persons_frames(record):
    async def script(bedside):
        await show(bedside, 100, frames=12)
        await bedside.tell("enter", kind="volume", ml=110)
        await show(bedside, 100)
        await bedside.tell("start_wear")
        await show(bedside, 100)
        await bedside.tell("enter", kind="voided", ml=400, time_s=bedside.time_s - 100)

    assert [mark.ml for mark in open_frames(record(script)).marks] == [110]
