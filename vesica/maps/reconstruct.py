"""Map every frame of a file against its first."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from acquisition.files import FrameFile, open_frames
from reconstruction.classifiers.fitted import Floats
from reconstruction.model import Model
from vesica.maps.files import maps_file

if TYPE_CHECKING:
    from reconstruction.gauss_newton import GaussNewton

_PICTURED_FRAMES = 6


class Reconstructor:
    def __init__(self, model: Model, conductivity: Literal["plain", "hybrid"] | None, plot: bool) -> None:
        self._model, self._conductivity = model, conductivity
        self._painter = None
        if plot:
            from vesica.maps.pictures import Painter  # Maps alone need neither matplotlib nor SciPy.

            self._painter = Painter(model.scene, model.grid)
        if conductivity and model.scene.has_person:
            raise ValueError(
                f"--conductivity needs a tank's model, and scene {model.scene.name} has a person"
            )

    def open(self, path: Path) -> FrameFile:
        file = open_frames(path, self._model.scene.injections)
        self._model.check_pattern(file.injections, file.electrodes)
        if file.count < 2:
            raise ValueError(f"{path} needs at least two frames: the reference, and then those to map")
        return file

    def write(self, file: FrameFile, folder: Path, progress: Callable[[int], object]) -> None:
        reference = next(iter(file))
        pictured = set(np.linspace(1, file.count - 1, _PICTURED_FRAMES).round().tolist())
        times_s: list[float] = []
        pictures: dict[str, list[Floats]] = {}
        done = 0
        with maps_file(folder / "maps.npz", self._model.grid, file.simulated) as add:
            for block in file.blocks():
                maps = self._maps(reference.transfer_ohm, block.transfer_ohm, progress)
                add(block.time_s, **maps)
                for index in (index for index in range(len(block)) if done + index in pictured):
                    times_s.append(block.time_s[index] - reference.time_s)
                    for kind, values in maps.items():
                        pictures.setdefault(kind, []).append(values[index].copy())
                done += len(block)
        (folder / "maps.png").unlink(missing_ok=True)  # It would show other maps.
        if self._painter:
            from vesica.maps.pictures import save_picture

            found = "bladder" if self._model.scene.has_person else f"{self._model.target} objects"
            title = f"{file.name}: {found}" + " (simulated)" * file.simulated
            save_picture(folder / "maps.png", self._painter, title, times_s, pictures)

    def _maps(
        self, reference: Floats, frames: Floats, progress: Callable[[int], object]
    ) -> dict[str, Floats]:
        probability = self._model.map(reference, frames)
        if not self._conductivity:
            progress(len(frames))
            return {"probability": probability}
        ratio = np.empty_like(probability)
        for index, frame in enumerate(frames):
            prior = probability[index] if self._conductivity == "hybrid" else None
            ratio[index] = self._gauss_newton.image(reference, frame, prior)
            progress(1)
        return {"probability": probability, "conductivity_ratio": ratio}

    @cached_property
    def _gauss_newton(self) -> "GaussNewton":
        from reconstruction.gauss_newton import GaussNewton

        return GaussNewton(self._model)
