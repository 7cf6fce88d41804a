import csv
import io

import numpy as np
import pytest

from vesica.cli import main
from vesica.studies.dataset import read_dataset

HEADER = ["Patient", "ward", "group", "weight (kg)", "residual_ml"]
CLASSES = ["=normal", "in <b>retention</b>"]


def lines():
    random = np.random.default_rng(0)
    return [
        [
            f"P{n}",
            "east",
            CLASSES[n % 2],
            f"{random.normal(70, 9):.1f}",
            f"{random.normal(60 + 200 * (n % 2), 9):.1f}",
        ]
        for n in np.repeat(np.arange(8), 3)
    ]


def write(path, rows, separator=","):
    path.write_text("".join(separator.join(row) + "\n" for row in rows), encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    table = write(tmp_path_factory.mktemp("study") / "clinic.csv", [HEADER, *lines()])
    assert main(["study", str(table), "--label", "group"]) == 0
    return table.with_name("clinic-group")


def test_a_second_run_prints_and_writes_the_same(study, tmp_path, capsys):
    capsys.readouterr()
    main(["study", str(study.with_name("clinic.csv")), "--label", "group", "--out", str(tmp_path)])
    printed = capsys.readouterr().out
    assert "24 rows of 8 people (column Patient)" in printed
    assert "leaving one person out" in printed
    assert "not used: ward" in printed
    assert [line.split()[:2] for line in printed.splitlines() if " to 1.000" in line] == [
        [method, "1.000"] for method in ("intervals", "bayes", "pooled", "neighbours")
    ]
    for name in ("report.html", "verdicts.csv"):
        assert (tmp_path / name).read_bytes() == (study / name).read_bytes()


def test_the_report_has_the_findings_and_labels_stay_text(study):
    page = (study / "report.html").read_text(encoding="utf-8")
    for expected in (
        "R: ",
        "P: ",
        "Q: ",
        "95% interval",
        "residual (100%)",
        "right for 8 of 8",
        "dependence",
    ):
        assert expected in page
    assert "<b>" not in page
    assert {row["label"] for row in csv.DictReader(io.StringIO((study / "verdicts.csv").read_text()))} == {
        "'=normal",
        CLASSES[1],
    }


def classify(study, method, tmp_path, capsys, rows, *options):
    capsys.readouterr()
    table = write(tmp_path / "new.csv", [["Residual ml", "patient", "weight (kg)"], *rows])
    main(["classify", str(study / f"{method}.classifier"), str(table), *options])
    printed = capsys.readouterr()
    return list(csv.DictReader(io.StringIO(printed.out))) or printed.err


def test_new_rows_get_verdicts_and_reasons(study, tmp_path, capsys):
    rows = [["310", "Q1", "70"], ["", "Q2", "70"], ["20", "Q3", "70"]]
    assert "line 3: the cell under Residual ml is empty" in classify(
        study, "intervals", tmp_path, capsys, rows
    )
    answers = classify(study, "intervals", tmp_path, capsys, rows, "--skip-empty")
    assert [(row["patient"], row["verdict"]) for row in answers] == [
        ("Q1", CLASSES[1]),
        ("Q2", ""),
        ("Q3", "'=normal"),
    ]
    assert answers[0]["reasons"] == "residual 310 mL, above 160 mL"


def test_a_new_persons_rows_are_pooled(study, tmp_path, capsys):
    rows = [["260", "Q1", "70"], ["270", "q1", "70"], ["120", "Q1", "70"], ["120", "Q2", "70"]]
    verdicts = [row["verdict"] for row in classify(study, "pooled", tmp_path, capsys, rows)]
    assert verdicts == [CLASSES[1]] * 3 + ["'=normal"]


def test_a_table_as_a_spreadsheet_saves_it_reads_the_same(tmp_path):
    clean = read_dataset(write(tmp_path / "clean.csv", [HEADER, *lines()]), "group")
    rows = [[cell.replace(".", ",") for cell in row] for row in lines()]
    rows[5][0], rows[5][2] = rows[5][0].lower(), f" {rows[5][2].upper()} "
    title = ["\ufeffOur clinic", "", "", "", ""]
    messy = read_dataset(
        write(tmp_path / "messy.csv", [title, [""] * 5, HEADER, *rows, [""] * 5], ";"), "GROUP"
    )
    for name in ("columns", "rows", "labels", "people"):
        assert np.array_equal(getattr(messy, name), getattr(clean, name))


def test_dates_and_row_numbers_are_not_features(tmp_path):
    rows = [[str(n), f"2025-03-{n + 1:02}", f"{n}:30", *row] for n, row in enumerate(lines())]
    data = read_dataset(write(tmp_path / "t.csv", [["Index", "seen", "at", *HEADER], *rows]), "group")
    assert data.columns == HEADER[3:]
    assert "Index, seen, at, ward" in data.notes[0]


@pytest.mark.parametrize(
    ("column", "cell", "options", "message"),
    [
        (3, "70", ["--label", "gruop"], "no column named gruop; did you mean group?"),
        (3, "70", ["--subject", "who"], "no column named who; it has Patient, ward"),
        (3, "70", ["--ignore", "height*"], "no column named height*"),
        (3, "70", ["--normal", "fine"], "--normal fine is none of the classes"),
        (3, "70", ["--folds", "9"], "--folds must be from 2 to 8"),
        (3, "70", ["--label", "ward"], "every row has the label 'east'"),
        (3, "", [], "line 6: the cell under weight (kg) is empty"),
        (2, "#N/A", [], "line 6: the cell under group is empty"),
        (0, "", [], "line 6: the cell under Patient is empty"),
        (3, "heavy", [], "line 6, column weight (kg): 'heavy' is not a number"),
        (3, "1e308", [], "line 6, column weight (kg): '1e308' is too large"),
        (2, "stones", [], "class 'stones' has only one person (P1)"),
    ],
)
def test_a_fault_in_the_table_is_named(tmp_path, capsys, column, cell, options, message):
    rows = lines()
    rows[4][column] = cell
    assert main(["study", str(write(tmp_path / "t.csv", [HEADER, *rows])), "--label", "group", *options]) == 1
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("rows", "features", "classes", "message"),
    [(50_001, 1, 2, "more than 50,000 rows"), (4, 1001, 2, "needs 1 to 1000"), (42, 1, 21, "at most 20")],
)
def test_a_table_past_a_limit_is_refused(tmp_path, rows, features, classes, message):
    header = ["group", *(f"x{n}" for n in range(features))]
    table = write(tmp_path / "t.csv", [header, *([f"c{n % classes}", *"1" * features] for n in range(rows))])
    with pytest.raises(ValueError, match=message):
        read_dataset(table, "group")


def test_incomplete_rows_are_left_out_on_request_and_counted(tmp_path):
    rows = lines()
    rows[0][3] = ""
    data = read_dataset(write(tmp_path / "t.csv", [HEADER, *rows]), "group", skip_empty=True)
    assert len(data.rows) == 23
    assert "1 of '=normal'" in data.notes[-1]


@pytest.mark.parametrize("name", ["ID", "MRN", "Patient name", "recording"])
def test_rows_that_share_an_identifier_are_one_person_and_times_are_no_feature(tmp_path, name):
    rows = [[row[0][1:], str(60 * k), *row[2:]] for k, row in enumerate(lines())]
    table = write(tmp_path / "t.csv", [[name, "time_s", *HEADER[2:]], *rows])
    data = read_dataset(table, "group")
    assert (data.subject, data.person_count, data.columns) == (name, 8, HEADER[3:])
    assert read_dataset(table, "group", ignore=[name]).person_count == 24
