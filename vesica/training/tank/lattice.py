"""The points at which a tank's network answers, and the symmetries that multiply its training cases.

A lattice of rings turns into itself when the electrodes do, so a turned or mirrored case needs no new
solution: only its electrodes and its points are renumbered.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import Delaunay, KDTree

from reconstruction.forward.mesh import Floats, Indices
from reconstruction.scenes.tank import Tank
from reconstruction.tank_geometry import ring_points, stacked

_SAME_PLACE_MM = 0.01


@dataclass(frozen=True, eq=False)
class Lattice:
    points_mm: Floats
    spacing_mm: float
    symmetries: list[tuple[Indices, Indices]]
    """For each, the new order of the electrodes and of the points."""

    @classmethod
    def of(cls, tank: Tank) -> Self:
        """About a thousand points in 2D: finer than EIT resolves, and cheap to train."""
        rings = 18 if tank.dimensions == 2 else 6
        spacing_mm = float(np.sqrt(np.prod(tank.radius_mm))) / rings
        moves, mirror_turns = _symmetries(tank)
        turns = sum(np.linalg.det(move) > 0 for move in moves)
        radii = np.linspace(1, 0, rings + 1)
        points_mm = ring_points(radii, np.full(rings + 1, 1 / rings), turns, mirror_turns) * tank.radius_mm
        if tank.dimensions == 3:
            points_mm = stacked(
                points_mm, np.linspace(0, tank.depth_mm, round(tank.depth_mm / spacing_mm) + 2)
            )
        electrodes_mm = _on_wall(tank, tank.electrodes.angles_deg)
        orders = [(_order(electrodes_mm, move)[0], _order(points_mm, move)[0]) for move in moves]
        return cls(points_mm, spacing_mm, orders)

    def interpolation(self, centres_mm: Floats) -> tuple[Indices, NDArray[np.float32]]:
        """The points and weights that give a value at each centre, by corner and centre."""
        mesh = Delaunay(self.points_mm)
        cell = mesh.find_simplex(centres_mm)
        transform = mesh.transform[cell]
        weights = np.einsum("cij,cj->ci", transform[:, :-1], centres_mm - transform[:, -1])
        points, weights = mesh.simplices[cell], np.c_[weights, 1 - weights.sum(axis=1)]
        beyond = cell < 0
        points[beyond] = KDTree(self.points_mm).query(centres_mm[beyond])[1][:, None]
        weights[beyond] = 1 / points.shape[1]
        return np.ascontiguousarray(points.T, np.intp), np.ascontiguousarray(weights.T, np.float32)


def _symmetries(tank: Tank) -> tuple[list[Floats], float]:
    """The turns and mirrors that leave the scene as it is, and one mirror's angle in whole turns."""
    settings = tank.electrodes
    fixed = [_on_wall(tank, settings.angles_deg), _on_wall(tank, settings.idle_angles_deg)]
    if spans := tank.objects.centres_mm:
        fixed.append(np.array([(x, y) for x in set(spans[0]) for y in set(spans[1])]))
    axes = np.diag(np.square(tank.radius_mm))
    moves, mirror_turns = [], 0.0
    first = np.radians(settings.angles_deg[0])
    for angle in np.unique(np.radians(settings.angles_deg) % (2 * np.pi)):
        for sign in (1, -1):  # The turn and the mirror that take the first electrode to this one.
            cos, sin = np.cos(angle - sign * first), np.sin(angle - sign * first)
            move = np.array([[cos, -sign * sin], [sin, sign * cos]])
            if np.allclose(move @ axes @ move.T, axes, atol=1e-3) and all(
                _order(points, move)[1] < _SAME_PLACE_MM for points in fixed if len(points)
            ):
                moves.append(move)
                mirror_turns = (angle + first) / (4 * np.pi) if sign < 0 else mirror_turns
    return moves, mirror_turns


def _on_wall(tank: Tank, angles_deg: tuple[float, ...]) -> Floats:
    points_mm = np.c_[np.cos(np.radians(angles_deg)), np.sin(np.radians(angles_deg))] * tank.radius_mm
    heights_mm = tank.electrodes.heights_mm
    placed: Floats = np.c_[points_mm, heights_mm] if heights_mm and angles_deg else points_mm
    return placed


def _order(points_mm: Floats, move: Floats) -> tuple[Indices, float]:
    """Which point each lands on, and the largest miss."""
    misses_mm, order = KDTree(points_mm).query(np.c_[points_mm[:, :2] @ move.T, points_mm[:, 2:]])
    return order, misses_mm.max()
