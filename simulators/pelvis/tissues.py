"""What fills the trunk: fat, muscle, bowel with pockets of gas and fluid, and the pelvic bones.

Conductivities are for 100 kHz. The skin is part of each electrode's contact.
"""

from dataclasses import dataclass

import numpy as np

from reconstruction.forward import Mesh
from reconstruction.forward.mesh import Floats, Indices
from simulators.pelvis.trunk import Layer, Trunk


@dataclass(frozen=True, eq=False)
class Tissues:
    conductivity: Floats
    extra_along_z: Floats
    bone_share: Floats
    viscera_s_per_m: float


def draw_tissues(trunk: Trunk, mesh: Mesh, layers: Indices, rng: np.random.Generator) -> Tissues:
    unusual = rng.random(3) < 0.25
    usual = np.array([0.04, 0.36, 0.25]) * rng.lognormal(0, 0.18, 3)
    fat, muscle, viscera = np.where(unusual, rng.uniform([0.02, 0.22, 0.15], [0.06, 0.55, 0.55]), usual)
    log = np.log([fat, muscle, viscera], dtype=np.float32)[layers]

    centres = mesh.centres_mm
    log += rng.choice([0, 0.03, 0.12]) * smooth_field(centres, rng)
    if rng.random() < 0.25:  # the linea alba: a band of tendon between the two straight muscles
        band = np.exp(-((centres[:, 0] / rng.uniform(4, 10)) ** 2))
        log -= rng.uniform(0.2, 1) * band * (layers == Layer.MUSCLE)

    bowel = np.flatnonzero(layers == Layer.VISCERA)
    within, bowel_log = np.asfortranarray(centres[bowel]), log[bowel]
    for _ in range(rng.integers(2, 13)):
        content = rng.uniform(0.01, 0.1) if rng.random() < 0.5 else rng.uniform(0.4, 1.2)
        bowel_log += pocket(trunk, within, rng) * (np.float32(np.log(content)) - bowel_log)
    log[bowel] = bowel_log

    bone = _bones(trunk, centres, rng) * (layers != Layer.FAT)
    log += bone * (np.log(rng.uniform(0.02, 0.085)) - log)
    conductivity = np.exp(log)
    fibres = rng.uniform(0, 2.2) if rng.random() < 0.35 else 0.0
    return Tissues(conductivity, fibres * conductivity * (layers == Layer.MUSCLE), bone, float(viscera))


def draw_saline(mesh: Mesh, rng: np.random.Generator) -> Tissues:
    """A tank in the trunk's shape, such as a firmware team would strap the belt to."""
    s_per_m, nothing = float(10 ** rng.uniform(-1.5, -0.2)), np.zeros(len(mesh.sizes), np.float32)
    return Tissues(nothing + s_per_m, nothing, nothing, s_per_m)


def smooth_field(points_mm: Floats, rng: np.random.Generator) -> Floats:
    """A random field of unit variance that changes over about 10 cm."""
    waves = points_mm @ rng.normal(0, 1 / 45, (3, 4)).astype(np.float32) + rng.uniform(0, 7, 4).astype(
        np.float32
    )
    field: Floats = np.cos(waves) @ np.full(4, 0.5**0.5, np.float32)
    return field


def pocket(trunk: Trunk, points_mm: Floats, rng: np.random.Generator) -> Floats:
    """How far each point lies within one random pocket of bowel, from 0 to 1."""
    radius = rng.uniform(12, 30)
    wall = trunk.fat_mm + trunk.muscle_mm
    centre = rng.uniform(
        [-0.36 * trunk.width_mm, wall + 0.6 * radius, -10], [0.36 * trunk.width_mm, wall + 120, 170]
    )
    stretch = rng.lognormal(0, 0.2, 3)
    squares = sum(((points_mm[:, i] - float(centre[i])) / float(stretch[i])) ** 2 for i in range(3))
    return _inside(np.sqrt(squares) - radius)


def _bones(trunk: Trunk, points_mm: Floats, rng: np.random.Generator) -> Floats:
    """The pelvis as a ring: low at the pubis, whose top is z = 0, and rising to the hip bones' wings."""
    x, y, z = np.ascontiguousarray(points_mm.T)
    half_thickness = rng.uniform(7, 13)
    front = trunk.fat_mm + trunk.muscle_mm * rng.uniform(0.2, 1.3) + half_thickness
    half_depth = max((0.88 * trunk.depth_mm - front) / 2, 35)
    flare = rng.uniform(0, 0.003)
    half_width = trunk.width_mm * rng.uniform(0.22, 0.36) * (1 + flare * z.clip(-40, 90))
    across, forward = x / half_width, (front + half_depth - y) / half_depth
    radius = np.hypot(across, forward) + 1e-6
    from_ring = np.abs(1 - 1 / radius) * np.hypot(x, forward * half_depth) - half_thickness

    angle = np.abs(np.arctan2(across, forward))
    pubis_ends = rng.uniform(0.3, 1.1)
    top = rng.uniform(50, 120) * ((angle - pubis_ends) / rng.uniform(0.3, 0.9)).clip(0, 1)
    bottom = -rng.uniform(30, 50) - 25 * angle.clip(0, 1)
    return _inside(np.maximum.reduce([from_ring, z - top, bottom - z]))


def _inside(distance_mm: Floats) -> Floats:
    """From a signed distance to the share of a cell that lies inside."""
    return (0.5 - distance_mm / 8).clip(0, 1)
