"""What `vesica report` and `vesica export` share: choosing a wear, and saving a file."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from vesica.diary.diary import Diary
    from vesica.history import History


def add_wear_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "recording",
        type=Path,
        metavar="RECORDING",
        help="a bed's .vesica file, or an .npz, CSV or folder of .eit files",
    )
    parser.add_argument("--list", action="store_true", help="only list the recording's wears")
    parser.add_argument("--wear", metavar="ID", help="a wear's id, or its start; default: the latest wear")
    parser.add_argument("--timezone", metavar="ZONE", help="such as Europe/London; default: this computer's")
    frames = parser.add_argument_group("for a file of frames, which the monitor is first run over")
    frames.add_argument("--start", metavar="TIME", help='of its first frame, such as "2027-01-31 22:00"')
    frames.add_argument("--model", type=Path, metavar="FILE", help="default: the belt model")


@contextmanager
def opened(args: argparse.Namespace) -> Iterator["History"]:
    from acquisition.files.opening import format_of
    from vesica.history import History

    with ExitStack() as stack:
        path = args.recording
        if format_of(path) != "recording":
            from vesica.diary.from_frames import monitored

            path = stack.enter_context(monitored(path, args.model, _start_s(args)))
        elif args.start or args.model:
            raise ValueError("a recording has its own times and readings; leave out --start and --model")
        yield stack.enter_context(History(path))


def _start_s(args: argparse.Namespace) -> float | None:
    from vesica.diary.diary import find_zone

    if args.start is None:
        return None
    try:
        start = datetime.fromisoformat(args.start.strip())
    except ValueError:
        raise ValueError(f'--start takes a time such as "2027-01-31 22:00", not {args.start!r}') from None
    return start.replace(tzinfo=start.tzinfo or find_zone(args.timezone)).timestamp()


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


def check_out(out: Path, source: Path) -> None:
    """A slip must not cost a recording, be it the one that is read or another."""
    if out.is_file() and (out.samefile(source) or _is_database(out)):
        raise ValueError(f"{out} would replace a recording; choose another --out")


def _is_database(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(15) == b"SQLite format 3"


@contextmanager
def saving(out: Path) -> Iterator[TextIO]:
    from acquisition.saving import draft_of

    with draft_of(out) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        yield file
