"""Gives the monitor's messages their bed, wear, number and id, and holds them until they are taken."""

import hashlib
from collections import Counter
from typing import Any, TypeVar

from vesica.messages.base import Payload
from vesica.messages.events import Event, Happening
from vesica.messages.state import Alarms, Reading, Wear

Output = Reading | Event | Alarms | Wear
P = TypeVar("P", bound=Payload)
H = TypeVar("H", bound=Happening)


def make_id(*parts: object) -> str:
    """The same for the same parts, so that a replay gives the same ids."""
    return hashlib.blake2b(repr(parts).encode(), digest_size=8).hexdigest()


class Journal:
    def __init__(self, bed: str) -> None:
        self.bed = bed
        self.wear: str | None = None
        self.simulated = False
        self._counts = Counter[str]()
        self._outputs: list[Any] = []

    def make(self, payload: type[P], time_s: float, **fields: Any) -> P:
        """A message that the caller sends itself. `fields` may name another wear."""
        seq = self._counts[payload.topic] = self._counts[payload.topic] + 1
        stamp = {
            "bed": self.bed,
            "wear": self.wear,
            "seq": seq,
            "time_s": time_s,
            "simulated": self.simulated,
        }
        return payload.model_validate(stamp | fields)

    def add(self, output: Output) -> None:
        self._outputs.append(output)

    def note(self, event: type[H], time_s: float, **fields: Any) -> H:
        fields.setdefault("id", make_id(self.bed, self.wear, time_s, self._counts["event"]))
        self._outputs.append(noted := self.make(event, time_s, **fields))
        return noted

    def revise(self, event: H, **changes: Any) -> H:
        """Issue the next revision of an event, unless nothing changes."""
        if all(getattr(event, field) == value for field, value in changes.items()):
            return event
        self._counts["event"] += 1
        changes |= {"revision": event.revision + 1, "seq": self._counts["event"]}
        self._outputs.append(revised := event.model_copy(update=changes))
        return revised

    def take(self) -> list[Output]:
        outputs, self._outputs = self._outputs, []
        return outputs
