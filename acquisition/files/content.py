"""What every file of frames holds, whatever its format."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from acquisition.frame import Frame, transfer_ohm

BLOCK_FRAMES = 1024

MarkKind = Literal["volume", "voided", "check"]
"""`volume`: the bladder held this much then. `voided`: the last void did. `check`: a volume that was
measured another way, to be compared with the reading and never learned from."""


class FileError(ValueError):
    """A file that cannot be read as frames. Its message names the file."""


@dataclass(frozen=True, slots=True)
class FileMark:
    """What staff entered."""

    time_s: float
    kind: MarkKind
    ml: float


@dataclass(frozen=True, slots=True, eq=False)
class Block:
    """Consecutive frames, stacked along a new first axis."""

    time_s: NDArray[np.float64]
    voltages: NDArray[np.float32]
    current_a: NDArray[np.float32]
    clipped: NDArray[np.bool_] | None = None

    @classmethod
    def of(cls, frames: Sequence[Frame]) -> Self:
        clipped = None
        if any(frame.clipped is not None for frame in frames):
            none = np.zeros(frames[0].voltages.shape, bool)
            clipped = np.array([none if frame.clipped is None else frame.clipped for frame in frames])
        return cls(
            np.array([frame.time_s for frame in frames], np.float64),
            np.array([frame.voltages for frame in frames], np.float32),
            np.array([frame.current_a for frame in frames], np.float32),
            clipped,
        )

    @property
    def transfer_ohm(self) -> NDArray[np.float32]:
        return transfer_ohm(self.voltages, self.current_a)

    def __len__(self) -> int:
        return len(self.time_s)

    def __iter__(self) -> Iterator[Frame]:
        for k, time_s in enumerate(self.time_s.tolist()):
            clipped = self.clipped[k] if self.clipped is not None and self.clipped[k].any() else None
            yield Frame(time_s, self.voltages[k], self.current_a[k], clipped)


def in_blocks(frames: Iterable[Frame], size: int = BLOCK_FRAMES) -> Iterator[Block]:
    frames = iter(frames)
    while batch := list(islice(frames, size)):
        yield Block.of(batch)


@dataclass(frozen=True, eq=False, kw_only=True)
class FrameFile:
    """A file's description, and a way to stream its frames as often as needed. It holds nothing open."""

    name: str
    injections: NDArray[np.int64]
    """Source and sink electrode of each injection, from 0."""
    electrodes: int
    count: int
    blocks: Callable[[], Iterator[Block]]
    frequency_hz: float | None = None
    simulated: bool = False
    marks: tuple[FileMark, ...] = ()

    def __iter__(self) -> Iterator[Frame]:
        for block in self.blocks():
            yield from block
