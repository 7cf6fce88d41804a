"""Tell a file's format from its content, and open it."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from acquisition.files import vetting
from acquisition.files.content import Block, FileError, FrameFile
from acquisition.files.npz import read_npz
from acquisition.files.sciospec import is_eit, read_eit
from acquisition.files.spreadsheet import Sheet, read_sheet
from acquisition.quality import Pairs

Format = Literal["recording", "npz", "eit", "csv"]

_OTHER_FORMATS = {
    b"MATLAB": "a MATLAB file",
    b"\x89HDF": "an HDF5 file",
    b"\x93NUMPY": "a single NumPy array",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"\x1f\x8b": "a gzip archive",
    b"\xff\xfe": "UTF-16 text",
    b"\xfe\xff": "UTF-16 text",
    b"Setup type:": "Sciospec's set-up, which holds no frames",
}
_OTHER_VENDORS = {".eit": "Dräger or Sentec", ".bin": "Dräger", ".get": "Viasys", ".zri": "Sentec"}


def format_of(path: Path) -> Format:
    if path.is_dir():
        return "eit"
    if not path.exists():
        raise FileNotFoundError(f"there is no file {path}; check its name")
    with path.open("rb") as file:
        head = file.read(4096)
    if head.startswith(b"SQLite format 3\0"):
        return "recording"
    if head.startswith((b"PK\3\4", b"PK\5\6")):
        return "npz"
    if is_eit(head):
        return "eit"
    other = next((name for magic, name in _OTHER_FORMATS.items() if head.startswith(magic)), None)
    if not head:
        other = "empty"
    elif other is None and b"\0" in head:
        vendor = _OTHER_VENDORS.get(path.suffix.lower())
        other = f"in another vendor's format, perhaps {vendor}'s" if vendor else "in an unknown binary format"
    if other:
        raise FileError(f"{path} is {other}; give a recording, an .npz, a UTF-8 CSV or a Sciospec folder")
    return "csv"


def open_frames(
    path: Path | str,
    injections: ArrayLike | None = None,
    *,
    volts_per_unit: float = 1.0,
    current_a: float | None = None,
    frequency_hz: float | None = None,
) -> FrameFile:
    """Open any file of frames. With `injections`, refuse one that has another pattern.

    `volts_per_unit` and `current_a` correct what the file says. `frequency_hz` picks from a sweep.
    """
    path = Path(path)
    wanted = None if injections is None else np.asarray(injections, np.int64)
    match format_of(path):
        case "recording":
            from acquisition.recording import read_frames  # it builds on this package

            recording = read_frames(path)
            vetting.check_pairs(recording, str(path), wanted)
            return recording
        case "npz":
            file = read_npz(path)
        case "eit":
            file = read_eit(path, frequency_hz)
        case "csv":
            file = _from_sheet(path, read_sheet(path), wanted)
    vetting.check_pairs(file, str(path), wanted)
    file = corrected(file, str(path), volts_per_unit, current_a)
    vetting.check_physics(file, str(path))
    return file


def corrected(file: FrameFile, what: str, volts_per_unit: float, current_a: float | None) -> FrameFile:
    """The file in volts and amperes, with each frame checked as it is read."""
    if not file.count:
        raise FileError(f"{what} holds no frames")

    def blocks() -> Iterator[Block]:
        for block in file.blocks():
            if volts_per_unit != 1:
                block = replace(block, voltages=block.voltages * np.float32(volts_per_unit))
            yield replace(block, current_a=np.full_like(block.current_a, current_a)) if current_a else block

    return replace(file, blocks=lambda: vetting.checked_blocks(blocks(), what))


def _from_sheet(path: Path, sheet: Sheet, wanted: Pairs | None) -> FrameFile:
    pairs = 16 if wanted is None else len(wanted)
    electrodes = 16 if wanted is None else int(wanted.max()) + 1
    if sheet.readings == pairs * (electrodes - 3):
        raise FileError(f"{path} {vetting.DIFFERENCES}")
    if sheet.readings + 1 in (pairs * electrodes, pairs * (electrodes - 3)):
        raise FileError(f"{path} lacks its time column, or one reading; put the seconds in a first column")
    if sheet.readings != pairs * electrodes:
        raise FileError(
            f"{path} has {sheet.readings} columns of readings beside its time; a CSV of frames needs a time "
            f"column and {pairs * electrodes} voltages"
        )
    shown = vetting.shown_pairs(sheet.blocks(pairs), str(path), wanted)
    return sheet.as_file(path.stem, shown)
