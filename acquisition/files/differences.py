"""Neighbour differences, as pyEIT and EIDORS hold them, turned into electrode potentials.

Programs differ in the order and sign of these readings, and some instruments keep no sign at all. A
simulation of the scene settles which is meant, and stands in for the driven electrodes if they are not read.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from acquisition.files import vetting
from acquisition.files.content import Block, FileError, FrameFile
from acquisition.files.npz import read_npz
from acquisition.files.opening import corrected, format_of
from acquisition.files.spreadsheet import read_sheet
from acquisition.quality import Pairs

Floats = NDArray[np.float64]

_LEAST_LIKENESS = 0.6
_MOST_SCALE_ERROR = 30  # water and tissue differ from a scene's by less; a wrong unit is 1,000 off
_NOISE_SHARE = 1e-3


@dataclass(frozen=True)
class Expected:
    """A scene's frame by the forward model."""

    injections: Pairs
    ohm: Floats
    sensitivity: Floats | None = None
    """The frame's change with each cell's conductivity: (injection, electrode, cell)."""


def open_differences(
    path: Path, injections: Pairs, volts_per_unit: float, current_a: float | None, unsigned: bool
) -> FrameFile | None:
    """A file's differences, as if they were voltages; or None if it holds something else."""
    pairs = len(injections)
    match format_of(path):
        case "npz":
            file = read_npz(path, unnamed_injections=injections)
        case "csv" if (sheet := read_sheet(path)).readings in (pairs * (pairs - 3), pairs * pairs):
            file = sheet.as_file(path.stem, injections)
        case _:
            return None
    file = corrected(file, str(path), volts_per_unit, current_a)
    first = next(iter(file)).transfer_ohm
    is_whole_ring = file.electrodes == pairs and (
        unsigned or _is_padded(first) or vetting.are_differences(first, injections)
    )
    if not is_whole_ring and file.electrodes != pairs - 3:
        return None
    vetting.check_pairs(replace(file, electrodes=pairs), str(path), injections)
    return file


def as_potentials(file: FrameFile, what: str, expected: Expected, unsigned: bool) -> FrameFile:
    count, electrodes = expected.ohm.shape
    if electrodes != count or (expected.injections != vetting.neighbour_pairs(count)).any():
        raise FileError(
            f"{what} holds neighbour differences, which need a scene with the pairs 0-1, 1-2, ..."
        )
    steps = np.roll(expected.ohm, -1, axis=1) - expected.ohm
    first = next(iter(file)).transfer_ohm.astype(np.float64)
    is_read = ~np.isin((np.arange(count) - np.arange(count)[:, None]) % count, (count - 1, 0, 1))
    is_read |= file.electrodes == count and not _is_padded(first)
    order = max(
        _orders(is_read, file.electrodes), key=lambda order: _likeness(first.ravel()[order], steps[is_read])
    )
    first = first.ravel()[order]
    if _likeness(first, steps[is_read]) < _LEAST_LIKENESS:
        raise FileError(f"{what} does not resemble the scene; check its injection pattern and electrodes")
    signs = _signs(first, steps[is_read], unsigned, what)
    scale = float(np.median(np.abs(first / steps[is_read])))
    if not 1 / _MOST_SCALE_ERROR < scale < _MOST_SCALE_ERROR:
        raise FileError(
            f"{what} seems to be in the wrong unit: it is {scale:.3g} times the scene's; give --unit and "
            "--current-ma, or a scene with the right conductivity"
        )
    to_driven = _regression(expected.sensitivity, is_read)

    def blocks() -> Iterator[Block]:
        for block in file.blocks():
            stored = block.transfer_ohm.reshape(len(block), -1)[:, order]
            read = signs * (np.abs(stored) if unsigned else stored)
            full = np.repeat(scale * steps[None], len(block), axis=0)
            full[:, ~is_read] += (read - scale * steps[is_read]) @ to_driven
            full[:, is_read] = read
            full[:, np.arange(count), np.arange(count)] -= full.sum(axis=2)  # round the ring they add to 0
            ohm = np.cumsum(full, axis=2) - full
            volts = (ohm - ohm.mean(axis=2, keepdims=True)) * block.current_a[..., None]
            yield Block(block.time_s, volts.astype(np.float32), block.current_a)

    return replace(file, electrodes=count, blocks=blocks)


def _is_padded(frame: NDArray[np.floating]) -> bool:
    """Some programs keep a place, holding 0, for each reading that touches a driven electrode."""
    return bool(((frame == 0).sum(axis=1) == 3).all())


def _orders(is_read: NDArray[np.bool_], width: int) -> Iterator[NDArray[np.intp]]:
    """Where each reading may lie in a row: an injection's start at electrode 0, or at its source."""
    injection, first = np.nonzero(is_read)
    count = len(is_read)
    after_source = (first - injection) % count
    yield injection * count + first if width == count else np.arange(len(first))
    yield injection * width + after_source - (0 if width == count else 2)


def _likeness(readings: Floats, expected: Floats) -> float:
    sizes = np.sqrt(np.abs([readings, expected]))
    return float(np.corrcoef(sizes)[0, 1]) if np.ptp(sizes[0]) else 0.0


def _signs(first: Floats, expected: Floats, unsigned: bool, what: str) -> Floats:
    if unsigned:
        return np.asarray(np.sign(expected))
    agreement = np.average(np.sign(first * expected), weights=np.sqrt(np.abs(expected)))
    if abs(agreement) > 0.8:
        return np.full(len(first), np.sign(agreement))
    if (first >= 0).all():
        raise FileError(f"{what} holds unsigned readings; add --unsigned to take their signs from the scene")
    raise FileError(f"{what} has other signs than the scene; check its injection pattern and electrodes")


def _regression(sensitivity: Floats | None, is_read: NDArray[np.bool_]) -> Floats:
    """The likeliest change in the readings that are missing, given the change in the others."""
    if sensitivity is None:
        return np.zeros((is_read.sum(), (~is_read).sum()))
    steps = np.roll(sensitivity, -1, axis=1) - sensitivity
    read, missing = steps[is_read], steps[~is_read]
    covariance = read @ read.T
    noise = _NOISE_SHARE * covariance.diagonal().mean() * np.eye(len(read))
    return np.asarray(np.linalg.solve(covariance + noise, read @ missing.T), np.float64)
