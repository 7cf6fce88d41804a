"""Cuts a map through the middle of what it found, and says which way up each cut is."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reconstruction.grid import Grid

OUTSIDE = -1
X, Y, Z = range(3)


class Plane(NamedTuple):
    title: str
    across: int
    down: int
    rises: bool
    """Whether the axis `down` grows toward the top of the picture."""
    sides: tuple[str, str, str]
    """What lies on the left, at the top and on the right."""


# As on a scan, the person's right is on the picture's left.
BODY = (
    Plane("From the front", X, Z, True, ("R", "Head", "L")),
    Plane("From the side", Y, Z, True, ("Skin", "Head", "Back")),
    Plane("From the feet", X, Y, False, ("R", "Skin", "L")),
)
TANK = (
    Plane("From above", X, Y, True, ("−x", "+y", "+x")),
    Plane("From the front", X, Z, True, ("−x", "Top", "+x")),
    Plane("From the side", Y, Z, True, ("−y", "Top", "+y")),
)


class Slicer:
    def __init__(self, grid: Grid, has_person: bool) -> None:
        self._spacing_mm = grid.spacing_mm
        self._planes = BODY if has_person else TANK[: 3 if grid.dimensions == 3 else 1]
        offsets = (grid.centres_mm - grid.centres_mm.min(axis=0)) / grid.spacing_mm
        self._cells = np.pad(np.rint(offsets).astype(int), ((0, 0), (0, 3 - grid.dimensions)))
        self._elements = np.full(self._cells.max(axis=0) + 1, OUTSIDE)
        self._elements[tuple(self._cells.T)] = np.arange(len(grid))
        # Triangles' centres miss a few cells. One that lies between two elements takes a neighbour's value.
        for axis in (X, Y):
            rows = np.moveaxis(self._elements, axis, 0)
            holes = (rows[1:-1] == OUTSIDE) & (rows[:-2] != OUTSIDE) & (rows[2:] != OUTSIDE)
            rows[1:-1][holes] = rows[:-2][holes]

    def cut(self, probability: NDArray[np.float64] | None) -> list[dict[str, Any]]:
        """Each plane's rows from the top, in per cent. They are null without a map."""
        middle = np.array(self._elements.shape) // 2
        if probability is not None and probability.any():
            # The high power keeps a faint, wide haze from pulling the cut away from a small bladder.
            middle = np.rint(np.average(self._cells, axis=0, weights=probability**4)).astype(int)
        slices = []
        for plane in self._planes:
            through = 3 - plane.across - plane.down
            elements = self._elements.take(middle[through], axis=through).T[:: -1 if plane.rises else 1]
            percent = None
            if probability is not None:
                percent = np.where(elements == OUTSIDE, OUTSIDE, np.rint(100 * probability[elements]))
            slices.append(
                {
                    "title": plane.title,
                    "sides": plane.sides,
                    "shape": elements.shape,
                    "spacing_mm": self._spacing_mm,
                    "percent": None if percent is None else percent.astype(int).tolist(),
                }
            )
        return slices
