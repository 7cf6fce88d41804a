"""The trunk's shape and its mesh, whose sheets follow the skin, the fat and the muscle."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property, lru_cache

import numpy as np

from reconstruction.forward import Mesh, lattice_cells
from reconstruction.forward.mesh import Floats, Indices, Topology

# Sheets of nodes at the default fineness: shares of the fat, of the muscle, and of what lies behind them.
FAT_SHEETS = (0, 0.2, 0.53, 1)
MUSCLE_SHEETS = (0, 0.5, 1)
VISCERA_SHEETS = (0, 0.045, 0.095, 0.15, 0.215, 0.3, 0.41, 0.55, 0.74, 1)
DEFAULT_MESH_MM = 10
SIDE_ANGLE = 1.35  # the mesh stops just short of the flanks, where its columns would have no length


class Layer(IntEnum):
    FAT = 0
    MUSCLE = 1
    VISCERA = 2


@dataclass(frozen=True)
class Trunk:
    width_mm: float
    depth_mm: float
    squareness: float
    """The exponent of the cross-section's superellipse: 2 is an ellipse, and more flattens the front."""
    fat_mm: float
    fat_slope: tuple[float, float]
    """The fat's relative thickening toward the flanks, and per 100 mm toward the head."""
    muscle_mm: float
    bulge_mm: float
    """How far the belly stands out above the belt."""
    extent_mm: tuple[float, float]

    def outline_mm(self, angle: Floats, inset_mm: Floats | float = 0.0) -> tuple[Floats, Floats]:
        """x and y of the front skin, or of a curve under it. `angle` runs to ±π/2 at the flanks."""
        across = np.sin(angle)
        forward = (1 - np.abs(across) ** self.squareness) ** (1 / self.squareness)
        half_depth = self.depth_mm / 2
        return (self.width_mm / 2 - inset_mm) * across, half_depth - (half_depth - inset_mm) * forward

    def forward_mm(self, z_mm: Floats, angle: Floats) -> Floats:
        rise: Floats = self.bulge_mm * np.tanh((z_mm - 40) / 90) * np.cos(angle) ** 2
        return rise

    @cached_property
    def skin(self) -> tuple[Floats, Floats]:
        """Distances along the skin from the midline, and their angles."""
        angles = np.linspace(-SIDE_ANGLE, SIDE_ANGLE, 201)
        along = np.r_[0, np.cumsum(np.hypot(*np.diff(self.outline_mm(angles))))]
        return along - along[-1] / 2, angles

    def on_skin_mm(self, along_mm: Floats, z_mm: Floats) -> Floats:
        angle = np.interp(along_mm, *self.skin)
        x, y = self.outline_mm(angle)
        return np.stack([x, y - self.forward_mm(z_mm, angle), z_mm], axis=-1)


@dataclass(frozen=True, eq=False)
class Lattice:
    """Where the mesh's lines lie: close together under the belt, and further apart away from it."""

    along_mm: Floats
    z_mm: Floats
    fineness: float

    @classmethod
    def under(cls, trunk: Trunk, belt_mm: Floats, mesh_mm: float, rng: np.random.Generator) -> "Lattice":
        """The lines shift at random from body to body, so that no one mesh's errors can be learned."""
        fineness = DEFAULT_MESH_MM / mesh_mm
        low, high = (edge + rng.uniform(-5, 5, 2) for edge in (belt_mm.min(0) - 15, belt_mm.max(0) + 15))
        # Rounded spans keep the number of lines, and so the topology, the same for every body.
        counts = np.rint(np.rint(np.ptp(belt_mm, axis=0) / 30 + 1) * 3 * fineness + (0, 1)).astype(int)
        side = trunk.skin[0][-1]
        along = _graded((-side, side), (low[0], high[0]), counts[0], round(4 * fineness), round(4 * fineness))
        z = _graded(trunk.extent_mm, (low[1], high[1]), counts[1], round(6 * fineness), round(6 * fineness))
        return cls(along, z, fineness)

    def mesh(self, trunk: Trunk) -> Mesh:
        angle = np.interp(self.along_mm, *trunk.skin)[:, None, None]
        z = self.z_mm[None, :, None]
        toward_flank, toward_head = trunk.fat_slope
        fat = trunk.fat_mm * np.exp(toward_flank * np.sin(angle) ** 2 + toward_head * np.tanh((z - 40) / 100))
        fat = np.minimum(fat, 0.45 * trunk.depth_mm - trunk.muscle_mm)
        fat_sheets, muscle_sheets, viscera_sheets = self._sheets
        inset = np.concatenate([fat * fat_sheets, fat + trunk.muscle_mm * muscle_sheets[1:]], axis=2)

        x, y = trunk.outline_mm(angle, inset)
        back = trunk.depth_mm - y[..., -2:-1]
        y = y - trunk.forward_mm(z, angle)
        y = np.concatenate([y, y[..., -1:] + (back - y[..., -1:]) * viscera_sheets[1:]], axis=2)
        x = np.pad(x, ((0, 0), (0, 0), (0, len(viscera_sheets) - 1)), mode="edge")
        nodes = np.stack(np.broadcast_arrays(x, y, z), axis=-1, dtype=np.float32)
        return Mesh(nodes.reshape(-1, 3), _topology(x.shape))

    @cached_property
    def layers(self) -> Indices:
        """Each cell's `Layer`."""
        column = np.repeat(list(Layer), [6 * (len(sheets) - 1) for sheets in self._sheets])
        return np.tile(column, (len(self.along_mm) - 1) * (len(self.z_mm) - 1))

    @cached_property
    def _sheets(self) -> list[Floats]:
        def refined(sheets: tuple[float, ...]) -> Floats:
            gaps = len(sheets) - 1
            return np.interp(
                np.linspace(0, gaps, max(round(gaps * self.fineness), 1) + 1), range(gaps + 1), sheets
            )

        return [refined(sheets) for sheets in (FAT_SHEETS, MUSCLE_SHEETS, VISCERA_SHEETS)]


def _graded(
    whole: tuple[float, float], fine: tuple[float, float], count: int, below: int, above: int
) -> Floats:
    """Even steps across `fine`, then steps that grow to reach each end of `whole`."""
    low, high = max(fine[0], whole[0] + 2 * below), min(fine[1], whole[1] - 2 * above)
    step = (high - low) / count

    def outward(distance: float, steps: int) -> Floats:
        k = np.arange(1, steps + 1)
        even = min(step, distance / steps)
        return even * k + (distance - even * steps) * (k / steps) ** 3.5

    inner = np.linspace(low, high, count + 1)
    return np.concatenate(
        [low - outward(low - whole[0], below)[::-1], inner, high + outward(whole[1] - high, above)]
    )


@lru_cache(maxsize=4)
def _topology(shape: tuple[int, ...]) -> Topology:
    return Topology(lattice_cells(shape))
