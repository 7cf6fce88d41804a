"""Frames as NumPy's `.npz`, read and written a block at a time."""

import math
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any, get_args

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from acquisition.files.content import BLOCK_FRAMES, Block, FileError, FileMark, FrameFile, MarkKind
from acquisition.files.vetting import DIFFERENCES
from acquisition.saving import draft_of

FORMAT_VERSION = 1
MAX_BYTES_AT_ONCE = 2**28
"""The most that is unpacked in one piece. Arrays with a row per frame are streamed, and have no limit."""

_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    TokenError,
    SyntaxError,
    RuntimeError,
    OSError,
    TypeError,
)
_MARK_ARRAYS = ("mark_time_s", "mark_kind", "mark_ml")


class _Array:
    """One array of the archive, read from its start."""

    def __init__(self, archive: zipfile.ZipFile, name: str, kinds: str = "fiu") -> None:
        self._what = f"`{name}` in {archive.filename}"
        self._stream = archive.open(f"{name}.npy")
        first_version = npy.read_magic(self._stream) == (1, 0)
        read_header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
        self.shape, self._by_column, self._dtype = read_header(self._stream)
        self._unread: NDArray[Any] | None = None
        if self._dtype.hasobject or (self._dtype.kind not in kinds and all(self.shape)):
            wanted = "text" if "U" in kinds else "numbers"
            raise FileError(f"{self._what} has type {self._dtype}; save it as plain {wanted}")

    def whole(self) -> NDArray[Any]:
        return self._read(self.shape)

    def rows(self, count: int) -> NDArray[Any]:
        if not self._by_column:
            return self._read((count, *self.shape[1:]))
        # MATLAB's order scatters each frame over the whole array.
        unread = self.whole() if self._unread is None else self._unread
        self._unread = unread[count:]
        return unread[:count]

    def _read(self, shape: tuple[int, ...]) -> NDArray[Any]:
        size = math.prod(shape) * self._dtype.itemsize
        if size > MAX_BYTES_AT_ONCE:
            raise FileError(f"{self._what} is too large to unpack; save it in C order, or in several files")
        order: Any = "F" if self._by_column else "C"
        return np.frombuffer(self._stream.read(size), self._dtype).reshape(shape, order=order)


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except FileError:
        raise
    except (*_DAMAGE, ValueError) as error:
        raise FileError(f"{path} is cut short or damaged ({error}); copy or save it again") from error


def read_npz(path: Path, unnamed_injections: NDArray[np.int64] | None = None) -> FrameFile:
    """Open an archive. With `unnamed_injections` it may hold differences, and need not name its pairs."""
    with _opened(path) as archive:
        names = {name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")}
        readings = "differences" if "differences" in names and "voltages" not in names else "voltages"
        if not names:
            raise FileError(
                f"{path} is a zip archive or a workbook, not an .npz; unpack it, or save it as CSV"
            )
        count, *stored_shape = (_Array(archive, readings, "fiuc").shape if readings in names else ()) or (0,)
        if unnamed_injections is None and (readings == "differences" or stored_shape in ([208], [16, 13])):
            raise FileError(f"{path} {DIFFERENCES}")
        needed = {"time_s", readings, "current_a", "injections" if unnamed_injections is None else readings}
        if missing := sorted(needed - names):
            raise FileError(f"{path} is not a file of frames: it lacks the arrays {', '.join(missing)}")
        injections = _Array(archive, "injections").whole() if "injections" in names else unnamed_injections
        if injections is None or injections.shape[1:] != (2,) or not np.isin(injections, range(256)).all():
            raise FileError(
                f"`injections` in {path} must be pairs of electrode numbers from 0, shaped (16, 2)"
            )
        pairs = len(injections)
        is_flat = len(stored_shape) == 1 and pairs and stored_shape[0] % pairs == 0
        frame_shape = [pairs, stored_shape[0] // pairs] if is_flat else stored_shape
        if len(frame_shape) != 2 or frame_shape[0] != pairs or 0 in frame_shape:
            row = f"{pairs}, electrodes" if readings == "voltages" else pairs * (pairs - 3)
            shape = (count, *stored_shape)
            raise FileError(f"`{readings}` in {path} is shaped {shape}; it must be (frames, {row})")
        allowed: dict[str, list[tuple[int, ...]]] = {
            "time_s": [(count,)],
            "current_a": [(), (1,), (pairs,), (count, 1), (count, pairs)],
            "clipped": [(count, *frame_shape)],
        }
        for name in names & allowed.keys():
            if (shape := _Array(archive, name, "fiub").shape) not in allowed[name]:
                wanted = " or ".join(map(str, allowed[name]))
                raise FileError(
                    f"`{name}` in {path} is shaped {shape}; to fit the frames it must be {wanted}"
                )

        def scalar(name: str) -> Any:
            return _Array(archive, name, "fiub").whole().item() if name in names else None

        if (scalar("format_version") or 1) > FORMAT_VERSION:
            raise FileError(f"{path} was written by a later Vesica; upgrade to read it")
        return FrameFile(
            name=path.stem,
            injections=injections.astype(np.int64),
            electrodes=frame_shape[1],
            count=count,
            blocks=lambda: _blocks(path, readings, count, pairs, "clipped" in names),
            frequency_hz=scalar("frequency_hz"),
            simulated=bool(scalar("simulated")),
            marks=_marks(archive, names),
        )


def _marks(archive: zipfile.ZipFile, names: set[str]) -> tuple[FileMark, ...]:
    if names.isdisjoint(_MARK_ARRAYS):
        return ()
    rule = f"the marks in {archive.filename} need {', '.join(_MARK_ARRAYS)}, all of one length"
    if not names.issuperset(_MARK_ARRAYS):
        raise FileError(rule)
    times, volumes = (_Array(archive, name).whole().ravel() for name in ("mark_time_s", "mark_ml"))
    kinds = _Array(archive, "mark_kind", "US").whole().astype(str).ravel()
    if not len(times) == len(kinds) == len(volumes):
        raise FileError(rule)
    marks = [
        FileMark(float(time_s), kind.strip().lower(), float(ml))
        for time_s, kind, ml in zip(times, kinds, volumes, strict=True)
    ]
    for mark in marks:
        if mark.kind not in get_args(MarkKind) or not (math.isfinite(mark.time_s + mark.ml) and mark.ml >= 0):
            raise FileError(
                f"{archive.filename} has a mark {mark.kind!r} of {mark.ml:g} mL at {mark.time_s:g} s; "
                "a mark is `volume`, `voided` or `check`, with a time and 0 mL or more"
            )
    return tuple(sorted(marks, key=lambda mark: mark.time_s))


def _blocks(path: Path, readings: str, count: int, pairs: int, has_flags: bool) -> Iterator[Block]:
    with _opened(path) as archive:
        times, currents = _Array(archive, "time_s"), _Array(archive, "current_a")
        voltages = _Array(archive, readings, "fiuc")
        flags = _Array(archive, "clipped", "fiub") if has_flags else None
        steady_current = currents.whole() if len(currents.shape) < 2 else None
        for start in range(0, count, BLOCK_FRAMES):
            size = min(BLOCK_FRAMES, count - start)
            current = currents.rows(size) if steady_current is None else steady_current
            clipped = flags.rows(size).astype(bool) if flags else None
            with np.errstate(over="ignore"):  # what overflows is refused as not finite
                block = Block(
                    times.rows(size).astype(np.float64),
                    voltages.rows(size).real.astype(np.float32).reshape(size, pairs, -1),
                    np.broadcast_to(current, (size, pairs)).astype(np.float32),
                    clipped if clipped is not None and clipped.any() else None,
                )
            yield block


def write_npz(path: Path, file: FrameFile) -> None:
    """Write the whole file or, if anything fails, leave what was there."""
    with draft_of(Path(path)) as draft, zipfile.ZipFile(draft, "w") as archive:
        _write_frames(archive, file, draft.parent)
        for name, value in _small_arrays(file).items():
            with archive.open(f"{name}.npy", "w") as member:
                npy.write_array(member, np.asarray(value), allow_pickle=False)


def _small_arrays(file: FrameFile) -> dict[str, Any]:
    arrays = {"format_version": FORMAT_VERSION, "injections": file.injections, "simulated": file.simulated}
    if file.frequency_hz is not None:
        arrays["frequency_hz"] = file.frequency_hz
    if file.marks:
        columns = zip(*((mark.time_s, mark.kind, mark.ml) for mark in file.marks), strict=True)
        arrays.update(zip(_MARK_ARRAYS, columns, strict=True))
    return arrays


def _write_frames(archive: zipfile.ZipFile, file: FrameFile, folder: Path) -> None:
    """Store one current for the whole file, as readers expect, and scale each injection's volts to it."""

    @contextmanager
    def member(name: str, dtype: str, shape: tuple[int, ...]) -> Iterator[IO[bytes]]:
        with archive.open(f"{name}.npy", "w", force_zip64=True) as stream:
            npy.write_array_header_1_0(stream, {"descr": dtype, "fortran_order": False, "shape": shape})
            yield stream

    shape = (file.count, len(file.injections), file.electrodes)
    current_a, written, any_clipped = 0.0, 0, False
    with ExitStack() as stack:
        # A zip archive takes one member at a time, so the others wait in files.
        times, flags = (stack.enter_context(tempfile.TemporaryFile(dir=folder)) for _ in range(2))
        with member("voltages", "<f4", shape) as voltages:
            for block in file.blocks():
                current_a = current_a or float(f"{block.current_a.max():.6g}") or 1e-3
                steady = (block.current_a == np.float32(current_a)).all()
                volts = block.voltages if steady else block.transfer_ohm * np.float32(current_a)
                voltages.write(volts.astype("<f4").tobytes())
                times.write(block.time_s.astype("<f8").tobytes())
                flags.write(bytes(volts.size) if block.clipped is None else block.clipped.tobytes())
                any_clipped |= block.clipped is not None
                written += len(block)
        if written != file.count:
            raise FileError(f"{file.name} changed while it was read; try again")
        with member("current_a", "<f8", ()) as stream:
            stream.write(np.array(current_a, "<f8").tobytes())
        waiting = [("time_s", "<f8", shape[:1], times), ("clipped", "|b1", shape, flags)]
        for name, dtype, member_shape, spool in waiting[: 1 + any_clipped]:
            spool.seek(0)
            with member(name, dtype, member_shape) as stream:
                shutil.copyfileobj(spool, stream)
