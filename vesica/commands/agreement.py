"""Compare the monitor's readings with checks: volumes measured another way, such as by ultrasound.

Prints bias, limits of agreement, error by volume, interval coverage, and sensitivity and specificity at the
alarm limit. The folder --out gets report.html, with plots, and pairs.csv, with each check and its reading.

Example: vesica agreement bed-*.vesica --checks ultrasound.csv
"""

import argparse
import math
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recordings", nargs="+", type=Path, metavar="RECORDING", help="or any file of frames")
    parser.add_argument(
        "--checks",
        type=Path,
        metavar="CSV",
        help="more checks, in the columns recording or person, time and ml",
    )
    parser.add_argument(
        "--limit-ml", type=float, metavar="ML", help="the alarm limit (default: each wear's own)"
    )
    parser.add_argument(
        "--model",
        type=Path,
        metavar="FILE",
        help="read the frames again with this model, not as they were read",
    )
    parser.add_argument(
        "--out", type=Path, default=Path("agreement"), metavar="DIR", help="default: agreement"
    )


def run(args: argparse.Namespace) -> None:
    from reconstruction.model_file import load_model
    from vesica.studies.agreement.checks import Pair, add_checks, pair_checks
    from vesica.studies.agreement.report import BANDS_HEADER, FIGURES_HEADER, Agreement
    from vesica.studies.cohort import Cohort
    from vesica.studies.spreadsheets import refuse_to_overwrite, write_table

    if args.limit_ml is not None and not 0 < args.limit_ml < math.inf:
        raise ValueError(f"--limit-ml must be above zero, not {args.limit_ml:g}")
    refuse_to_overwrite(args.out / "pairs.csv", args.checks)
    cohort = Cohort(args.recordings, load_model(args.model))
    for wearer in cohort:
        wearer.limit_ml = args.limit_ml or wearer.limit_ml
    if args.checks:
        add_checks(cohort, args.checks)
    pairs = pair_checks(cohort, replay_all=args.model is not None)
    agreement = Agreement(pairs, cohort.notes)

    print(*["Simulated data."] * agreement.simulated, *agreement.summary, sep="\n")
    for lines in ([FIGURES_HEADER, *agreement.figures()], [BANDS_HEADER, *agreement.bands()]):
        first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
        print()
        for name, *cells in lines:
            print(name.ljust(first), *map(str.rjust, cells, widths), sep="  ")
    write_table(args.out / "pairs.csv", Pair._fields, pairs)
    agreement.write_report(args.out / "report.html")
    print(f"\nReport: {args.out / 'report.html'}")
