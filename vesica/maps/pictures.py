"""Pictures of maps."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from numpy.typing import NDArray
from scipy.spatial import KDTree

from acquisition.saving import draft_of
from reconstruction.grid import Grid
from reconstruction.scenes import Scene
from reconstruction.tank_geometry import from_wall_mm

_STYLES: dict[str, dict[str, Any]] = {
    "probability": {"cmap": "viridis", "norm": Normalize(0, 1)},
    "conductivity_ratio": {"cmap": "RdBu_r", "norm": LogNorm(0.1, 10)},
}
_LABELS = {"probability": "probability", "conductivity_ratio": "conductivity / water's"}
_PANEL_IN = 2.8


class Painter:
    """Draws a 2D map as it is, and a 3D map as its most extreme value along each line of sight."""

    def __init__(self, scene: Scene, grid: Grid) -> None:
        self._scene = scene
        self.views = [(0, 1)] if grid.dimensions == 2 else [(0, 1), (0, 2), (1, 2)]
        """The axes across and up each view."""
        triangles = not scene.has_person and scene.tank.elements == "triangles"
        step_mm = grid.spacing_mm / (5 if triangles else 1)
        margin_mm = grid.spacing_mm / 2
        self._region_mm = np.c_[
            grid.centres_mm.min(axis=0) - margin_mm, grid.centres_mm.max(axis=0) + margin_mm
        ]
        counts = np.rint(np.diff(self._region_mm).ravel() / step_mm).astype(int)
        axes_mm = [
            low + step_mm * (np.arange(count) + 0.5)
            for (low, _), count in zip(self._region_mm, counts, strict=True)
        ]
        pixels_mm = np.stack(np.meshgrid(*axes_mm, indexing="ij"), axis=-1)
        reach_mm = grid.spacing_mm * (2 if triangles else 0.9)
        self._element = KDTree(grid.centres_mm).query(pixels_mm, distance_upper_bound=reach_mm)[1]
        if triangles:
            self._element[from_wall_mm(scene.tank, pixels_mm) < 0] = len(grid)

    def draw(self, axes: Axes, values: NDArray[Any], kind: str = "probability", view: int = 0) -> AxesImage:
        across, up = self.views[view]
        pixels = np.append(values, np.nan)[self._element]
        if pixels.ndim == 3:
            depth = 3 - across - up
            strength = np.nan_to_num(pixels if kind == "probability" else np.abs(np.log(pixels)), nan=-1)
            pixels = np.take_along_axis(pixels, strength.argmax(depth, keepdims=True), depth).squeeze(depth)
        extent = (*self._region_mm[across], *self._region_mm[up])
        image = axes.imshow(pixels.T, origin="lower", extent=extent, interpolation="nearest", **_STYLES[kind])
        if view == 0 and not self._scene.has_person:
            tank = self._scene.tank
            angles = np.radians(tank.electrodes.angles_deg)
            x_mm, y_mm = tank.radius_mm[0] * np.cos(angles), tank.radius_mm[1] * np.sin(angles)
            axes.scatter(x_mm, y_mm, 14, ["#d55e00"] + ["#555555"] * (len(angles) - 1), clip_on=False)
        axes.spines[:].set_visible(False)
        return image


def save_picture(
    path: Path,
    painter: Painter,
    title: str,
    times_s: Sequence[float],
    maps: Mapping[str, Sequence[NDArray[Any]]],
) -> None:
    """A column for each time, and a row for each kind of map and each view."""
    rows = [(kind, view) for kind in maps for view in range(len(painter.views))]
    figure = Figure((_PANEL_IN * len(times_s) + 2, _PANEL_IN * len(rows) + 0.6), layout="constrained")
    figure.suptitle(title, parse_math=False, wrap=True)
    panels = figure.subplots(len(rows), len(times_s), squeeze=False, sharey="row")
    for row, (kind, view) in zip(panels, rows, strict=True):
        across, up = (f"{'xyz'[axis]} (mm)" for axis in painter.views[view])
        for axes, values in zip(row, maps[kind], strict=True):
            image = painter.draw(axes, values, kind, view)
            axes.set_xlabel(across)
        row[0].set_ylabel(up)
        figure.colorbar(image, ax=row, label=_LABELS[kind], shrink=0.8, format="%g")
    for axes, time_s in zip(panels[0], times_s, strict=True):
        axes.set_title(f"after {round(time_s, 2):g} s")
    with draft_of(path) as draft:
        figure.savefig(draft, dpi=120)
