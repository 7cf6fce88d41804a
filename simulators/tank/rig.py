"""A tank as it is set up on one day: misplaced electrodes, uneven contacts, perhaps a ring of foam."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from reconstruction.forward import Mesh, solve
from reconstruction.forward.mesh import Floats
from reconstruction.scenes.tank import Layer, Tank
from reconstruction.tank_geometry import from_wall_mm, tank_electrodes
from simulators.tank.objects import Object, log_uniform

_HARMONICS = np.arange(1, 6)
_CONDUCTOR_SHRINK = 0.1  # In cells. It makes a coarse mesh agree with a fine one.


@dataclass(frozen=True, eq=False)
class Ring:
    """Its gap from the wall and its conductivity vary round the tank, as Fourier series."""

    thickness_mm: float
    gap_mm: float
    gap_waves_mm: Floats
    conductivity: float
    conductivity_waves: Floats

    @classmethod
    def draw(cls, layer: Layer, rng: np.random.Generator) -> Self:
        gap_mm = rng.uniform(0, layer.most_gap_mm) * (rng.random() < 0.5)
        return cls(
            rng.uniform(*layer.thickness_mm),
            gap_mm,
            _waves(rng) * (1 + gap_mm / 5),
            log_uniform(rng, layer.conductivity),
            _waves(rng) * 0.2,
        )

    def disturbed(self, drift: float, rng: np.random.Generator) -> Self:
        return replace(
            self,
            gap_waves_mm=self.gap_waves_mm + _waves(rng) * drift * (2 + self.gap_mm / 3),
            conductivity=self.conductivity * np.exp(drift * rng.normal()),
            conductivity_waves=self.conductivity_waves + _waves(rng) * drift / 2,
        )

    def outside_mm(self, harmonics: Floats) -> Floats:
        """How far from the wall it begins."""
        return np.maximum(self.gap_mm + harmonics @ self.gap_waves_mm, 0)


class Rig:
    def __init__(self, tank: Tank, mesh: Mesh, rng: np.random.Generator) -> None:
        self.tank, self.mesh = tank, mesh
        count = tank.electrode_count + len(tank.electrodes.idle_angles_deg)
        shift_mm = tank.errors.electrode_shift_mm * rng.random() * rng.normal(size=(count, 3))
        width = np.exp(np.tanh(shift_mm[:, 2] / tank.electrodes.width_mm))
        self._electrodes = tank_electrodes(tank, mesh, shift_mm[:, :2], width)
        low, high = tank.contact_ohm
        contact_ohm = log_uniform(rng, tank.contact_ohm) * rng.lognormal(0, 0.4, count)
        self._contact_ohm = contact_ohm.clip(low, high)
        self.ring = Ring.draw(tank.layer, rng) if tank.layer and rng.random() < tank.layer.share else None
        self._harmonics = _harmonics(mesh.centres_mm)
        self._from_wall_mm = from_wall_mm(tank, mesh.centres_mm)
        self._cell_mm = (mesh.sizes * (2 if tank.dimensions == 2 else 6)) ** (1 / tank.dimensions)

    def room_mm(self, points_mm: Floats) -> Floats:
        """How far points lie inside the ring, or else inside the wall."""
        taken_mm = self.ring.outside_mm(_harmonics(points_mm)) + self.ring.thickness_mm if self.ring else 0
        return from_wall_mm(self.tank, points_mm) - taken_mm

    def reference_ohm(self) -> Floats:
        """The resistance matrix with no objects."""
        return self._solve(self._with_ring(np.ones(len(self._cell_mm)), self.ring), self._contact_ohm)

    def later_ohm(self, objects: list[Object], rng: np.random.Generator) -> Floats:
        """The resistance matrix with objects, after water, ring and contacts have drifted."""
        layer, errors, severity = self.tank.layer, self.tank.errors, rng.random()
        drift = severity * (layer.drift if layer and self.ring else errors.water_drift)
        toward_wall = 1 - self._from_wall_mm / min(self.tank.radius_mm)
        uneven = toward_wall * (self._harmonics @ _waves(rng)) + toward_wall**2 * rng.normal()
        water = np.exp(drift * (1.5 * rng.normal() + uneven * (0.3 if self.ring else 0.1)))
        ring = self.ring.disturbed(drift, rng) if self.ring else None
        if ring:  # It keeps the water outside it from mixing with that inside.
            outside = self._from_wall_mm < ring.outside_mm(self._harmonics) + ring.thickness_mm / 2
            water[outside] *= np.exp(drift / 2 * rng.normal())
        relative = self._with_ring(water, ring)
        for each in objects:
            relative *= self._mixed(self._shares(each), each.contrast)
        wander = rng.lognormal(0, severity * errors.contact_drift, len(self._contact_ohm))
        return self._solve(relative, self._contact_ohm * wander)

    def _shares(self, each: Object) -> Floats:
        """Blurring an outline over cells adds to what it holds, and linear elements overrate a conductor."""
        shrink = _CONDUCTOR_SHRINK if each.contrast > 1 else 0
        shares = each.shares(self.mesh.centres_mm, self._cell_mm, shrink)
        return shares * (each.size / max(float(shares @ self.mesh.sizes), each.size))

    def _with_ring(self, water: Floats, ring: Ring | None) -> Floats:
        if ring is None:
            return water
        outside_mm = ring.outside_mm(self._harmonics)
        past = (self._from_wall_mm - outside_mm) / self._cell_mm + 0.5
        beyond = past - ring.thickness_mm / self._cell_mm
        shares = np.where(outside_mm, past.clip(0, 1), 1) - beyond.clip(0, 1)
        contrast = ring.conductivity * np.exp(self._harmonics @ ring.conductivity_waves)
        return water * self._mixed(shares, contrast)

    def _mixed(self, shares: Floats, contrast: Floats | float) -> Floats:
        """Maxwell Garnett's rule for cells that are partly filled, which keeps an object's dipole moment."""
        others = self.tank.dimensions - 1
        polarised = shares * (contrast - 1) / (contrast + others)
        return np.asarray((1 + others * polarised) / (1 - polarised))

    def _solve(self, relative: Floats, contact_ohm: Floats) -> Floats:
        conductance = self.mesh.conductance(self.tank.water_s_per_m * relative)
        used = self.tank.electrode_count
        return solve(self.mesh, self._electrodes, conductance, contact_ohm).resistance_ohm[:used, :used]


def _waves(rng: np.random.Generator) -> Floats:
    return rng.normal(size=2 * len(_HARMONICS)) / np.tile(_HARMONICS, 2)


def _harmonics(points_mm: Floats) -> Floats:
    angles = np.arctan2(points_mm[..., 1], points_mm[..., 0])[..., None] * _HARMONICS
    return np.concatenate([np.cos(angles), np.sin(angles)], axis=-1)
