"""One day of a diary as a drawing that also reads in black and white."""

import math
from itertools import pairwise
from xml.etree.ElementTree import Element

from vesica.diary.diary import STEP_S, Day, Diary
from vesica.diary.markup import add

LEFT, RIGHT, TOP, BOTTOM = 46, 700, 40, 200
SYMBOLS = {"void": "▼", "drink": "○", "leak": "×", "volume": "◆", "check": "◇"}
KEY = (
    "Line: estimated bladder volume, with its 90% interval. Dashes: the full limit. Hatched: no reading. "
    "▼ void, ○ drink, × leak, ◆ known volume, ◇ check."
)


class Chart:
    def __init__(self, diary: Diary, day: Day) -> None:
        self._diary, self._day = diary, day
        times_s = [day.since_s, day.until_s, *(line.time_s for line in day.lines)]
        first, last = ((time_s - day.start_s) / 3600 for time_s in (min(times_s), max(times_s)))
        self._hours = range(math.floor(first), max(math.ceil(last), math.floor(first) + 1) + 1)
        highest_ml = max(
            [ml for _, ml in diary.full_limits()] + [each.high_ml or 0 for each in day.minutes if each]
        )
        self._step_ml = 50 if highest_ml < 300 else 200 if highest_ml < 1400 else 500
        self._top_ml = self._step_ml * (math.floor(highest_ml / self._step_ml) + 1)

    def draw(self, parent: Element) -> None:
        svg = add(parent, "svg", viewBox=f"0 0 {RIGHT + 20} {BOTTOM + 24}", role="img")
        add(svg, "title", "Estimated bladder volume over the day")
        self._draw_axes(svg)
        self._draw_volumes(svg)
        self._draw_limit(svg)
        self._draw_lines(svg)

    def _x(self, time_s: float) -> float:
        share = ((time_s - self._day.start_s) / 3600 - self._hours[0]) / (len(self._hours) - 1)
        return LEFT + (RIGHT - LEFT) * min(max(share, 0), 1)

    def _y(self, ml: float | None) -> float:
        return BOTTOM - (BOTTOM - TOP) * min((ml or 0) / self._top_ml, 1)

    def _points(self, points: list[tuple[float, float | None]]) -> str:
        return " ".join(f"{self._x(time_s):.1f},{self._y(ml):.1f}" for time_s, ml in points)

    def _draw_axes(self, svg: Element) -> None:
        add(svg, "text.end", "mL", x=LEFT - 8, y=TOP - 14)
        for ml in range(0, self._top_ml + 1, self._step_ml):
            add(svg, "line.rule", x1=LEFT, x2=RIGHT, y1=self._y(ml), y2=self._y(ml))
            add(svg, "text.end", str(ml), x=LEFT - 8, y=self._y(ml) + 4)
        for hour in self._hours[:: math.ceil(len(self._hours) / 14)]:
            x = self._x(time_s := self._day.start_s + 3600 * hour)
            add(svg, "line.rule", x1=x, x2=x, y1=TOP, y2=BOTTOM + 4)
            add(svg, "text.hour", f"{self._diary.local(time_s):%H:%M}", x=x, y=BOTTOM + 18)

    def _draw_volumes(self, svg: Element) -> None:
        hatch = add(svg, "pattern", id="hatch", width=5, height=5, patternUnits="userSpaceOnUse")
        add(hatch, "path.hatch", d="M0 5L5 0")
        for since_s, read, minutes in self._day.stretches():
            if read:
                readings = [reading for reading in minutes if reading]
                lows = [(each.time_s, each.low_ml) for each in reversed(readings)]
                add(
                    svg, "polygon.band", points=self._points([(r.time_s, r.high_ml) for r in readings] + lows)
                )
                add(svg, "polyline.volume", points=self._points([(r.time_s, r.volume_ml) for r in readings]))
            else:
                left, right = self._x(since_s), self._x(since_s + STEP_S * len(minutes))
                add(svg, "rect", x=left, y=TOP, width=right - left, height=BOTTOM - TOP, fill="url(#hatch)")

    def _draw_limit(self, svg: Element) -> None:
        corners: list[tuple[float, float | None]] = []
        for (since_s, ml), (until_s, _) in pairwise([*self._diary.full_limits(), (math.inf, 0)]):
            if since_s <= self._day.until_s and until_s > self._day.since_s:
                corners += [(since_s, ml), (min(until_s, self._day.until_s), ml)]
        add(svg, "polyline.limit", points=self._points(corners))

    def _draw_lines(self, svg: Element) -> None:
        for line in self._day.lines:
            if line.kind in SYMBOLS:
                height = {"void": TOP - 4, "drink": TOP - 18, "leak": TOP - 18}
                y = height.get(line.kind, self._y(line.measured_ml) + 4)
                add(svg, "text.mark", SYMBOLS[line.kind], x=self._x(line.time_s), y=y)
