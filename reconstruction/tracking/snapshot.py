"""A tracker's wear as bytes: an .npz of arrays, one of which is JSON.

It holds what was measured and entered. The network's states are worked out again from those, so that a wear
outlives an upgrade of the model. Only the oldest state, which stands for what went before, is stored.
"""

import io
import zipfile
import zlib
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from reconstruction.tracking.cutting import Moment
from reconstruction.tracking.marks import Placing
from reconstruction.tracking.memory import Entry, Memory
from reconstruction.tracking.network import BladderNetwork
from reconstruction.tracking.values import Mark, Void

FORMAT_VERSION = 1


class Wear(NamedTuple):
    entries: list[Entry]
    marks: dict[str, Mark]
    placings: dict[str, Placing]
    published: dict[float, Void]


class _Header(BaseModel, ser_json_inf_nan="constants"):
    format_version: int = FORMAT_VERSION
    network: int
    moments: list[tuple[float, float, tuple[float, float] | None]]
    """Time, noise and jump."""
    notes: list[tuple[bool, float, float]]
    """Whether each is a void, its known volume and its measured void."""
    oldest_filling_s: float
    marks: list[Mark]
    placings: dict[str, Placing]
    published: list[Void]


def pack(network: BladderNetwork, wear: Wear) -> bytes:
    entries = wear.entries
    header = _Header(
        network=_fingerprint(network),
        moments=[(each.moment.time_s, each.moment.noise, each.moment.jump_s) for each in entries],
        notes=[(each.is_void, each.known_ml, each.voided_ml) for each in entries],
        oldest_filling_s=entries[0].filling_s if entries else 0,
        marks=list(wear.marks.values()),
        placings=wear.placings,
        published=list(wear.published.values()),
    )
    file = io.BytesIO()
    np.savez(
        file,
        header=np.frombuffer(header.model_dump_json().encode(), np.uint8),
        frames=np.array([each.moment.frame for each in entries]),
        oldest_state=np.array([each.state for each in entries[:1]]),
        oldest_filling=np.array([each.filling for each in entries[:1]]),
    )
    return file.getvalue()


def unpack(network: BladderNetwork, stored: bytes) -> Wear:
    try:
        with np.load(io.BytesIO(stored)) as file:
            arrays = dict(file)
        header = _Header.model_validate_json(arrays["header"].tobytes())
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise ValueError("the stored tracker is damaged") from error
    if header.format_version > FORMAT_VERSION:
        raise ValueError(f"the stored tracker has format {header.format_version}, which needs a newer Vesica")

    memory = Memory(network)
    if header.moments:
        if arrays["frames"].shape[1] != network.floats["basis"].shape[1]:
            raise ValueError("the stored tracker was made with another pattern of injections")
        rows = zip(arrays["frames"], header.moments, strict=True)
        moments = [Moment(time_s, frame, noise, jump_s) for frame, (time_s, noise, jump_s) in rows]
        blank = memory.preview(moments[0])
        memory.entries = [
            replace(blank, moment=moment, is_void=is_void, known_ml=known_ml, voided_ml=voided_ml)
            for moment, (is_void, known_ml, voided_ml) in zip(moments, header.notes, strict=True)
        ]
        memory.rethink(0, 1)
        if header.network == _fingerprint(network):
            state, filling = arrays["oldest_state"][0], arrays["oldest_filling"][0]
            memory.entries[0] = replace(
                memory.entries[0], state=state, filling=filling, filling_s=header.oldest_filling_s
            )
        memory.rethink(1)
    marks = {mark.id: mark for mark in header.marks}
    return Wear(memory.entries, marks, header.placings, {void.start_s: void for void in header.published})


def _fingerprint(network: BladderNetwork) -> int:
    return zlib.crc32(network.floats["memory.bias"].tobytes())
