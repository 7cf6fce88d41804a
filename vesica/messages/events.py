"""Payloads that say what happened. None is ever dropped; together they are the diary."""

from functools import cache
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from reconstruction.tracking.values import Verdict
from vesica.messages.base import Limits, Payload
from vesica.messages.state import AlarmKind, Priority

EntryKind = Literal["volume", "voided", "check", "drink", "leak", "note"]


class Happening(Payload):
    """`time_s` is when it happened, which may be well before it was published."""

    topic = "event"

    id: str
    revision: int = 1
    """A correction keeps the id. The highest revision holds."""


class VoidEvent(Happening):
    """A void or a catheter's drainage that the monitor saw, timed at its start."""

    kind: Literal["void"] = "void"
    duration_s: float
    voided_ml: float
    """Estimated."""
    residual_ml: float
    """Estimated."""
    measured_ml: float | None = None
    """What staff measured of this void. Their `voided` entry holds the same figure."""


class Entry(Happening):
    """What staff entered.

    `volume`: the bladder held this much. `voided`: the void before measured this much. `check`: a volume
    measured another way, which the monitor never learns from.
    """

    kind: EntryKind
    ml: float | None = None
    text: str | None = None
    """It stays on the page and in the recording, and is never published."""
    verdict: Verdict | None = None
    """For `volume` and `voided`. Unless it is `used`, the entry calibrates only once confirmed."""
    confirmed: bool = False
    withdrawn: bool = False


class AlarmEvent(Happening):
    kind: Literal["alarm"] = "alarm"
    change: Literal["raised", "escalated", "acknowledged", "reminded", "cleared", "paused", "resumed"]
    alarm: AlarmKind | None = None
    """Null for a pause and its end, which concern all alarms."""
    priority: Priority | None = None
    message: str | None = None


class WearEvent(Happening):
    kind: Literal["wear"] = "wear"
    change: Literal["started", "limits_set", "questioned", "confirmed", "ended", "deleted"]
    limits: Limits | None = None
    """The limits from now on, where they changed."""


Event = VoidEvent | Entry | AlarmEvent | WearEvent


@cache
def event_adapter() -> TypeAdapter[Event]:
    return TypeAdapter(Annotated[Event, Field(discriminator="kind")])
