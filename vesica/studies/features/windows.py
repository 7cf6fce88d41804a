"""Recordings cut into windows of time, as a table with a row of features for each."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import numpy as np

from acquisition.frame import Frame
from reconstruction.scenes.pelvis import Pelvis
from vesica.studies.cohort import Cohort, Wearer
from vesica.studies.features.measurements import Belt, Floats, texture
from vesica.studies.spreadsheets import PERSON_COLUMNS, open_table

LEAST_FRAMES = 3
MAPS_PER_WINDOW = 4


@dataclass(frozen=True, eq=False)
class Span:
    """A stretch of one wear, and the labels that its windows get."""

    wearer: Wearer
    start_s: float
    end_s: float
    labels: dict[str, str] = field(default_factory=dict)


@dataclass
class _Window:
    span: Span
    start_s: float
    end_s: float
    frames: list[Frame] = field(default_factory=list)
    maps: list[Floats] = field(default_factory=list)
    next_map_s: float = -math.inf


def read_spans(cohort: Cohort, path: Path | None) -> list[Span]:
    """The rows of a table of labels or, without one, every wear whole."""
    if path is None:
        return [Span(wearer, wearer.start_s, wearer.end_s) for wearer in cohort]
    table, rows = open_table(path)
    start_at, end_at = (
        table.time_column(*(word + suffix for word in words for suffix in ("", "time")))
        for words in (("start", "from", "begin"), ("end", "to", "stop", "until"))
    )
    taken = {
        start_at,
        end_at,
        table.column("recording", "file"),
        table.column(*PERSON_COLUMNS),
        table.column("date"),
    }
    copied = [column for column in range(table.width) if column not in taken and table.header[column]]
    spans: dict[Wearer, list[tuple[Span, int]]] = {wearer: [] for wearer in cohort}
    for row, wearer in cohort.rows_of(table, rows, start_at, end_at):
        start_s = (
            wearer.start_s if start_at is None else max(wearer.time_s(table, row, start_at), wearer.start_s)
        )
        end_s = wearer.end_s if end_at is None else min(wearer.time_s(table, row, end_at), wearer.end_s)
        if end_s <= start_s:
            raise table.error(row, end_at or 0, "is not after the row's start; correct it")
        labels = {table.header[column]: row.cells[column] for column in copied}
        spans[wearer].append((Span(wearer, start_s, end_s, labels), row.line))
    for own in spans.values():
        own.sort(key=lambda each: each[0].start_s)
        for (first, line), (second, other) in pairwise(own):
            if second.start_s < first.end_s:
                raise ValueError(
                    f"{path}: lines {line} and {other} overlap in time; give each its own start and end"
                )
    return [span for own in spans.values() for span, _ in own]


def feature_rows(cohort: Cohort, spans: list[Span], window_s: float) -> list[dict[str, object]]:
    scene = cohort.model.scene
    assert isinstance(scene.domain, Pelvis)
    belt, rows, filled = Belt(scene.domain.electrodes_mm, scene.injections), [], set()
    for path in cohort.wearers:
        for window, reference in _windows(cohort, [s for s in spans if s.wearer.path == path], window_s):
            time_s = np.array([frame.time_s for frame in window.frames])
            if len(time_s) < LEAST_FRAMES or np.ptp(time_s) * len(time_s) / (len(time_s) - 1) < window_s / 2:
                continue
            frames_ohm = np.array([frame.transfer_ohm for frame in window.frames], dtype=float)
            features = {
                **belt.features(time_s, frames_ohm, reference.transfer_ohm.astype(float)),
                **texture(cohort.model.grid, np.mean(window.maps, axis=0) if window.maps else None),
            }
            wearer = window.span.wearer
            row: dict[str, object] = {
                "person": wearer.person,
                "recording": wearer.recording,
                "start_s": round(window.start_s, 3),
                "end_s": round(window.end_s, 3),
                "simulated": "yes" if wearer.simulated else "no",
            }
            if clash := window.span.labels.keys() & (row.keys() | features.keys()):
                raise ValueError(
                    f"the labels have a column named {min(clash)}, as the features do; rename it"
                )
            rounded = {
                name: None if value is None else float(f"{value:.6g}") for name, value in features.items()
            }
            rows.append(row | window.span.labels | rounded)
            filled.add(window.span)
    if not rows:
        raise ValueError(
            f"no window of {window_s:g} s is half covered by {LEAST_FRAMES} frames or more; "
            "change --window, or check that the labels' times are on the recordings' clock"
        )
    if len(filled) < len(spans):
        cohort.notes.append(
            f"{len(spans) - len(filled)} wears or labelled spans have too few frames for a window."
        )
    return rows


def _windows(cohort: Cohort, spans: list[Span], window_s: float) -> Iterator[tuple[_Window, Frame]]:
    """Stream one file's windows, each with its wear's first frame that gave a reading, or else its first."""
    if not spans:
        return
    waiting, wearers = spans[::-1], cohort.wearers[spans[0].wearer.path][::-1]
    first: dict[Wearer, Frame] = {}
    trusted: dict[Wearer, Frame] = {}
    window, origin_s = None, math.inf
    for frame, reading, monitor in cohort.replay(spans[0].wearer.path):
        time_s, origin_s = frame.time_s, min(origin_s, frame.time_s)
        if window and time_s >= window.end_s:
            yield window, trusted.get(window.span.wearer, first[window.span.wearer])
            window = None
        while waiting and time_s >= waiting[-1].end_s:
            waiting.pop()
        if not waiting:
            break
        while time_s >= wearers[-1].end_s:
            wearers.pop()
        if time_s >= wearers[-1].start_s:
            first.setdefault(wearers[-1], frame)
            if reading.reason is None:
                trusted.setdefault(wearers[-1], frame)
        if time_s < (span := waiting[-1]).start_s:
            continue
        if window is None:
            since_s = origin_s if span.start_s == -math.inf else span.start_s
            start_s = since_s + (time_s - since_s + 1e-6) // window_s * window_s
            window = _Window(span, start_s, min(start_s + window_s, span.end_s))
        window.frames.append(frame)
        if time_s >= window.next_map_s and (probability := monitor.probability()) is not None:
            window.maps.append(probability.astype(float))
            window.next_map_s = time_s + window_s / MAPS_PER_WINDOW
    if window:
        yield window, trusted.get(window.span.wearer, first[window.span.wearer])
