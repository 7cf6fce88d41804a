"""Reading files of frames, every frame checked, beside a reader that only parses them. Processor time.

Example: python benchmarks/files.py
"""

import argparse
import sys
import tempfile
import time
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sciopy.doteit import doteit_in_SingleEitFrame

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.frame_files import csv_rows, disc_volts, save_csv, save_eit, save_npz

from vesica import open_frames


def ours(path):
    for _ in open_frames(path).blocks():
        pass


def with_sciopy(folder):
    for file in folder.iterdir():
        doteit_in_SingleEitFrame(file.read_text().split("\n"))


def seconds(work):
    def once():
        started_s = time.process_time()
        work()
        return time.process_time() - started_s

    return min(once() for _ in range(2))


def main():
    argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    ).parse_args()
    formats = (
        (
            ".npz",
            10_800,
            lambda path, v: save_npz(path, np.float32(v)),
            "`numpy.load`",
            lambda path: dict(np.load(path)),
        ),
        ("CSV", 1_080, lambda path, v: save_csv(path, csv_rows(v)), "`pandas.read_csv`", pd.read_csv),
        ("Sciospec folder", 108, save_eit, "sciopy", with_sciopy),
    )
    print(
        "| Reading | Vesica | Its peak memory | Peer | Peer's time over ours |", "| --- " * 5 + "|", sep="\n"
    )
    for name, usual, save, peer_name, peer in formats:
        for count in (usual, 10 * usual):
            with tempfile.TemporaryDirectory() as folder:
                path = save(Path(folder) / "frames", np.resize(disc_volts(108), (count, 16, 16)))
                ours_s, peer_s = (seconds(partial(read, path)) for read in (ours, peer))
                tracemalloc.start()
                ours(path)
                peak_mb = tracemalloc.get_traced_memory()[1] / 1e6
                tracemalloc.stop()
            print(
                f"| {name}, {count:,} frames | {ours_s:.2g} s | {peak_mb:.0f} MB "
                f"| {peer_name}, {peer_s:.2g} s | {peer_s / ours_s:.2g} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
