"""Compare four classifiers on a table of numbers, by nested validation that never splits a person.

Prints each method's balanced accuracy. The folder --out gets report.html, verdicts.csv and a
METHOD.classifier for each method, which `vesica classify` applies to new rows.

Example: vesica study features.csv --label condition --subject person
"""

import argparse
import re
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", type=Path, metavar="TABLE", help="CSV, as a spreadsheet saves it")
    parser.add_argument("--label", required=True, metavar="COLUMN", help="the column of classes")
    parser.add_argument(
        "--subject",
        metavar="COLUMN",
        help="whose row it is (default: a column named person, subject, patient or participant, "
        "or else an identifier that repeats; without one, each row is a person)",
    )
    parser.add_argument(
        "--ignore",
        nargs="+",
        action="extend",
        default=[],
        metavar="COLUMN",
        help="not features; * is a wildcard",
    )
    parser.add_argument("--skip-empty", action="store_true", help="leave out rows that have an empty cell")
    parser.add_argument(
        "--folds", type=int, metavar="N", help="default: one a person up to 60 people, then 10"
    )
    parser.add_argument(
        "--normal",
        metavar="CLASS",
        help="what the hierarchical method parts off first (default: the commonest)",
    )
    parser.add_argument(
        "--priors",
        choices=["equal", "observed"],
        default="equal",
        help="of the Bayes classifier (default: equal)",
    )
    parser.add_argument(
        "--shuffle", type=int, metavar="SEED", help="shuffle the labels, to see what luck can score"
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: TABLE-LABEL, beside the table")


def run(args: argparse.Namespace) -> None:
    from tqdm import tqdm

    from vesica.studies.dataset import read_dataset
    from vesica.studies.spreadsheets import refuse_to_overwrite
    from vesica.studies.study_report import design, write_report, write_verdicts
    from vesica.studies.validation import methods, outer_folds, validate

    data = read_dataset(args.table, args.label, args.subject, args.ignore, args.skip_empty)
    if args.shuffle is not None:
        data = data.shuffled(abs(args.shuffle))
    normal = args.normal and {name.casefold(): name for name in data.classes}.get(args.normal.casefold())
    if args.normal and not normal:
        raise ValueError(f"--normal {args.normal} is none of the classes: {', '.join(data.classes)}")
    folds = outer_folds(data, args.folds)
    fold_count = int(folds.max()) + 1
    name = [args.table.stem, *re.findall(r"\w+", args.label)] + ["shuffled"] * (args.shuffle is not None)
    out = args.out or args.table.with_name("-".join(name))
    refuse_to_overwrite(out / "verdicts.csv", args.table)
    out.mkdir(parents=True, exist_ok=True)
    print(*["Simulated data."] * data.simulated, *design(data, fold_count), sep="\n")

    estimators = methods(len(data.classes), normal, args.priors == "equal")
    with tqdm(total=len(estimators) * (fold_count + 1), unit="fit", leave=False, disable=None) as progress:
        outcomes = [validate(*method, data, folds, progress.update) for method in estimators.items()]
    print(f"\n{'method':24}balanced accuracy  95% interval")
    for outcome in outcomes:
        low, high = outcome.interval
        print(f"{outcome.method:24}{outcome.balanced_accuracy:<19.3f}{low:.3f} to {high:.3f}")
        outcome.classifier.save(out / f"{outcome.method}.classifier")
    write_verdicts(out / "verdicts.csv", data, outcomes)
    write_report(
        out / "report.html", f"Study of {args.label} in {args.table.name}", data, fold_count, outcomes
    )
    print(f"\nReport: {out / 'report.html'}")
