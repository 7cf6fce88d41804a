"""Run the bedside monitor over recordings, as if it had been there.

For each file NAME it writes DIR/NAME/readings.csv, with a row for every frame, and DIR/NAME/events.csv, with
the voids, entries and alarms. A reading uses only the frames and marks up to its own time.

Example: vesica analyze night.npz --out results --maps-every 600
"""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", type=Path, metavar="FILE", help="a recording, .npz, CSV or folder of .eit files"
    )
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="where the results go")
    parser.add_argument("--model", type=Path, metavar="FILE", help="default: the belt model")
    parser.add_argument(
        "--maps-every", type=float, metavar="SECONDS", help="also write maps.npz; 0 maps every frame"
    )
    parser.add_argument(
        "--same-person",
        action="store_true",
        help="keep the calibration when the belt comes back after a break, instead of starting cold",
    )


def run(args: argparse.Namespace) -> None:
    from tqdm import tqdm

    from reconstruction.model_file import load_model
    from vesica.monitor.analysis import write_analysis
    from vesica.monitor.monitor import Monitor
    from vesica.monitor.replay import Replay

    if args.maps_every is not None and not args.maps_every >= 0:
        raise ValueError(f"--maps-every takes seconds, 0 or more, not {args.maps_every:g}")
    if args.out.exists() and not args.out.is_dir():
        raise ValueError(f"{args.out} is a file; give --out a folder")
    model = load_model(args.model)
    if not model.scene.has_person:
        raise ValueError(f"scene {model.scene.name} has no person to monitor; use vesica reconstruct")
    replays = [Replay(path, Monitor(model, "file"), args.same_person) for path in args.files]
    names = [replay.file.name for replay in replays]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise ValueError(f"two files are named {twice}, so their results would collide; analyze them apart")
    with tqdm(total=sum(replay.file.count for replay in replays), unit=" frames", disable=None) as bar:
        while replays:
            replay = replays.pop(0)
            write_analysis(replay, args.out / replay.file.name, args.maps_every, bar.update)
