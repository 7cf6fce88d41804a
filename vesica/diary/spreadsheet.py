"""A diary's lines, or its readings, as CSV."""

import csv
import re
from typing import TextIO

from vesica.diary.diary import Diary

# A spreadsheet set to another separator starts a cell after a semicolon, a tab or a new line, quoted or not.
_FORMULA_START = re.compile(r"""(?<=[;\t\r\n])(?=[ "]*[=+\-@])""")


def as_text(typed: str | None) -> str | None:
    """An apostrophe keeps a spreadsheet from reading what people typed as a formula, a number or a date."""
    return typed and "'" * (not typed[0].isalpha()) + _FORMULA_START.sub("'", typed)


def write_lines(diary: Diary, file: TextIO) -> None:
    file.write("\N{BYTE ORDER MARK}")  # without it, Excel does not take the notes for UTF-8
    writer = csv.writer(file)
    header = ["time", "time_s", "kind", "measured_ml", "estimated_ml", "estimated_residual_ml", "duration_s"]
    writer.writerow([*header, "text", "remark", "person_confirmed", "simulated"])
    for line in diary.lines:
        writer.writerow(
            [
                *_times(diary, line.time_s),
                line.kind,
                line.measured_ml,
                line.estimated_ml,
                line.residual_ml,
                line.void and line.void.duration_s,
                as_text(line.text),
                line.remark,
                *_flags(diary, line.time_s),
            ]
        )


def write_readings(diary: Diary, file: TextIO) -> None:
    writer = csv.writer(file)
    header = ["time", "time_s", "estimated_ml", "low_ml", "high_ml", "fill_ml_per_min", "reason"]
    writer.writerow([*header, "person_confirmed", "simulated"])
    writer.writerows(
        (*_times(diary, reading.time_s), *reading[1:], *_flags(diary, reading.time_s))
        for reading in diary.history.readings(diary.since_s, diary.until_s)
    )


def _times(diary: Diary, time_s: float) -> tuple[str, str]:
    return diary.local(time_s).isoformat(timespec="seconds"), f"{time_s:.3f}"


def _flags(diary: Diary, time_s: float) -> tuple[str, str]:
    return "false" if diary.in_doubt(time_s) else "true", "true" if diary.simulated else "false"
