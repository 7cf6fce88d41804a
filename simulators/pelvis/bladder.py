"""The bladder's shape: it rests on the pelvic floor behind the wall, and grows mostly upward."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from reconstruction.forward.mesh import Floats
from reconstruction.scenes.pelvis import Pelvis


@dataclass(frozen=True)
class Bladder:
    midline_mm: float
    front_mm: float
    floor_mm: float
    width_to_depth: float
    height_to_depth: float
    """At 400 mL. It grows with the volume to the power `rise`."""
    rise: float
    lean: float
    """How far it comes forward for each mm of height."""
    tilt: float
    squareness: float
    """2 is an ellipsoid, and more is a rounded box."""
    taper: float
    """Below 0 it narrows toward the dome, like a pear."""

    @classmethod
    def draw(cls, pelvis: Pelvis, wall_mm: float, rng: np.random.Generator) -> Self:
        irregular = rng.random() < 0.4
        return cls(
            midline_mm=rng.normal(0, 8 if irregular else 4),
            front_mm=wall_mm + pelvis.bladder_gap_mm.draw(rng),
            floor_mm=pelvis.bladder_floor_mm.draw(rng),
            width_to_depth=1.25 * rng.lognormal(0, 0.11),
            height_to_depth=1.25 * rng.lognormal(0, 0.18 if irregular else 0.12),
            rise=rng.uniform(0.05, 0.22),
            lean=rng.uniform(0, 0.35),
            tilt=rng.normal(0, 0.1) * irregular,
            squareness=2 + rng.uniform(-0.2, 1.2) * irregular,
            taper=rng.uniform(-0.3, 0.2) * irregular,
        )

    def displaced(self, rng: np.random.Generator) -> Self:
        """The same bladder in another posture."""
        return replace(
            self,
            midline_mm=self.midline_mm + rng.normal(0, 4),
            front_mm=self.front_mm + rng.normal(0, 2),
            floor_mm=self.floor_mm + rng.normal(0, 3.5),
            width_to_depth=self.width_to_depth * rng.lognormal(0, 0.04),
            height_to_depth=self.height_to_depth * rng.lognormal(0, 0.07),
            lean=self.lean + rng.normal(0, 0.04),
        )

    def semi_axes_mm(self, volume_ml: float) -> Floats:
        n, height = self.squareness, np.linspace(-0.99, 0.99, 100)
        section = 4 * math.gamma(1 + 1 / n) ** 2 / math.gamma(1 + 2 / n)
        unit_volume = (
            2 * section * np.mean((1 - np.abs(height) ** n) ** (2 / n) * (1 + self.taper * height) ** 2)
        )
        ratios = np.array([self.width_to_depth, 1, self.height_to_depth * (volume_ml / 400) ** self.rise])
        axes: Floats = ratios * np.cbrt(1000 * volume_ml / (unit_volume * ratios.prod()))
        return axes

    def outline(self, volume_ml: float) -> Floats:
        """The nearest ellipsoid, as `reconstruction.tracking.outline` describes one."""
        width, depth, height = self.semi_axes_mm(volume_ml)
        centre = self.midline_mm, self.front_mm + depth, self.floor_mm + height * (1 + 0.4 * self.taper)
        return np.array([*centre, np.log(width / depth), np.log(height / depth), self.lean])

    def distance_mm(self, volume_ml: float, points_mm: ArrayLike) -> Floats:
        """Roughly how far each point lies outside the bladder. The sign is exact."""
        width, depth, height = self.semi_axes_mm(volume_ml).tolist()
        x, y, z = np.asarray(points_mm).T
        up = z - (self.floor_mm + height)
        girth = 1 + self.taper * (up / height).clip(-1, 1)
        offsets = x - self.midline_mm - self.tilt * up, y - self.front_mm - depth + self.lean * up, up
        axes = width * girth, depth * girth, height
        powers = sum(
            np.abs(offset / axis) ** self.squareness for offset, axis in zip(offsets, axes, strict=True)
        )
        reach = np.sqrt(sum(offset**2 for offset in offsets)) + 1e-3
        distance: Floats = reach * (1 - (powers + 1e-12) ** (-1 / self.squareness))
        return distance
