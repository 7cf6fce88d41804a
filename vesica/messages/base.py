"""What all messages have in common."""

from typing import ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError


class Value(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )


class Payload(Value):
    """A message that a bed publishes, under `vesica/<bed>/<topic>`."""

    topic: ClassVar[str]
    qos: ClassVar[int] = 1
    retain: ClassVar[bool] = False

    version: Literal[1] = 1
    bed: str
    wear: str | None
    """The id of the wear, or null when nobody is being monitored."""
    seq: int
    """Counts this topic's messages since the daemon started. A map has its reading's."""
    time_s: float
    """UTC, in seconds since 1970."""
    simulated: bool
    """True for simulated or replayed data."""


class Limits(Value):
    """One person's alarm limits."""

    filling_ml: float = Field(default=400, ge=10, le=1500)
    full_ml: float = Field(default=500, ge=10, le=1500)
    no_void_h: float = Field(default=6, ge=0.5, le=24)
    residual_ml: float = Field(default=200, ge=10, le=1500)

    def model_post_init(self, _: object) -> None:
        if self.filling_ml >= self.full_ml:
            raise ValueError(f"filling_ml ({self.filling_ml:g}) must be below full_ml ({self.full_ml:g})")


def explain(error: ValidationError) -> str:
    """The first few faults on one line, without the values, which may be names or secrets."""
    faults = [
        ": ".join(filter(None, [".".join(map(str, fault["loc"]))[:80], fault["msg"][:200]]))
        for fault in error.errors()[:3]
    ]
    return "; ".join(faults).replace("Value error, ", "")
