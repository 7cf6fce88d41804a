"""Rules in words and units, such as "left-right difference 14%, above 9%"."""

import re

import numpy as np

_UNITS = {
    "pct": "%", "percent": "%", "ml": "mL", "ohm": "Ω", "db": "dB", "mm": "mm", "cm": "cm", "kg": "kg",
    "mmhg": "mmHg", "mv": "mV", "hz": "Hz", "s": "s", "h": "h", "years": "years", "bits": "bits",
}  # fmt: skip
_BRACKETED = re.compile(r"(.+?)\s*[(\[]([^()\[\]]+)[)\]]")
_SUFFIXED = re.compile(rf"(.+?)[_ ]({'|'.join(_UNITS)})(?:[_ ]per[_ ](s|min|h))?", re.IGNORECASE)


def words_and_unit(column: str) -> tuple[str, str]:
    """Read a column's name, which may end in a unit: `weight (kg)`, `weight_kg` or `fill_ml_per_min`."""
    name, unit = column, ""
    if match := _BRACKETED.fullmatch(column):
        name, unit = match.groups()
    elif match := _SUFFIXED.fullmatch(column):
        name, unit = match[1], _UNITS[match[2].lower()] + (f"/{match[3]}" if match[3] else "")
    return name.replace("left_right", "left-right").replace("_", " "), unit


def rule_in_words(column: str, low: float, high: float) -> str:
    words, unit = words_and_unit(column)
    return f"{words} {_interval(low, high, unit)}"


def reason(column: str, value: float, low: float, high: float) -> str:
    """Where a value lies against a rule's interval, whether inside or outside it."""
    words, unit = words_and_unit(column)
    # Show three digits or the whole part, or as many more as keep the value on its own side of each end.
    fewest = max(3, len(f"{abs(value):.0f}"))
    roundings = (float(f"{value:.{digits}g}") for digits in range(fewest, fewest + 15))
    shown = next(near for near in roundings if (near > low, near > high) == (value > low, value > high))
    if value <= low:
        side = f"at most {_amount(low, unit)}"
    else:
        side = _interval(high, np.inf, unit) if value > high else _interval(low, high, unit)
    return f"{words} {_amount(shown, unit)}, {side}"


def _interval(low: float, high: float, unit: str) -> str:
    if high == np.inf:
        return f"above {_amount(low, unit)}"
    return f"between {_amount(low, unit)} and {_amount(high, unit)}"


def _amount(value: float, unit: str) -> str:
    space = " " if unit and not unit.startswith("%") else ""
    return f"{np.format_float_positional(value + 0.0, trim='-')}{space}{unit}"
