"""What a bed can be told, from the page or over MQTT, and its reply."""

from contextlib import suppress
from functools import cache
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from reconstruction.tracking.values import Verdict
from vesica.messages.base import Limits, Payload, Value, explain
from vesica.messages.events import EntryKind
from vesica.messages.state import AlarmKind

MAX_COMMAND_BYTES = 8192

Id = Annotated[str, Field(pattern=r"^[A-Za-z0-9_.:-]{1,64}$")]
Millilitres = Annotated[float, Field(ge=0, le=5000)]
Text = Annotated[str, Field(min_length=1, max_length=1000)]


class Request(Value):
    model_config = ConfigDict(str_strip_whitespace=True)

    version: Literal[1] = 1
    id: Id
    """Chosen by the sender, and new each time: a repeated id does nothing."""
    sent_s: float | None = None
    """UTC seconds. MQTT demands it, and refuses a command that is more than a minute off."""
    wear: Id | None = None
    """If given, the command is refused unless this is the present wear."""


class StartWear(Request):
    """End the present wear, and start one for a new person."""

    command: Literal["start_wear"] = "start_wear"
    person: str | None = Field(default=None, max_length=80)
    child: bool = False
    indwelling_catheter: bool = False
    limits: Limits = Limits()
    last_void_s: float | None = None


class EndWear(Request):
    """End the wear. A new one starts by itself once the belt has been off and is put on again."""

    command: Literal["end_wear"] = "end_wear"


class DeleteWear(Request):
    """Erase an ended wear with its frames, readings and diary."""

    command: Literal["delete_wear"] = "delete_wear"
    delete: Id


class ConfirmPerson(Request):
    """Answer whether the belt is on the same person as before."""

    command: Literal["confirm_person"] = "confirm_person"
    same: bool


class SetLimits(Request):
    """Change limits. Those left out stay as they are."""

    command: Literal["set_limits"] = "set_limits"
    filling_ml: float | None = None
    full_ml: float | None = None
    no_void_h: float | None = None
    residual_ml: float | None = None


class Enter(Request):
    """Add to the diary."""

    command: Literal["enter"] = "enter"
    kind: EntryKind
    ml: Millilitres | None = None
    """A leak may leave it out, and a note has none."""
    text: Text | None = None
    time_s: float | None = None
    """When it happened, if not now."""


class Correct(Request):
    """Change, confirm or withdraw an entry. What is left out stays as it is."""

    command: Literal["correct"] = "correct"
    entry: Id
    ml: Millilitres | None = None
    text: Text | None = None
    time_s: float | None = None
    confirmed: bool | None = None
    withdrawn: bool | None = None


class Acknowledge(Request):
    """Acknowledge one alarm, or all."""

    command: Literal["acknowledge"] = "acknowledge"
    alarm: AlarmKind | None = None


class Pause(Request):
    """Pause the sound of all alarms. Zero ends the pause, and so does a new alarm of high priority."""

    command: Literal["pause"] = "pause"
    minutes: float = Field(default=2, ge=0, le=60)


Command = StartWear | EndWear | DeleteWear | ConfirmPerson | SetLimits | Enter | Correct | Acknowledge | Pause


class Reply(Payload):
    """The answer to a command."""

    topic = "reply"

    id: str | None
    """The command's id, where it had one that could be read."""
    ok: bool
    error: str | None = None
    entry: str | None = None
    """The id of the entry that was made or corrected."""
    verdict: Verdict | None = None
    """What became of a `volume` or `voided` entry."""


@cache
def command_adapter() -> TypeAdapter[Command]:
    return TypeAdapter(Annotated[Command, Field(discriminator="command")])


def parse_command(data: bytes | str) -> Command:
    """Read a command's JSON, or raise a ValueError that says what is wrong with it."""
    if len(data) > MAX_COMMAND_BYTES:
        raise ValueError(f"a command may have at most {MAX_COMMAND_BYTES} bytes, not {len(data)}")
    try:
        # Strict, so that `true` is not 1 mL.
        return command_adapter().validate_json(data, strict=True)
    except ValidationError as error:
        raise ValueError(explain(error)) from None


class _Identified(BaseModel):
    id: Id


def id_of(data: bytes | str) -> str | None:
    """The id of a command that cannot be read as a whole, so that its refusal finds its sender."""
    with suppress(ValidationError):
        return _Identified.model_validate_json(data[:MAX_COMMAND_BYTES]).id
    return None
