import numpy as np
import pytest
from support.frame_files import ADJACENT, SKIP_2, csv_rows, disc_volts, read_all, save_csv

from acquisition.files import FileError, open_frames

VOLTS = disc_volts()
HEADER, *BODY = ROWS = csv_rows(VOLTS)
MILLIVOLTS = [
    ["time (ms)", *(f"{name} [mV]" for name in HEADER[1:])],
    *csv_rows(VOLTS * 1e3, ["0", "400", "800"])[1:],
]

SAVED = {
    "clean": (ROWS, ","),
    "no header": (BODY, ","),
    "spaces": (BODY, " "),
    "German": (
        [["Messung vom 14.03.2025"], [], HEADER, *([c.replace(".", ",") for c in row] for row in BODY)],
        ";",
    ),
    "index and note": ([["", *HEADER, "Note"], *([str(k), *row, ""] for k, row in enumerate(BODY))], "\t"),
    "columns sorted as text": (list(zip(*sorted(zip(*ROWS, strict=True), reverse=True), strict=True)), ","),
    "numbers as names": ([["Time", *map(str, range(256))], *BODY], ","),
    "units in the names": (MILLIVOLTS, ","),
    "units under the names": ([MILLIVOLTS[0][:1] + HEADER[1:], ["ms"] + ["mV"] * 256, *MILLIVOLTS[1:]], ","),
    "microseconds": ([["Time (µs)", *HEADER[1:]], *csv_rows(VOLTS, ["0", "400000", "800000"])[1:]], ","),
    "frame number first": (
        [["Frame", "Elapsed (s)", *HEADER[1:]], *([str(k), *row] for k, row in enumerate(BODY))],
        ",",
    ),
    "pandas, with times as its index": ([["", *map(str, range(256))], *BODY], ","),
    "header repeated": ([*ROWS[:2], HEADER, *ROWS[2:]], ","),
    "over midnight": (csv_rows(VOLTS, ["23:59:59.5", "23:59:59.9", "00:00:00.3"]), ","),
    "dates": (csv_rows(VOLTS, [f"14/03/2025 09:26:53.{tenths}" for tenths in (1, 5, 9)]), ","),
    "date and time": (
        [
            ["Date", "Time", *HEADER[1:]],
            *(["2025-03-14", f"9:26:53.{4 * k}", *row[1:]] for k, row in enumerate(BODY)),
        ],
        ",",
    ),
}


@pytest.mark.parametrize("name", SAVED)
def test_however_it_was_saved(tmp_path, name):
    path = save_csv(tmp_path / "frames.txt", *SAVED[name])
    block = read_all(path)
    np.testing.assert_allclose(block.voltages, VOLTS, atol=1e-7)
    np.testing.assert_allclose(np.diff(block.time_s), 0.4, atol=1e-5)
    np.testing.assert_array_equal(open_frames(path).injections, ADJACENT)


@pytest.mark.parametrize(
    ("name", "value"),
    [("Current (mA)", "0.5"), ("current_a", "5e-4"), ("Drive current [µA]", "500"), ("I (mA)", "0.5")],
)
def test_a_current_column_is_used(tmp_path, name, value):
    rows = [[*row, cell] for row, cell in zip(ROWS, [name, value, value, value], strict=True)]
    np.testing.assert_allclose(
        read_all(save_csv(tmp_path / "a.csv", rows)).transfer_ohm, VOLTS * 2e3, atol=1e-3
    )


def test_the_pairs_are_seen_in_the_voltages(tmp_path):
    path = save_csv(tmp_path / "a.csv", csv_rows(disc_volts(injections=SKIP_2)))
    np.testing.assert_array_equal(open_frames(path).injections, SKIP_2)
    with pytest.raises(FileError, match="another injection pattern"):
        open_frames(path, ADJACENT)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([*ROWS[:-1], ROWS[-1][:100]], "line 4, column v99.*cut short"),
        ([*ROWS[:-1], [*ROWS[-1][:-1], "#DIV/0!"]], "line 4, column v255.*not a number"),
        ([HEADER], "no frames"),
        ([row[:200] for row in ROWS], "199 columns"),
        ([row[:209] for row in ROWS], "neighbour differences"),
        ([row[1:] for row in BODY], "lacks its time column"),
        (csv_rows(VOLTS - np.roll(VOLTS, -1, axis=2)), "neighbour differences"),
        (csv_rows(np.abs(VOLTS)), "unsigned"),
        (csv_rows(VOLTS * 1e3), "wrong unit"),
        (csv_rows(np.random.default_rng(0).normal(size=VOLTS.shape)), "expected order"),
        (csv_rows(VOLTS, ["09:26:53"] * 3), "frame 2: its time is not later"),
        (csv_rows(VOLTS, ["45730.393669", "45730.393674", "45730.393679"]), "days"),
        ([["millis", *HEADER[1:]], *MILLIVOLTS[1:]], "time_s or time_ms"),
        (csv_rows(VOLTS, [str(1_741_942_800_000 + k) for k in range(3)])[1:], "time_s or time_ms"),
        ([["Frame", *HEADER[1:]], *csv_rows(VOLTS, ["1", "2", "3"])[1:]], "gives no times"),
        ([["", *map(str, range(256))], *csv_rows(VOLTS, ["0", "1", "2"])[1:]], "gives no times"),
        ([*ROWS[:-1], [*ROWS[-1], "0.5"]], "line 4.*outside"),
    ],
)
def test_a_bad_sheet_is_named_as_such(tmp_path, rows, message):
    with pytest.raises(FileError if "line" not in message else ValueError, match=message):
        read_all(save_csv(tmp_path / "a.csv", rows), ADJACENT)


def test_a_file_cut_within_its_last_number_is_refused(tmp_path):
    path = save_csv(tmp_path / "a.csv", ROWS)
    text = path.read_text()
    path.write_text(text[:-1])
    read_all(path)
    path.write_text(text[:-5])
    with pytest.raises(FileError, match="cut short"):
        read_all(path)
