"""The objects in a tank: random shapes, placed clear of each other and of the wall."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reconstruction.forward.mesh import Floats
from reconstruction.scenes.tank import Shape, Tank, Target

_CLEARANCE_MM = 3.0
_PLACING_TRIES = 12
Outline = NDArray[np.complexfloating[Any, Any]]
"""The corners of a polygon, as x + iy."""


@dataclass(frozen=True, eq=False)
class Object:
    """A prism with the given outline or, in 3D, a ball."""

    kind: Target
    contrast: float
    centre_mm: Floats
    reach_mm: float
    outline_mm: Outline

    @property
    def size(self) -> float:
        """The area in mm², or the volume in mm³."""
        return 4 / 3 * np.pi * self.reach_mm**3 if len(self.centre_mm) == 3 else _area(self.outline_mm)

    def depth_mm(self, points_mm: Floats) -> Floats:
        """How far inside the object points lie; negative outside."""
        if len(self.centre_mm) == 3:
            inside_ball: Floats = self.reach_mm - np.linalg.norm(points_mm - self.centre_mm, axis=1)
            return inside_ball
        # In each side's own coordinates, the side runs from 0 to 1 along the real axis.
        sides = (np.roll(self.outline_mm, -1) - self.outline_mm)[:, None]
        offsets = points_mm[:, 0] + 1j * points_mm[:, 1] - self.outline_mm[:, None]
        local = offsets * (1 / sides)
        squares = ((local.real - local.real.clip(0, 1)) ** 2 + local.imag**2) * np.abs(sides) ** 2
        above = offsets.imag >= 0
        crossings = (above != np.roll(above, -1, axis=0)) & ((local.imag > 0) == above)
        inside_prism: Floats = np.sqrt(squares.min(axis=0)) * np.where(crossings.sum(axis=0) % 2, 1, -1)
        return inside_prism

    def shares(self, points_mm: Floats, cell_mm: Floats | float, shrink: float = 0.0) -> Floats:
        """The share that it covers of cells about the points, once shrunk by `shrink` cells all round."""
        offsets_mm = points_mm - self.centre_mm
        near = np.einsum("pd,pd->p", offsets_mm, offsets_mm) < (self.reach_mm + cell_mm / 2) ** 2
        shares = np.zeros(len(points_mm))
        depth = self.depth_mm(points_mm[near]) / np.broadcast_to(cell_mm, near.shape)[near]
        shares[near] = (0.5 - shrink + depth).clip(0, 1)
        return shares


def draw_objects(tank: Tank, room_mm: Callable[[Floats], Floats], rng: np.random.Generator) -> list[Object]:
    """`room_mm` gives how far points lie inside the space that objects may take."""
    wanted = 0 if rng.random() < tank.objects.none_share else rng.integers(1, tank.objects.most + 1)
    objects: list[Object] = []
    for _ in range(wanted * _PLACING_TRIES):
        placed = _place(tank, room_mm, objects, rng)
        objects += [placed] if placed else []
        if len(objects) == wanted:
            break
    if wanted and not objects:
        raise ValueError("the scene's objects find no room; lower `diameter_mm` or move `centres_mm` inward")
    return objects


def log_uniform(rng: np.random.Generator, span: tuple[float, float]) -> float:
    return float(span[0] * (span[1] / span[0]) ** rng.random())


def _place(
    tank: Tank, room_mm: Callable[[Floats], Floats], others: list[Object], rng: np.random.Generator
) -> Object | None:
    """Draw the shape first and then look for a place, so that large objects are not made rare."""
    settings = tank.objects
    radius_mm = log_uniform(rng, settings.diameter_mm) / 2
    shape = "circle" if tank.dimensions == 3 else settings.shapes[rng.integers(len(settings.shapes))]
    outline_mm = radius_mm * _unit_outline(shape, rng)
    spans = [
        *(settings.centres_mm or [(-r, r) for r in tank.radius_mm]),
        (radius_mm, tank.depth_mm - radius_mm),
    ]
    low, high = np.array(spans[: tank.dimensions]).T
    centres_mm = rng.uniform(low, high, (24, tank.dimensions))
    corners_mm = centres_mm[:, None, :2] + _as_points(outline_mm)
    kind = tank.targets[rng.integers(len(tank.targets))]
    contrast = log_uniform(rng, getattr(settings, kind))
    for centre_mm in centres_mm[room_mm(corners_mm).min(axis=1) > _CLEARANCE_MM][:4]:
        reach_mm = float(np.abs(outline_mm).max())
        candidate = Object(kind, contrast, centre_mm, reach_mm, outline_mm + complex(*centre_mm[:2]))
        if not any(_touch(candidate, other) for other in others):
            return candidate
    return None


def _touch(one: Object, other: Object) -> bool:
    if np.linalg.norm(one.centre_mm - other.centre_mm) > one.reach_mm + other.reach_mm + _CLEARANCE_MM:
        return False
    if len(one.centre_mm) == 3:
        return True
    for first, second in ((one, other), (other, one)):
        rim = np.linspace(second.outline_mm, np.roll(second.outline_mm, 1), 4, endpoint=False)
        if first.depth_mm(_as_points(rim.ravel())).max() > -_CLEARANCE_MM:
            return True
    return False


def _unit_outline(shape: Shape, rng: np.random.Generator) -> Outline:
    """Turned at random, with the area of the unit circle."""
    if shape == "concave":
        corners = _concave(rng)
    else:
        count = rng.choice([3, 3, 4, 4, 4, 5]) if shape == "polygon" else 20
        corners = _circle(count) * np.exp(1j * np.pi / count)
    if shape != "circle":
        corners = (
            corners.real * (1 + (0.4 if shape == "concave" else 1.2) * rng.random() ** 2) + 1j * corners.imag
        )
    corners = (corners - corners.mean()) * np.exp(2j * np.pi * rng.random())
    outline: Outline = corners * np.sqrt(np.pi / _area(corners))
    return outline


def _area(outline: Outline) -> float:
    return float(abs((outline.conj() * np.roll(outline, -1)).imag.sum()) / 2)


def _concave(rng: np.random.Generator) -> Outline:
    """An L, a horseshoe, a star or a lobed blob."""
    match rng.integers(4):
        case 0:
            x, y = rng.uniform(0.35, 0.6, 2)
            return np.array([0, 1, 1 + y * 1j, x + y * 1j, x + 1j, 1j])
        case 1:
            arc = np.exp(1j * np.linspace(0, rng.uniform(0.9, 1.6) * np.pi, 9))
            return np.concatenate([arc, rng.uniform(0.3, 0.6) * arc[::-1]])
        case 2:
            points = int(rng.integers(3, 6))
            return np.asarray(_circle(2 * points) * np.tile([1, rng.uniform(0.3, 0.6)], points))
        case _:
            circle = _circle(20)
            lobes = sum(rng.uniform(0, 0.35) * (circle**k * np.exp(7j * rng.random())).real for k in (2, 3))
            return np.asarray(circle * (1 + lobes))


def _circle(corners: int) -> Outline:
    return np.asarray(np.exp(2j * np.pi * np.arange(corners) / corners))


def _as_points(outline: Outline) -> Floats:
    return np.stack([outline.real, outline.imag], axis=-1)
