"""Refuse readings that would give a plausible map of the wrong thing."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from acquisition.files.content import Block, FileError, FrameFile
from acquisition.quality import Pairs, across_pairs, apart, driven_pairs, reciprocity_error

MAX_CURRENT_A = 0.1
_MAX_READING = 1e9  # in any unit that a file might have
_RECIPROCAL = 0.45  # measured tanks give 0.03 to 0.3; numbers in a wrong order give 1 or more
_PROBES_PER_BLOCK = 4

DIFFERENCES = "holds neighbour differences; `vesica convert` with --scene takes those of adjacent drive only"
_UNSIGNED = (
    "holds unsigned readings (magnitudes). Save them with their signs, or give the neighbour differences "
    "to `vesica convert` with --scene and --unsigned"
)
_OUT_OF_ORDER = (
    "does not hold electrode potentials in the expected order: all electrodes for the first injection, "
    "then all for the second. Reorder the readings"
)


def checked_blocks(blocks: Iterator[Block], what: str) -> Iterator[Block]:
    previous_s, before = -np.inf, 0
    for block in blocks:
        is_rising = (np.diff(block.time_s, prepend=previous_s) > 0) & np.isfinite(block.time_s)
        is_amperes = ((block.current_a >= 0) & (block.current_a <= MAX_CURRENT_A)).all(axis=1)
        for is_good, problem in (
            (
                is_rising,
                "its time is not later than the one before; sort the frames, and keep fractions of seconds",
            ),
            (
                (np.abs(block.voltages) < _MAX_READING).all(axis=(1, 2)),
                "a voltage is not a finite number of a likely size; remove the frame",
            ),
            (is_amperes, "its current is in the wrong unit; give amperes, such as 0.001"),
        ):
            if not is_good.all():
                raise FileError(f"{what}, frame {before + is_good.argmin() + 1}: {problem}")
        previous_s, before = block.time_s[-1], before + len(block)
        yield block


def describe(injections: Pairs) -> str:
    first = ", ".join(f"{source}-{sink}" for source, sink in injections[:3].tolist())
    return f"{len(injections)} pairs: {first}, ..."


def check_pairs(file: FrameFile, what: str, wanted: Pairs | None) -> None:
    pairs = file.injections
    if (
        not len(pairs)
        or pairs.min() < 0
        or pairs.max() >= file.electrodes
        or (pairs[:, 0] == pairs[:, 1]).any()
    ):
        raise FileError(f"{what}: each injection needs two electrodes, numbered 0 to {file.electrodes - 1}")
    if wanted is not None and not np.array_equal(pairs, wanted):
        raise FileError(
            f"{what} has another injection pattern ({describe(pairs)}) than the scene ({describe(wanted)}); "
            "use a scene or model that has the file's pairs"
        )


def shown_pairs(blocks: Iterator[Block], what: str, expected: Pairs | None) -> Pairs:
    """The pairs of a file that names none: those of its first sound frame."""
    is_unsigned, first = True, None
    for ohm in _probes(blocks):
        pairs = driven_pairs(ohm)
        if are_differences(ohm, expected):
            raise FileError(f"{what} {_UNSIGNED if ohm.min() >= 0 else DIFFERENCES}")
        if expected is not None and _agreement(pairs, expected) >= 0.5:
            return expected
        is_unsigned &= bool(ohm.min() >= 0 and ohm.any())
        if _is_reciprocal(ohm, pairs) and len(np.unique(pairs, axis=0)) == len(pairs):
            first = pairs if first is None else first
            if expected is None:
                break
    if first is not None:
        return first
    if is_unsigned:
        raise FileError(f"{what} {_UNSIGNED}")
    raise FileError(f"{what} {_OUT_OF_ORDER}")


def check_physics(file: FrameFile, what: str) -> None:
    """A belt may be off for a while, so one sound frame clears a file; and noise alone condemns none."""
    complaint, previous = None, None
    for ohm in _probes(file.blocks()):
        problem = _problem(ohm, file.injections)
        if problem is None and _is_reciprocal(ohm, file.injections):
            return
        if problem is None and previous is not None and _is_scrambled(ohm, previous, file.injections):
            problem = _OUT_OF_ORDER
        complaint, previous = complaint or problem, ohm
    if complaint:
        raise FileError(f"{what} {complaint}")


def are_differences(ohm: NDArray[np.float32], pairs: Pairs | None) -> bool:
    """Whether readings obey reciprocity only once they are summed round the ring of electrodes."""
    if pairs is None:
        pairs = neighbour_pairs(len(ohm))
    if pairs.max() >= ohm.shape[1]:
        return False
    return _is_reciprocal(np.cumsum(ohm, axis=1) - ohm, pairs) and not _is_reciprocal(ohm, pairs)


def neighbour_pairs(count: int) -> Pairs:
    return np.array([(k, (k + 1) % count) for k in range(count)])


def _probes(blocks: Iterator[Block]) -> Iterator[NDArray[np.float32]]:
    for block in blocks:
        for frame in islice(block, 0, None, max(1, len(block) // _PROBES_PER_BLOCK)):
            if np.abs(frame.voltages).max() < _MAX_READING:
                yield frame.transfer_ohm


def _agreement(pairs: Pairs, others: Pairs) -> float:
    return float((pairs == others).all(axis=1).mean()) if pairs.shape == others.shape else 0.0


def _is_reciprocal(ohm: NDArray[np.float32], pairs: Pairs) -> bool:
    return reciprocity_error(ohm, pairs) < _RECIPROCAL


def _is_scrambled(ohm: NDArray[np.float32], previous: NDArray[np.float32], pairs: Pairs) -> bool:
    """Readings that repeat from frame to frame are not noise, so they should show the driven pairs."""
    now, before = (each - each.mean(axis=1, keepdims=True) for each in (ohm, previous))
    is_steady = np.linalg.norm(now - before) < 0.5 * np.linalg.norm(now)
    return bool(is_steady and _agreement(driven_pairs(ohm), pairs) < 0.25)


def _problem(ohm: NDArray[np.float32], pairs: Pairs) -> str | None:
    if are_differences(ohm, pairs):
        return _UNSIGNED if ohm.min() >= 0 else DIFFERENCES
    shown = driven_pairs(ohm)
    if _agreement(shown, pairs) < 0.25:
        at_sink = ohm[np.arange(len(pairs)), pairs[:, 1], None]
        if ohm.min() >= 0 and ((ohm >= at_sink).sum(axis=1) <= 3).mean() >= 0.75:
            return _UNSIGNED
        if _agreement(shown[:, ::-1], pairs) >= 0.75:
            return "has the opposite sign: each source is lower than its sink. Negate the voltages"
        if _is_reciprocal(ohm, shown):
            return (
                f"shows another injection pattern ({describe(shown)}) than it names ({describe(pairs)}); "
                "correct its pairs, which count from 0, or the order of its readings"
            )
    if _is_reciprocal(ohm, pairs):
        across = np.abs(across_pairs(ohm, pairs))
        driven_ohm, tissue_ohm = np.median(across.diagonal()), np.median(across[apart(pairs)])
        if driven_ohm < 3 or (driven_ohm > 20e3 and tissue_ohm > 30):
            return (
                f"seems to be in the wrong unit: it gives {driven_ohm:.3g} Ω between driven electrodes, "
                "where a body has 10 to 10,000. Give volts and amperes, or use `vesica convert --unit`"
            )
    return None
