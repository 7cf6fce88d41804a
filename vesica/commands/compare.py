"""Train all nine classifiers on a tank scene, on raw and on learned features, and report how each does.

The report is one HTML file. It sets every measure, over cases that no model has seen, beside the figures of
doi:10.3390/s23031553, whose experiment is the scene "paper".

Example: vesica compare paper --out comparison.html
"""

import argparse
from pathlib import Path

from vesica.commands.train import add_scene_arguments, check_writable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, default=Path("comparison.html"), metavar="FILE", help="default: comparison.html"
    )
    parser.add_argument("--cases", type=int, default=500, help="how many unseen cases (default: 500)")
    add_scene_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from reconstruction.classifiers.methods import METHODS
    from reconstruction.scenes import load_scene
    from vesica.maps.comparison import KINDS, compare
    from vesica.maps.comparison_report import write_report
    from vesica.training.train import choose_target
    from vesica.training.work import check_seed, work_folder

    scene = load_scene(args.scene)
    target = choose_target(scene, args.target)
    check_seed(args.seed)
    check_writable(args.out)
    comparison = compare(scene, target, args.cases, args.seed, work_folder(args.work_dir))
    write_report(comparison, args.out)
    print(f"{'mean kappa':12}", *(f"{kind:>8}" for kind in KINDS))
    for method in METHODS:
        print(f"{method:12}", *(f"{comparison.measure(kind, method, 'kappa').mean():8.3f}" for kind in KINDS))
    print(f"The report is {args.out}")
