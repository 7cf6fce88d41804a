"""Write one wear of a recording for other programs. The ending of --out chooses the format.

  .csv   the diary: voids and entries; with --readings, every reading instead
  .json  FHIR R4: a Bundle of Observations
  .npz   the frames, with the volumes that staff entered

Example: vesica export bed-4.vesica --out diary.csv
"""

import argparse
import json
from pathlib import Path

from vesica.diary.command_line import add_wear_arguments, announce, check_out, list_wears, opened, saving


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_wear_arguments(parser)
    parser.add_argument("--out", type=Path, metavar="FILE", help="ending in .csv, .json or .npz")
    parser.add_argument("--readings", action="store_true", help="for .csv: a row for each frame's reading")
    parser.add_argument("--patient", metavar="Patient/ID", help="for .json: whom the Observations are about")


def run(args: argparse.Namespace) -> None:
    from acquisition.files.opening import format_of
    from vesica.diary import fhir, spreadsheet
    from vesica.diary.diary import Diary

    ending = None if args.list else _ending(args)
    if ending == ".npz" and format_of(args.recording) != "recording":
        raise ValueError(f"{args.recording} holds frames and no wears; `vesica convert` makes an .npz of it")
    with opened(args) as history:
        if args.list:
            return list_wears(history, args.timezone)
        check_out(args.out, args.recording)
        if ending == ".npz" and not args.wear and not history.wears():  # a tank has frames, but no wears
            _write_frames(args.recording, args.out)
            return print(f"wrote {args.out}: all frames")
        diary = Diary(history, args.wear, args.timezone)
        if ending == ".npz":
            _write_frames(args.recording, args.out, diary.since_s, diary.until_s)
        else:
            with saving(args.out) as file:
                if ending == ".json":
                    file.write(json.dumps(fhir.bundle(diary, args.patient), ensure_ascii=False) + "\n")
                else:
                    (spreadsheet.write_readings if args.readings else spreadsheet.write_lines)(diary, file)
        return announce(diary, args.out)


def _ending(args: argparse.Namespace) -> str:
    ending: str = args.out.suffix.lower() if args.out else ""
    if ending not in (".csv", ".json", ".npz"):
        raise ValueError("give --out a file that ends in .csv, .json (FHIR) or .npz")
    if (args.readings and ending != ".csv") or (args.patient and ending != ".json"):
        raise ValueError("--readings goes with .csv, and --patient with .json")
    return ending


def _write_frames(recording: Path, out: Path, *span_s: float) -> None:
    from acquisition.files import write_npz
    from acquisition.recording import read_frames

    write_npz(out, read_frames(recording, *span_s))
