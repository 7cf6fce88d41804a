"""The settings of a tank: its shape, its electrodes, the objects to find and the faults to expect."""

import math
from itertools import combinations, zip_longest
from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

Target = Literal["conductive", "resistive"]
TARGETS: tuple[Target, ...] = ("conductive", "resistive")
Shape = Literal["circle", "ellipse", "polygon", "concave"]
MAX_NODES = 30_000


def _doubled(value: object) -> object:
    return (value, value) if isinstance(value, int | float | str) else value


def _rising(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] > pair[1]:
        raise ValueError("give the lower end first")
    return pair


Positive = Annotated[float, Field(gt=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Drift = Annotated[float, Field(ge=0, le=0.3)]
Error = Annotated[float, Field(ge=0)]
Span = Annotated[tuple[float, float], AfterValidator(_rising)]
Pair = Annotated[tuple[Positive, Positive], BeforeValidator(_doubled)]
Range = Annotated[Pair, AfterValidator(_rising)]


class _Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Electrodes(_Settings):
    angles_deg: tuple[float, ...] = Field(min_length=4, max_length=64)
    """Where each lies as seen from above, counter-clockwise from the x axis.

    On an ellipse with the radii (a, b), the angle t is the point (a cos t, b sin t).
    """
    width_mm: Positive
    heights_mm: tuple[Positive, ...] | None = None
    """Above the floor. With these the tank is solved in 3D; without, electrodes span the water's depth."""
    idle_angles_deg: tuple[float, ...] = Field(default=(), max_length=64)
    """Electrodes that are in the water but in no frame."""
    driven_are_measured: bool = True

    @model_validator(mode="after")
    def _one_height_each(self) -> Self:
        if self.heights_mm is not None and len(self.heights_mm) != len(self.angles_deg):
            raise ValueError("give one of `heights_mm` for each of `angles_deg`")
        return self


class Objects(_Settings):
    """What is put into the tank between the reference and the frame."""

    most: int = Field(default=3, ge=1, le=8)
    diameter_mm: Range
    """Of the circle of the same area. In 3D every object is a ball."""
    shapes: tuple[Shape, ...] = Field(default=get_args(Shape), min_length=1)
    conductive: Range | None = None
    """Conductivity as a multiple of the water's."""
    resistive: Range | None = None
    centres_mm: tuple[Span, Span] | None = None
    """The x and y between which centres lie, if not anywhere."""
    none_share: Share = 0.03
    """The share of cases with no object at all."""

    @model_validator(mode="after")
    def _differ_from_water(self) -> Self:
        if not (self.conductive or self.resistive):
            raise ValueError("give `conductive` or `resistive`, as multiples of the water's conductivity")
        if (self.conductive and self.conductive[0] <= 1) or (self.resistive and self.resistive[1] >= 1):
            raise ValueError("`conductive` must lie above 1 and `resistive` below 1")
        return self


class Layer(_Settings):
    """A ring, such as foam, that is in both frames and hides the objects within it."""

    share: Share
    """Of the simulated tanks that have one."""
    thickness_mm: Range
    conductivity: Range
    """As a multiple of the water's."""
    most_gap_mm: Error = 0
    """Half of the rings touch the wall. The others float up to this far from it."""
    drift: Drift = 0.1
    """Replaces `errors.water_drift`, as a ring soaks up and gives off salt."""


class Errors(_Settings):
    """How far a real tank and scanner stray from the scene. Each is a standard deviation at its worst."""

    electrode_shift_mm: Error = 1.0
    contact_drift: Drift = 0.1
    water_drift: Drift = 0.03
    gain: Drift = 0.03
    gain_drift: Drift = 0.001
    glitch: Drift = 0.02
    """A change between the frames in one electrode's current or gain, which strikes now and then."""
    imbalance: Drift = 0.04
    """Between the source's current and the sink's, and between an amplifier's two inputs."""
    crosstalk: Drift = 0.02
    """The share of a channel that moves to the next."""
    offset: Drift = 0.1
    """Like `noise`, a share of the root mean square of the channels that carry no current."""
    noise: Drift = 0.004


class Training(_Settings):
    cases: int = Field(default=48_000, ge=100, le=1_000_000)
    steps: int = Field(default=6000, ge=1, le=1_000_000)
    width: int = Field(default=192, ge=8, le=1024)
    """Of the network."""
    mesh_mm: Positive | None = None
    """The size of the finite elements: by default the radius over 18, or over 5.5 in 3D."""


class Tank(_Settings):
    """Axes, in mm: x to the right and y upward as seen from above, from the centre; z from the floor."""

    kind: Literal["tank"]
    radius_mm: Pair
    """Two values make an ellipse, along x and y."""
    depth_mm: Positive
    water_s_per_m: Positive
    contact_ohm: Range = (1, 100)
    spacing_mm: Positive
    """Of the map."""
    elements: Literal["squares", "triangles"] = "squares"
    electrodes: Electrodes
    objects: Objects
    layer: Layer | None = None
    errors: Errors = Errors()
    training: Training = Training()

    @property
    def electrode_count(self) -> int:
        return len(self.electrodes.angles_deg)

    @property
    def dimensions(self) -> int:
        return 3 if self.electrodes.heights_mm else 2

    @property
    def targets(self) -> tuple[Target, ...]:
        return tuple(target for target in TARGETS if getattr(self.objects, target))

    @property
    def mesh_mm(self) -> float:
        return self.training.mesh_mm or max(self.radius_mm) / (18 if self.dimensions == 2 else 5.5)

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        radius_mm, heights_mm = min(self.radius_mm), self.electrodes.heights_mm
        if heights_mm and max(heights_mm) >= self.depth_mm:
            raise ValueError("`electrodes.heights_mm` must lie below `depth_mm`")
        if heights_mm and (self.elements != "squares" or self.electrodes.idle_angles_deg):
            raise ValueError("a 3D tank has neither triangles as `elements` nor idle electrodes")
        if self.layer and self.layer.thickness_mm[1] + self.layer.most_gap_mm > 0.6 * radius_mm:
            raise ValueError("the `layer` leaves no room for objects; make it thinner")
        if self.objects.diameter_mm[1] > min(1.5 * radius_mm, self.depth_mm if heights_mm else math.inf):
            raise ValueError("`objects.diameter_mm` is too large for the tank; all lengths are in mm")
        if self.spacing_mm > radius_mm / 2 or self.mesh_mm > radius_mm / 2:
            raise ValueError(
                "`spacing_mm` and `mesh_mm` must be under half the radius; all lengths are in mm"
            )
        layers = self.depth_mm / self.mesh_mm if heights_mm else 1
        if math.pi * math.prod(self.radius_mm) / self.mesh_mm**2 * layers > MAX_NODES:
            raise ValueError(f"the mesh would pass the limit of {MAX_NODES} nodes; raise `training.mesh_mm`")
        self._check_electrodes_are_apart()
        return self

    def _check_electrodes_are_apart(self) -> None:
        angles_deg = self.electrodes.angles_deg + self.electrodes.idle_angles_deg
        x_mm, y_mm = self.radius_mm
        centres_mm = [
            (x_mm * math.cos(math.radians(angle)), y_mm * math.sin(math.radians(angle)), height)
            for angle, height in zip_longest(angles_deg, self.electrodes.heights_mm or (), fillvalue=0)
        ]
        for (first, one), (second, other) in combinations(enumerate(centres_mm), 2):
            if math.dist(one, other) < self.electrodes.width_mm:
                raise ValueError(
                    f"electrodes {first} and {second} overlap; check `angles_deg`, in degrees, and `width_mm`"
                )
