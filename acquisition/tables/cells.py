"""How people and spreadsheets spell numbers, units, dates and times."""

import math
import re

MISSING = {"", "-", "–", "?", "na", "n/a", "#n/a", "nan", "null", "none"}
SECONDS = {"us": 1e-6, "μs": 1e-6, "ms": 1e-3, "s": 1, "sec": 1, "seconds": 1}
SECONDS |= {"min": 60, "minutes": 60, "h": 3600, "hours": 3600}

_ONE_UNIT = r"([kcmµu]?(s|l|v|a|g|m|hz|ohm|Ω)|min|h|years|db|mmhg|°c|%)"
LIKE_A_VALUE = re.compile(rf"[-+−]?[.,]?\d[\d\s.,:/'’+\-eTZ]*([ap]m|{_ONE_UNIT})?", re.IGNORECASE)
UNIT = re.compile(rf"[(\[].*[)\]]|{_ONE_UNIT}(/{_ONE_UNIT})?|-|", re.IGNORECASE)
_SPELLING = {
    ".": re.compile(r"[-+]?((\d+|[1-9]\d{0,2}(,\d{3})+)(\.\d*)?|\.\d+)([eE][-+]?\d+)?", re.ASCII),
    ",": re.compile(r"[-+]?((\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?|,\d+)([eE][-+]?\d+)?", re.ASCII),
}
_GROUP_GAP = re.compile(r"(?<=\d)[\s'’](?=\d{3}(\D|$))")
CLOCK = re.compile(r"(\d+):(\d\d)(?::(\d\d))?(?:[.,](\d+))?\s*(?:([ap])\.?m\.?)?", re.IGNORECASE)
YEAR_LAST = re.compile(r"(\d\d?)([-/.])\s?(\d\d?)\2\s?\d\d(\d\d)?\b")
WHOLE_DATE = re.compile(r"\d{4}[-/.]\d\d?[-/.]\d|\d{8}T|.{0,20}[a-z]{3}.{0,20}\d\d.{0,20}\d\d", re.IGNORECASE)


def readings(text: str) -> dict[str, float]:
    """A cell's value with each decimal mark that it could have."""
    text = _GROUP_GAP.sub("", text.replace("−", "-"))
    values = {
        mark: float(text.replace("," if mark == "." else ".", "").replace(",", "."))
        for mark, spelling in _SPELLING.items()
        if spelling.fullmatch(text)
    }
    return {mark: value for mark, value in values.items() if math.isfinite(value)}


def seconds_of_day(
    first: str, second: str, third: str | None, fraction: str | None, half: str | None
) -> float:
    part = float(f"0.{fraction or 0}")
    if third is None and fraction:  # how Excel shows a time with tenths: 03:04.4
        return 60 * int(first) + int(second) + part
    hours = int(first) % 12 + 12 * (half.lower() == "p") if half else int(first)
    return 3600 * hours + 60 * int(second) + int(third or 0) + part


def is_date_or_time(cell: str) -> bool:
    is_like_one = CLOCK.fullmatch(cell) or YEAR_LAST.match(cell) or WHOLE_DATE.match(cell)
    return bool(is_like_one) and not readings(cell)
