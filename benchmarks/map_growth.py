"""How time and memory grow with ten times the elements, cases or frames, and simulation on a Dask cluster.

Time is processor time on one core; memory is the peak of what Python and NumPy allocate.

Example: python benchmarks/map_growth.py
"""

import argparse
import tempfile
import time
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
from distributed import Client, get_task_stream
from joblib import parallel_config
from map_speed import cpu_s, kit4_with
from threadpoolctl import threadpool_limits

import vesica
from vesica.cli import main as command


def measured(work):
    seconds = cpu_s(work, rounds=1)
    tracemalloc.start()
    work()
    peak_mb = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    return seconds, peak_mb


def row(work, usual, tenfold):
    (small_s, small_mb), (large_s, large_mb) = measured(usual), measured(tenfold)
    print(
        f"| {work} | {small_s:.2g} s, {small_mb:.1f} MB | {large_s:.2g} s, {large_mb:.1f} MB "
        f"| {large_s / small_s:.1f} in time, {large_mb / small_mb:.1f} in memory |",
        flush=True,
    )


def growth(folder):
    def scene_with(spacing_mm):
        scene = kit4_with(cases=500, steps=20, mesh_mm=20)
        return scene.model_copy(update={"domain": scene.tank.model_copy(update={"spacing_mm": spacing_mm})})

    models = [vesica.train(scene_with(mm), work_dir=folder) for mm in (4, 4 / 10**0.5)]
    cases = [vesica.simulate(model.scene, 500) for model in models]
    reference, frames = cases[0].references_ohm[0], cases[0].frames_ohm
    elements = f"{len(models[0].grid):,} and {len(models[1].grid):,} elements"

    def map_each(model):
        for frame in frames:
            model.map(reference, frame)

    def fitting(which, times=1):
        model, each = models[which], cases[which]
        fields = np.tile(model.features.field(each.references_ohm, each.frames_ohm), (times, 1))
        labels = np.tile(each.inside[model.target], (times, 1))
        return partial(vesica.ElementClassifier(neighbours=model.grid.neighbours()).fit, fields, labels)

    def reconstructing(count):
        volts = 1e-3 * np.resize(frames, (count, 16, 16))
        injections, file = models[0].scene.injections, folder / f"{count}.npz"
        np.savez(file, time_s=0.4 * np.arange(count), voltages=volts, injections=injections, current_a=1e-3)
        return partial(command, f"reconstruct {file} --model {folder}/model --out {folder}".split())

    vesica.save_model(models[0], folder / "model")
    row(f"500 frames to maps, {elements}", *(partial(map_each, model) for model in models))
    row(f"Fitting to 500 cases, {elements}", fitting(0), fitting(1))
    row("Fitting to 1,000 and 10,000 cases", fitting(0, 2), fitting(0, 20))
    row("Simulating 250 and 2,500 cases", *(partial(vesica.simulate, scene_with(4), n) for n in (250, 2500)))
    row("`vesica reconstruct`, 2,000 and 20,000 frames", reconstructing(2000), reconstructing(20_000))


def cluster():
    """Wall time, as the work is in other processes. The cluster listens on loopback only."""

    def simulate():
        started_s = time.perf_counter()
        return vesica.simulate("kit4", 1000).frames_ohm, time.perf_counter() - started_s

    with threadpool_limits(1), parallel_config("sequential"):
        alone, alone_s = simulate()
    client = Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with client, parallel_config("dask"), get_task_stream() as tasks:
        shared, shared_s = simulate()
    workers = len({task["worker"] for task in tasks.data})
    # The last bit depends on how many threads BLAS has.
    if not workers or np.abs(alone - shared).max() > 1e-6 * np.abs(alone).max():
        raise SystemExit("the cluster did not make the same cases as one process")
    print(
        f"| Simulating 1,000 cases: one process, then {workers} local Dask workers (the same cases) "
        f"| {alone_s:.2g} s | {shared_s:.2g} s | {shared_s / alone_s:.1f} in time |"
    )


def main():
    argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    ).parse_args()
    print("| work | first | second | second over first |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1), parallel_config("sequential"):
        growth(Path(folder))
    cluster()


if __name__ == "__main__":
    main()
