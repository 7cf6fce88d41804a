"""One body, solved once: a table from which any frame of its life is a weighted sum.

The rows are resistance matrices: the body with an empty bladder; what the bladder adds, in two postures, at
several volumes and urines; and what one unit of each `DISTURBANCES` adds.
"""

from dataclasses import dataclass, replace
from enum import Enum
from functools import cache

import numpy as np
from scipy.interpolate import CubicSpline

from reconstruction.forward import Electrodes, Solution, inclusion_changes_ohm, solve
from reconstruction.forward.mesh import Floats
from reconstruction.scenes.pelvis import Pelvis
from simulators.pelvis.bladder import Bladder
from simulators.pelvis.tissues import Tissues, draw_saline, draw_tissues, pocket, smooth_field
from simulators.pelvis.trunk import Lattice, Layer, Trunk

VOLUME_SHARES = np.array([0.02, 0.067, 0.15, 0.27, 0.44, 0.68, 1])
URINES = 3

# How many rows each kind of disturbance has, and its unit.
DISTURBANCES = {
    "layer": 3,  # the conductivity of all fat, muscle or viscera, relative
    "patch": 4,  # a smooth random change of conductivity, relative
    "bowel": 7,  # the conductivity of one pocket, relative
    "wall": 4,  # the wall's thickness, relative, and its shape
    "belt": 4,  # the belt sliding, turning or stretching, in mm
    "electrode": 2,  # each electrode moving its own way, in mm
}


class Placement(Enum):
    RIGHT = "right"
    UPSIDE_DOWN = "upside_down"
    MISPLACED = "misplaced"
    ON_SALINE = "on_saline"


@dataclass(frozen=True, eq=False)
class Body:
    table_ohm: Floats
    bladders: tuple[Bladder, Bladder]
    fat_mm: float


def simulate_body(pelvis: Pelvis, rng: np.random.Generator, placement: Placement = Placement.RIGHT) -> Body:
    anatomy, belt_rng, rng = rng.spawn(3)  # so that a seed gives the same person wherever the belt is
    trunk = _draw_trunk(pelvis, anatomy)
    bladder = Bladder.draw(pelvis, trunk.fat_mm + trunk.muscle_mm, anatomy)
    bladders = bladder, bladder.displaced(anatomy)

    belt_mm = _place_belt(pelvis, placement, belt_rng)
    lattice = Lattice.under(trunk, belt_mm, pelvis.mesh_mm, rng)
    mesh = lattice.mesh(trunk)
    on_saline = placement is Placement.ON_SALINE
    tissues = draw_saline(mesh, anatomy) if on_saline else draw_tissues(trunk, mesh, lattice.layers, anatomy)
    discs_mm = belt_mm[:, None] + _disc_mm(pelvis.electrode_diameter_mm * rng.uniform(0.85, 1.15))
    contact_ohm = pelvis.contact_ohm.draw(rng) * rng.lognormal(0, rng.uniform(0.1, 0.35), len(belt_mm))
    conductance = mesh.conductance(tissues.conductivity, tissues.extra_along_z)
    solution = solve(
        mesh, Electrodes.at(mesh, trunk.on_skin_mm(*discs_mm.T).swapaxes(0, 1)), conductance, contact_ohm
    )

    rows = [
        solution.resistance_ohm[None],
        _bladder_rows(pelvis, bladders, solution, lattice, tissues, rng),
        _tissue_rows(trunk, solution, lattice, tissues, rng),
        _wall_rows(trunk, solution, lattice, tissues, rng),
        _belt_rows(trunk, solution, discs_mm, rng),
    ]
    return Body(np.concatenate(rows), bladders, 0 if on_saline else trunk.fat_mm)


def table_weights(
    pelvis: Pelvis, volume_ml: Floats, urine_s_per_m: Floats, posture: Floats, disturbances: Floats
) -> Floats:
    """What to multiply a body's rows by. `posture` is 0 for its first bladder and 1 for its second."""
    by_posture = np.stack([1 - posture, posture], axis=-1)
    by_volume = volume_weights(pelvis, volume_ml)[..., 1:]
    place = (
        2 * np.log(urine_s_per_m / pelvis.urine_s_per_m[0]) / np.log(np.divide(*pelvis.urine_s_per_m[::-1]))
        - 1
    )
    by_urine = np.stack([place * (place - 1) / 2, 1 - place**2, place * (place + 1) / 2], axis=-1)
    bladder = by_posture[..., :, None, None] * by_volume[..., None, :, None] * by_urine[..., None, None, :]
    parts = np.ones((*posture.shape, 1)), bladder.reshape(*posture.shape, -1), disturbances
    weights: Floats = np.concatenate(parts, axis=-1, dtype=np.float32)
    return weights


def volume_weights(pelvis: Pelvis, volume_ml: Floats) -> Floats:
    """Interpolation weights for an empty bladder and each of `VOLUME_SHARES`."""
    weights: Floats = _volume_spline()(np.maximum(volume_ml / pelvis.largest_ml, 0) ** 0.7)
    return weights


@cache
def _volume_spline() -> CubicSpline:
    return CubicSpline(np.r_[0, VOLUME_SHARES] ** 0.7, np.eye(len(VOLUME_SHARES) + 1), bc_type="natural")


def _draw_trunk(pelvis: Pelvis, rng: np.random.Generator) -> Trunk:
    uneven = rng.random() < 0.5
    return Trunk(
        width_mm=pelvis.width_mm.draw(rng),
        depth_mm=pelvis.depth_mm.draw(rng),
        squareness=rng.uniform(2.1, 3.6),
        fat_mm=pelvis.fat_mm.draw(rng),
        fat_slope=(rng.normal(0, 0.25) * uneven, rng.normal(0, 0.2) * uneven),
        muscle_mm=pelvis.muscle_mm.draw(rng),
        bulge_mm=rng.normal(5, 10) * (rng.random() < 0.35),
        extent_mm=(-rng.uniform(65, 150), rng.uniform(180, 320)),
    )


def _place_belt(pelvis: Pelvis, placement: Placement, rng: np.random.Generator) -> Floats:
    """Each electrode's distance along the skin and its z, as someone put the belt on."""
    nominal = np.array(pelvis.electrodes_mm, float)
    middle = nominal.mean(axis=0)
    turn = rng.normal(0, rng.choice([0.005, 0.03])) + np.pi * (placement is Placement.UPSIDE_DOWN)
    rotation = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
    shift = np.array([pelvis.belt_shift_mm.draw(rng) for _ in range(2)])
    if placement is Placement.MISPLACED:
        far = [(0, rng.uniform(50, 95)), (rng.uniform(45, 60), 0), (-rng.uniform(45, 60), 0)]
        shift = shift / 2 + far[rng.choice(3, p=[0.6, 0.2, 0.2])]
    sewn = nominal - middle + rng.normal(0, rng.choice([0.1, 0.3, 1.0]), nominal.shape)
    placed: Floats = sewn @ rotation * rng.lognormal(0, 0.01) + middle + shift
    return placed


def _disc_mm(diameter_mm: float, count: int = 24) -> Floats:
    """Points that share a disc evenly, as a sunflower's seeds do. Opposite pairs keep them centred."""
    k = np.arange(count // 2)
    points = diameter_mm / 2 * np.sqrt((k + 0.5) / len(k)) * np.exp(1.2j * k)
    disc_mm: Floats = np.r_[points, -points].view(float).reshape(-1, 2)
    return disc_mm


def _bladder_rows(
    pelvis: Pelvis,
    bladders: tuple[Bladder, ...],
    solution: Solution,
    lattice: Lattice,
    tissues: Tissues,
    rng: np.random.Generator,
) -> Floats:
    mesh = solution.mesh
    room = (lattice.layers == Layer.VISCERA) * (1 - tissues.bone_share)
    cells = np.flatnonzero(room)
    cells = cells[bladders[0].distance_mm(pelvis.largest_ml, mesh.centres_mm[cells]) < 30]
    centres, edge_mm = np.asfortranarray(mesh.centres_mm[cells]), 0.6 * np.cbrt(6 * mesh.sizes[cells])
    # A cell that the wall cuts conducts somewhere between its parts in series and in parallel.
    curve = rng.uniform(0.1, 2.5)

    shares = np.zeros((len(bladders), len(VOLUME_SHARES), len(room)), np.float32)
    for bladder, rows in zip(bladders, shares, strict=True):
        for volume_ml, row in zip(pelvis.largest_ml * VOLUME_SHARES, rows, strict=True):
            inside = (0.5 - bladder.distance_mm(volume_ml, centres) / edge_mm).clip(0, 1)
            row[cells] = room[cells] * np.expm1(curve * inside) / np.expm1(curve)
    extras = np.geomspace(*pelvis.urine_s_per_m, URINES) - tissues.viscera_s_per_m
    changes = inclusion_changes_ohm(solution, shares.reshape(-1, len(room)), extras.tolist())
    return changes.reshape(-1, *changes.shape[2:])


def _tissue_rows(
    trunk: Trunk, solution: Solution, lattice: Lattice, tissues: Tissues, rng: np.random.Generator
) -> Floats:
    mesh, centres = solution.mesh, np.asfortranarray(solution.mesh.centres_mm)
    layers = [lattice.layers == layer for layer in Layer]
    patches = [smooth_field(centres, rng) * layer for layer in (*layers, layers[Layer.VISCERA])]
    pockets = [pocket(trunk, centres, rng) * layers[Layer.VISCERA] for _ in range(DISTURBANCES["bowel"])]
    changes = (mesh.to_edges @ (tissues.conductivity * share) for share in (*layers, *patches, *pockets))
    return np.array([solution.change_ohm(change) for change in changes])


def _wall_rows(
    trunk: Trunk, solution: Solution, lattice: Lattice, tissues: Tissues, rng: np.random.Generator
) -> Floats:
    step = 0.02
    slope = np.add(trunk.fat_slope, step * rng.normal(0, 1, 2))
    shapes = [
        replace(trunk, fat_mm=trunk.fat_mm * (1 + step)),
        replace(trunk, muscle_mm=trunk.muscle_mm * (1 + step)),
        replace(trunk, fat_slope=tuple(slope)),
        replace(
            trunk, depth_mm=trunk.depth_mm * (1 + step), bulge_mm=trunk.bulge_mm + step * rng.normal(0, 60)
        ),
    ]
    before = solution.mesh.conductance(tissues.conductivity)
    changes = (lattice.mesh(shape).conductance(tissues.conductivity) - before for shape in shapes)
    return np.array([solution.change_ohm(change) for change in changes]) / step


def _belt_rows(trunk: Trunk, solution: Solution, discs_mm: Floats, rng: np.random.Generator) -> Floats:
    step_mm = 0.5
    moved = (trunk.on_skin_mm(*(discs_mm + step).T).swapaxes(0, 1) for step in step_mm * np.eye(2))
    per_mm = (
        np.array([solution.changes_on_moving_ohm(Electrodes.at(solution.mesh, each)) for each in moved])
        / step_mm
    )
    along, z = (discs_mm.mean(axis=1) - discs_mm.mean(axis=(0, 1))).T / 100
    none, whole = np.zeros_like(z), np.ones_like(z)
    ways = [
        (whole, none),
        (none, whole),
        (-z, along),
        (along, none),
        *rng.normal(0, 1, (DISTURBANCES["electrode"], 2, len(z))),
    ]
    rows: Floats = np.tensordot(np.array(ways), per_mm, axes=2)
    return rows
