"""Frames as Sciospec's software saves them: a folder with one `.eit` text file for each."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from acquisition.files.content import FileError, FrameFile, in_blocks
from acquisition.frame import Frame

PREFERRED_FREQUENCY_HZ = 100e3
MAX_FILE_BYTES = 2**26

_BLOCK_FRAMES = 32  # few, because opening a folder reads its first block to vet it
_RANGES_V = {1: 1.0, 2: 5.0, 3: 10.0}
_FULLY_CLIPPED_V = 4 / np.pi  # the fundamental of a sine cut off at 1 V
_START = re.compile(rb"(\xef\xbb\xbf)?\s*\d\d?\s*[\r\n](.*[\r\n]+){1,2}\d{4}\.\d\d\.\d\d\.? ")


@dataclass(frozen=True, eq=False)
class _Reading:
    frame: Frame
    injections: NDArray[np.int64]
    frequency_hz: float
    rate_hz: float


def is_eit(head: bytes) -> bool:
    return _START.match(head) is not None


def read_eit(path: Path, frequency_hz: float | None = None) -> FrameFile:
    """Open a folder, or one of its files. Of a sweep, take the frequency nearest to the one given."""
    numbered = _frame_files(path) if path.is_dir() else [(0, path)]
    first_number, first_path = numbered[0]
    first = _read(first_path, frequency_hz)
    if frequency_hz and not np.isclose(first.frequency_hz, frequency_hz, rtol=0.05):
        raise FileError(
            f"{path} was not measured at that frequency; the nearest is {first.frequency_hz:g} Hz"
        )

    def frames() -> Iterator[Frame]:
        previous_s, previous_number = -np.inf, first_number - 1
        for number, file in numbered:
            reading = _read(file, frequency_hz)
            frame = reading.frame
            same_shape = frame.voltages.shape == first.frame.voltages.shape
            if not same_shape or (reading.injections != first.injections).any():
                raise FileError(f"{file} and {first_path.name} differ in their pairs; one may be cut short")
            if reading.frequency_hz != first.frequency_hz:
                raise FileError(f"{file} and {first_path.name} differ in frequency; give each its own folder")
            # Stamps can lack their fraction, and are local time, which repeats an hour each autumn.
            by_rate_s = previous_s + (number - previous_number) / reading.rate_hz
            is_coarse = frame.time_s % 1 == 0 and 0 <= by_rate_s - frame.time_s < 1
            time_s = by_rate_s if is_coarse or frame.time_s <= previous_s else frame.time_s
            previous_s, previous_number = time_s, number
            yield Frame(time_s, frame.voltages, frame.current_a, frame.clipped)

    return FrameFile(
        name=path.resolve().name if path.is_dir() else path.stem,
        injections=first.injections.copy(),
        electrodes=first.frame.voltages.shape[1],
        count=len(numbered),
        blocks=lambda: in_blocks(frames(), _BLOCK_FRAMES),
        frequency_hz=first.frequency_hz,
    )


def _frame_files(folder: Path) -> list[tuple[int, Path]]:
    def within(pattern: str) -> list[Path]:
        return [file for file in folder.glob(pattern) if not file.name.startswith(".")]

    files = within("*.[eE][iI][tT]") or within("*/*.[eE][iI][tT]")
    if not files:
        raise FileError(
            f"{folder} holds no Sciospec .eit files; name a folder that does, or a file of frames"
        )
    numbered, recordings = {}, set()
    for file in files:
        digits = re.search(r"\d*$", file.stem)
        assert digits
        recordings.add((file.parent, file.stem[: digits.start()].lower()))
        numbered[int(digits[0] or 0)] = file
    if len(recordings) > 1 or len(numbered) < len(files):
        raise FileError(f"{folder} holds the .eit files of several recordings; give each its own folder")
    return sorted(numbered.items())


def _read(path: Path, frequency_hz: float | None) -> _Reading:
    content = path.read_bytes() if path.stat().st_size <= MAX_FILE_BYTES else b""
    if not is_eit(content[:512]):
        raise FileError(
            f"{path} is cut short, over 64 MB, or not Sciospec's text format (Dräger's .eit is not supported)"
        )
    try:
        return _parse(content.decode("utf-8-sig", errors="replace"), frequency_hz or PREFERRED_FREQUENCY_HZ)
    except FileError as error:
        raise FileError(f"{path} {error}") from None
    except (ValueError, IndexError, OverflowError) as error:
        raise FileError(f"{path} is cut short or damaged ({error}); copy it again, or remove it") from error


def _parse(text: str, frequency_hz: float) -> _Reading:
    if not text.rstrip(" \t").endswith(("\n", "\r")):
        raise ValueError("its last line does not end")
    lines = text.lstrip().splitlines()
    length = int(lines[0])
    # Both later kinds call themselves version 2, so only the length tells them apart.
    header = lines[2 if length > 9 else 1 : length]
    low_hz, high_hz, is_log, rows, current_a, rate_hz = map(_number, header[2:8])
    if len(header) > 11 and _number(header[11]) != 1:
        raise FileError("holds differential readings; record in single-ended mode")
    body = [line for line in lines[length:] if line.strip()]
    stride = int(rows) + 1
    if not (0 < rows <= len(body) and low_hz > 0 and high_hz > 0 and rate_hz > 0) or len(body) % stride:
        raise ValueError("its header does not fit its rows")
    row, row_hz = _nearest_row(low_hz, high_hz, bool(is_log), int(rows), frequency_hz)
    injections, columns = _layout(tuple(header[14:]), tuple(body[::stride]))
    parts = np.loadtxt([line.replace(",", ".") for line in body[1 + row :: stride]], comments=None, ndmin=2)
    channels = parts.view(np.complex128)[:, columns]
    clipped = _clipped(
        np.abs(channels), _RANGES_V.get(int(_number(header[10]))) if len(header) > 10 else None
    )
    stamp = [int(field) for field in re.findall(r"\d+", header[1])]
    time_s = datetime(*stamp[:6]).timestamp() + sum(stamp[6:7]) / 1000  # type: ignore[arg-type]
    currents = np.full(len(injections), current_a, np.float32)
    with np.errstate(over="ignore"):  # what overflows is refused as not finite
        frame = Frame(time_s, channels.real.astype(np.float32), currents, clipped if clipped.any() else None)
    return _Reading(frame, injections, row_hz, rate_hz)


def _number(text: str) -> float:
    if not abs(number := float(text.replace(",", "."))) < 1e12:
        raise ValueError(f"its header holds {number}")
    return number


@lru_cache(maxsize=1)  # a folder's files all say the same
def _nearest_row(
    low_hz: float, high_hz: float, is_log: bool, rows: int, wanted_hz: float
) -> tuple[int, float]:
    frequencies = (np.geomspace if is_log else np.linspace)(low_hz, high_hz, rows)
    row = int(np.abs(np.log(frequencies / wanted_hz)).argmin())
    return row, float(frequencies[row])


@lru_cache(maxsize=1)
def _layout(header: tuple[str, ...], pairs: tuple[str, ...]) -> tuple[NDArray[np.int64], list[int]]:
    """The injections, and where the electrodes lie among the columns, which also hold unwired channels."""
    injections = np.array([line.split() for line in pairs], np.int64).reshape(len(pairs), 2) - 1
    lists = dict(line.partition(":")[::2] for line in header if line.startswith("MeasurementChannels"))
    channels = {name: [int(n) for n in re.findall(r"\d+", numbers)] for name, numbers in lists.items()}
    whole_groups = range(1, min(injections.max(), 255) // 16 * 16 + 17)
    in_use = sorted(channels.get("MeasurementChannels") or whole_groups)
    if in_use != list(range(1, len(in_use) + 1)):
        raise FileError("skips some channels; attach the electrodes to consecutive channels from 1")
    stored = channels.get("MeasurementChannelsIndependentFromInjectionPattern") or in_use
    return injections, [stored.index(channel) for channel in in_use]


def _clipped(magnitudes: NDArray[np.float64], range_v: float | None) -> NDArray[np.bool_]:
    """The instrument clips silently. The short header omits the range, but a stuck 1.27 V gives it away."""
    if range_v is None:
        stuck = np.abs(magnitudes.max(axis=1) - _FULLY_CLIPPED_V) < 0.01
        range_v = 1.0 if stuck.mean() >= 0.5 else np.inf
    return magnitudes >= range_v
