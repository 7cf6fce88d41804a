import os
import subprocess
import sys
from html.parser import HTMLParser

import pytest
from support.pages import MARKUP, show

from acquisition.events import ClockStep
from reconstruction.tracking.values import Reason
from vesica.cli import main


class Printed(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text, self.rows, self._in_cell = set(), "", [], False
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self._in_cell = tag in ("td", "th")
        if tag == "tr":
            self.rows.append([])
        elif self._in_cell:
            self.rows[-1].append("")

    def handle_data(self, data):
        self.text += f"{data}\n"
        if self._in_cell and data != "\n":
            self.rows[-1][-1] += data


def report(recording, folder, *options, zone="Europe/London"):
    assert (
        main(["report", str(recording), f"--out={folder / 'diary.html'}", f"--timezone={zone}", *options])
        == 0
    )
    return Printed(folder / "diary.html")


def test_the_hour_that_comes_twice_holds_two_voids(autumn_night, tmp_path):
    printed = report(autumn_night, tmp_path)
    assert "The clocks go back: this day has 25 hours." in printed.text
    assert [row for row in printed.rows if row[1] in ("Void", "No reading", "Alarm")] == [
        ["Sat 22:01 BST", "Alarm", "", "", "", "Bladder full: over 500 mL"],
        ["Sun 01:30 BST", "Void", "505 mL", "≈ 480 mL", "≈ 40 mL", ""],
        ["Sun 01:30 GMT", "Void", "", "≈ 300 mL", "≈ 30 mL", ""],
        ["Sun 01:40 GMT", "No reading", "", "", "", "For 25 min: the wearer is moving"],
    ]
    assert printed.text.split("\n").count("01:00") == 2  # on the chart's axis


def test_totals_keep_measured_and_estimated_apart_and_count_each_void_once(autumn_night, tmp_path):
    assert dict(zip(*report(autumn_night, tmp_path).rows[:2], strict=True)) == {
        "Day from": "Sat 24 Oct 22:00",
        "With a reading": "4 h 44 min",
        "Voids": "2",
        "At night": "2",
        "Measured": "505 mL",
        "Estimated": "≈ 300 mL",
        "Voided in all": "≈ 805 mL",
        "Largest void": "505 mL",
        "Largest residual": "≈ 40 mL",
        "Drinks": "250 mL",
        "Leaks": "1",
    }


def test_days_can_start_at_midnight(autumn_night, tmp_path):
    rows = report(autumn_night, tmp_path, "--day-starts=0").rows[1:4]
    assert [(row[0], row[2], row[9]) for row in rows] == [
        ("Sat 24 Oct 00:00", "0", "250 mL"),
        ("Sun 25 Oct 00:00", "2", ""),
        ("Whole wear", "2", "250 mL"),
    ]


@pytest.mark.parametrize("hour", ["0", "2"])
def test_the_hour_that_never_comes(record, tmp_path, hour):
    async def script(bedside):
        await show(bedside, 300, frames=6 * 20)
        await show(bedside, 20, frames=6)

    recording = record(script, start="2027-03-14T06:50Z")  # 01:50 in New York
    printed = report(recording, tmp_path, f"--day-starts={hour}", zone="America/New_York")
    assert "The clocks go forward: this day has 23 hours." in printed.text
    assert [row[0] for row in printed.rows if row[1] == "Void"] == ["Sun 03:10 EDT"]


@pytest.mark.skipif(os.name != "posix", reason="TZ is POSIX's")
def test_by_default_it_is_in_the_computers_zone_and_the_owners_alone(autumn_night, tmp_path):
    command = [sys.executable, "-m", "vesica", "report", autumn_night]
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"TZ": "Europe/London"}, check=True)
    (path,) = tmp_path.iterdir()
    assert path.stat().st_mode & 0o777 == 0o600
    assert Printed(path).rows == report(autumn_night, tmp_path).rows


def test_typed_text_stays_text_and_a_simulation_says_so(autumn_night, tmp_path):
    printed = report(autumn_night, tmp_path)
    assert printed.text.count(MARKUP) == 2
    assert printed.tags.isdisjoint({"img", "script"})
    assert "Simulated data" in printed.text


def test_a_diary_is_one_persons(autumn_night, tmp_path, capsys):
    assert "999 mL" not in report(autumn_night, tmp_path).text
    assert "other wears in this recording: 1" in capsys.readouterr().err
    main(["report", str(autumn_night), "--list"])
    earlier, _ = capsys.readouterr().out.splitlines()
    assert "The one before" in earlier
    text = report(autumn_night, tmp_path, f"--wear={earlier[:6]}").text
    assert "999 mL" in text and "250 mL" not in text


def test_it_says_when_the_person_is_in_doubt(record, tmp_path):
    async def script(bedside):
        await show(bedside, 100)
        await bedside.tell("enter", kind="drink", ml=100)
        await show(bedside, reason=Reason.BELT_OFF)
        await show(bedside, 100)
        await bedside.tell("enter", kind="drink", ml=200)

    printed = report(record(script, serial="REAL-1"), tmp_path)
    assert [row[5] for row in printed.rows if row[1] == "Drink"] == ["", "Person not confirmed"]
    assert "imulated" not in printed.text


def test_years_that_a_clock_skipped_are_not_printed(record, tmp_path):
    async def script(bedside):
        await show(bedside, 100, frames=12)
        bedside.source.time_s += (by_s := 1.7e9)
        await bedside.bed.take(ClockStep(bedside.time_s, by_s))
        await show(bedside, 100, frames=12)

    text = report(record(script, start="1970-01-02T00:00Z"), tmp_path).text
    assert text.count("\nFrom ") == 2
    assert "Nothing was recorded" in text


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--timezone=Mars/Olympus"], "no time zone"),
        (["--timezone=Europe"], "no time zone"),
        (["--wear=nobody"], "see --list"),
        (["--out=diary.pdf"], "must end in .html"),
        (["--out=absent/diary.html"], "no folder absent"),
    ],
)
def test_mistakes_are_named_and_leave_no_file(
    autumn_night, tmp_path, monkeypatch, capsys, options, complaint
):
    monkeypatch.chdir(tmp_path)
    assert main(["report", str(autumn_night), *options]) == 1
    assert complaint in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
