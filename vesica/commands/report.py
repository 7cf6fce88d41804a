"""Turn one wear of a recording into a bladder diary, with charts and totals, to print from a browser.

The daemon may go on recording meanwhile.

Example: vesica report bed-4.vesica --out diary.html
"""

import argparse
from pathlib import Path

from vesica.diary.command_line import add_wear_arguments, announce, check_out, list_wears, opened, saving


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_wear_arguments(parser)
    parser.add_argument("--out", type=Path, metavar="FILE.html", help="default: diary-WEAR.html")
    parser.add_argument(
        "--day-starts",
        type=int,
        choices=range(24),
        metavar="HOUR",
        help="0 to 23; default: the hour when the wear began",
    )


def run(args: argparse.Namespace) -> None:
    from vesica.diary.diary import Diary
    from vesica.diary.printable import printable

    if args.out and args.out.suffix.lower() not in (".html", ".htm"):
        raise ValueError("--out must end in .html; a browser prints that as PDF, and `export` writes CSV")
    with opened(args) as history:
        if args.list:
            return list_wears(history, args.timezone)
        diary = Diary(history, args.wear, args.timezone)
        out = args.out or Path(f"diary-{diary.wear.id}.html")
        check_out(out, args.recording)
        with saving(out) as file:
            file.write(printable(diary, args.day_starts))
        return announce(diary, out)
