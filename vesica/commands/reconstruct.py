"""Map each frame of a file against the file's first frame, with no tracking.

For each file NAME it writes DIR/NAME/maps.npz, with time_s, centres_mm and probability.

Example: vesica reconstruct tank.npz --model kit4.model --out results --plot
"""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", type=Path, metavar="FILE", help="a recording, .npz, CSV or folder of .eit files"
    )
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="where the results go")
    parser.add_argument("--model", type=Path, metavar="FILE", help="default: the belt model")
    parser.add_argument("--plot", action="store_true", help="also draw up to six of the maps in maps.png")
    parser.add_argument(
        "--conductivity",
        choices=("plain", "hybrid"),
        help="add a Gauss-Newton image of a tank's conductivity: plain, or with the map as its prior",
    )


def run(args: argparse.Namespace) -> None:
    from collections import Counter

    from tqdm import tqdm

    from reconstruction.model_file import load_model
    from vesica.maps.reconstruct import Reconstructor

    reconstructor = Reconstructor(load_model(args.model), args.conductivity, args.plot)
    files = [reconstructor.open(path) for path in args.files]
    name, times = Counter(file.name for file in files).most_common(1)[0]
    if times > 1:
        raise ValueError(f"two files are named {name}, so their results would collide; map them apart")
    with tqdm(total=sum(file.count for file in files), unit=" frames", disable=None) as bar:
        for file in files:
            reconstructor.write(file, args.out / file.name, bar.update)
