"""Write any file of frames as an .npz: a Sciospec folder, a CSV, a recording or another .npz.

Of complex values it keeps the real part. With --scene it also takes the 208 neighbour differences of
pyEIT and EIDORS, or all 256, as a CSV or an .npz, and works out their order and sign.

Examples:
  vesica convert measurement/ --out measurement.npz
  vesica convert magnitudes.csv --scene ottawa --unsigned --unit ohm --out pail.npz
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

_VOLTS = {"v": 1.0, "mv": 1e-3, "uv": 1e-6}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", type=Path, metavar="INPUT")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.npz")
    parser.add_argument("--scene", help="the scene that was measured: a name, such as kit4, or a TOML file")
    parser.add_argument(
        "--unsigned", action="store_true", help="the differences are magnitudes; needs --scene"
    )
    parser.add_argument(
        "--unit", type=str.lower, choices=[*_VOLTS, "ohm"], default="v", help="of the readings (default: v)"
    )
    parser.add_argument("--current-ma", type=float, help="the current (default: the file's, or else 1)")
    parser.add_argument(
        "--frequency-khz", type=float, help="which to take of a sweep (default: the nearest to 100)"
    )


def run(args: argparse.Namespace) -> None:
    import numpy as np
    from tqdm import tqdm

    from acquisition.files import Block, open_frames, write_npz
    from acquisition.files.differences import as_potentials, open_differences
    from reconstruction.scenes import load_scene

    if args.out.suffix.lower() != ".npz" or args.out.resolve() == args.input.resolve():
        raise ValueError("--out must end in .npz, and differ from the input")
    if not all(value is None or 0 < value < np.inf for value in (args.current_ma, args.frequency_khz)):
        raise ValueError("--current-ma and --frequency-khz must be above 0")
    current_a = args.current_ma / 1e3 if args.current_ma else 1e-3 if args.unit == "ohm" else None
    volts_per_unit = _VOLTS.get(args.unit) or current_a or 1.0
    scene = load_scene(args.scene) if args.scene else None
    pairs = np.array(scene.injections) if scene else None
    differences = (
        None
        if pairs is None
        else open_differences(args.input, pairs, volts_per_unit, current_a, args.unsigned)
    )
    if scene and differences:
        from vesica.expected_frame import expected_frame

        file = as_potentials(differences, str(args.input), expected_frame(scene), args.unsigned)
    elif args.unsigned:
        raise ValueError(
            "--unsigned needs --scene, and a file of neighbour differences (208 for 16 electrodes)"
        )
    else:
        frequency_hz = args.frequency_khz and args.frequency_khz * 1e3
        file = open_frames(
            args.input, pairs, volts_per_unit=volts_per_unit, current_a=current_a, frequency_hz=frequency_hz
        )

    def blocks() -> Iterator[Block]:
        with tqdm(total=file.count, unit=" frames", delay=1, leave=False, disable=None) as progress:
            for block in file.blocks():
                yield block
                progress.update(len(block))

    write_npz(args.out, replace(file, blocks=blocks))
    print(f"{args.out}: {file.count} frames of {len(file.injections)} by {file.electrodes} voltages")
