"""Apply a classifier that `vesica study` saved to the rows of a new table, and write the verdicts as CSV.

The table needs the columns that the study had, in any order. The interval method also gives its reasons.

Example: vesica classify features-full/intervals.classifier new.csv --out verdicts.csv
"""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("classifier", type=Path, metavar="CLASSIFIER")
    parser.add_argument("table", type=Path, metavar="TABLE")
    parser.add_argument(
        "--skip-empty", action="store_true", help="give no verdict to rows with an empty cell"
    )
    parser.add_argument("--out", type=Path, metavar="FILE", help="default: standard output")


def run(args: argparse.Namespace) -> None:
    from vesica.studies.classifying import classify_table
    from vesica.studies.saving import SavedClassifier
    from vesica.studies.spreadsheets import refuse_to_overwrite, write_table

    refuse_to_overwrite(args.out, args.table, args.classifier)
    write_table(args.out, *classify_table(SavedClassifier.load(args.classifier), args.table, args.skip_empty))
