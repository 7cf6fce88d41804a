"""`maps.npz`, which may hold more maps than memory does."""

import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import ArrayLike

from acquisition.saving import draft_of
from reconstruction.grid import Grid

FORMAT_VERSION = 1


@contextmanager
def maps_file(path: Path, grid: Grid, simulated: bool) -> Iterator[Callable[..., None]]:
    """Yield `add(time_s, probability=..., ...)`, for one map or a stack. The file appears only when whole."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with draft_of(path) as draft, ExitStack() as stack:
        times_s: list[float] = []
        spools: dict[str, IO[bytes]] = {}

        def add(time_s: ArrayLike, **maps: ArrayLike) -> None:
            times_s.extend(np.ravel(time_s).tolist())
            for name, values in maps.items():
                if name not in spools:
                    spools[name] = stack.enter_context(tempfile.TemporaryFile(dir=draft.parent))
                spools[name].write(np.ascontiguousarray(values, np.float32).data)

        yield add
        shape = len(times_s), len(grid)
        arrays: dict[str, Any] = {
            "format_version": FORMAT_VERSION,
            "simulated": simulated,
            "time_s": np.array(times_s),
            "centres_mm": grid.centres_mm,
            f"sizes_mm{grid.dimensions}": grid.sizes,
        }
        np.savez(draft, **arrays)
        _append(draft, spools or {"probability": stack.enter_context(tempfile.TemporaryFile())}, shape)


def _append(path: Path, spools: dict[str, IO[bytes]], shape: tuple[int, int]) -> None:
    with zipfile.ZipFile(path, "a") as archive:
        for name, spool in spools.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                header = {"descr": np.dtype(np.float32).str, "fortran_order": False, "shape": shape}
                np.lib.format.write_array_header_1_0(member, header)
                spool.seek(0)
                shutil.copyfileobj(spool, member, 2**20)
