"""The settings of a scene with a person in it: the belt, the population, and the region that is mapped.

Axes, in mm: x to the person's left from the midline, y into the body from the midline skin, and z toward
the head from the top of the pubic bone.
"""

from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, model_validator

USUAL_SHARE = 0.8


class Spread(BaseModel):
    """How a quantity varies: most draws lie within `usual`, the rest anywhere within `widest`."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    usual: tuple[float, float]
    widest: tuple[float, float]

    @model_validator(mode="after")
    def _nested(self) -> Self:
        if not self.widest[0] <= self.usual[0] <= self.usual[1] <= self.widest[1]:
            raise ValueError("`usual` must be a rising pair that lies within `widest`")
        return self

    def draw(self, rng: np.random.Generator) -> float:
        return float(rng.uniform(*(self.usual if rng.random() < USUAL_SHARE else self.widest)))


def spread(least: float, low: float, high: float, most: float) -> Spread:
    return Spread(usual=(low, high), widest=(least, most))


class Pelvis(BaseModel):
    """The defaults are an adult population."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    kind: Literal["pelvis"] = "pelvis"
    electrodes_mm: tuple[tuple[float, float], ...] = Field(min_length=8, max_length=32)
    """Each electrode's distance along the skin from the midline, and its z."""
    electrode_diameter_mm: PositiveFloat = 16
    covers_children: bool = False

    region_mm: tuple[tuple[float, float], ...] = Field(
        default=((-85, 85), (10, 180), (-50, 160)), min_length=3, max_length=3
    )
    spacing_mm: float = Field(default=10, ge=3)
    mesh_mm: float = Field(default=10, ge=4)
    """The size of the finite elements under the belt."""

    width_mm: Spread = spread(250, 295, 415, 450)
    depth_mm: Spread = spread(170, 175, 250, 300)
    fat_mm: Spread = spread(4, 5, 31, 50)
    muscle_mm: Spread = spread(7, 8, 15, 20)
    contact_ohm: Spread = spread(50, 120, 300, 700)
    belt_shift_mm: Spread = spread(-20, -8, 8, 20)

    bladder_gap_mm: Spread = spread(2, 7, 17, 25)
    """From the back of the muscle to the front of the bladder."""
    bladder_floor_mm: Spread = spread(-50, -42, -28, -20)
    largest_ml: PositiveFloat = 1500
    urine_s_per_m: tuple[PositiveFloat, PositiveFloat] = (0.5, 3.5)
    void_at_ml: Spread = spread(100, 280, 720, 900)
    fill_ml_per_min: Spread = spread(0.2, 0.9, 4.2, 9)

    @property
    def electrode_count(self) -> int:
        return len(self.electrodes_mm)

    @model_validator(mode="after")
    def _possible(self) -> Self:
        sizes = (self.width_mm, self.depth_mm, self.fat_mm, self.muscle_mm, self.contact_ohm)
        if min(each.widest[0] for each in (*sizes, self.void_at_ml, self.fill_ml_per_min)) <= 0:
            raise ValueError("sizes, contacts, volumes and rates must be above zero")
        if self.fat_mm.widest[1] + self.muscle_mm.widest[1] >= 0.45 * self.depth_mm.widest[0]:
            raise ValueError("the thickest fat and muscle leave no room in the least `depth_mm`")
        if max(abs(along) for along, _ in self.electrodes_mm) > 0.45 * self.width_mm.widest[0]:
            raise ValueError("the belt must lie on the front of the narrowest body; raise `width_mm`")
        return self
