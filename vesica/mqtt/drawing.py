"""A bed's latest messages as text, with the map in shades."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from vesica.messages.state import Alarms, Grid, Map, Reading, Status
from vesica.monitor.causes import WHY_NO_READING

SHADES = "·░▒▓█"
MOST_CELLS = 18  # along each axis, so that two views fit 80 columns


@dataclass
class View:
    status: Status | None = None
    grid: Grid | None = None
    alarms: Alarms | None = None
    reading: Reading | None = None
    map: Map | None = None


def draw(view: View) -> str:
    assert view.map and view.grid
    when = datetime.fromtimestamp(view.map.time_s).strftime("%H:%M:%S")
    lines = [f"{view.map.bed}  {when}" + ("  SIMULATED" if view.map.simulated else "")]
    if view.map.reason:
        lines.append(f"No reading: {WHY_NO_READING[view.map.reason]}")
    elif (reading := view.reading) and reading.volume_ml is not None:
        lines.append(f"{reading.volume_ml:.0f} mL (90%: {reading.low_ml:.0f} to {reading.high_ml:.0f})")
    for alarm in view.alarms.active if view.alarms else ():
        lines.append(f"{alarm.priority.upper()}: {alarm.message}" + (" (over)" if alarm.latched else ""))
    if (probability := view.map.decode()) is not None and view.map.grid == view.grid.id:
        lines += ["", *_pictures(view.grid, probability)]
    # What comes from a broker must not steer the terminal.
    return "\n".join("".join(filter(str.isprintable, line)) for line in lines)


def _pictures(grid: Grid, probability: NDArray[np.float64]) -> list[str]:
    centres = np.array(grid.centres_mm)
    step_mm = max(grid.spacing_mm, np.ptp(centres, axis=0).max() / (MOST_CELLS - 1))
    cells = np.rint((centres - centres.min(axis=0)) / step_mm).astype(int)
    if centres.shape[1] == 2:
        return _picture(cells[:, 0], cells[:, 1], probability, "top", "left", "right")
    if grid.has_person:
        first = _picture(cells[:, 0], cells[:, 2], probability, "head", "their right", "their left")
        second = _picture(cells[:, 1], cells[:, 2], probability, "head", "skin", "back")
    else:
        first = _picture(cells[:, 0], cells[:, 2], probability, "up", "left", "right")
        second = _picture(cells[:, 1], cells[:, 2], probability, "up", "near", "far")
    return [f"{a}    {b}" for a, b in zip(first, second, strict=True)]


def _picture(
    across: NDArray[np.int_],
    up: NDArray[np.int_],
    values: NDArray[np.float64],
    top: str,
    left: str,
    right: str,
) -> list[str]:
    """The highest probability along each line of sight."""
    image = np.full((up.max() + 1, across.max() + 1), -1)
    np.maximum.at(image, (up, across), np.rint(values * (len(SHADES) - 1)).astype(int))
    rows = ["".join(2 * f"{SHADES} "[shade] for shade in row) for row in image[::-1]]
    width = max(len(rows[0]), len(left) + len(right) + 1)
    return [top.center(width), *(row.center(width) for row in rows), left + right.rjust(width - len(left))]
