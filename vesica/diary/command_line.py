"""What `vesica report` and `vesica export` share: choosing a wear, and saving a file."""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from vesica.diary.diary import Diary
    from vesica.history import History


def add_wear_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recording", type=Path, metavar="RECORDING", help="a bed's .vesica file")
    parser.add_argument("--list", action="store_true", help="only list the recording's wears")
    parser.add_argument("--wear", metavar="ID", help="a wear's id, or its start; default: the latest wear")
    parser.add_argument("--timezone", metavar="ZONE", help="such as Europe/London; default: this computer's")


def list_wears(history: "History", zone: str | None) -> None:
    from vesica.diary.diary import Diary

    for wear in history.wears():
        print(_describe(Diary(history, wear.id, zone)))


def announce(diary: "Diary", out: Path) -> None:
    print(f"wrote {out}: wear {_describe(diary)}")
    if others := len(diary.history.wears()) - 1:
        print(f"other wears in this recording: {others}; see --list and --wear", file=sys.stderr)


def _describe(diary: "Diary") -> str:
    since, until = (f"{diary.local(time_s):%Y-%m-%d %H:%M}" for time_s in (diary.since_s, diary.until_s))
    person = "".join(filter(str.isprintable, diary.wear.person or "not named"))
    return f"{diary.wear.id}  {since} to {until}  {person}{'  (simulated)' * diary.simulated}"


def check_out(out: Path) -> None:
    """A slip must not cost a recording, be it this bed's or another's."""
    if not out.parent.is_dir():
        raise FileNotFoundError(f"there is no folder {out.parent} to write {out.name} in; create it")
    if out.exists() and not out.is_file():
        raise ValueError(f"{out} is not a plain file; give --out a file's name")
    if out.suffix.lower().startswith(".vesica") or (out.exists() and _is_database(out)):
        raise ValueError(f"{out} would replace a recording; choose another --out")


def _is_database(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(15) == b"SQLite format 3"


@contextmanager
def saving(out: Path) -> Iterator[TextIO]:
    """The file is the owner's alone, and replaces what was there only once it is whole."""
    check_out(out)
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=".vesica-") as folder:
        draft = Path(folder) / "draft"
        draft.touch(0o600)
        with draft.open("w", encoding="utf-8", newline="") as file:
            yield file
        draft.replace(out)
