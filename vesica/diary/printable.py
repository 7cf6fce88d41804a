"""A diary as one HTML file to print: totals, then each day's chart and lines."""

import base64
import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

from vesica.diary.chart import KEY, Chart
from vesica.diary.diary import Day, Diary
from vesica.diary.lines import Line
from vesica.diary.markup import add
from vesica.messages.events import AlarmEvent
from vesica.monitor.alarms import RULES
from vesica.monitor.causes import WHY_NO_READING

STYLE = Path(__file__).with_name("printable.css").read_text(encoding="utf-8")
STYLE_SOURCE = f"'sha256-{base64.b64encode(hashlib.sha256(STYLE.encode()).digest()).decode()}'"
"""Lets a content security policy allow this style and no other."""

NIGHT_HOURS = (23, *range(7))
NAMES = {"volume": "Known volume", "check": "Check volume"}
ESTIMATES = (
    "A figure with ≈ is the monitor’s estimate; a figure without was entered by staff. "
    "Totals take a void’s measured volume where there is one, and its estimate otherwise. "
    "Night is 23:00 to 07:00. A void while there was no reading may be missing."
)


def printable(diary: Diary, first_hour: int | None = None) -> str:
    days = list(diary.days(first_hour))
    html = Element("html", lang="en")
    head, body = add(html, "head"), add(html, "body")
    add(head, "meta", charset="utf-8")
    add(head, "meta", name="viewport", content="width=device-width, initial-scale=1")
    policy = {
        "http-equiv": "Content-Security-Policy",
        "content": f"default-src 'none'; style-src {STYLE_SOURCE}",
    }
    add(head, "meta", **policy)
    add(head, "title", f"{'SIMULATED ' * diary.simulated}Bladder diary, bed {diary.bed}")
    add(head, "style", STYLE)
    add(body, "h1", "Bladder diary")
    _introduce(body, diary)
    add(body, "h2", "Totals")
    _add_totals(body, diary, days)
    add(body, "p.small", ESTIMATES)
    for before, day in zip([None, *days], days, strict=False):
        if before and before.end_s < day.start_s:
            add(
                body,
                "p.banner",
                f"Nothing was recorded from {_moment(diary, before.end_s)} to the day below.",
            )
        _add_day(add(body, "section"), diary, day)
    return f"<!doctype html>\n{tostring(html, 'unicode', method='html')}\n"


def _introduce(body: Element, diary: Diary) -> None:
    wear, limits = diary.wear, diary.wear.limits
    if diary.simulated:
        add(body, "p.banner", "Simulated data: not measured on a person.")
    if wear.unconfirmed_since_s is not None:
        since = _moment(diary, wear.unconfirmed_since_s)
        add(body, "p.banner", f"Nobody has confirmed that the belt was on the same person from {since}.")
    remarks = ["child"] * wear.child + ["indwelling catheter"] * wear.indwelling_catheter
    facts = {
        "Person": ", ".join([wear.person or "Not named", *remarks]),
        "From": _moment(diary, diary.since_s),
        "Bed": diary.bed,
        "To": _moment(diary, diary.until_s) + " (not ended)" * (wear.ended_s is None),
        "Wear": f"{wear.id}, scanner {wear.serial}",
        "Limits": f"full {limits.full_ml:g} mL, residual {limits.residual_ml:g} mL, "
        f"no void {limits.no_void_h:g} h",
    }
    table = add(body, "dl")
    for name, value in facts.items():
        add(table, "dt", name)
        add(table, "dd", value)


def _add_totals(body: Element, diary: Diary, days: list[Day]) -> None:
    header = ["Day from", "With a reading", "Voids", "At night", "Measured", "Estimated", "Voided in all"]
    header += ["Largest void", "Largest residual", "Drinks", "Leaks"]
    rows = [[f"{diary.local(day.start_s):%a %d %b %H:%M}", *_totals(diary, [day])] for day in days]
    table = _add_table(body, "totals", header, rows, numbers=range(1, len(header)))
    if len(days) > 1:
        _add_row(add(table, "tfoot"), "td", ["Whole wear", *_totals(diary, days)], range(1, len(header)))


def _totals(diary: Diary, days: list[Day]) -> list[str]:
    lines = [line for day in days for line in day.lines]
    voids = [line for line in lines if line.kind == "void" and (line.void or line.measured_ml)]
    measured = [void.measured_ml for void in voids if void.measured_ml is not None]
    estimated = [round(void.estimated_ml or 0) for void in voids if void.measured_ml is None]
    drinks = [line.measured_ml or 0 for line in lines if line.kind == "drink"]
    largest = max(measured + estimated, default=None)
    return [
        _duration(sum(day.read_s for day in days)),
        str(len(voids)),
        str(sum(diary.local(void.time_s).hour in NIGHT_HOURS for void in voids)),
        _ml(sum(measured) if measured else None),
        _ml(sum(estimated) if estimated else None, estimate=True),
        _ml(sum(measured + estimated) if voids else None, estimate=bool(estimated)),
        _ml(largest, estimate=largest in estimated),
        _ml(max((v.residual_ml for v in voids if v.residual_ml is not None), default=None), estimate=True),
        _ml(sum(drinks) if drinks else None),
        str(sum(line.kind == "leak" for line in lines)),
    ]


def _add_day(section: Element, diary: Diary, day: Day) -> None:
    opening = add(section, "header")
    add(opening, "h2", f"From {_moment(diary, day.start_s)}{' (simulated)' * diary.simulated}")
    hours = (day.end_s - day.start_s) / 3600
    if hours != 24:
        add(
            opening,
            "p",
            f"The clocks go {'back' if hours > 24 else 'forward'}: this day has {hours:g} hours.",
        )
    Chart(diary, day).draw(opening)
    add(opening, "p.small", KEY)
    clock = "%a %H:%M" if hours == 24 else "%a %H:%M %Z"
    rows = [(line.time_s, _cells(diary, line)) for line in day.lines]
    rows += [(time_s, [name, "", "", "", text]) for time_s, name, text in _context(diary, day)]
    rows.sort(key=lambda row: row[0])
    header = ["Time", "What", "Measured", "Estimated", "Residual", "Notes"]
    cells = [[f"{diary.local(time_s):{clock}}", *row] for time_s, row in rows]
    if cells:
        _add_table(section, "lines", header, cells, numbers=range(2, 5))
    else:
        add(section, "p", "No void was seen, and nothing was entered.")


def _cells(diary: Diary, line: Line) -> list[str]:
    notes = [line.text, line.remark, "Person not confirmed" if diary.in_doubt(line.time_s) else None]
    return [
        NAMES.get(line.kind, line.kind.capitalize()),
        _ml(line.measured_ml),
        _ml(line.estimated_ml, estimate=True),
        _ml(line.residual_ml, estimate=True),
        " · ".join(filter(None, notes)),
    ]


def _context(diary: Diary, day: Day) -> Iterator[tuple[float, str, str]]:
    """What a reader needs beside the lines: when the monitor was blind, and when it called for help."""
    reasons = {str(reason): words for reason, words in WHY_NO_READING.items()}
    for gap in day.gaps:
        why = reasons.get(gap.reason, gap.reason) if gap.reason else "nothing was recorded"
        yield gap.since_s, "No reading", f"For {_duration(gap.until_s - gap.since_s)}: {why}"
    for event in diary.events:
        if (
            isinstance(event, AlarmEvent)
            and event.change in ("raised", "escalated")
            and event.alarm
            and RULES[event.alarm].physiological
            and event.priority != "low"
            and day.start_s <= event.time_s < day.end_s
        ):
            yield event.time_s, "Alarm", event.message or ""


def _add_table(
    parent: Element, name: str, header: Sequence[str], rows: list[list[str]], numbers: range
) -> Element:
    table = add(add(parent, "div.scroll"), f"table.{name}")
    _add_row(add(table, "thead"), "th", header, numbers)
    body = add(table, "tbody")
    for row in rows:
        _add_row(body, "td", row, numbers)
    return table


def _add_row(parent: Element, tag: str, cells: Sequence[str], numbers: range) -> None:
    row = add(parent, "tr")
    for column, cell in enumerate(cells):
        add(row, f"{tag}.number" if column in numbers else tag, cell)


def _ml(ml: float | None, estimate: bool = False) -> str:
    return "" if ml is None else f"{'≈ ' * estimate}{ml:.0f} mL"


def _duration(seconds: float) -> str:
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes:02} min" if hours else f"{minutes} min"


def _moment(diary: Diary, time_s: float) -> str:
    return f"{diary.local(time_s):%a %d %b %Y, %H:%M %Z}"
