"""The work folder, which keeps what a run has finished so that an interrupted one resumes."""

import hashlib
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray
from tqdm import tqdm

Chunk = Mapping[str, NDArray[Any]]


def check_seed(seed: int) -> None:
    if not 0 <= seed < 2**32:
        raise ValueError(f"the seed must be a whole number from 0 to {2**32 - 1}, not {seed}")


def work_folder(given: str | Path | None) -> Path:
    """By default `vesica` in the user's cache."""
    return Path(given or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "vesica")


def folder_for(work_dir: Path, name: str, *settings: object) -> Path:
    """A sub-folder named after the settings, so that nothing made with other settings is taken up."""
    folder = work_dir / f"{name}-{hashlib.sha256(repr(settings).encode()).hexdigest()[:12]}"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def simulate_chunks(
    simulate: Callable[[np.random.Generator], Chunk],
    count: int,
    seed: int | tuple[int, ...],
    folder: Path,
    description: str = "simulating",
) -> list[Path]:
    """Call `simulate` `count` times on all cores and keep each result as a file in the folder.

    Each call has a generator of its own, so the chunks do not depend on how many cores made them.
    Only this process writes files, so the workers may be on other machines.
    """
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"chunk-{index:05}.npz" for index in range(count)]
    missing = [index for index, path in enumerate(paths) if not path.exists()]
    seeds = np.random.SeedSequence(seed).spawn(count)
    chunks = Parallel(n_jobs=-1 if len(missing) > 1 else 1, return_as="generator")(
        delayed(simulate)(np.random.default_rng(seeds[index])) for index in missing
    )
    progress = tqdm(
        chunks, description, count, initial=count - len(missing), unit="chunk", disable=not missing
    )
    for position, chunk in enumerate(progress):
        save_arrays(paths[missing[position]], chunk)
    return paths


def join_chunks(paths: list[Path]) -> dict[str, NDArray[Any]]:
    """All chunks as one, joined along each array's first axis."""
    chunks = [load_arrays(path) for path in paths]
    return {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}


def save_arrays(path: Path, arrays: Chunk) -> None:
    """The file is whole or absent, whenever the run is interrupted."""
    partial = path.with_suffix(".partial")
    with partial.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)
    partial.replace(path)


def load_arrays(path: Path) -> Chunk:
    with np.load(path) as file:
        return dict(file)
