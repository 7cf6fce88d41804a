"""Summarise recordings as a table for `vesica study`, with a row of features for each window of time.

--labels names a CSV with a column recording or person, optionally start and end, and columns of your own.
Only the labelled stretches then give rows, and each row gets its labels.

Example: vesica features bed-*.vesica --labels groups.csv --out features.csv
"""

import argparse
import sys
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recordings", nargs="+", type=Path, metavar="RECORDING", help="or any file of frames")
    parser.add_argument("--labels", type=Path, metavar="CSV", help="what to cut out, and what to call it")
    parser.add_argument("--window", type=float, default=60, metavar="SECONDS", help="1 to 3600 (default: 60)")
    parser.add_argument("--model", type=Path, metavar="FILE", help="default: the belt model")
    parser.add_argument("--out", type=Path, metavar="CSV", help="default: standard output")


def run(args: argparse.Namespace) -> None:
    from reconstruction.model_file import load_model
    from vesica.studies.cohort import Cohort
    from vesica.studies.features.windows import feature_rows, read_spans
    from vesica.studies.spreadsheets import refuse_to_overwrite, write_table

    if not 1 <= args.window <= 3600:
        raise ValueError(f"--window must be from 1 to 3600 seconds, not {args.window:g}")
    refuse_to_overwrite(args.out, args.labels, args.model, *args.recordings)
    cohort = Cohort(args.recordings, load_model(args.model))
    rows = feature_rows(cohort, read_spans(cohort, args.labels), args.window)
    write_table(args.out, list(rows[0]), (list(row.values()) for row in rows))
    summary = [f"{len(rows)} windows of {len({row['person'] for row in rows})} people.", *cohort.notes]
    if unmapped := sum(None in row.values() for row in rows):
        summary.append(
            f"{unmapped} windows had no reading, so their map_ columns are empty: "
            "study them with --ignore 'map_*', or drop them with --skip-empty."
        )
    print(*summary, sep="\n", file=sys.stderr)
