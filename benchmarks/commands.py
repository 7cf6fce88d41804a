"""Time commands from start to exit on a small input and one ten times as large, and functions. Linux only.

The daemon, its recordings and the maps have benchmarks of their own, and training's times are in the docs.

Example: python benchmarks/commands.py
"""

import argparse
import subprocess
import sys
import tempfile
import time
import timeit
from contextlib import chdir, contextmanager
from pathlib import Path

import numpy as np
from daemon import row
from long_wear import command, describe
from sklearn.datasets import make_classification

import vesica
from simulators.person import Person
from vesica.cli import COMMANDS

FRAMES, TABLE_ROWS, PEOPLE = 1500, 200, 20


def wall_s(*arguments, repeats=15):
    def run():
        subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)

    return float(np.median(timeit.repeat(run, number=1, repeat=repeats)))


def start_up():
    numpy_s = wall_s("-c", "import numpy")
    helps_s = {name: wall_s("-m", "vesica", name, "--help", repeats=3) for name in COMMANDS}
    slowest = max(helps_s, key=helps_s.get)
    for work, ours_s in (
        ("`vesica --help`", wall_s("-m", "vesica", "--help")),
        (f"The slowest command's help, `vesica {slowest} --help`", helps_s[slowest]),
    ):
        beside = f"`import numpy`: {describe(numpy_s, None)}"
        row(work, describe(ours_s, None), beside, f"{ours_s / numpy_s:.1f} times")


def write_inputs(factor):
    scene, time_s = vesica.load_scene("belt"), 0.4 * np.arange(factor * FRAMES)
    person = Person(scene, seed=31, start_ml=150)
    volts = np.array([scene.current_a * person.transfer_ohm(each) for each in time_s])
    np.savez("frames", time_s=time_s, voltages=volts, injections=scene.injections, current_a=scene.current_a)
    checks = [f"frames,{each},{person.volume_ml(each):.0f}" for each in time_s[150::150]]
    Path("checks.csv").write_text("\n".join(["recording,time_s,ml", *checks]))

    def save(name, columns, values):
        np.savetxt(name, values, "%.7g", ",", header=",".join(columns), comments="")

    save("sheet.csv", ["time_s", *(f"v{k}" for k in range(256))], np.c_[time_s, volts.reshape(-1, 256)])
    rows, labels = make_classification(factor * TABLE_ROWS, 10, random_state=0)
    people = 2 * (np.arange(len(labels)) % (PEOPLE // 2)) + labels
    save("table.csv", ["person", "group", *(f"x{k}" for k in range(10))], np.c_[people, labels, rows])


def files():
    frames, rows = f"{FRAMES:,} frames", f"{TABLE_ROWS} rows of {PEOPLE} people"
    lines = {
        "analyze frames.npz --out out": frames,
        "reconstruct frames.npz --out out": frames,
        "convert sheet.csv --scene belt --out sheet.npz": frames,
        "report frames.npz --start 2027-01-01T22:00 --out diary.html": frames,
        "export frames.npz --start 2027-01-01T22:00 --out diary.json": frames,
        "features frames.npz --out features.csv": frames,
        "agreement frames.npz --checks checks.csv": frames,
        "study table.csv --label group --out study": rows,
        "classify study/bayes.classifier table.csv": rows,
    }
    results = []
    for factor in (1, 10):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            write_inputs(factor)
            results.append([command(*line.split()) for line in lines])
    for (line, size), small, large in zip(lines.items(), *results, strict=True):
        work = f"`vesica {line.split()[0]}`, ten times {size}"
        row(work, describe(*large), f"once: {describe(*small)}", f"{large[0] / small[0]:.1f} times")


@contextmanager
def started(*arguments, until):
    """A command that runs until it is stopped: its first line that holds `until`, and the seconds to it."""
    began_s, pipes = time.perf_counter(), {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-m", "vesica", *arguments], text=True, **pipes) as process:
        try:
            yield (
                next(line for line in process.stdout if until in line).strip(),
                time.perf_counter() - began_s,
            )
        finally:
            process.terminate()


def live():
    with started("simulate", until="serial:") as (address, seconds):
        row("`vesica simulate`, until its address", describe(seconds, None), "", "")
        row("`vesica scan ADDRESS`", describe(*command("scan", address)), "", "")
        row("`vesica check ADDRESS`", describe(*command("check", address)), "the 5 s that it measures", "")
    with started("simulate", "--phantom", until="serial:") as (address, _):
        ours = command("conform", address, "--nobody-attached", "--phantom")
        row("`vesica conform ADDRESS`", describe(*ours), "set by the clauses' own waits", "")
    with started("demo", "--mqtt-port", "0", "--http-port", "0", until="MQTT:") as (line, seconds):
        row("`vesica demo`, until its broker is up", describe(seconds, None), "", "")
        ours = command("watch", "--broker", line.split()[1].rstrip(","), "--count", 1)
        row("`vesica watch`, until its first map", describe(*ours), "", "")


def functions():
    model, rng = vesica.load_model(), np.random.default_rng(0)
    maps = rng.random((500, len(model.grid)), np.float32)
    inside = rng.random(maps.shape) < maps
    with tempfile.TemporaryDirectory() as folder:
        for work, call in {
            "`load_scene`": lambda: vesica.load_scene("belt"),
            "`load_model`, the belt's": vesica.load_model,
            "`save_model`, the belt's": lambda: vesica.save_model(model, Path(folder) / "model"),
            "`map_measures`, 500 of its maps": lambda: vesica.map_measures(maps, inside),
        }.items():
            row(work, f"{1e3 * min(timeit.repeat(call, number=1, repeat=3)):.3g} ms", "", "")


if __name__ == "__main__":
    parts = {"start-up": start_up, "files": files, "live": live, "functions": functions}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", nargs="?", choices=parts, help="default: all")
    chosen = parser.parse_args().part
    for name, part in parts.items():
        if chosen in (None, name):
            part()
